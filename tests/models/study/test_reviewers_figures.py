"""Effects, calibration curves, sample sizes and imputation, against rms 8.1.1, mice and pmsampsize."""

from statistics import NormalDist

import numpy as np
import pytest
from scipy.special import chdtrc, expit

from oxitriage_models import load_model
from oxitriage_study import (
    Cohort,
    RiskColumn,
    StudyError,
    derive_ahmed,
    derive_raihana,
    recalibrate,
    validate,
)
from oxitriage_study.statistics import optimism, sample_size
from oxitriage_study.statistics.calibration import calibration_intercept
from oxitriage_study.statistics.chi_square import ChiSquareTest
from tests.models.study.cohorts import ONE_CORE, frame, gems, outpatients


def ends(interval):
    return [interval.value, interval.low, interval.high]


def effects(predictors, cohort=None):
    return {effect.column: effect for effect in validate(cohort or gems(), predictors, resamples=0).effects}


def test_joint_tests_and_odds_ratios_are_those_of_anova_and_summary():
    """lrm(admitted ~ rcs(age_months, 4) + temp_c + muac_cm * vomiting + site)"""
    age, temp, muac, vomiting, site = effects(
        "rcs(age_months,4),temp_c,muac_cm*vomiting,factor(site)"
    ).values()
    for test, theirs in (
        (age.test, (4.620635, 3, 0.201779)),
        (age.nonlinearity, (3.882399, 2, 0.143532)),
        (muac.test, (51.85619, 2, 5.4899e-12)),
        (muac.interaction, (0.0469468, 1, 0.828464)),
        (site.test, (388.0296, 6, 0)),
    ):
        assert (test.chi_square, test.degrees_of_freedom, test.p) == pytest.approx(theirs, rel=1e-4)
    for ratio, contrast, theirs in (
        (age.odds_ratios[0], "25 against 9", (0.884202, 0.688345, 1.135788)),
        (temp.odds_ratios[0], "per 1", (1.720107, 1.554634, 1.903192)),
        (muac.odds_ratios[0], "per 1", (0.766877, 0.690643, 0.851525)),
        (vomiting.odds_ratios[0], "yes against no", (3.848317, 3.147702, 4.704876)),
        (site.odds_ratios[1], "3 against 1", (3.659683, 2.608414, 5.134646)),
    ):
        assert (ratio.contrast, ends(ratio.ratio)) == (contrast, pytest.approx(theirs, rel=1e-5))


def test_an_effect_curve_is_that_of_predict():
    age, *_, site = effects("rcs(age_months,4),temp_c,muac_cm*vomiting,factor(site)").values()
    assert (age.points[0], age.points[-1], age.held_at, site.held_at) == (2, 56, "16", "6")
    assert ends(age.risks[0]) == pytest.approx([0.2353323, 0.1671820, 0.3205700], rel=1e-5)
    assert ends(age.risks[-1]) == pytest.approx([0.3744031, 0.2652744, 0.4979964], rel=1e-5)


def test_an_odds_ratio_is_per_a_unit_that_matters_or_against_a_named_group():
    cohort = gems(age_days=frame()["age_months"] * 30.4375)
    age, country, rate = effects("age_days,country=Mali,country=Kenya,log(resp_rate)", cohort).values()
    weight = validate(cohort, "age_days,country=Mali,country=Kenya,log(resp_rate)", resamples=0).coefficients
    assert [ratio.contrast for effect in (age, country, rate) for ratio in effect.odds_ratios] == [
        "per 100",
        "Kenya against the rest",
        "Mali against the rest",
        "41 against 31",
    ]
    assert age.odds_ratios[0].ratio.value == pytest.approx(np.exp(100 * weight["age_days"]))
    assert country.odds_ratios[1].ratio.value == pytest.approx(np.exp(weight["country=Mali"]))


@pytest.mark.parametrize("freedom", [1, 2, 3, 8, 29, 500])
def test_the_chi_square_tail_is_scipys(freedom):
    for value in (0, 0.3, freedom, 3 * freedom + 20):
        assert ChiSquareTest.of(value, freedom).p == pytest.approx(chdtrc(freedom, value), rel=1e-9)


