import copy
import itertools
import json
import os
import subprocess
from pathlib import Path

import pytest
from fhir.resources.R4B.bundle import Bundle

from oxitriage.hub.patients import office
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage_models import default_pack
from tests.host.hub.clients import attempt, facts_in, make_visit, outcome, revised
from tests.host.hub.conftest import on_one_database
from tests.toolchain import node, npm

# Neither validator looks at these, so they are checked against the specification's own lists.
UNITS = {"2708-6": "%", "8867-4": "/min", "9279-1": "/min", "8310-5": "Cel", "29463-7": "kg"}
STATUSES = {
    "Observation": {"final", "amended"},
    "RiskAssessment": {"final", "amended"},
    "Encounter": {"finished"},
    "CarePlan": {"unknown"},
}


@pytest.fixture
def export(hub, cli, tmp_path):
    numbers = itertools.count()

    def run(*args):
        folder = tmp_path / f"fhir{next(numbers)}"
        assert cli("export", "fhir", hub.folder, folder, *args).status == 0
        return [json.loads(path.read_bytes()) for path in sorted(folder.iterdir())]

    return run


def medplum(task, bundles):
    modules = npm("@medplum/core@4.5.2", "@medplum/definitions@4.5.2", "@medplum/fhir-router@4.5.2")
    command, environment = (
        [node(), Path(__file__).with_name("medplum.cjs"), task],
        os.environ | {"NODE_PATH": str(modules)},
    )
    return json.loads(subprocess.check_output(command, input=json.dumps(bundles).encode(), env=environment))


def loaded(bundles):
    """The resources that Medplum's router holds after these bundles, none of which it may refuse."""
    result = medplum("load", bundles)
    assert result["errors"] == []
    return result["resources"]


def sent(bundles):
    return [entry["resource"] for bundle in bundles for entry in bundle["entry"]]


def of_kind(resources, kind, code=None):
    found = [resource for resource in resources if resource["resourceType"] == kind]
    return [item for item in found if code is None or code in json.dumps(item["code"])]


@on_one_database
def test_both_validators_pass_every_bundle(named, crowd, phone, export):
    crowd(20)
    bare = make_visit(name=" ", answers={}, decision={"action": "review"}, finished_at="2001-01-01T00:00:00Z")
    odd = make_visit(
        name="a\x07b",
        oximetry=[attempt(reason="motion")],
        found={"spo2_pct": None},
        correction="x",
        raised_to="refer",
    )
    phone.sync(bare, odd, make_visit(started_at="2026-12-01T10:00:00-23:30"))
    phone.sync(make_visit(started_at="1970-01-01T00:00:00Z"))
    bundles = export("--identifiers")
    bundles += export()
    assert "1970-01" not in json.dumps(bundles)
    faulty = copy.deepcopy(bundles[2])
    faulty["entry"] = [entry for entry in faulty["entry"] if "2708-6" in json.dumps(entry)][:1]
    del faulty["entry"][0]["resource"]["code"]["coding"][0]
    *errors, control = medplum("validate", [*bundles, faulty])
    assert (errors, bool(control)) == ([[]] * len(bundles), True)
    for bundle in bundles:
        Bundle.model_validate(bundle)
    server = sent(bundles)
    for kind, statuses in STATUSES.items():
        assert {resource["status"] for resource in of_kind(server, kind)} <= statuses
    for code, unit in UNITS.items():
        assert {
            item["valueQuantity"]["code"]
            for item in of_kind(server, "Observation", code)
            if "valueQuantity" in item
        } == {unit}
    reasons = [
        item["dataAbsentReason"]["coding"][0]["code"]
        for item in of_kind(server, "Observation", "2708-6")
        if "dataAbsentReason" in item
    ]
    assert set(reasons) == {"error", "not-performed"}


@on_one_database
def test_medplum_takes_a_default_export_and_each_visit_finds_its_child(crowd, export):
    visits, bundles = crowd(65), export()
    server = loaded(bundles)
    children = {
        f"Patient/{item['id']}": item["identifier"][0]["value"] for item in of_kind(server, "Patient")
    }
    assert len(server) == 65 * 10
    assert {item["id"]: children[item["subject"]["reference"]] for item in of_kind(server, "Encounter")} == {
        visit["id"]: f"urn:uuid:{visit['child']['id']}" for visit in visits
    }
    six_visits = [
        entry for bundle in bundles if bundle["type"] == "transaction" for entry in bundle["entry"]
    ][:54]
    [error] = medplum("load", [bundles[-1] | {"entry": six_visits}])["errors"]
    assert "more update operations than allowed" in error


