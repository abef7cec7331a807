"""What goes wrong in the field gives the right number or none."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from oxitriage_signal import Reason, SignalError, analyze, spot_check
from tests.benchmarks.known_ratios import light, ratio_for, shaken_in_rhythm, without_pulse
from tests.signal.waves import RATE_HZ, assert_no_numbers, finger, pulse, read, shown, times

FULL_SCALE = 2**18 - 1


@pytest.mark.parametrize("hump", [0, 0.4, 0.7])
@pytest.mark.parametrize("bpm", [30, 36, 45, 60, 75, 100, 140, 180, 220, 250])
def test_a_cold_start_is_quick_and_never_half_or_double(bpm, hump):
    readings = read(finger(bpm=bpm, seconds=20, hump=hump))
    assert shown(readings.pulse_bpm) == pytest.approx(bpm, abs=2)
    # So large a hump at a slow rate looks just like a premature beat, and may be declined.
    assert np.isfinite(readings.pulse_bpm[4 if bpm >= 60 else 8 :]).all() or (hump == 0.7 and bpm in (60, 75))


@pytest.mark.parametrize(("before", "after"), [(70, 140), (200, 100), (110, 230), (130, 45)])
def test_a_sudden_change_of_rate_is_followed(before, after):
    rates = read(finger(bpm=np.where(times(40) < 20, before, after), seconds=40)).pulse_bpm
    assert rates[9:20] == pytest.approx(before, abs=2)
    assert all(min(before, after) - 5 < rate < max(before, after) + 5 for rate in shown(rates))
    assert rates[29:] == pytest.approx(after, abs=2)


@pytest.mark.parametrize("bpm", [40, 60, 80, 110])
def test_a_long_straight_fall_hides_no_beat(bpm):
    readings = analyze(rate_hz=RATE_HZ, pleth=-(times(30) * bpm / 60 % 1))
    assert shown(readings.pulse_bpm) == pytest.approx(bpm, abs=2)


def test_many_small_holes_withhold_the_rate():
    counts = finger(bpm=61, hump=0.5)
    counts["ir"][np.arange(30 * RATE_HZ) % 50 < 9] = np.nan
    assert spot_check(read(counts)).pulse_bpm is None


def test_every_beat_is_listed_once():
    gaps_s = np.diff(read(finger(bpm=150, seconds=100)).beats_s)
    assert len(gaps_s) > 245
    assert gaps_s == pytest.approx(0.4, abs=0.02)


def test_losing_every_second_sample_never_doubles_the_pulse():
    counts = finger(bpm=75)
    counts["ir"][::2] = counts["red"][::2] = np.nan
    readings = read(counts)
    assert_no_numbers(readings)
    assert spot_check(readings).reason == Reason.GAP


@pytest.mark.parametrize("lost", [1, 4, 8, 24, 60, 150, 1000])
def test_a_gap_is_no_beat(lost):
    counts = finger(92, 90, 50)
    for channel in counts.values():
        channel[1520 : 1520 + lost] = np.nan
    readings = read(counts)
    assert shown(readings.pulse_bpm) == pytest.approx(90, abs=2)
    assert shown(readings.spo2_pct) == pytest.approx(92, abs=0.3)
    assert np.diff(readings.beats_s).min() > 0.6
    assert np.isfinite(readings.spo2_pct[int((1520 + lost) / RATE_HZ) + 5 :]).all()
    assert (Reason.GAP in readings.reason) == (lost > 20)


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize(("red_gain", "ir_gain"), [(1.3, 1), (1, 0.7), (0.97, 0.96), (1.01, 1)])
def test_a_step_of_led_current_is_neither_a_beat_nor_a_change_of_spo2(red_gain, ir_gain, marked):
    counts = finger(92, 90, perfusion=0.005)
    counts["red"][1085:] *= red_gain
    counts["ir"][1085:] *= ir_gain
    readings = read(counts, steps=[1085] * marked)
    assert shown(readings.pulse_bpm) == pytest.approx(90, abs=1.5)
    assert shown(readings.spo2_pct) == pytest.approx(92, abs=0.5)
    assert np.isnan(readings.spo2_pct[5:]).sum() <= (0 if marked else 4)  # Or else the finger may have left.
    assert np.diff(readings.beats_s).min() > 0.6


@pytest.mark.parametrize("full_scale", [FULL_SCALE, None])
@pytest.mark.parametrize("clipped_share", [0.2, 1])
@pytest.mark.parametrize("name", ["red", "ir"])
def test_a_clipped_channel_gives_no_reading(name, clipped_share, full_scale):
    counts = finger()
    counts[name] = np.minimum(
        counts[name] * FULL_SCALE / np.quantile(counts[name], 1 - clipped_share), FULL_SCALE
    )
    readings = read(counts, full_scale=full_scale)
    assert_no_numbers(readings)
    assert spot_check(readings).reason == Reason.TOO_BRIGHT


@pytest.mark.parametrize("clipped_share", [0.15, 0.5])
def test_clipping_at_any_level_never_shows_a_hypoxic_child_as_well(clipped_share):
    counts = finger(82)
    counts["red"] = np.minimum(counts["red"], np.quantile(counts["red"], 1 - clipped_share))
    assert spot_check(read(counts)).reason == Reason.TOO_BRIGHT


@pytest.mark.parametrize("seed", [1, 2])
def test_no_pulse_no_number(seed):
    for counts in without_pulse(np.random.default_rng(seed)).values():
        readings = read(counts)
        assert_no_numbers(readings)
        assert not len(readings.beats_s)


@pytest.mark.parametrize("seed", [1, 2])
def test_an_object_shaken_in_rhythm_never_reads_as_well(seed):
    assert not (read(shaken_in_rhythm(np.random.default_rng(seed))).spo2_pct >= 90).any()


@pytest.mark.parametrize("then", without_pulse(np.random.default_rng(0), seconds=1))
@pytest.mark.parametrize("leaves_s", [20, 20.6])
def test_old_numbers_clear_within_3_s_of_the_finger_leaving(then, leaves_s):
    before, after = finger(seconds=leaves_s), without_pulse(np.random.default_rng(0), seconds=20)[then]
    readings = read({name: np.append(before[name], after[name]) for name in before})
    assert np.isfinite(readings.spo2_pct[19])
    assert_no_numbers(readings, after_s=leaves_s + 2.99)


@pytest.mark.parametrize("perfusion", [0.001, 0.02])
def test_a_fall_of_ten_points_is_followed_within_10_s(perfusion):
    readings = read(finger(np.where(times(60) < 40, 96, 86), seconds=60, perfusion=perfusion))
    assert readings.spo2_pct[39] == pytest.approx(96, abs=1)
    assert readings.spo2_pct[49:] == pytest.approx(86, abs=1.2)


@pytest.mark.parametrize(("ratio", "spo2_pct"), [(0.25, 100), (1.5, 64.3), (2.5, 36), (0.1, None), (4, None)])
def test_extreme_ratios(ratio, spo2_pct):
    spot = spot_check(read(light(np.random.default_rng(0), (0.01 * (pulse(140) - pulse(140).mean()), ratio))))
    assert spot.pulse_bpm == pytest.approx(140, abs=1)
    assert spot.spo2_pct == pytest.approx(spo2_pct, abs=0.5)
    assert spot.reason == (None if spo2_pct else Reason.IMPLAUSIBLE)


def test_a_pulse_as_colourless_as_shaking_is_still_read():
    assert read(finger(79.6)).spo2_pct[5:] == pytest.approx(79.6, abs=0.5)


def test_hard_breathing_alone_is_no_slow_pulse():
    phase = 2 * np.pi * (times(120) * 0.8 + 0.1 * np.sin(times(120) / 2))
    breathing = 0.02 * np.sin(phase) * (1 + 0.3 * np.sin(times(120)))
    assert_no_numbers(read(light(np.random.default_rng(0), (breathing, ratio_for(75)))))


@pytest.mark.parametrize("perfusion_pct", [0.1, 1, 8])
def test_the_perfusion_index(perfusion_pct):
    spot = spot_check(read(finger(bpm=100, perfusion=perfusion_pct / 100)))
    assert spot.perfusion_pct == pytest.approx(perfusion_pct, rel=0.15)


@pytest.mark.parametrize("channel", ["pleth", "ir"])
@pytest.mark.parametrize("value", [0, 1e5, -3, np.nan, np.inf, 1e300])
@pytest.mark.parametrize("length", [0, 1, 100, 1500])
def test_flat_empty_and_short_input_gets_a_reason(channel, value, length):
    readings = analyze(rate_hz=RATE_HZ, **{channel: np.full(length, value)})
    assert len(readings) == length // RATE_HZ
    spot = spot_check(readings)
    assert (spot.pulse_bpm, spot.spo2_pct, spot.done) == (None, None, False)
    assert spot.reason.advice


@settings(max_examples=60)
@given(arrays(float, (2, 300), elements=st.floats()), st.booleans())
def test_rubbish_raises_no_error_or_warning(samples, raw):
    channels = {"red": samples[0], "ir": samples[1]} if raw else {"pleth": samples[0]}
    readings = analyze(rate_hz=20, curve="an6845", **channels)
    assert np.isnan(readings.spo2_pct).all()
    assert all(0 <= sqi <= 100 for sqi in shown(readings.sqi))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"rate_hz": 5, "pleth": [1]}, "from 20 to 2000 Hz"),
        ({"rate_hz": np.nan, "pleth": [1]}, "from 20 to 2000 Hz"),
        ({"rate_hz": None, "pleth": [1]}, "from 20 to 2000 Hz"),
        ({}, "Give red and ir"),
        ({"pleth": [1], "ir": [1]}, "Give red and ir"),
        ({"red": [1, 2], "ir": [1]}, "red has 2 samples and ir has 1"),
        ({"pleth": [[1, 2]]}, "one row"),
        ({"pleth": ["high"]}, "numbers only"),
        ({"pleth": [1], "curve": "nellcor"}, "an6845"),
        ({"pleth": [1], "steps": [1]}, "index"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(SignalError, match=words):
        analyze(**{"rate_hz": RATE_HZ, **arguments})


def test_each_reason_has_its_own_advice():
    assert len({reason.advice for reason in Reason}) == len(Reason)
