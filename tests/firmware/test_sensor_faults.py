"""The shipped firmware under faults of the sensor, the I2C bus and the light."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from oxitriage.links.events import FULL_SCALE, Gap, Identity, LedStep, Samples, Status
from oxitriage_probe import VERSION
from oxitriage_signal import analyze
from oxitriage_sim.child import State, VirtualChild
from oxitriage_sim.chip import Flaws
from oxitriage_sim.probe import Commissioning
from tests.firmware.rig import SAMPLE_S, Dial, rig


def readings_of(timeline):
    index, *channels = timeline.samples
    red, ir = np.full((2, timeline.end), np.nan)
    red[index], ir[index] = channels
    steps = [step.index for step in timeline.only(LedStep)]
    return analyze(rate_hz=75, red=red, ir=ir, curve="an6845", steps=steps, full_scale=FULL_SCALE)


def assert_right(readings, *, pulse_bpm, spo2_pct, at_least):
    assert np.isfinite(readings.spo2_pct).sum() >= at_least
    assert np.nanmax(np.abs(readings.pulse_bpm - pulse_bpm)) < 2
    assert np.nanmax(np.abs(readings.spo2_pct - spo2_pct)) < 1


@pytest.mark.parametrize(
    ("flaws", "condition", "words"),
    [
        (Flaws(highest_rate_hz=100), "settings_refused", "does not keep its settings"),
        (Flaws(rate_factor=0.25), "wrong_rate", "samples a second instead of 100"),
        (Flaws(rate_factor=0.5), "wrong_rate", "samples a second instead of 100"),
        (Flaws(rate_factor=1.2), "wrong_rate", "samples a second instead of 100"),
        (Flaws(rate_factor=16), "wrong_rate", "samples a second instead of 100"),
        (Flaws(part_id=0x00), "wrong_part", "part ID is 0x00"),
        (Flaws(part_id=0x11), "wrong_part", "MAX30100"),
        (Flaws(part_id=0xFF), "wrong_part", "part ID is 0xff"),
    ],
)
def test_a_bad_chip_is_named_and_gives_no_samples(flaws, condition, words):
    with rig(flaws=flaws, warm_up_s=5) as (_, timeline):
        status = timeline.probe.status
    assert (status.condition, status.fault) == (condition, True)
    assert words in status.message
    assert not timeline.only(Samples)
    assert timeline.end > 5 * 75 - 15  # Gaps are still sent, so old readings are cleared.


def test_a_rate_that_goes_wrong_later_stops_the_samples():
    with rig() as (virtual, timeline):
        virtual.chip.flaws = Flaws(rate_factor=0.25)
        virtual.show(Dial())
        before = timeline.end
        timeline.run(4)
        assert timeline.probe.status.condition == "wrong_rate"
    assert timeline.samples[0].max() < before + 0.2 * 75


@pytest.mark.parametrize("clock_error", [-0.038, -0.015, 0, 0.0003, 0.015, 0.038])
def test_the_stream_is_75_hz_whatever_the_chips_clock(clock_error):
    with rig(flaws=Flaws(clock_error=clock_error), warm_up_s=40) as (_, timeline):
        rates = timeline.probe.measure_rate(10)
    index, red, ir = timeline.samples
    late_s = Dial.lateness_s(index, red, ir)
    settled = index > 3 * 75
    assert not timeline.lost
    assert abs(np.polyfit(index * SAMPLE_S, late_s, 1)[0]) < 0.0003
    assert np.ptp(late_s[settled]) < 0.008  # So within 0.1% over any 8 s, the pulse rate's window.
    assert rates.chip_hz == pytest.approx(100 * (1 + clock_error), rel=0.001)
    assert rates.stream_hz == pytest.approx(75, rel=0.001)


@pytest.mark.parametrize("clock_error", [-0.015, 0.015])
def test_the_pulse_is_right_whatever_the_chips_clock(clock_error):
    child = VirtualChild(State(pulse_bpm=200, spo2_pct=90))
    with rig(child, flaws=Flaws(clock_error=clock_error), warm_up_s=30) as (_, timeline):
        assert np.nanmean(readings_of(timeline).pulse_bpm) == pytest.approx(200, abs=0.6)


def test_a_wrong_crystal_shows_in_the_streams_rate():
    with rig(clock_error=0.02) as (_, timeline):
        assert timeline.probe.measure_rate(10).stream_hz == pytest.approx(76.5, rel=0.001)


@pytest.mark.parametrize("stall_ms", [100, 310, 315, 320, 325, 330, 500, 630, 640, 2000, 3900])
@pytest.mark.parametrize("clock_error", [-0.015, 0.015])
def test_a_stall_loses_nothing_or_leaves_a_gap_of_the_right_length(stall_ms, clock_error):
    with rig(flaws=Flaws(clock_error=clock_error), warm_up_s=6) as (virtual, timeline):
        virtual.board.stall(stall_ms / 1000)
        timeline.run(stall_ms / 1000 + 2)
        counters = timeline.probe.status.counters
    lost = timeline.lost.get("sensor", 0)
    assert lost == pytest.approx(max(stall_ms - 320 / (1 + clock_error), 0) * 0.075, abs=2.5)
    assert lost == pytest.approx(counters.chip_lost, abs=1.5)
    assert (counters.sensor_restarts, counters.link_lost, counters.restarts) == (0, 0, 0)
    assert timeline.worst_lateness_s < SAMPLE_S
    assert timeline.flowing


def test_a_full_fifo_with_equal_pointers_is_not_taken_for_empty():
    """A sweep of stalls passes through exactly 32 samples with none lost, which only the flag reveals."""
    with rig() as (virtual, timeline):
        for stall_ms in range(308, 326):
            virtual.board.stall(stall_ms / 1000)
            timeline.run(0.6)
        counters = timeline.run(1).probe.status.counters
    assert counters.sensor_restarts == 0
    assert 0 < counters.chip_lost < 10
    assert timeline.worst_lateness_s < SAMPLE_S


def test_samples_lost_between_counting_and_reading_are_in_the_gap():
    with rig() as (virtual, timeline):
        virtual.board.stall(0.4)
        virtual.board.bus.pause_s = 0.03
        assert timeline.run(3).flowing
    assert timeline.worst_lateness_s < SAMPLE_S


def test_stalls_make_no_false_beat():
    with rig(VirtualChild(State(pulse_bpm=75, spo2_pct=93))) as (virtual, timeline):
        for stall_s in (0.1, 0.31, 0.32, 0.33, 2):
            virtual.board.stall(stall_s)
            timeline.run(9)
    readings = readings_of(timeline)
    assert_right(readings, pulse_bpm=75, spo2_pct=93, at_least=20)
    assert np.diff(readings.beats_s).min() > 0.6


def ones_for_a_while(virtual):
    virtual.board.bus.ones = True
    virtual.run(0.3)
    virtual.board.bus.ones = False


def brown_out(virtual):
    virtual.chip.brown_out()


def bus_fault(**faults):
    return lambda virtual: vars(virtual.board.bus).update(faults)


@pytest.mark.parametrize(
    ("fault", "condition"),
    [
        pytest.param(bus_fault(timeout_after=8), "bus_fault", id="timeout in mid-sample"),
        pytest.param(bus_fault(ones_after=0), "bus_fault", id="all ones"),
        pytest.param(bus_fault(ones_after=10), "bus_fault", id="ones from mid-sample"),
        pytest.param(ones_for_a_while, "bus_fault", id="ones for a while"),
        pytest.param(brown_out, "brownout", id="brownout"),
        pytest.param(bus_fault(pause_s=0.5), "starting", id="overflow that the counter hides"),
    ],
)
def test_the_sensor_recovers_within_two_seconds_and_the_gap_is_marked(fault, condition):
    with rig() as (virtual, timeline):
        timeline.events.clear()
        timeline.run(1)
        fault(virtual)
        timeline.run(2)
        assert timeline.flowing
        counters = timeline.run(1).probe.status.counters
    assert condition in timeline.conditions
    assert 0 < timeline.lost["sensor"] < 2 * 75
    assert (counters.sensor_restarts, counters.link_lost) == (1, 0)
    assert (counters.bus_errors > 0) == (condition == "bus_fault")
    assert timeline.worst_lateness_s < SAMPLE_S


@pytest.mark.parametrize(
    ("wire", "broken", "words"), [("plugged", False, "No sensor answers"), ("stuck", True, "pull-ups")]
)
def test_a_missing_sensor_is_named_and_starts_once_it_answers(wire, broken, words):
    with rig(before=bus_fault(**{wire: broken}), warm_up_s=6) as (virtual, timeline):
        assert words in timeline.probe.status.message
        assert not timeline.only(Samples)
        setattr(virtual.board.bus, wire, not broken)
        assert timeline.run(1.2).flowing
        assert timeline.probe.status.message is None
        assert virtual.board.boots == 1


def test_a_board_that_needs_a_scan_first_starts():
    with rig(before=bus_fault(needs_scan=True)) as (_, timeline):
        assert timeline.conditions == {"ok"}


@pytest.mark.parametrize("transmission", [0.05, 0.2, 1, 2.5, 12, 25])
def test_the_leds_bring_any_finger_into_range_and_then_stay_constant(transmission):
    child = VirtualChild(State(transmission=transmission, perfusion_pct=10))
    with rig(child, warm_up_s=15) as (_, timeline):
        index, red, ir = timeline.samples
    assert all(step.index < 1.5 * 75 for step in timeline.only(LedStep))
    for channel in (red[index > 1.5 * 75], ir[index > 1.5 * 75]):
        assert 30_000 < channel.min() <= channel.max() < FULL_SCALE


@pytest.mark.parametrize("transmission", [0.3, 3])
def test_an_led_step_is_neither_a_beat_nor_a_change_of_spo2(transmission):
    child = VirtualChild(State(pulse_bpm=90, spo2_pct=88)).change(10, over_s=20, transmission=transmission)
    with rig(child, warm_up_s=45) as (_, timeline):
        assert 1 <= len(timeline.only(LedStep)) <= 3
    assert set(timeline.lost) == {"led_step"}
    assert timeline.lost["led_step"] <= 3 * len(timeline.only(LedStep))
    assert_right(readings_of(timeline), pulse_bpm=90, spo2_pct=88, at_least=30)


@pytest.mark.parametrize("queued_s", [0, 0.013, 0.1, 0.25])
def test_no_trusted_sample_mixes_two_led_currents(queued_s):
    """However many samples were queued when the current changed, the only jumps are at the steps."""
    child = VirtualChild(State(perfusion_pct=0.5)).change(3, over_s=6, transmission=8)
    with rig(child, warm_up_s=2) as (virtual, timeline):
        bus, write = virtual.board.bus, virtual.board.bus.writeto_mem

        def late_write(*args):
            virtual.board.now_s += queued_s / 2
            write(*args)

        bus.writeto_mem = late_write
        timeline.run(12)
    index, _, ir = timeline.samples
    jumps = index[1:][(np.abs(np.diff(np.log(ir))) > 0.03) & (np.diff(index) == 1)]
    steps = [step.index for step in timeline.only(LedStep)]
    assert not len(jumps)
    assert 2 <= len(steps) <= 6
    assert timeline.probe.status.ir_ma < 2


def test_clipped_peaks_lower_the_led_current():
    with rig(VirtualChild(State(transmission=1.7, perfusion_pct=15)).change(4, transmission=2.2)) as (
        _,
        timeline,
    ):
        index, _, ir = timeline.run(8).samples
    assert ir[index > 6 * 75].max() < FULL_SCALE


def test_light_too_bright_at_the_lowest_current_stays_clipped():
    with rig(VirtualChild(State(transmission=200)), warm_up_s=12) as (_, timeline):
        assert timeline.probe.status.ir_ma == 0.2
    assert timeline.samples[2][-1] == FULL_SCALE
    assert np.isnan(readings_of(timeline).pulse_bpm).all()


@pytest.mark.parametrize("position", range(1, 9))
def test_one_clipped_sample_is_never_smoothed_into_an_ordinary_one(position, monkeypatch):
    monkeypatch.setitem(sys.modules, "micropython", SimpleNamespace(const=int))
    from oxitriage_probe.resampler import SECOND, Resampler

    out = []
    resampler = Resampler(SimpleNamespace(add_sample=lambda led1, led2, mark: out.append(led1)))
    for at in range(12):
        resampler.put(SECOND // 101, FULL_SCALE if at == position else 250_000, 0, 0)
    assert set(out) == {250_000, FULL_SCALE}


def test_with_no_finger_the_leds_go_back_to_their_default_current():
    with rig(VirtualChild(State(transmission=0.1)).change(5, finger=False)) as (_, timeline):
        assert timeline.probe.status.ir_ma > 30
        assert timeline.run(6).probe.status.ir_ma == 7


def currents_ma(timeline):
    return np.array([max(status.red_ma, status.ir_ma) for status in timeline.only(Status)])


@pytest.mark.parametrize("cover_counts", [2500, 8000, 19_000])
def test_an_empty_sensor_under_a_shiny_cover_idles_and_still_reads_a_dark_finger(cover_counts):
    child = (
        VirtualChild(State(finger=False, transmission=0.06)).change(8, finger=True).change(25, finger=False)
    )
    with rig(child, flaws=Flaws(cover_counts=cover_counts), warm_up_s=0) as (virtual, timeline):
        timeline.probe.store_empty_level(cover_counts + 900, cover_counts + 900)
        virtual.board.reset()
        timeline.run(34)
    readings = readings_of(timeline)
    assert (readings.reason[6], readings.reason[-1]) == ("no_finger", "no_finger")
    assert readings.pulse_bpm[20] == pytest.approx(110, abs=4)
    assert currents_ma(timeline)[-6:].max() <= 7


def test_a_high_current_is_not_held_with_no_pulse_and_returns_with_one():
    still = VirtualChild(State(transmission=0.05, perfusion_pct=0)).change(95, perfusion_pct=1)
    with rig(still, warm_up_s=94) as (_, timeline):
        assert 0.2 < np.mean(currents_ma(timeline) > 7) < 0.4
        assert timeline.probe.status.ir_ma == 7
        assert timeline.run(3).probe.status.ir_ma == 51


@pytest.mark.parametrize("pulse_bpm", [30, 240])
def test_the_weakest_pulse_in_the_darkest_finger_keeps_its_current(pulse_bpm):
    state = State(transmission=0.05, perfusion_pct=0.05, pulse_bpm=pulse_bpm, damping=1, breathing_swing=0)
    with rig(VirtualChild(state), warm_up_s=40) as (_, timeline):
        assert currents_ma(timeline)[-35:].min() == 51


def test_samples_swamped_by_room_light_are_withheld_with_the_reason():
    child = VirtualChild(State(perfusion_pct=1)).change(5, room_na=2e7).change(8, room_na=2000)
    with rig(child, warm_up_s=11) as (_, timeline):
        assert timeline.lost == {"room_light": pytest.approx(3.25 * 75, abs=8)}
    _, _, ir = timeline.samples
    assert np.ptp(ir) < 0.03 * ir.mean()
    assert timeline.flowing


@pytest.mark.parametrize(("swapped", "glow"), [(False, "red"), (True, "infrared")])
def test_the_red_check_shows_swapped_leds_and_commissioning_corrects_them(swapped, glow):
    child = VirtualChild(State(spo2_pct=72))
    with rig(child, flaws=Flaws(swapped=swapped), commissioning=None) as (virtual, timeline):
        probe = timeline.probe
        assert not probe.identity.commissioned
        assert "not been commissioned" in probe.identity.note
        probe.red_check(True)
        assert (virtual.glow, probe.status.condition) == (glow, "red_check")
        assert isinstance(timeline.run(1).only(Samples | Gap)[-1], Gap)
        probe.red_check(False)
        curve = Commissioning().coefficients
        probe.commission(serial="A-1", passkey=7, swapped=swapped, curve_name="an6845", coefficients=curve)
        timeline.run(20)
    assert timeline.only(Identity)[-1] == Identity(VERSION, "A-1", swapped, "an6845", curve)
    assert readings_of(timeline).spo2_pct[-1] == pytest.approx(72, abs=1)


def test_a_red_check_that_is_forgotten_ends_by_itself():
    with rig() as (virtual, timeline):
        timeline.probe.red_check(True)
        assert timeline.run(122).flowing
        assert virtual.glow == "both"


def test_nothing_changes_when_the_ticks_wrap():
    """The firmware reads only the microsecond clock, so the millisecond one's wrap cannot touch it."""

    def near_the_wrap(virtual):
        virtual.board.ticks_at_boot_us = 2**30 - 3_000_000

    with rig(warm_up_s=8) as (_, plain), rig(before=near_the_wrap, warm_up_s=8) as (_, wrapped):
        assert wrapped.events == plain.events


def test_resampling_keeps_all_18_bits_and_the_size_of_a_fast_pulse():
    class FastDial(Dial):
        PERIOD_S = 0.25

    with rig(FastDial(), warm_up_s=10) as (_, timeline):
        _, red, ir = timeline.samples
    radius = np.hypot(red - Dial.COUNTS, ir - Dial.COUNTS) / (Dial.AMPLITUDE * Dial.COUNTS)
    assert 0.989 < radius.min() <= radius.max() < 1  # 0.2% of the loss is the chip's own averaging.
    assert len(set(red % 8)) == 8
