from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from oxitriage.errors import Fault
from oxitriage.links.events import Cause, Gap, Identity, Interrupted, LedStep
from oxitriage.links.probe import connect
from oxitriage.measuring.display import describe, show_spo2
from oxitriage.measuring.meter import Meter
from oxitriage.measuring.oximetry import Oximetry
from oxitriage.terminal.live import LiveView
from oxitriage.terminal.session import follow
from oxitriage.terminal.sources import Feed
from oxitriage_models import consult, default_pack
from oxitriage_signal import SpotCheck
from oxitriage_sim.child import State, VirtualChild
from oxitriage_sim.chip import Flaws
from oxitriage_sim.probe import VirtualProbe
from oxitriage_sim.replay import Replay
from tests import toolchain
from tests.host.chain import PROBE, samples, through_the_probe
from tests.shared import shared


@pytest.mark.parametrize(
    ("spo2_pct", "pulse_bpm"),
    [(100, 40), (70, 40), (95, 70), (91, 100), (89, 130), (83, 160), (76, 190), (70, 220), (100, 220)],
)
def test_the_virtual_child_comes_back_through_firmware_and_serial_link(spo2_pct, pulse_bpm):
    result = through_the_probe(VirtualChild(State(spo2_pct=spo2_pct, pulse_bpm=pulse_bpm)))
    assert result.spo2_pct == pytest.approx(spo2_pct, abs=1)
    assert result.pulse_bpm == pytest.approx(pulse_bpm, abs=2)


def test_a_real_recording_gives_its_readings_and_an_action_under_real_micropython(cli, tmp_path):
    path = shared("samples/smartcare-100hz.csv")
    _, red, ir = np.loadtxt(path, delimiter=",", skiprows=1).T
    saved = tmp_path / "replay.oxi"
    with (
        VirtualProbe(Replay(red, ir, rate_hz=100), micropython=toolchain.micropython()) as virtual,
        connect(simulated=virtual) as probe,
    ):
        feed = Feed.of_probe(probe, simulated=True)
        follow(feed, Meter(feed.device), limit_s=59, save_to=saved)
    replayed, direct = (
        cli("analyze", saved, "--json").json,
        cli("analyze", path, "--curve", "an6845", "--json").json,
    )
    assert replayed["spo2_pct"] == pytest.approx(direct["spo2_pct"], abs=0.3)
    assert replayed["pulse_bpm"] == pytest.approx(direct["pulse_bpm"], abs=2)
    child = default_pack().all_clear(age_days=1400, temp_c=36.8, muac_mm=160, breaths_per_min=24)
    assert (
        consult(child | {"spo2_pct": replayed["spo2_pct"], "pulse_bpm": replayed["pulse_bpm"]}).action
        == "home"
    )


@pytest.mark.parametrize("swapped", [False, True])
def test_a_probe_that_is_not_commissioned_gives_no_spo2_and_says_why(swapped):
    result = through_the_probe(
        VirtualChild(State(spo2_pct=67)), commissioning=None, flaws=Flaws(swapped=swapped)
    )
    assert (result.spo2_pct, result.reason) == (None, "not_commissioned")
    assert result.pulse_bpm == pytest.approx(110, abs=2)
    assert "commission" in describe(result)[-1]


@pytest.mark.parametrize(
    ("state", "flaws", "reason"),
    [
        (State(finger=False), Flaws(), "no_finger"),
        (State(room_na=2e7), Flaws(), "too_bright"),
        (State(), Flaws(rate_factor=0.25), "wrong_rate"),
        (State(), Flaws(part_id=0x11), "wrong_part"),
    ],
)
def test_no_reading_names_its_cause(state, flaws, reason, tmp_path, cli):
    result = through_the_probe(VirtualChild(state), flaws=flaws, limit_s=10, save_to=tmp_path / "none.oxi")
    assert (result.pulse_bpm, result.spo2_pct, result.reason) == (None, None, reason)
    assert result.advice
    assert cli("analyze", tmp_path / "none.oxi", "--json").json["advice"] == result.advice


def test_a_sensor_that_is_starting_is_not_called_a_bad_link():
    meter = Meter(PROBE)
    meter.feed([Gap(0, 40, Cause.sensor), *samples(1, start=40)])
    assert meter.now().reason == "starting"


def test_numbers_clear_when_the_link_goes_quiet_and_the_check_does_not_end_on_them():
    meter = Meter(PROBE)
    meter.feed(samples(20))
    assert meter.now().spo2_pct == pytest.approx(98, abs=0.5)
    assert meter.done
    meter.feed([Interrupted()])
    assert (meter.now().spo2_pct, meter.now().pulse_bpm, meter.now().reason) == (None, None, "gap")
    assert not meter.done


