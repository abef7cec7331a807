"""`score decision` and `study validate --model decision`."""

import csv
import json

import pytest

from tests.models.children import child, pack_document
from tests.shared import shared

WELL = {name: int(answer) for name, answer in child().items()}


def table(path, *changes):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["note", *WELL])
        writer.writeheader()
        writer.writerows(WELL | change for change in changes)
    return path


def added(outcome):
    return [
        (row["action"], row["urgency"], row["reasons"]) for row in csv.DictReader(outcome.out.splitlines())
    ]


@pytest.fixture(scope="module")
def infants(tmp_path_factory):
    header, *lines = shared("clinical/infants/infants.csv").read_text().splitlines()
    path = tmp_path_factory.mktemp("infants") / "infants.csv"
    path.write_text("\n".join([header, *(line for line in lines if int(line.split(",")[2]) >= 60)]))
    return path


def test_each_row_gets_its_action_urgency_and_reasons_and_a_bad_cell_hides_no_referral(cli, tmp_path):
    cohort = table(
        tmp_path / "cohort.csv",
        {"note": "=1+1"},
        {"spo2_pct": "", "muac_mm": ""},
        {"spo2_pct": 85, "cough_days": 20},
        {"irritable": 1, "difficult_breathing": 1},
        {"temp_c": 98.6},
        {"stridor": "yes", "cough": "perhaps"},
        {"cough": 0},
    )
    outcome = cli("score", "decision", cohort)
    assert outcome.out.splitlines()[0].endswith(",action,urgency,reasons")
    assert outcome.out.splitlines()[1].startswith("'=1+1,")
    assert added(outcome) == [
        ("home", "", ""),
        ("review", "", "incomplete: spo2_pct, muac_mm"),
        ("refer", "now", "hypoxaemia; long_cough"),
        ("refer", "today", "admission score; difficult_breathing; irritable"),
        ("", "", "refused: temp_c 98.6 is not from 25 to 45 C; incomplete: temp_c"),
        ("refer", "now", "refused: cough 'perhaps' is not yes or no; stridor; incomplete: cough"),
        ("", "", "refused: cough_days is above zero although the child does not have that symptom"),
    ]
    assert "Scored 5 of 7 rows" in outcome.err


def test_signs_with_no_column_stay_missing_unless_she_says_to_assume_no(cli, tmp_path):
    cohort = tmp_path / "cohort.csv"
    cohort.write_text(
        "age_months,breaths_per_min,temp_c,spo2_pct,muac_cm,stridor\n14,30,37,98,14,0\n14,30,37,98,14,\n"
    )
    missing, assumed = cli("score", "decision", cohort), cli("score", "decision", cohort, "--assume-no")
    assert [action for action, *_ in added(missing)] == ["review", "review"]
    assert "No column for convulsions, unconscious" in missing.err
    assert added(assumed) == [("home", "", ""), ("review", "", "incomplete: stridor")]
    assert 'assuming "no"' in assumed.err


def test_what_does_not_go_with_the_decision_is_refused(cli, tmp_path, infants):
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    validate = ("study", "validate", infants, "--outcome", "died", "--model")
    for words, message in (
        (("score", "decision", tmp_path / "other.csv"), "one of a child's fields"),
        (("score", "decision", infants, "--fit", "original"), "from --pack"),
        (("score", "admission", infants, "--assume-no"), "goes with `score decision`"),
        ((*validate, "decision", "--thresholds", "0.1"), "--thresholds is for a risk"),
        ((*validate, "admission", "--assume-no"), "go with --model decision"),
    ):
        outcome = cli(*words)
        assert (outcome.status, message in outcome.err) == (2, True), outcome.err


def test_the_young_infants_study_beside_plain_iccm(cli, infants):
    """An independent count gave iCCM 37.5% and 23 deaths."""
    study = cli("study", "validate", infants, "--outcome", "died", "--model", "decision", "--json").json
    ours, iccm = study["packs"]
    assert (study["flow"]["rows"], study["flow"]["events"]) == (622, 25)
    assert [(row["referred"], row["events"]) for row in ours["referrals"].values()] == [
        (291, 24),
        (150, 0),
        (441, 24),
    ]
    assert (round(iccm["referrals"]["now"]["per_100"]["value"], 1), iccm["referrals"]["now"]["events"]) == (
        37.5,
        23,
    )
    triggers = {trigger["name"]: trigger for trigger in ours["triggers"]}
    assert triggers["complicated_wasting"]["only_reason_now"] == {"rows": 291 - 258, "events": 0}
    assert study["differences"][0]["only_first"] == {"rows": 291 - 233, "events": 1}
    assert ("oedema" in ours["not_assessed"], ours["assumed_no"]) == (True, [])


def test_the_report_beside_another_pack_says_what_was_assumed(cli, infants, tmp_path):
    other = tmp_path / "advising.json"
    other.write_text(json.dumps(pack_document({"model": "admission", "advise_only": True})))
    words = (
        "--model",
        "decision",
        "--against-pack",
        other,
        "--assume-no",
        "--report",
        tmp_path / "report.html",
    )
    outcome = cli("study", "validate", infants, "--outcome", "died", *words)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "The shipped pack sends 46.8 in 100 at once, with 24 of the 25" in outcome.out
    assert "What each rule and score adds to test 2" in report
    assert "vomits_everything, severe_pallor" in report
    assert str(tmp_path) not in report
