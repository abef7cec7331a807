import json
import re
from dataclasses import replace

import numpy as np
import pytest

from oxitriage.links.device import Device
from oxitriage.links.probe import connect
from oxitriage.measuring.oximetry import Oximetry
from oxitriage.technician.bench.cases import CASES, TESTER_CASES, Case, Expectation
from oxitriage.technician.bench.procedure import Plan, Run, run_bench
from oxitriage.technician.bench.scoring import score
from oxitriage.technician.bench.sheet import sheet
from oxitriage_signal import Readings
from oxitriage_sim.child import State, VirtualChild
from oxitriage_sim.chip import Flaws
from oxitriage_sim.probe import VirtualProbe
from tests.host.chain import PROBE

EMPTY = VirtualChild(State(finger=False))


@pytest.mark.parametrize("args", [["--link", "serial"], ["--link", "ble", "--quick"]])
def test_a_sound_probe_passes_and_gets_a_dated_sheet_that_says_what_was_simulated(cli, tmp_path, args):
    outcome = cli("bench", *args, "--out", tmp_path / "sheet.html", "--json")
    result, page = outcome.json, (tmp_path / "sheet.html").read_text(encoding="utf-8")
    assert result["passed"]
    assert {case["sweep"] for case in result["cases"]} == {case.sweep for case in CASES}
    assert outcome.err.count("pass") == len(result["cases"]) + len(result["checks"])
    assert result["started"][:10] in page
    assert "PASS" in page
    assert "SIMULATED: the child" in page
    assert page.count("<svg") == 3 * len(result["cases"])
    assert page.count("<circle") > sum(case["right_s"] for case in result["cases"])


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ("swapped", "for a hypoxaemic child|points out"),
        ("chip-rate", "instead of 100"),
        ("clock", "Stream's rate"),
    ],
)
def test_a_broken_probe_fails(cli, tmp_path, fault, finding):
    outcome = cli("bench", "--quick", "--fault", fault, "--out", tmp_path / "sheet.html", "--json")
    assert (outcome.status, json.loads(outcome.out)["passed"]) == (1, False)
    assert re.search(f"FAIL .*({finding})", outcome.err)
    assert ">FAIL</span>" in (tmp_path / "sheet.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("duty", "spo2_pct", "pulse_bpm", "failure"),
    [
        (Expectation.READ, [86] * 20, [110] * 20, None),
        (Expectation.READ, [np.nan] * 20, [np.nan] * 20, "refused 11 of 11 s"),
        (Expectation.EITHER, [np.nan] * 20, [np.nan] * 20, None),
        (Expectation.EITHER, [86] * 19 + [90], [110] * 20, "90% or more for a hypoxaemic child for 1 s"),
        (Expectation.EITHER, [86] * 19 + [81], [110] * 20, "points out for 1 s"),
        (Expectation.EITHER, [86] * 20, [110] * 19 + [220], "a wrong pulse for 1 s"),
        (Expectation.REFUSE, [np.nan] * 20, [110] + [np.nan] * 19, "no pulse to read for 1 s"),
        (Expectation.REFUSE, [], [], "sent 0 s of signal"),
    ],
)
def test_refusals_are_scored_as_well_as_errors(duty, spo2_pct, pulse_bpm, failure):
    case = Case("", "", State(spo2_pct=86), duty)
    readings = Readings(
        np.arange(1.0, len(spo2_pct) + 1), np.array(pulse_bpm, float), spo2_pct=np.array(spo2_pct, float)
    )
    failures = score(case, case.child(0), readings, Oximetry(PROBE, 110, 86)).failures
    assert failure in " ".join(failures) if failure else not failures


def with_a_technician(*, tester=False, finger=False, takes_s=(), meddle=lambda virtual: None, **options):
    """Run the real-probe procedure with a simulated technician who follows the prompts."""
    delays_s = iter(takes_s)

    def present(child):
        virtual.run(next(delays_s, 0))
        virtual.show(child)

    with VirtualProbe(EMPTY, **options) as virtual, connect(simulated=virtual) as probe:
        run = Run(Device.of_probe(probe.identity), "serial", quick=False)
        own_finger = (lambda: present(VirtualChild())) if finger else None
        plan = Plan(TESTER_CASES * tester, lambda _, child: present(child), own_finger)
        run_bench(probe, run, plan, lambda step: getattr(step, "name", "") == "Sensor" and meddle(virtual))
    return run


def failed(run):
    return [check.name for check in run.checks if not check.passed]


def test_a_real_probe_is_stepped_through_a_testers_settings():
    run = with_a_technician(tester=True, finger=True)
    assert (run.passed, len(run.scores)) == (True, len(TESTER_CASES))
    assert "commercial tester" in sheet(run)


def test_a_technician_may_take_so_long_that_the_probe_stops_talking_or_sleeps():
    run = with_a_technician(tester=True, finger=True, takes_s=[320, 30, 80.2, 80.5, 80.8, 320])
    assert (failed(run), [each.failures for each in run.scores]) == ([], [()] * len(TESTER_CASES))


def test_a_real_probe_fails_for_swapped_leds_no_commissioning_or_something_on_the_sensor():
    assert failed(with_a_technician(finger=True, flaws=Flaws(swapped=True))) == ["A healthy finger"]
    assert failed(with_a_technician(commissioning=None)) == ["Commissioned"]
    assert failed(with_a_technician(meddle=lambda virtual: virtual.show(VirtualChild()))) == ["Empty sensor"]
    assert "Losses" in failed(with_a_technician(meddle=lambda virtual: virtual.board.stall(1)))


def test_a_probes_own_text_stays_text_on_the_sheet():
    page = sheet(Run(replace(PROBE, serial="<script>", firmware="<img>"), "serial", quick=True))
    assert "<script>" not in page
    assert "<img>" not in page


def test_against_a_port_it_runs_the_checks_that_need_no_child(cli, tmp_path, monkeypatch):
    with VirtualProbe(EMPTY) as virtual:
        monkeypatch.setattr("oxitriage.links.probe.WallClock", lambda: virtual)
        outcome = cli(
            "bench", "--port", virtual.url, "--no-finger", "--out", tmp_path / "sheet.html", "--json"
        )
        asked = cli(
            "bench",
            "--port",
            virtual.url,
            "--tester",
            "--no-finger",
            "--quick",
            "--out",
            tmp_path / "2.html",
            stdin="\n" * 3,
        )
    assert (outcome.json["passed"], outcome.json["simulated"], outcome.json["cases"]) == (True, False, [])
    assert "SpO2 and pulse were not checked" in (tmp_path / "sheet.html").read_text(encoding="utf-8")
    assert (asked.status, asked.err.count("set it to"), asked.err.count("gave no SpO2 (no finger)")) == (
        1,
        3,
        3,
    )


def test_by_default_a_real_probe_cannot_pass_with_its_leds_swapped(cli, tmp_path, monkeypatch):
    with VirtualProbe(EMPTY, flaws=Flaws(swapped=True)) as virtual:
        monkeypatch.setattr("oxitriage.links.probe.WallClock", lambda: virtual)
        monkeypatch.setattr("oxitriage.technician.prompts.wait_for", lambda _: virtual.show(VirtualChild()))
        outcome = cli("bench", "--port", virtual.url, "--out", tmp_path / "sheet.html")
    assert (outcome.status, "FAIL  A healthy finger" in outcome.err) == (1, True)
