import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from oxitriage_models import ModelError, consult, load_model
from oxitriage_study.derivation import viral
from oxitriage_study.derivation.regression import fit_logistic
from oxitriage_study.reproduction import brintz_recipe, gems
from tests.models.children import child, document, keys, pack
from tests.shared import shared

NAME = "diarrhoea-viral"
PAPER_AUC = {"patient": 0.809, "patient+history": 0.839, "patient+season": 0.830}
INFANT = {"diarrhoea": True, "age_days": 200, "muac_mm": 150, "vomiting_3_a_day": True, "breastfed": True}
JANUARY, SEPTEMBER = date(2027, 1, 30), date(2027, 9, 15)
MODEL = load_model(NAME)


def assess(settings=None, *, on=None, recent=(), **changes):
    programme = pack("admission", {"model": NAME, **(settings or {})})
    return consult(child(**INFANT | changes), programme, on=on, recent=recent).assessments[NAME]


@pytest.fixture(scope="module")
def cohort():
    return gems.read_gems(shared("clinical/diarrhoea"))


def test_the_papers_recipe_gives_the_reference_for_each_child_and_the_papers_aucs(cohort):
    visits, weather = cohort
    reference = pd.read_csv(shared("clinical/diarrhoea/gems_test_reference.csv"))
    ours = brintz_recipe.components(visits, weather)[~visits["is_training"]].reset_index(drop=True)
    assert visits["row"][~visits["is_training"]].tolist() == reference["row"].tolist()
    # R's `density` bins the sample and we sum exactly, which shows most where a bandwidth is narrow.
    binned = {"loglr_patient": 0.001, "loglr_season": 0.002, "loglr_climate": 0.012}
    assert len(ours.columns) == 10
    for name in ours:
        assert ours[name].to_numpy() == pytest.approx(
            reference[name].to_numpy(), abs=binned.get(name, 1e-7)
        ), name
    added = {
        "patient": 0,
        "patient+history": logit(ours["pretest_p"]),
        "patient+season": ours["loglr_season"],
    }
    for name, auc in PAPER_AUC.items():
        assert round(roc_auc_score(reference["viral_only"], ours["loglr_patient"] + added[name]), 3) == auc


def test_the_densities_are_rs():
    r = json.loads(shared("clinical/statistics/r_outputs.json").read_text())
    data = pd.read_csv(shared("clinical/statistics/aSAH.csv"))
    assert {name: brintz_recipe.bandwidth(data[name]) for name in r["bw_nrd0"]} == pytest.approx(r["bw_nrd0"])
    line, plane = r["density_s100b_0_1_512"], r["kde2d_s100b_age"]
    assert brintz_recipe.density(data[["s100b"]], np.c_[line["x"]]) == pytest.approx(line["y_exact"])
    points = [(x, y) for x in plane["x"] for y in plane["y"]]
    assert brintz_recipe.density(data[["s100b", "age"]], points, brintz_recipe.NRD) == pytest.approx(
        np.ravel(plane["z_rows_are_x"])
    )


@pytest.mark.parametrize(("combination", "auc"), PAPER_AUC.items())
def test_the_shipped_model_does_as_well_as_the_paper_on_later_children(cohort, combination, auc):
    figures = gems.held_out(MODEL.document, *cohort, combination)
    assert figures["children"] == 681
    assert auc - 0.001 < figures["auc"] < auc + 0.012
    assert figures["specificity"] >= 0.95


def test_naming_a_site_does_no_worse_than_the_patient_alone():
    for site in MODEL.document["sites"]:
        named = assess({"site": site}, on=JANUARY)
        assert (named.fit, named.risk) == ("patient", assess().risk)


def test_on_the_external_cohort_the_card_holds_and_season_no_longer_costs_auc():
    external = gems.read_external(shared("clinical/diarrhoea"))
    alone, season = (
        gems.held_out(MODEL.document, external, None, name) for name in ("patient", "patient+season")
    )
    # The authors' saved models give 0.744 and 0.754.
    assert (alone["children"], alone["auc"], season["auc"]) == pytest.approx((126, 0.741, 0.745), abs=5e-4)
    assert (alone["specificity"], season["specificity"]) == (50 / 53, 37 / 53)
    assert MODEL.document["performance"][2].endswith("specificity 70%")


def test_a_sites_case_mix_is_not_counted_twice(cohort):
    """Bangladesh's low viral share comes from its dysentery, which the patient's part already sees."""
    visits = cohort[0].query("site == 'bangladesh' and is_training")
    risks = viral.predict(MODEL.document, visits, None, combination="patient+season")
    assert risks.mean() == pytest.approx(visits["viral_only"].mean(), abs=1e-5)


def test_the_shipped_file_is_what_the_committed_code_makes():
    assert gems.make_shipped(shared("clinical/diarrhoea")) == MODEL.document
    r = json.loads(shared("clinical/diarrhoea/reproduction.json").read_text())["patient_coefficients_train"]
    patient = MODEL.document["patient"]
    ours = [patient["intercept"], *(term["weight"] for term in patient["terms"])]
    assert sorted(ours) == pytest.approx(sorted(r.values()), abs=1e-6)


