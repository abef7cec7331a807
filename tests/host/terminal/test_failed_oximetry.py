"""A try without a reading reaches the decision, and a low reading survives whatever ends the try."""

import io
import json
import sys

import pytest

from oxitriage.errors import Fault
from oxitriage.links.device import Device
from oxitriage.measuring.meter import Meter
from oxitriage.measuring.oximetry import Oximetry
from oxitriage.terminal.interview.visit import Visit
from oxitriage_models import default_pack
from oxitriage_sim.child import CHILDREN, State, VirtualChild
from tests.host.terminal.interview.test_interview import UP_TO_BREATHS, typed
from tests.models.children import child

REASON = "no oxygen reading could be taken, with fast or difficult breathing"
OXIMETER = Device("other", 1, (), reports=True)
NO_CURVE = Device("probe", 75, ("red", "ir"))


@pytest.fixture
def probe_falls_off(monkeypatch):
    state = State(finger=False, breaths_per_min=55)
    monkeypatch.setitem(CHILDREN, "pneumonia", lambda seed: VirtualChild(state, seed=seed))


def assess_file(cli, light, **changes):
    answers = child(spo2_pct=None, breaths_per_min=44, **changes)
    return cli("assess", "-", "--simulate", light, "--json", stdin=json.dumps(answers)).json


def interviewed(monkeypatch, tries, *replies):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed(*UP_TO_BREATHS, 44, *replies)))
    visit = Visit(default_pack(), iter(tries).__next__, measure_at_once=False)
    visit.conduct()
    return visit.child


@pytest.mark.usefixtures("probe_falls_off")
def test_every_command_that_measures_tells_the_decision_of_a_failed_try(cli):
    interview = cli(
        "assess", "--simulate", "pneumonia", "--json", stdin=typed(*UP_TO_BREATHS, 44, "", "")
    ).json
    for result in (interview, assess_file(cli, "pneumonia"), cli("demo", "--json").json):
        assert result["action"] == "refer"
        assert REASON in result["reasons"]


def test_a_reading_clears_the_failure_that_the_file_records(cli):
    result = assess_file(cli, "well", spo2_failed=True)
    assert result["action"] == "review"
    assert "spo2_failed" not in result["child"]


def test_a_missing_probe_is_not_a_failed_try(cli, tmp_path):
    result = cli("assess", "--json", "--port", tmp_path / "absent", stdin=typed(*UP_TO_BREATHS, 44, "")).json
    assert result["action"] == "review"


@pytest.mark.parametrize(
    ("tries", "replies", "expected"),
    [
        ([Oximetry(OXIMETER)], ["p"], {"spo2_failed": True}),
        ([Oximetry(NO_CURVE)], ["p"], {}),
        ([Oximetry(OXIMETER)], ["p", 97], {"spo2_pct": 97}),
        ([Oximetry(OXIMETER), Oximetry(OXIMETER, spo2_pct=96)], ["p", "p"], {"spo2_pct": 96}),
        # She leaves when asked to confirm the unusual pulse.
        ([Oximetry(OXIMETER, pulse_bpm=45, spo2_pct=85)], ["p"], {"spo2_pct": 85}),
    ],
)
def test_the_interview_has_an_spo2_or_a_failed_try_and_never_both(monkeypatch, tries, replies, expected):
    answers = interviewed(monkeypatch, tries, *replies)
    assert {name: answers[name] for name in answers if name.startswith("spo2")} == expected


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), Fault("The probe has not answered.")], ids=repr)
def test_a_low_reading_refers_though_the_measurement_is_cut_short(cli, monkeypatch, stop):
    feed = Meter.feed

    def feed_until_low(meter, events):
        if (meter.result().spo2_pct or 100) < 90:
            raise stop
        return feed(meter, events)

    monkeypatch.setattr(Meter, "feed", feed_until_low)
    monkeypatch.setattr(Meter, "done", False)
    interview = cli("assess", "--simulate", "pneumonia", "--json", stdin=typed(*UP_TO_BREATHS, 33)).json
    for result in (interview, assess_file(cli, "pneumonia")):
        assert result["action"] == "refer"
        assert result["child"]["spo2_pct"] == pytest.approx(87.4, abs=2)
