"""Every figure that R gave for regression, selection, DeLong's method and the bootstrap."""

import numpy as np
import pytest

from oxitriage_study import Cohort, validate
from oxitriage_study.derivation.raihana import stepwise_for
from oxitriage_study.patients.design import Design
from oxitriage_study.patients.predictors import read_predictors
from oxitriage_study.statistics.discrimination import auc_interval, compare_aucs, delong
from oxitriage_study.statistics.newton import Standardised
from tests.models.study.cohorts import ONE_CORE, SEVEN, expected, frame, gems

R = expected("r_admission")
PROC = expected("proc_delong")


def in_our_names(figures):
    ours = {"(Intercept)": "intercept", "Intercept": "intercept", "muac_cm * vomiting": "muac_cm:vomiting"}
    return {ours.get(name, name): figure for name, figure in figures.items()}


def ends(interval):
    return [interval.low, interval.value, interval.high]


@pytest.mark.parametrize("data", ["gems", "aSAH"])
def test_the_fit_is_glms(data):
    if data == "gems":
        cohort, theirs = gems(), R["glm"]
    else:
        cohort, theirs = (
            Cohort.of(frame("statistics/aSAH"), outcome="outcome=Poor"),
            expected("r_outputs")["glm_poor"],
        )
    ours = validate(cohort, list(theirs["coefficients"])[1:], resamples=0).regression
    assert ours.coefficients == pytest.approx(in_our_names(theirs["coefficients"]), rel=1e-7)
    # glm takes its standard errors from the weights of its last step but one.
    errors = {term.term: term.standard_error for term in ours.terms}
    assert errors == pytest.approx(in_our_names(theirs["std_errors"]), rel=1e-4)
    assert (ours.aic, ours.bic) == pytest.approx((theirs["aic"], theirs["bic"]), abs=1e-6)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_stepwise_takes_the_path_of_step(criterion):
    cohort = gems()
    design = Design.of(read_predictors(SEVEN, cohort.columns), cohort)
    choice = stepwise_for(design, criterion).select(
        Standardised.of(design.matrix).x, cohort.outcome, np.ones(len(cohort))
    )
    assert [SEVEN[index] for index in choice.predictors] == R["stepwise_from_empty"][criterion]


def test_the_interval_and_the_comparison_are_procs():
    result = validate(gems(), SEVEN, against=[R["stepwise_from_empty"]["bic"]], resamples=0)
    assert ends(result.performance.auc) == pytest.approx(R["auc_delong_ci"], abs=1e-9)
    assert result.comparisons[0].test.p == pytest.approx(R["delong_p_full_vs_bic"], rel=1e-6)


def test_the_bootstrap_is_validates_within_monte_carlo_error():
    optimism = validate(gems(), SEVEN, resamples=2000, workers=ONE_CORE).optimism
    for name, theirs in R["validate_2000_resamples"].items():
        ours = getattr(optimism, name.removesuffix("_corrected").replace("intercept", "line_intercept"))
        # Both sides have the error, and 3 standard errors leave 1 in 370 to chance.
        assert ours.corrected == pytest.approx(theirs, abs=3 * np.sqrt(2) * ours.monte_carlo_error), name
    # 1,000 resamples of R's glm with an offset gave -0.0002, with a standard error of 0.0013.
    assert optimism.intercept.corrected == pytest.approx(-0.0002, abs=0.005)
    assert optimism.auc.monte_carlo_error < optimism.auc.optimism / 10


def test_splines_and_products_are_those_of_rms():
    theirs = R["spline_model"]
    result = validate(gems(), theirs["formula"].replace("+", ","), resamples=0)
    assert result.knots == {name: pytest.approx(tuple(knots)) for name, knots in theirs["knots"].items()}
    assert result.coefficients == pytest.approx(in_our_names(theirs["coefficients"]), rel=1e-6)


def test_delongs_variances_and_tests_are_procs_own():
    patients, names = frame("statistics/aSAH"), list(PROC["delong_variance"])
    poor, scores = (patients["outcome"] == "Poor").to_numpy(), patients[names].to_numpy(float).T
    _, covariance = delong(scores, poor)
    assert ends(auc_interval(scores[names.index("ndka")], poor)) == pytest.approx(
        PROC["ndka_auc_ci"], abs=1e-12
    )
    assert dict(zip(names, np.diag(covariance), strict=True)) == pytest.approx(
        PROC["delong_variance"], rel=1e-10
    )
    for pair, theirs in PROC["delong_covariance"].items():
        assert covariance[tuple(map(names.index, pair.split(",")))] == pytest.approx(theirs, rel=1e-10)
    for pair, theirs in PROC["paired_tests"].items():
        ours = compare_aucs(*(scores[names.index(name)] for name in pair.split("-")), poor)
        assert {"z": ours.z, "p": ours.p} == pytest.approx(theirs, rel=1e-10)
