import json

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from sklearn.metrics import roc_auc_score

from oxitriage_models import load_model
from oxitriage_study import Cohort, StudyError, validate
from tests.models.study.cohorts import ONE_CORE, SEVEN, frame, gems, outpatients

FORMULA = "admitted ~ " + " + ".join(SEVEN)


def test_every_row_is_analysed_or_counted_once():
    children = outpatients(1000)
    children.loc[:9, "admission"] = np.nan
    children.loc[5:24, "spo2_pct"] = np.nan
    children.loc[20:29, "temp_c"] = 98.6
    flow = validate(Cohort.of(children, outcome="admission"), load_model("admission")).flow
    assert [(dropped.reason, dropped.rows) for dropped in flow.dropped] == [
        ("the outcome admission is unknown", 10),
        ("temp_c is outside 25 to 45 C", 10),
        ("spo2_pct is missing", 10),
    ]
    assert (flow.rows_read, flow.rows) == (1000, 970)


def test_a_shipped_model_shows_the_miscalibration_that_was_put_in():
    cohort = Cohort.of(outpatients(intercept=-1, slope=0.6), outcome="admission")
    result = validate(cohort, load_model("admission"), against=["temp_c,lethargic"])
    assert result.performance.calibration_slope.low < 0.6 < result.performance.calibration_slope.high
    assert result.performance.calibration_intercept.high < -0.5
    assert result.comparisons[0].test.difference.low > 0
    assert {0.15, 0.25} <= {entry.threshold for entry in result.performance.thresholds}
    assert (result.coefficients, result.auc_corrected, result.seed) == (None, None, None)


def test_later_patients_and_other_sites_are_scored_by_fits_that_never_saw_them():
    children = frame()
    result = validate(gems(), SEVEN, time="date", later_from="2010-01-01", site="country", resamples=0)
    held_out = {
        "from 2010-01-01": children["date"] >= "2010-01-01",
        "country Kenya": children["country"] == "Kenya",
    }
    parts = {part.name: part for part in (*result.by_time, *result.by_site)}
    for name, rows in held_out.items():
        theirs = smf.logit(FORMULA, children[~rows]).fit(disp=False).predict(children[rows])
        assert parts[name].risks == pytest.approx(theirs.to_numpy(), abs=1e-8)
    assert parts["all sites"].rows == 3366


def test_a_site_cannot_be_both_a_predictor_and_left_out():
    with pytest.raises(StudyError, match=r"without country Bangladesh.*duplicate"):
        validate(gems(), "temp_c,country", site="country", resamples=0)


def test_subgroups_share_out_every_row():
    children = frame()
    result = validate(gems(), SEVEN, subgroups=["age_months:12,24", "breastfed", "temp_c"], resamples=0)
    assert sum(part.rows for part in result.subgroups) == 3 * 3366
    infants, rows = result.subgroups[0], (children["age_months"] < 12).to_numpy()
    assert infants.name == "age_months under 12"
    assert infants.auc.value == pytest.approx(
        roc_auc_score(children["admitted"][rows], result.performance.risks[rows])
    )


def test_categories_and_logarithms_are_statsmodels():
    theirs = smf.logit("admitted ~ C(site) + np.log(resp_rate) + I(breastfed == 0)", frame()).fit(disp=False)
    ours = validate(gems(), "factor(site), breastfed=0, log(resp_rate)", resamples=0).coefficients
    assert list(ours.values()) == pytest.approx(theirs.params.to_list(), abs=1e-7)
    assert "site=7" in ours


def test_any_kind_of_table_gives_the_same_result():
    children = frame()[[*SEVEN, "admitted"]]
    tables = children, pl.DataFrame(children.to_dict("list")), children.to_dict("list")
    result = [
        validate(Cohort.of(table, outcome="admitted"), SEVEN, resamples=5, workers=ONE_CORE).as_json()
        for table in tables
    ]
    assert result[0] == result[1] == result[2] == json.loads(json.dumps(result[0], allow_nan=False))


def test_an_outcome_of_several_values_says_what_counts_as_no():
    result = validate(Cohort.of(frame("statistics/aSAH"), outcome="gos6=1"), "s100b", resamples=0)
    assert "All of 3, 4, 5 count as not having" in result.warnings[0]
