import json
import math

import pytest

from oxitriage_models import Action, consult, load_model
from tests.models.children import child, keys, pack
from tests.shared import shared

NAME = "diarrhoea-mortality"
# Too young for the MUAC rule, so only the model can refer.
THIN_INFANT = {"diarrhoea": True, "sunken_eyes": True, "age_days": 120, "muac_mm": 108, "breaths_per_min": 48}


@pytest.mark.parametrize(("muac_mm", "breaths", "risk"), [(110, 50, 0.10205), (140, 35, 0.00757)])
def test_the_worked_values(muac_mm, breaths, risk):
    decision = consult(child(diarrhoea=True, muac_mm=muac_mm, breaths_per_min=breaths))
    assert decision.assessments[NAME].risk == pytest.approx(risk, abs=5e-6)


@pytest.mark.parametrize(
    ("fit", "line"), [("original", 1529), ("in_treatment", 5146), ("after_discharge", 5347)]
)
def test_each_fit_is_the_authors(fit, line):
    published = json.loads(shared("clinical/diarrhoea/mortality_models.json").read_text())["models"]
    [(intercept, per_cm, per_breath)] = (
        entry["coefficients"].values() for entry in published if entry["line"] == line
    )
    risk = load_model(NAME, fit=fit).engine.estimate({"muac_mm": 123, "breaths_per_min": 44}).risk
    assert math.log(risk / (1 - risk)) == pytest.approx(intercept + 12.3 * per_cm + 44 * per_breath)


def test_a_tenth_refers_beside_the_muac_rule():
    decision = consult(child(**THIN_INFANT))
    assert keys(decision.reasons) == [
        "rule.complicated_wasting",
        "rule.infant_wasting",
        f"model.{NAME}.refer",
        "rule.diarrhoea",
    ]
    assert decision.action is Action.REFER
    assert set(decision.assessments[NAME].details) == {"in_treatment", "after_discharge"}
    wasted = consult(child(diarrhoea=True, muac_mm=114, breaths_per_min=25))
    assert wasted.assessments[NAME].risk < 0.1
    assert keys(wasted.reasons)[1] == "rule.severe_wasting"


def test_kilifi_changes_the_risk_but_not_who_is_referred():
    kilifi = pack("admission", {"model": NAME, "recalibration": "kilifi"})
    infant = child(
        **THIN_INFANT | {"muac_mm": 113}, vomiting_3_a_day=None, breastfed=None, cholera_suspected=None
    )
    original, recalibrated = consult(infant).assessments[NAME].risk, consult(infant, kilifi)
    log_odds = -0.26483 + 0.60762 * math.log(original / (1 - original))
    assert recalibrated.assessments[NAME].risk == pytest.approx(1 / (1 + math.exp(-log_odds)))
    assert original < 0.1 < recalibrated.assessments[NAME].risk
    assert recalibrated.action is Action.REVIEW
    assert consult(infant | {"muac_mm": 108}, kilifi).action is Action.REFER


def test_it_speaks_only_of_diarrhoea_and_says_when_a_child_is_outside_its_population():
    assert NAME not in consult(child()).assessments
    assert f"model.{NAME}.atypical" in keys(consult(child(diarrhoea=True)).assessments[NAME].advice)
    assert f"model.{NAME}.atypical" not in keys(consult(child(**THIN_INFANT)).assessments[NAME].advice)
    older = consult(child(diarrhoea=True, age_days=3000)).assessments[NAME]
    assert (older.risk, older.details, keys(older.advice)) == (None, {}, ["model.outside"])


def test_an_infant_with_diarrhoea_needs_a_muac():
    assert consult(child(age_days=120, muac_mm=None)).missing == ()
    assert consult(child(age_days=120, muac_mm=None, diarrhoea=True)).missing == ("muac_mm",)
