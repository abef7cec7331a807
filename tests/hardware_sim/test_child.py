import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import find_peaks

from oxitriage_sim.child import CHILDREN, State, VirtualChild, named_child, ratio_for
from oxitriage_sim.replay import Replay
from tests.shared import shared

RATE_HZ = 400
MINUTE = np.arange(60 * RATE_HZ) / RATE_HZ


def plain_ratio(red, ir):
    return (red.std() / red.mean()) / (ir.std() / ir.mean())


def beats_s(light):
    return find_peaks(-light.ir, prominence=np.ptp(light.ir) / 4)[0] / RATE_HZ


def test_the_ratio_inverts_maxims_curve():
    assert ratio_for(np.array([99.1, 92.5, 86.0, 73.4])) == pytest.approx([0.4, 0.6, 0.8, 1.2], abs=0.003)


@pytest.mark.parametrize(("spo2_pct", "pulse_bpm"), [(100, 30), (90, 140), (70, 250)])
def test_light_carries_the_saturation_pulse_and_perfusion(spo2_pct, pulse_bpm):
    state = State(spo2_pct=spo2_pct, pulse_bpm=pulse_bpm, breathing_swing=0, beat_variation_pct=0)
    light = VirtualChild(state).light(MINUTE)
    ratio = plain_ratio(light.red, light.ir)
    assert 1.5958422 * ratio**2 - 34.6596622 * ratio + 112.6898759 == pytest.approx(spo2_pct, abs=0.05)
    assert 60 / np.diff(beats_s(light)).mean() == pytest.approx(pulse_bpm, abs=0.1)
    assert np.ptp(light.ir) / light.ir.mean() == pytest.approx(0.02, rel=0.02)


def test_each_beat_has_a_dicrotic_wave():
    light = VirtualChild(State(pulse_bpm=60, breathing_swing=0)).light(MINUTE)
    assert len(find_peaks(-light.ir)[0]) == pytest.approx(120, abs=1)


@pytest.mark.parametrize("variation_pct", [0, 2, 5])
def test_beat_lengths_vary_as_asked_around_the_mean_rate(variation_pct):
    state = State(pulse_bpm=120, beat_variation_pct=variation_pct, breathing_swing=0)
    gaps_s = np.diff(beats_s(VirtualChild(state).light(np.arange(480 * RATE_HZ) / RATE_HZ)))
    assert 60 / gaps_s.mean() == pytest.approx(120, abs=0.3)
    assert 100 * gaps_s.std() / gaps_s.mean() == pytest.approx(variation_pct, rel=0.1, abs=0.05)


def test_a_damped_pulse_is_nearly_a_sine_of_the_same_size_and_ratio():
    state = State(spo2_pct=80, pulse_bpm=120, damping=1, breathing_swing=0, beat_variation_pct=0)
    light = VirtualChild(state).light(MINUTE)
    power = np.abs(np.fft.rfft(light.ir - light.ir.mean())) ** 2
    assert power[120] / power.sum() > 0.9
    assert np.ptp(light.ir) / light.ir.mean() == pytest.approx(0.02, rel=0.02)
    assert plain_ratio(light.red, light.ir) == pytest.approx(ratio_for(80), rel=0.001)


def test_an_irregular_rhythm_keeps_its_mean_rate_and_has_no_jumps():
    light = VirtualChild(State(pulse_bpm=120, irregularity=1, breathing_swing=0)).light(MINUTE)
    gaps_s = np.diff(beats_s(light))
    assert 60 / gaps_s.mean() == pytest.approx(120, rel=0.06)
    assert gaps_s.std() / gaps_s.mean() > 0.15
    assert np.abs(np.diff(light.ir)).max() < np.ptp(light.ir) / 10