def test_readings_do_not_depend_on_how_events_are_batched():
    events = [
        *samples(9),
        Gap(675, 3, Cause.led_step),
        LedStep(678),
        *samples(70, start=678, transmission=0.5),
    ]
    whole, singly = Meter(PROBE), Meter(PROBE)
    whole.feed(events)
    for event in events:
        singly.feed([event])
    np.testing.assert_allclose(singly.readings.spo2_pct, whole.readings.spo2_pct, atol=0.01)
    assert len(singly.readings) == 79


def test_another_probe_cannot_take_over_a_measurement():
    with pytest.raises(Fault, match="changed"):
        Meter(PROBE).feed([Identity("0.1.0")])


@given(st.floats(70, 100), st.integers(71, 100))
def test_spo2_is_never_rounded_across_a_limit(spo2_pct, limit_pct):
    stored = Oximetry.of_spot_check(SpotCheck(None, 100, 0.5, spo2_pct), PROBE).spo2_pct
    if not 0 < limit_pct - spo2_pct < 1e-9:
        assert (int(show_spo2(stored)[:-1]) < limit_pct) == (stored < limit_pct) == (spo2_pct < limit_pct)


def test_spo2_under_70_is_shown_as_low_not_as_no_reading():
    assert (show_spo2(89.6), show_spo2(69.9)) == ("89%", "below 70%")
    assert describe(through_the_probe(VirtualChild(State(spo2_pct=60))))[0].endswith("below 70%")


@pytest.mark.parametrize("spo2_pct", [0, 23, 29.99])
def test_a_measured_spo2_too_low_to_be_typed_still_refers(spo2_pct):
    measured = Oximetry.of_spot_check(SpotCheck(None, 100, 2.9, spo2_pct), PROBE).spo2_pct
    assert consult({"spo2_pct": measured}).action == "refer"
    assert show_spo2(measured) == "below 70%"


def test_the_live_view_colours_the_waveform_by_quality_and_keeps_text_as_text():
    console = Console(width=80, force_terminal=True, color_system="standard", legacy_windows=False)
    meter = Meter(replace(PROBE, serial="[bold]\x1b[2J"))
    view = LiveView(meter, console=console)

    def screen(events):
        view.show(meter.feed(events), 0)
        with console.capture() as capture:
            console.print(view.panel(0))
        return capture.get()

    good = screen(samples(14, spo2_pct=89.6))
    assert "89%" in good
    assert "[bold]?[2J" in good
    assert ("\x1b[32m" in good, "\x1b[31m" in good) == (True, False)
    off = screen(samples(4, start=14 * 75, finger=False))
    assert "89%" not in off
    assert "\x1b[31m" in off
    assert "Put the probe on" in off


@pytest.mark.parametrize(
    ("child", "spo2_pct", "pulse_bpm", "breaths_per_min", "action"),
    [
        ("well", 98.4, 112, 28, "home"),
        ("pneumonia", 87.4, 168, 62, "refer"),
        ("wriggling", 97.4, 142, 34, "home"),
    ],
)
def test_the_demo_takes_each_child_from_light_to_action(
    cli, child, spo2_pct, pulse_bpm, breaths_per_min, action
):
    result = cli("demo", child, "--json").json
    assert result["spo2_pct"] == pytest.approx(spo2_pct, abs=1)
    assert result["pulse_bpm"] == pytest.approx(pulse_bpm, abs=2)
    assert result["breaths_per_min"] == pytest.approx(breaths_per_min, abs=2)
    assert (result["action"], result["simulated"]) == (action, True)
    assert result["sqi"] > 50
    assert 0 < result["admission_risk"] < 1


def test_the_demo_says_that_it_is_simulated(cli):
    output = cli("demo").out
    assert "simulated" in output.splitlines()[0]
    assert "REFER" in output


def test_demo_and_record_work_over_bluetooth(cli, tmp_path):
    assert cli("demo", "--link", "ble", "--json").json["action"] == "refer"
    result = cli(
        "record", tmp_path / "ble.oxi", "--link", "ble", "--simulate", "well", "--seconds", 15, "--json"
    ).json
    assert result["spo2_pct"] == pytest.approx(98.4, abs=1)


def test_a_table_can_be_replayed_from_the_command_line(cli, tmp_path):
    real = shared("samples/smartcare-100hz.csv")
    result = cli("record", tmp_path / "replay.oxi", "--simulate", real, "--seconds", 59, "--json").json
    assert (result["spo2_pct"], result["pulse_bpm"]) == (pytest.approx(97, abs=1), pytest.approx(100, abs=3))
