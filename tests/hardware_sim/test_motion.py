import numpy as np
import pytest
from scipy.signal import find_peaks

from oxitriage_sim.child import State, VirtualChild, ratio_for

RATE_HZ = 200
MINUTE = np.arange(60 * RATE_HZ) / RATE_HZ
STILL = {"spo2_pct": 97, "perfusion_pct": 1, "breathing_swing": 0}


def artefact(seed=0, **moving):
    """The red and infrared absorption that motion adds, in multiples of the infrared pulse's RMS."""
    still, moved = (VirtualChild(State(**STILL | extra), seed=seed).light(MINUTE) for extra in ({}, moving))
    pulse_rms = np.log(still.ir).std()
    return np.log(still.red / moved.red) / pulse_rms, np.log(still.ir / moved.ir) / pulse_rms


def power_share(wave, low_hz, high_hz):
    power = np.abs(np.fft.rfft(wave - wave.mean())) ** 2
    return power[round(low_hz * 60) : round(high_hz * 60) + 1].sum() / power.sum()


@pytest.mark.parametrize("seed", range(3))
def test_restlessness_is_noise_of_the_size_asked_that_no_one_colour_cancels(seed):
    red, ir = artefact(seed, restlessness=2)
    assert 0.4 * 3**0.5 < ir.std() / 2 < 0.8 * 3**0.5
    assert power_share(ir, 0.5, 5) > 0.98
    best_colour = red @ ir / (ir @ ir)
    assert (red - best_colour * ir).std() > 0.1 * ir.std()


def test_the_colour_of_motion_drifts():
    red, ir = (wave.reshape(20, -1) for wave in artefact(swinging=1))
    assert np.ptp((red * ir).sum(axis=1) / (ir * ir).sum(axis=1)) > 0.1


def test_bursts_fill_the_share_of_spans_asked_and_leave_the_rest_still():
    _, ir = artefact(restlessness=3, moving_share=0.5)
    spans = ir.reshape(20, -1)[:, RATE_HZ // 4 :]
    assert np.count_nonzero(spans.std(axis=1) > 1) == 10
    assert np.count_nonzero(np.ptp(spans, axis=1) == 0) == 10


def test_swinging_is_a_rhythm_with_harmonics():
    _, ir = artefact(swinging=1.5, swings_per_min=90)
    shares = [power_share(ir, 1.5 * harmonic - 0.2, 1.5 * harmonic + 0.2) for harmonic in (1, 2, 3)]
    assert sum(shares) > 0.85
    assert min(shares[:2]) > 0.05


@pytest.mark.parametrize(("pat_rise", "sharp_edge"), [(0.15, 1), (0.85, -1)])
def test_patting_is_a_sawtooth_with_either_edge_sharp(pat_rise, sharp_edge):
    _, ir = artefact(patting=2, pats_per_min=100, pat_rise=pat_rise)
    assert len(find_peaks(ir, prominence=ir.std())[0]) == pytest.approx(100, abs=1)
    slope = np.diff(ir)
    assert sharp_edge * np.mean(slope**3) / slope.std() ** 3 > 0.8


def test_slips_are_steps_that_differ_between_the_channels():
    light = VirtualChild(State(perfusion_pct=0, slips_per_min=6)).light(MINUTE)
    red_steps, ir_steps = (np.diff(np.log(wave[:: 10 * RATE_HZ])) for wave in (light.red, light.ir))
    assert np.abs(ir_steps).min() > 0.02
    assert np.ptp(red_steps / ir_steps) > 0.1
    assert np.count_nonzero(np.diff(light.ir)) / RATE_HZ == pytest.approx(6 * 0.2, rel=0.1)


def test_each_cry_is_a_surge_of_venous_blood():
    red, ir = artefact(crying=4, breaths_per_min=40)
    assert len(find_peaks(ir, prominence=ir.std())[0]) == pytest.approx(40, abs=2)
    assert red.mean() / ir.mean() == pytest.approx(ratio_for(77), rel=0.05)
