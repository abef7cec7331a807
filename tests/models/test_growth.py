import csv

import pytest

from oxitriage_models import Action, consult
from tests.models.children import child, keys
from tests.shared import shared


def test_the_z_scores_are_whos():
    rows = list(csv.DictReader(shared("clinical/growth/reference_zscores.csv").read_text().splitlines()))
    assert len(rows) == 108
    for row in rows:
        answers = {"sex": "male" if row["sex"] == "1" else "female", "age_days": int(row["age_days"])}
        answers |= {"weight_kg": float(row["weight_kg"]), "muac_mm": 10 * float(row["muac_cm"])}
        expected = {"weight_for_age_z": row["waz"], "muac_for_age_z": row["muac_z"]}
        assert consult(answers).growth == pytest.approx(
            {k: float(z) for k, z in expected.items() if z}, abs=0.0051
        )


def test_they_are_told_and_a_very_low_weight_is_treated():
    decision = consult(child(sex="female", weight_kg=6))
    assert keys(decision.notes) == ["growth.very_low", "growth.z"]
    assert decision.action is Action.REVIEW
    assert keys(consult(child(sex="female", weight_kg=25)).notes)[0] == "growth.implausible"


def test_there_are_none_where_the_standards_do_not_reach():
    assert consult(child(weight_kg=9)).growth == {}
    assert consult(child(sex="male", weight_kg=20, age_days=1827)).growth == {}
    assert list(consult(child(sex="male", weight_kg=9, oedema=True)).growth) == ["muac_for_age_z"]
