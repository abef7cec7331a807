"""The worked cases of the treatment protocol through the command line, and its chart."""

import json

import pytest

from oxitriage_models import default_pack
from tests.models.children import child, pack_document
from tests.shared import shared

CASES = json.loads(shared("clinical/treatment/cases.json").read_text())["cases"]


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_each_worked_case(cli, case):
    result = cli("assess", "-", "--json", stdin=json.dumps(default_pack().all_clear(**case["child"]))).json
    assert (result["action"], result["urgency"]) == (case["action"], case.get("urgency"))
    assert result["revisit_days"] == case.get("revisit_days", result["revisit_days"])
    doses = {treatment["medicine"]: treatment["dose"] for treatment in result["treatments"]}
    give = case.get("give", doses)
    assert doses == {medicine: dose or doses.get(medicine) for medicine, dose in give.items()}


def test_the_text_says_what_she_has_what_to_give_and_when_to_see_her_again(cli):
    text = cli("assess", "-", stdin=json.dumps(child(breaths_per_min=46))).out
    assert text.startswith(" TREAT AT HOME")
    for line in ("Pneumonia.", "Amoxicillin 250 mg: 2 tablets, twice a day for 5 days.", "again in 3 days"):
        assert line in text


def test_the_chart_has_every_entry_and_marks_what_a_pack_changes(cli, tmp_path):
    chart = " ".join(cli("models", "--rules").out.split())
    protocol = default_pack().protocol
    for entry in (*protocol.rules, *protocol.findings, *protocol.care_conditions()):
        assert f"[{entry.source}]".replace("- ", "-") in chart.replace("- ", "-")
    assert "from 60 to under 365 days 1 tablet from 365 to under 1827 days 2 tablets" in chart
    assert ("Signature" in chart, "CHANGED" in chart) == (True, False)

    changes = {"medicines": {"zinc": {"by_age": [{"from_days": 60, "dose": 0.25}]}}}
    (tmp_path / "pack.json").write_text(
        json.dumps(pack_document("admission", format_version=2, changes=changes))
    )
    changed = " ".join(cli("models", "--rules", "--pack", tmp_path / "pack.json").out.split())
    assert (
        "zinc 20 mg [WHO iCCM; changed by the programme] from 60 to under 1827 days 0.25 tablets" in changed
    )
    assert changed.count("CHANGED") == 2
    assert changed.split("fingerprint")[1] != chart.split("fingerprint")[1]