@pytest.mark.parametrize("moved", [{"motion": 3}, {"breathing_swing": 3}])
def test_breathing_and_motion_move_less_saturated_blood(moved):
    still = VirtualChild(State(spo2_pct=95, breathing_swing=0, perfusion_pct=0.5)).light(MINUTE)
    moving = VirtualChild(State(spo2_pct=95, perfusion_pct=0.5, **{"breathing_swing": 0} | moved)).light(
        MINUTE
    )
    assert plain_ratio(moving.red / still.red, moving.ir / still.ir) == pytest.approx(ratio_for(75), rel=0.01)


def test_contact_noise_is_the_same_in_both_channels():
    light = VirtualChild(State(perfusion_pct=0, slip_pct=1)).light(MINUTE)
    assert plain_ratio(light.red, light.ir) == pytest.approx(1)
    assert light.ir.std() / light.ir.mean() == pytest.approx(0.01, rel=0.1)


def test_changes_take_effect_when_and_as_slowly_as_asked():
    child = (
        VirtualChild(State(pulse_bpm=60)).change(10, 20, pulse_bpm=180, spo2_pct=78).change(50, finger=False)
    )
    assert (child.state_at(20).pulse_bpm, child.state_at(20).spo2_pct) == (120, 88)
    assert child.state_at(49.9).finger
    assert not child.state_at(50).finger
    assert len(beats_s(child.light(MINUTE[: 50 * RATE_HZ]))) == pytest.approx(10 + 40 + 60, abs=1)
    on, off = child.light(MINUTE[:RATE_HZ]), child.light(MINUTE[-RATE_HZ:])
    assert np.ptp(off.ir) == 0
    assert off.ir.max() < on.ir.min() / 100
    assert off.room_na.min() > 10 * on.room_na.max()
    assert np.abs(np.fft.rfft(off.room_na))[1:].argmax() + 1 == 100


def test_impossible_children_and_changes_out_of_order_are_refused():
    with pytest.raises(ValueError, match="pulse_bpm"):
        State(pulse_bpm=300)
    with pytest.raises(ValueError, match="in order"):
        VirtualChild().change(5, 5, motion=1).change(7, motion=0)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 20 * RATE_HZ), max_size=8), st.sampled_from(sorted(CHILDREN)))
def test_light_is_the_same_however_the_times_are_chunked(cuts, name):
    child = named_child(name, seed=3).change(16, 2, irregularity=0.7, patting=1, slips_per_min=20, crying=1)
    times_s = MINUTE[: 20 * RATE_HZ]
    parts = [child.light(part) for part in np.split(times_s, sorted(cuts))]
    for channel in ("red", "ir", "room_na"):
        joined = np.concatenate([getattr(part, channel) for part in parts])
        np.testing.assert_allclose(joined, getattr(child.light(times_s), channel), rtol=1e-12)


@pytest.mark.parametrize("name", CHILDREN)
def test_the_seed_decides_the_light(name):
    first, again, other = (named_child(name, seed).light(MINUTE).ir for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other, rtol=1e-3, atol=0)


def test_a_replay_keeps_a_real_recordings_ratio_at_any_led_current_and_past_its_end():
    _, red, ir = np.loadtxt(shared("samples/smartcare-100hz.csv"), delimiter=",", skiprows=1).T
    replay = Replay(red, ir, rate_hz=100)
    light = replay.light(np.arange(0, 3 * replay.duration_s, 1 / RATE_HZ))
    assert plain_ratio(3 * light.red, 11 * light.ir) == pytest.approx(plain_ratio(red, ir), rel=0.002)
    assert np.abs(np.diff(light.ir)).max() / light.ir.mean() < np.abs(np.diff(ir)).max() / ir.mean()


def test_a_slow_recording_is_replayed_smoothly_between_its_samples():
    def wave(t_s):
        return 1000 + 10 * np.sin(2 * np.pi * 3 * t_s)

    recorded, t_s = wave(np.arange(250) / 25), np.arange(1, 9, 0.005)
    replayed = Replay(recorded, recorded, rate_hz=25).light(t_s).ir
    assert np.abs(replayed * 1000 / replayed.mean() - wave(t_s)).max() < 0.15  # Linear gives 0.7.
