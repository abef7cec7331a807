import json
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from oxitriage_models import Action, consult, load_model
from oxitriage_models.cohort import score_columns
from oxitriage_models.terms import restricted_cubic
from tests.models.children import child, keys, pack
from tests.shared import shared

WORKED = {
    "parsimonious": 0.846099,
    "parsimonious-notemp": 0.823052,
    "ws-parsimonious": 0.769428,
    "ws-parsimonious-notemp": 0.764835,
    "ws-minimal": 0.774861,
    "minimal": 0.668598,
    "clinical-only": 0.879592,
    "ws-clinical-only": 0.766433,
}
FINDINGS = {"ct": 25, "temp_c": 38.5, "bleeding": True, "weakness": True, "diarrhoea": True, "days_ill": 3}
FINDINGS |= {"wellness": 3, "jaundice": False, "difficult_breathing": False, "swallowing_problems": False}
THEIR_NAMES = {
    "PatientAge": "age_years",
    "FeverTemperature": "temp_c",
    "Jaundice": "jaundice",
    "Bleeding": "bleeding",
    "Breathlessness": "difficult_breathing",
    "SwallowingProblems": "swallowing_problems",
    "reftime": "days_ill",
    "WellnessScale": "wellness",
    "AstheniaWeakness": "weakness",
    "Diarrhoea": "diarrhoea",
    "cycletime": "scaled",
}
OUTBREAK = pack(
    "admission",
    {"model": "ebola", "guidance": {"bleeding": "Plan B.", "weakness": "Plan W.", "jaundice": "Plan J."}},
)


def patient(**changes):
    return {"age_days": 3 * 365.25, "ebola_confirmed": True, **FINDINGS, **changes}


@pytest.mark.parametrize(("fit", "risk"), WORKED.items())
def test_the_eight_worked_values(fit, risk):
    estimate = load_model("ebola", fit=fit).engine.estimate({"age_years": 3, **FINDINGS})
    assert estimate.risk == pytest.approx(risk, abs=1e-6)


@pytest.mark.parametrize("fit", WORKED)
def test_each_fit_is_the_authors_beyond_every_knot(fit):
    theirs = json.loads(shared("clinical/ebola/models.json").read_text())["models"][fit]
    ours = dict.fromkeys(FINDINGS, 1.0) | {
        "age_years": 70,
        "temp_c": 40,
        "ct": 18,
        "days_ill": 6,
        "wellness": 4,
    }
    x = {their: (ours | {"scaled": -1.4})[our] for their, our in THEIR_NAMES.items()}
    log_odds = theirs["intercept"] + sum(weight * x[name] for name, weight in theirs["linear"].items())
    log_odds += sum(
        product["coefficient"] * math.prod(x[name] for name in product["of"])
        for product in theirs["products"]
    )
    for name, spline in theirs["splines"].items():
        (b0, b1), (a, b, c), v = spline["coefficients"], spline["knots"], x[name]
        bend = (v - a) ** 3 - (v - b) ** 3 * (c - a) / (c - b) + (v - c) ** 3 * (b - a) / (c - b)
        log_odds += b0 * v + b1 * bend / (c - a) ** 2
    risk = load_model("ebola", fit=fit).engine.estimate(ours).risk
    assert risk == pytest.approx(1 / (1 + math.exp(-log_odds)), abs=1e-12)


def test_a_spline_with_more_knots_is_straight_beyond_the_outer_ones():
    for x in (np.linspace(-9, 0, 10), np.linspace(10, 19, 10)):
        assert np.diff(restricted_cubic(x, (0, 2, 5, 7, 10)), n=2) == pytest.approx(
            np.zeros((4, 8)), abs=1e-9
        )


@pytest.mark.parametrize(
    ("unknown", "fit"),
    [
        ((), "parsimonious"),
        (("temp_c",), "parsimonious-notemp"),
        (("jaundice",), "ws-parsimonious"),
        (("jaundice", "temp_c"), "ws-parsimonious-notemp"),
        (("days_ill",), "ws-minimal"),
        (("days_ill", "wellness"), "minimal"),
        (("ct",), "ws-clinical-only"),
        (("ct", "wellness"), "clinical-only"),
    ],
)
def test_the_best_fit_that_the_answers_allow_is_used(unknown, fit):
    ebola = consult(patient(**dict.fromkeys(unknown)), OUTBREAK).assessments["ebola"]
    assert (ebola.fit, ebola.risk) == (fit, pytest.approx(WORKED[fit], abs=1e-6))


def test_with_too_little_it_names_the_least_that_would_do():
    ebola = consult({"ebola_confirmed": True, "age_days": 900}, OUTBREAK).assessments["ebola"]
    assert (ebola.risk, ebola.missing) == (None, ("ct",))


def test_the_kenema_cohort():
    cohort = pd.read_csv(shared("clinical/ebola/kgh_patients.csv"))
    columns = {"age_years": cohort["PatientAge"].to_numpy(), "ct": cohort["ct"].to_numpy()}
    kenema = {"ct": {"centre": cohort["ct"].mean(), "per": cohort["ct"].std()}}
    scaled = score_columns(load_model("ebola", scales=kenema), columns, rows=len(cohort)).risk
    default = score_columns(load_model("ebola"), columns, rows=len(cohort)).risk
    complete = cohort[["died", "p_minimal"]].notna().all(axis=1)
    assert complete.sum() == 63
    assert scaled == pytest.approx(cohort["p_minimal"].to_numpy(), abs=1e-9, nan_ok=True)
    assert round(roc_auc_score(cohort["died"][complete], scaled[complete]), 3) == 0.804
    assert round(roc_auc_score(cohort["died"][complete], default[complete]), 3) == 0.814


@pytest.mark.parametrize("confirmed", [False, None])
def test_it_says_nothing_of_an_unconfirmed_case(confirmed):
    assert "ebola" not in consult(patient(ebola_confirmed=confirmed), OUTBREAK).assessments
    asked = [field.name for field in OUTBREAK.applicable({"ebola_confirmed": False})]
    assert "ebola_confirmed" in asked
    assert not {"ct", "weakness", "wellness"} & set(asked)


def test_a_confirmed_case_is_referred_and_an_unasked_one_does_not_go_home():
    assert consult(child(ebola_confirmed=None), OUTBREAK).missing == ("ebola_confirmed",)
    assert consult(child() | {"ebola_confirmed": False}, OUTBREAK).action is Action.HOME
    assert consult(child() | {"ebola_confirmed": True}, OUTBREAK).action is Action.REFER


def test_contributions_add_up_through_the_product_term():
    ebola = consult(patient(ct=15, days_ill=9), OUTBREAK).assessments["ebola"]
    start = load_model("ebola").engine.reference_risk(0)
    assert start + sum(contribution.risk for contribution in ebola.contributions) == pytest.approx(ebola.risk)
    assert ebola.contributions[0].field == "ct"


def test_each_finding_present_brings_the_programmes_guidance():
    decision = consult(patient(), OUTBREAK)
    assert decision.to_json()["models"]["ebola"]["guidance"] == [
        "For bleeding: Plan B.",
        "For weakness: Plan W.",
    ]
    assert keys(decision.assessments["ebola"].advice) == [
        "model.ebola.risk",
        "model.ebola.high",
        "advice.swallowing.unknown",
    ]