def test_sending_twice_doubles_nothing_and_a_correction_overwrites(named, phone, export):
    phone.sync(make_visit(child_id=named["child"]["id"]))
    first = export()
    assert not any(word in json.dumps(first) for word in ("Zz", "99900012345", "2025-11-17", "Worker A"))
    corrected = revised(named, answers=named["answers"] | {"weight_kg": None}, correction="Not weighed")
    phone.sync(corrected, revised(corrected, correction=None))
    server = loaded([*first, *first, *export()])
    assert (len(server), of_kind(server, "Patient")[0]["deceasedBoolean"]) == (1 + 2 * 9, True)
    assert not any("valueQuantity" in item for item in of_kind(server, "Observation", "29463-7"))
    assert [item["status"] for item in of_kind(server, "RiskAssessment")] == ["amended", "final"]


def test_an_export_without_identifiers_keeps_the_servers_patient_and_still_reports_a_death(
    hub, phone, export
):
    dying, mistaken, misheard, held = (make_visit(name=name) for name in ("A", "B", "C", "D"))
    phone.sync(dying, misheard, mistaken := revised(mistaken, outcome=outcome(mistaken, died=True)))
    with hub.database.writing() as connection:
        office.enter_outcome(connection, misheard["id"], outcome(misheard, died=True), by="test")
    earlier = export("--identifiers")
    assert sum("deceasedBoolean" in patient for patient in of_kind(sent(earlier), "Patient")) == 2

    # A Patient under the child's own ID, as the first release sent it, to which a hospital has added.
    patient = {
        "resourceType": "Patient",
        "id": held["child"]["id"],
        "identifier": [{"system": "urn:ietf:rfc:3986", "value": f"urn:uuid:{held['child']['id']}"}],
        "name": [{"text": "D"}],
        "deceasedDateTime": "2027-01-01",
    }
    entry = {"resource": patient, "request": {"method": "PUT", "url": f"Patient/{patient['id']}"}}
    phone.sync(
        held,
        revised(dying, outcome=outcome(dying, died=True)),
        revised(mistaken, outcome=outcome(mistaken, died=False)),
    )
    [wrong] = (fact for fact in facts_in(hub, "news") if fact["visit"] == misheard["id"])
    with hub.database.writing() as connection:
        office.retract(connection, misheard["child"]["id"], wrong["id"], by="test")
    server = loaded(
        [*earlier, {"resourceType": "Bundle", "type": "transaction", "entry": [entry]}, *export()]
    )
    patients = of_kind(server, "Patient")
    assert sorted((item["name"][0]["text"], item.get("deceasedBoolean")) for item in patients) == [
        ("A", True),
        ("B", False),
        ("C", False),
        ("D", None),
    ]
    assert {name: value for name, value in patients[-1].items() if name != "meta"} == patient


@on_one_database
def test_only_a_dated_vital_sign_claims_or_implies_the_profile(phone, export):
    phone.sync(make_visit(), make_visit(started_at="1970-01-01T00:00:00Z"))
    found = {
        (
            "effectiveDateTime" in item,
            "meta" in item,
            "coding" in item["code"],
            item["valueQuantity"]["value"],
        )
        for item in of_kind(sent(export()), "Observation", "Breathing rate")
    }
    assert found == {(True, True, True, 33), (False, False, False, 33)}


@on_one_database
def test_nothing_is_stated_more_exactly_than_it_is_known(phone, export):
    visit = make_visit(clock_doubtful=True)
    visit["child"] |= {"born_on": "2025-11-17", "born_on_estimated": True}
    phone.sync(visit)
    server = sent(export("--identifiers"))
    [breathing] = of_kind(server, "Observation", "9279-1")
    assert of_kind(server, "Patient")[0]["birthDate"] == "2025-11"
    assert (repr(breathing["valueQuantity"]["value"]), "clock" in breathing["note"][0]["text"]) == (
        "33",
        True,
    )


@on_one_database
def test_a_risk_is_a_percentage_and_only_the_childs_own_and_never_a_hidden_one(phone, export):
    feverish = {"temp_c": 39.0, "fever_days": 1}
    shown = make_visit(ago=2, found=feverish)
    phone.sync(shown, make_visit(ago=1, found=feverish, pack=PackChange(hide_score=True)(default_pack())))
    first, second = of_kind(sent(export()), "RiskAssessment")
    assert "malaria" in shown["decision"]["models"]
    [prediction] = first["prediction"]
    assert prediction["probabilityDecimal"] == pytest.approx(100 * shown["decision"]["admission_risk"])
    assert ("prediction" in second, "%" in json.dumps(second)) == (False, False)


@on_one_database
def test_a_risk_of_death_from_ebola_is_not_sent_as_a_chance_of_ebola(phone, export):
    visit = make_visit()
    visit["decision"]["models"] = {"ebola": {"version": "1", "risk": 0.4}}
    phone.sync(visit)
    [prediction] = of_kind(sent(export()), "RiskAssessment")[0]["prediction"]
    assert prediction["outcome"]["text"].startswith("Death")