def test_a_column_of_risks_gets_the_curve_of_lrm_and_the_figures_of_val_prob():
    children = frame()
    risks = expit(
        -4 + 0.9 * (children["temp_c"] - 37) + 1.5 * children["vomiting"] + 0.02 * children["resp_rate"]
    )
    result = validate(gems(old=100 * risks), RiskColumn("old", in_percent=True))
    curve, performance = result.calibration_curve, result.performance
    assert (result.auc, performance.brier.value, performance.calibration_slope.value) == pytest.approx(
        (0.692685, 0.191720, 0.575477), abs=1e-4
    )
    assert ends(curve.observed[0]) == pytest.approx([0.126812, 0.089413, 0.176816], abs=2e-6)
    assert ends(curve.observed[-1]) == pytest.approx([0.577701, 0.500120, 0.651628], abs=2e-6)
    assert (curve.mean_error, curve.error_90th_percentile) == pytest.approx((0.130502, 0.187728), abs=2e-6)
    ratio, margin = 866 / risks.sum(), np.exp(1.96 * np.sqrt(1 / 866 - 1 / 3366))
    assert ends(performance.observed_to_expected) == pytest.approx(
        [ratio, ratio / margin, ratio * margin], rel=1e-5
    )
    assert not result.is_training_data


def test_risks_with_few_values_get_a_line_or_no_curve():
    vomiting = frame()["vomiting"]
    assert validate(gems(old=0.1 + 0.3 * vomiting), RiskColumn("old")).calibration_curve.knots == 0
    constant = validate(gems(old=0.2), RiskColumn("old"))
    assert (constant.calibration_curve, constant.sample_size) == (None, None)
    assert "exactly 0 or 1" in validate(gems(), RiskColumn("vomiting")).warnings[0]


def test_the_bootstraps_intercept_is_the_one_with_an_offset():
    children = frame()
    log_odds = np.outer([0.1, 1, 3], children["temp_c"] - 38) + np.c_[[-1, 0.2, 4]]
    outcome = children["admitted"].to_numpy() == 1
    theirs = [calibration_intercept(expit(row), outcome).value for row in log_odds]
    assert optimism._calibration_intercepts(log_odds, outcome) == pytest.approx(theirs, abs=1e-5)


def test_sample_sizes_are_those_of_pmsampsize_and_pmvalsampsize():
    for given, theirs in (((0.174, 24, 0.288), [623, 662, 221]), ((0.02, 10, 0.05), [1750, 1090, 31])):
        needed = sample_size.to_develop(**dict(zip(("prevalence", "parameters", "r2"), given, strict=True)))
        assert (list(needed.criteria.values()), needed.rows) == (theirs, max(theirs))
    # Both packages simulate, and one searches in steps, so those figures agree less closely.
    assert sample_size.r2_from_auc(0.174, 0.89) == pytest.approx(0.2908, rel=0.005)
    log_odds = np.array([NormalDist(-5, 2.5).inv_cdf((step + 0.5) / 20_000) for step in range(20_000)])
    ratio, slope, auc = sample_size.to_validate(
        prevalence=0.018, auc=0.8, log_odds=log_odds
    ).criteria.values()
    assert ([ratio, slope], auc) == (pytest.approx([20975, 4544], rel=0.005), 4252)


def with_gaps():
    """Temperature is missing at random, given vomiting and the outcome, which biases the complete cases."""
    children = frame()
    children.loc[(children["row"] % 3 == 0) & (children["vomiting"] + children["admitted"] > 0), "temp_c"] = (
        None
    )
    children.loc[children["row"] % 5 == 0, "muac_cm"] = None
    return Cohort.of(children, outcome="admitted")


def test_imputed_predictors_are_pooled_as_mice_pools_them():
    names = "temp_c,muac_cm,vomiting"
    result = validate(
        with_gaps(), names, against=["vomiting"], imputations=20, resamples=40, workers=ONE_CORE
    )
    theirs = [(0.5258, 0.0580), (-0.0971, 0.0344), (0.9568, 0.0847)]  # From 60 imputations.
    for term, (value, error) in zip(result.regression.terms[1:], theirs, strict=True):
        assert term.value == pytest.approx(value, abs=error / 2)
        assert term.standard_error == pytest.approx(error, rel=0.15)
    whole = validate(gems(), names, resamples=0).performance
    assert (result.flow.rows, result.optimism.resamples) == (3366, 40)
    assert result.auc == pytest.approx(whole.auc.value, abs=0.01)
    assert result.performance.auc.high - result.auc > whole.auc.high - whole.auc.value
    assert result.auc - 0.01 < result.auc_corrected < result.auc + 0.002
    assert result.comparisons[0].test.p < 0.001
    assert result.effects[0].test.chi_square == pytest.approx(
        (result.regression.terms[1].value / result.regression.terms[1].standard_error) ** 2
    )