patients = st.fixed_dictionaries(
    {"age_days": st.floats(0, 1826), "muac_mm": st.floats(50, 350)}
    | dict.fromkeys(("blood_in_stool", "vomiting_3_a_day", "breastfed"), st.sampled_from([0.0, 1.0]))
)


@given(patients, patients)
def test_a_more_viral_looking_child_never_scores_lower(first, second):
    lower, higher = sorted((first, second), key=MODEL.engine.patient.log_odds)
    assert MODEL.engine.estimate(lower).risk <= MODEL.engine.estimate(higher).risk + 1e-15


def test_the_odds_are_the_prior_times_each_ratio_at_hand():
    weather = [{"date": str(JANUARY - timedelta(lag)), "temp_c": 24, "rain_mm": 0} for lag in range(1, 15)]
    result = assess(
        {"site": "gambia", "use": ["history", "season", "climate"], "weather": weather}, on=JANUARY
    )
    ratios = [ratio for name, ratio in result.details.items() if name.endswith("_ratio")]
    assert (result.fit, len(ratios)) == ("patient+history+season+climate", 4)
    assert result.risk == pytest.approx(expit(logit(0.3095) + np.log(ratios).sum()))


def test_a_source_that_is_not_at_hand_is_left_out():
    weather = [{"date": str(JANUARY - timedelta(lag)), "temp_c": 24, "rain_mm": 0} for lag in range(1, 15)]
    climate = {"site": "gambia", "use": ["climate"], "weather": weather}
    alone = assess()
    assert assess(climate, on=JANUARY + timedelta(7)).fit == "patient+climate"
    for without in (
        assess({"site": "gambia", "use": ["history"]}),
        assess(climate, on=JANUARY + timedelta(8)),
        assess(climate, on=date(2020, 1, 1)),
    ):
        assert (without.fit, without.risk) == ("patient", alone.risk)
    assert (
        assess({"site": "gambia", "use": ["history"]}, on=SEPTEMBER).risk
        < alone.risk
        < assess({"site": "gambia", "use": ["history"]}, on=JANUARY).risk
    )


def test_without_the_patient_it_gives_the_sites_share_and_no_advice():
    result = assess({"site": {"history": [0.6] * 6 + [0.2] * 6}}, on=JANUARY, breastfed=None)
    assert (result.risk, result.missing) == (None, ("breastfed",))
    assert keys(result.advice) == ["model.incomplete", f"model.{NAME}.background"]
    assert result.details["background_probability"] == pytest.approx(0.6)
    assert consult(child(**INFANT | {"breastfed": None})).missing == ()


def test_recent_patients_set_the_prior_but_one_cannot_run_away_with_it():
    def background(*recent):
        return assess({"use": ["recent"]}, on=JANUARY, recent=recent).details["background_probability"]

    assert background() == background((JANUARY - timedelta(28), 1), (SEPTEMBER, 1)) == pytest.approx(0.3095)
    assert background((JANUARY - timedelta(14), 1)) == pytest.approx((0.3125 + 0.3095) / 1.3125)
    assert 0.65 < background(*((JANUARY - timedelta(lag), 0.7) for lag in range(28))) < 0.7


def test_antibiotics_are_spared_only_above_the_threshold():
    assert keys(assess().advice)[-1] == f"model.{NAME}.spare"
    assert keys(assess(vomiting_3_a_day=False).advice)[-1] == f"model.{NAME}.below"


@pytest.mark.parametrize(
    "change",
    [
        {"lethargic": True},
        {"spo2_pct": 89},
        {"breaths_per_min": 50},
        {"cholera_suspected": True},
        {"cholera_suspected": None},
        {"breaths_per_min": None},
        {"convulsions": None},
    ],
    ids=str,
)
def test_antibiotics_are_never_spared_unless_each_guard_is_known_to_be_clear(change):
    advice = keys(assess(**change).advice)
    assert f"model.{NAME}.spare" not in advice
    assert f"model.{NAME}.spare_held" in advice


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"site": "atlantis"}, "no site called atlantis"),
        ({"use": ["season"]}, "names no site"),
        ({"site": "mali", "use": ["climate"]}, "no weather"),
        ({"site": {"history": [0.3, 1]}}, "must be under 1"),
        ({"site": "mali", "use": ["climate"], "weather": [{"date": "2027-02-30"}]}, "does not exist"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ModelError, match=message):
        load_model(document(NAME), **settings)


def test_a_site_with_no_visits_in_some_months_still_has_finite_odds(cohort):
    visits = cohort[0].query("site == 'gambia' and date < '2008-03'")
    site = viral.fit_site(MODEL.document, visits, None)
    assert site["history"][30] == 0.3095
    assert 0 < assess({"site": site}, on=SEPTEMBER).risk < 1


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2, 3, 4], [0, 0, 1, 1], "separated by x"),
        ([1] * 4, [0, 1, 0, 1], "x is constant"),
        ([1, 2], [1, 1], "both"),
    ],
)
def test_a_fit_that_cannot_be_trusted_is_refused(x, y, message):
    with pytest.raises(ModelError, match=message):
        fit_logistic(pd.DataFrame({"x": x}), pd.Series(y, name="y"))
