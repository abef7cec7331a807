"""Faults of a device or its log, each of which once gave a confident wrong number or the wrong advice."""

import numpy as np
import pytest

from oxitriage_signal import Reason, analyze, spot_check
from tests.signal.waves import RATE_HZ, finger, read, shown

STEP = 15 * RATE_HZ + 20


@pytest.mark.parametrize(("channel", "share"), [("ir", 0.55), ("ir", 0.15), ("red", 0.4), ("red", -0.3)])
@pytest.mark.parametrize("spo2_pct", [76, 97])
def test_an_offset_on_one_channel_ends_spo2_but_not_the_pulse(channel, share, spo2_pct):
    counts = finger(spo2_pct, 130, 40)
    counts[channel][STEP:] -= share * counts[channel].mean()
    readings = read(counts)
    assert not len(shown(readings.spo2_pct[15:]))
    assert set(readings.reason[22:]) == {Reason.OFFSET_STEP}
    assert readings.pulse_bpm[22:] == pytest.approx(130, abs=2)
    spot = spot_check(readings)
    assert (spot.spo2_pct, spot.caution) == (pytest.approx(spo2_pct, abs=0.3), Reason.OFFSET_STEP)


def test_spo2_comes_back_when_the_offset_goes():
    counts = finger(76, 130, 45)
    counts["ir"][STEP : 2 * STEP] -= 60_000
    assert read(counts).spo2_pct[36:] == pytest.approx(76, abs=0.3)


def test_a_pulse_too_faint_to_be_real_gives_no_spo2():
    counts = finger(96, 84, perfusion=0.005)
    readings = read({"red": counts["red"] + 2**20, "ir": counts["ir"] + 2**21})
    assert not len(shown(readings.spo2_pct))
    spot = spot_check(readings)
    assert (spot.spo2_pct, round(spot.pulse_bpm), spot.reason) == (None, 84, Reason.TOO_FAINT)


@pytest.mark.parametrize("noise", [0, 8])
@pytest.mark.parametrize(("channel", "reason"), [("red", Reason.RED_DARK), ("ir", Reason.INFRARED_DARK)])
def test_a_dead_led_leaves_the_pulse(channel, reason, noise):
    counts = finger(97, 84)
    counts[channel] = np.random.default_rng(0).normal(2 * noise, noise, len(counts[channel])).round().clip(0)
    readings = read(counts)
    assert not len(shown(readings.ratio))
    spot = spot_check(readings)
    assert (round(spot.pulse_bpm), spot.reason) == (84, reason)


def test_swapped_channels_give_the_low_reading_and_a_caution():
    counts = finger(97)
    spot = spot_check(read({"red": counts["ir"], "ir": counts["red"]}))
    assert (spot.spo2_pct, spot.reason, spot.caution) == (pytest.approx(45.5, abs=1.5), None, Reason.SWAPPED)
    assert spot_check(read(finger(70))).caution is None


def test_volts_read_as_counts_do():
    spot = spot_check(read({name: counts * 5e-6 for name, counts in finger(92, 84).items()}))
    assert (spot.spo2_pct, spot.pulse_bpm) == pytest.approx((92, 84), abs=0.5)


@pytest.mark.parametrize("bpm", [60, 84, 150])
def test_an_upside_down_wave_gives_its_pulse_or_says_so(bpm):
    spot = spot_check(analyze(rate_hz=RATE_HZ, pleth=finger(bpm=bpm)["ir"]))
    assert spot.pulse_bpm == pytest.approx(bpm, abs=2) or spot.reason == Reason.UPSIDE_DOWN
