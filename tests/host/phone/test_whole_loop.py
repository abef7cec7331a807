"""All three users in turn: from a bare probe to a phone that decides with the programme's own model."""

import csv
import json
import math
import re

import pytest
from playwright.sync_api import expect

from oxitriage.hub.simulation import SimulatedClinic
from oxitriage.links.probe import connect
from oxitriage.technician.commissioning import Order, commission
from oxitriage_models import load_model
from oxitriage_signal import CURVES
from oxitriage_sim.child import State, VirtualChild, named_child
from oxitriage_sim.chip import Flaws
from oxitriage_sim.probe import VirtualProbe
from tests.host.hub.clients import Phone, days_ago, free_port
from tests.host.phone.test_programme import counts, examined, join, measured, model_version, send


def commissioned_clone(label):
    """A board with its LEDs swapped, as the technician leaves it; and the passkey on its label."""
    virtual = VirtualProbe(VirtualChild(State(finger=False)), commissioning=None, flaws=Flaws(swapped=True))
    with connect("serial", simulated=virtual) as probe:
        order = Order("KE-0042", CURVES["an6845"], label)
        commission(
            probe, order, ask=lambda _: virtual.glow in ("red", "both"), ask_for_finger=None, report=print
        )
    virtual.show(named_child("pneumonia"))
    return virtual, int(re.search(r">(\d{6})<", label.read_text())[1])


def others_visits(count):
    clinic = SimulatedClinic(1)
    for number in range(count):
        visit = clinic.followed_up(clinic.visit(days_ago(5 + number % 150))) | {"simulated": False}
        for attempt in visit["oximetry"]:
            attempt["device"]["simulated"] = False
        yield visit


def test_commission_visit_sync_follow_up_recalibrate_sign_and_decide(
    programmes, new_phone, radios, site, cli, tmp_path
):
    probe, passkey = commissioned_clone(tmp_path / "label.svg")
    port = free_port()
    hub = programmes("--url", f"http://localhost:{port}")
    phone = new_phone(f"http://localhost:{port}/app/")
    radios(phone, probe=probe).computer.typed_passkey = passkey
    cohort, model, carried = (tmp_path / name for name in ("cohort.csv", "local.json", "other.age"))

    with hub.serving(port, site):
        join(phone, hub("invite", "--worker", "Worker A"))
        phone.tap("back")
        measured(phone, "Sadia")
        examined(phone, "Before", spo2_pct=96)
        phone.finish()
        phone.follow_up("Sadia")
        phone.tell("outcome.is.at_once", stayed_over_24h=True, died=False)
        phone.restart()
        phone.tap("home.unsent")
        send(phone)
        counts(phone, unsent=0, sent=2)

        carried.write_bytes(Phone(hub("invite", "--worker", "Worker B")).file(*others_visits(1200)))
        hub("import", carried)
        assert cli("export", "cohort", hub.folder, cohort).status == 0
        done = cli("study", "recalibrate", cohort, "--outcome", "admission", "--out", model)
        assert done.status == 0, done.err
        version = hub("publish", "--model", model).split()[-1]
        send(phone)
        phone.tap("back")
        expect(model_version(phone)).to_have_text(version)
        examined(phone, "After", spo2_pct=96)
        phone.finish()

    with cohort.open(encoding="utf-8-sig") as rows:
        hers = [row for row in csv.DictReader(rows) if row["worker"] == "W1"]
    [sadia] = (row for row in hers if row["admission"] == "1")
    assert float(sadia["spo2_pct"]) == pytest.approx(87.4, abs=1)

    def log_odds(name):
        [risk] = (
            v["decision"]["admission_risk"] for v in phone.records("visit") if v["child"]["name"] == name
        )
        return math.log(risk / (1 - risk))

    local, shipped = json.loads(model.read_text()), load_model("admission").document
    shift = local["fits"][0]["intercept"] - shipped["fits"][0]["intercept"]
    assert abs(shift) > 0.1
    assert log_odds("After") - log_odds("Before") == pytest.approx(shift, abs=0.03)