def test_imputing_a_models_inputs_undoes_the_bias_of_complete_cases():
    children, model = outpatients(2000), load_model("admission")
    children.loc[(children.index % 2 == 0) & (children["admission"] == 1), "spo2_pct"] = np.nan
    children.loc[:4, "temp_c"] = 98.6
    cohort = Cohort.of(children, outcome="admission")
    assert validate(cohort, model).performance.observed_to_expected.high < 0.9
    result = validate(cohort, model, imputations=5, subgroups=["cough"], workers=ONE_CORE)
    assert result.flow.rows == sum(part.rows for part in result.subgroups) == 1995
    assert result.performance.observed_to_expected.low < 1 < result.performance.observed_to_expected.high
    assert all(0 <= at.sensitivity.low <= at.sensitivity.high <= 1 for at in result.performance.thresholds)


def test_with_no_gaps_imputation_changes_no_figure():
    plain, imputed = (
        validate(gems(), "temp_c,vomiting", imputations=count, resamples=0, workers=ONE_CORE).performance
        for count in (0, 2)
    )
    assert ends(imputed.thresholds[2].sensitivity) == pytest.approx(ends(plain.thresholds[2].sensitivity))
    assert ends(imputed.risk_groups[4].observed) == pytest.approx(ends(plain.risk_groups[4].observed))


@pytest.mark.parametrize(
    ("derive", "options"),
    [(derive_raihana, {"resamples": 10}), (derive_ahmed, {"size": 2, "trees": 20, "repeats": 2})],
)
def test_chosen_predictors_are_fitted_on_every_row_that_has_them(derive, options):
    children = frame().assign(is_mali=lambda rows: rows["site"] == 2, ward=1)
    children["noise"] = np.where(
        children["is_mali"] | (children["row"] % 4 == 0), np.nan, children["row"] % 3
    )
    children.loc[:130, "temp_c"] = np.nan
    cohort = Cohort.of(children, outcome="admitted")
    result = derive(cohort, "temp_c,vomiting,noise,is_mali,ward", workers=ONE_CORE, **options)
    assert (result.selection_rows, result.flow.rows) == (
        len(children.dropna(subset=["noise", "temp_c"])),
        3235,
    )
    assert result.coefficients == pytest.approx(validate(cohort, "temp_c,vomiting", resamples=0).coefficients)
    assert result.set_aside[0] == "The column ward is constant: it is 1 in all 3,366 rows."
    assert result.set_aside[1].startswith(
        f"Among the {result.selection_rows:,} of 3,366 rows that have every"
    )
    assert {variable.name: variable.missing for variable in result.participants}["temp_c"] == 131


def test_with_no_dates_an_update_is_cross_validated_and_fitted_on_everyone():
    cohort, model = (
        Cohort.of(outpatients(intercept=-1).drop(columns="date"), outcome="admission"),
        load_model("admission"),
    )
    result = recalibrate(cohort, model, sensitivity={"refer": 0.8})
    assert (result.folds, result.later_from, result.after.rows) == (10, None, 4000)
    assert result.intercept == validate(cohort, model).performance.calibration_intercept
    apparent = validate(cohort, load_model(result.document))
    assert apparent.is_training_data
    # Each patient's risk comes from an update that did not see them.
    assert 0 < abs(result.after.risks - apparent.performance.risks).max() < 0.02
    assert result.after.brier.value > apparent.performance.brier.value
    assert result.thresholds[0].after.sensitivity.value == pytest.approx(0.8, abs=0.02)
    assert "10-fold cross-validation" in result.document["performance"][0]
    with pytest.raises(StudyError, match="no column 'seen'"):
        recalibrate(cohort, model, time="seen")
