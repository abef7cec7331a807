from dataclasses import replace

import numpy as np
import pytest

from oxitriage_signal import CURVES, Readings, Reason, analyze, spot_check
from tests.benchmarks.known_ratios import light, ratio_for, without_pulse
from tests.signal.waves import RATE_HZ, finger, pulse, read, times


def readings_of(spo2_pct, pulse_bpm=120):
    """Readings as given, with motion wherever one is NaN."""
    spo2_pct, pulse_bpm = np.broadcast_arrays(np.array(spo2_pct, float), np.array(pulse_bpm, float))
    return Readings(
        t_s=np.arange(len(spo2_pct)) + 1.0,
        pulse_bpm=pulse_bpm,
        ratio=ratio_for(spo2_pct),
        spo2_pct=spo2_pct,
        sqi=np.full(len(spo2_pct), 90.0),
        perfusion_pct=np.ones(len(spo2_pct)),
        reason=tuple(Reason.MOTION if bad else None for bad in np.isnan(spo2_pct + pulse_bpm)),
    )


def test_a_clean_check_ends_by_itself_after_8_s():
    done = [spot_check(read(finger(seconds=seconds))).done for seconds in (5, 7, 8, 20)]
    assert done == [False, False, True, True]


def test_the_result_comes_with_intervals():
    spot = spot_check(read(finger(82, 150, 8)))
    assert 81 < spot.spo2_interval_pct[0] < spot.spo2_pct < spot.spo2_interval_pct[1] < 83
    assert 143 < spot.pulse_interval_bpm[0] < 150 < spot.pulse_interval_bpm[1] < 157


def test_a_low_reading_that_she_saw_is_kept_when_she_stops_at_once():
    readings = read(finger(84, seconds=3))
    assert np.isfinite(readings.spo2_pct).sum() == 1
    assert spot_check(readings).spo2_pct == pytest.approx(84, abs=0.5)
    assert spot_check(read(finger(97, seconds=3))).spo2_pct is None


def test_a_low_reading_that_she_saw_is_kept_when_the_check_fails():
    before, after = (
        finger(84, seconds=5),
        without_pulse(np.random.default_rng(0), seconds=55)["a shaken object"],
    )
    spot = spot_check(read({name: np.append(before[name], after[name]) for name in before}))
    assert (spot.spo2_pct, spot.done) == (pytest.approx(84, abs=1), False)
    assert spot_check(readings_of([np.nan] * 20 + [86] + [np.nan] * 20)).spo2_pct == 86


def test_two_rhythms_that_cannot_be_told_apart_give_no_reading_and_say_why():
    two_hearts = (0.01 * pulse(125, 60), ratio_for(97)), (0.01 * pulse(163, 60), ratio_for(80))
    readings = read(light(np.random.default_rng(0), *two_hearts))
    spot = spot_check(readings)
    assert (spot.spo2_pct, spot.pulse_bpm, spot.reason) == (None, None, Reason.TWO_RHYTHMS)
    assert "patting or rocking" in spot.reason.advice


def test_the_result_is_the_median_of_the_good_seconds():
    spot = spot_check(readings_of([np.nan] * 3 + [95] * 6 + [96] * 3 + [100]))
    assert (spot.spo2_pct, spot.pulse_bpm, spot.good_s, spot.reason) == (95, 120, 10, None)
    assert spot.ratio == pytest.approx(ratio_for(95))


@pytest.mark.parametrize("good", [[30], range(30, 37), range(0, 60, 4)])
def test_a_few_good_seconds_in_a_bad_minute_are_no_result(good):
    values = np.where(np.isin(np.arange(60), good), 97, np.nan)
    spot = spot_check(readings_of(values, values))
    assert (spot.spo2_pct, spot.pulse_bpm, spot.done, spot.reason) == (None, None, False, Reason.MOTION)


def test_a_check_does_not_end_while_spo2_is_moving():
    assert not spot_check(readings_of(np.linspace(97, 88, 15))).done


def test_another_oximeters_spo2_is_judged_without_a_ratio():
    def reported(spo2_pct):
        return spot_check(replace(readings_of(spo2_pct), ratio=np.full(len(spo2_pct), np.nan)))

    steady = reported([95, 96, 97] * 5)
    assert (steady.spo2_pct, steady.ratio, steady.done) == (96, None, True)
    assert not reported([93, 95, 97] * 5).done


def test_a_median_never_hides_a_spell_of_hypoxia():
    spot = spot_check(readings_of([96] * 20 + [84] * 10))
    assert (spot.spo2_pct, spot.pulse_bpm, spot.reason) == (84, 120, None)
    assert spot_check(readings_of([96] * 40 + [84] * 5)).spo2_pct == 84
    assert spot_check(readings_of([96] * 10 + [84] * 20)).spo2_pct == 84


def test_spo2_and_pulse_each_stand_without_the_other():
    assert spot_check(readings_of([85] * 20, np.nan)).spo2_pct == 85
    assert spot_check(readings_of([np.nan] * 20)).pulse_bpm == 120


def test_without_a_curve_or_a_second_colour_it_says_what_spo2_needs():
    spot = spot_check(read(finger(92), curve=None))
    assert (spot.spo2_pct, spot.reason, spot.done) == (None, Reason.NO_CURVE, True)
    assert CURVES["an6845"].spo2_pct(spot.ratio) == pytest.approx(92, abs=0.2)
    spot = spot_check(analyze(rate_hz=RATE_HZ, pleth=pulse(130), curve="an6845"))
    assert (round(spot.pulse_bpm), spot.ratio, spot.reason) == (130, None, Reason.ONE_CHANNEL)


def test_too_short_says_so():
    assert spot_check(read(finger(seconds=4))).reason == Reason.TOO_SHORT


@pytest.mark.parametrize("breaths_per_min", [24, 45, 66])
def test_breathing_shows_in_the_pulse_wave(breaths_per_min):
    breath = 0.003 * np.sin(2 * np.pi * breaths_per_min / 60 * times(20))
    spot = spot_check(read(light(np.random.default_rng(0), (0.02 * pulse(155, 20), 0.6), (breath, 1.1))))
    assert spot.breaths_per_min == pytest.approx(breaths_per_min, rel=0.05)
