"""The urgency, classifications and treatments reach the visit's page, the cohort and FHIR."""

import csv
import json

import pytest

from tests.host.hub.clients import make_visit
from tests.host.hub.conftest import on_one_database

PNEUMONIA = {"age_days": 400, "cough": True, "cough_days": 2, "breaths_per_min": 48}


@pytest.fixture
def visits(phone):
    at_home = make_visit(found=PNEUMONIA | {"diarrhoea": True, "diarrhoea_days": 2})
    at_home["given"] = [
        {"medicine": "amoxicillin", "given": True, "treatment": at_home["decision"]["treatments"][0]},
        {"medicine": "zinc", "given": False, "why_not": "refused"},
    ]
    today = make_visit(found=PNEUMONIA | {"allergy_amoxicillin": True})
    released = make_visit(decision={"action": "refer"})
    phone.sync(at_home, today, released)
    return at_home["id"], today["id"], released["id"]


@on_one_database
def test_the_cohort(hub, cli, visits, tmp_path):
    assert cli("export", "cohort", hub.folder, tmp_path / "cohort.csv").status == 0
    rows = {
        row["visit"]: row
        for row in csv.DictReader((tmp_path / "cohort.csv").read_text("utf-8-sig").splitlines())
    }
    names = ["urgency", "classifications", "treatments", "treatments_given", "revisit_days"]
    assert [[rows[visit][name] for name in names] for visit in visits] == [
        [
            "",
            "pneumonia; diarrhoea",
            "amoxicillin 2 tablet 2x5d; ors 50-100 ml; zinc 1 tablet 1x10d",
            "amoxicillin",
            "3",
        ],
        ["today", "pneumonia", "none", "", ""],
        ["now", "", "", "", ""],
    ]


@on_one_database
def test_fhir(hub, cli, visits, tmp_path):
    assert cli("export", "fhir", hub.folder, tmp_path / "fhir").status == 0
    bundles = [json.loads(path.read_bytes()) for path in (tmp_path / "fhir").iterdir()]
    resources = [entry["resource"] for bundle in bundles for entry in bundle["entry"]]
    encounters = {item["id"]: item for item in resources if item["resourceType"] == "Encounter"}
    plans = {
        item["encounter"]["reference"].removeprefix("Encounter/"): [
            part["detail"] for part in item["activity"]
        ]
        for item in resources
        if item["resourceType"] == "CarePlan"
    }
    at_home, today, released = visits
    assert encounters[at_home]["reasonCode"] == [{"text": "pneumonia"}, {"text": "diarrhoea"}]
    assert [encounters[visit]["priority"]["coding"][0]["code"] for visit in (today, released)] == ["UR", "EM"]
    amoxicillin, ors, zinc, revisit = plans[at_home]
    assert amoxicillin["dailyAmount"] == {"value": 4, "unit": "tablet"}
    assert amoxicillin["scheduledTiming"]["repeat"]["boundsDuration"]["value"] == 5
    assert [detail["status"] for detail in (amoxicillin, ors, zinc)] == [
        "in-progress",
        "unknown",
        "cancelled",
    ]
    assert revisit["kind"] == "Appointment"
    referral, withheld = plans[today]
    assert (referral["code"]["text"], withheld["doNotPerform"]) == ("Refer today", True)


@on_one_database
def test_the_visits_page(supervisor, visits):
    at_home, today, _ = (supervisor.page(f"/visits/{visit}") for visit in visits)
    assert "Treat at home" in at_home
    assert "pneumonia; diarrhoea" in at_home
    assert "Amoxicillin 250 mg: 2 tablets, twice a day for 5 days. <small>Given" in at_home
    assert "Not given: refused" in at_home
    assert "Refer today" in today
    assert "Do not give amoxicillin 250 mg: the child is allergic." in today
