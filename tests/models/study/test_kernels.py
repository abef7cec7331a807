"""Our numerical routines, against the libraries and against brute force."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import brier_score_loss, roc_auc_score

from oxitriage_study.seeds import generator
from oxitriage_study.statistics.discrimination import auc, weighted_aucs
from oxitriage_study.statistics.newton import Likelihood, Standardised
from oxitriage_study.statistics.optimism import bootstrap_optimism
from oxitriage_study.statistics.stepwise import Stepwise
from tests.models.study.cohorts import ONE_CORE


def hard_design(seed, rows=400):
    """Correlated, skewed and rare predictors, some of them useless."""
    random = np.random.default_rng(seed)
    a, b, c, d = random.normal(size=(4, rows))
    columns = [a, b, a + b + 0.5 * c, np.exp(d), random.random(rows) < 0.08, random.random(rows) < 0.5, a * a]
    x = Standardised.of(np.array(columns, dtype=float)).x
    weights = random.normal(0, 0.4, len(x)) * (random.random(len(x)) < 0.6)
    return x, random.random(rows) < expit(weights @ x - 0.7), random


def glm(x, outcome, weights=None):
    return sm.GLM(1.0 * outcome, x.T, sm.families.Binomial(), freq_weights=weights).fit(tol=1e-12)


@pytest.mark.parametrize("batch", [1, 6])
@pytest.mark.parametrize("start", [0, 3])
def test_a_batch_of_fits_is_statsmodels_one_by_one(batch, start):
    x, outcome, random = hard_design(1)
    weights = random.poisson(1, (batch, len(outcome))).astype(float)
    solution = Likelihood(x, outcome).maximise(np.full((batch, len(x)), float(start)), weights)
    for ours, row_weights in zip(solution.coefficients, weights, strict=True):
        assert ours == pytest.approx(glm(x, outcome, row_weights).params, abs=1e-7)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans(), st.integers(0, 3)), max_size=30))
def test_aucs_with_ties_and_weights_are_scikit_learns(rows):
    scores, outcome, weights = map(np.array, zip(*rows, (0, True, 1), (1, False, 1), strict=True))
    plain = roc_auc_score(outcome, scores)
    assert auc(scores / 7, outcome) == pytest.approx(plain)
    drawn = roc_auc_score(outcome, scores, sample_weight=weights)
    assert weighted_aucs(scores / 7, outcome, 1.0 * weights) == pytest.approx((drawn, plain))


def exhaustive_stepwise(x, outcome, weights, groups, penalty):
    def criterion(chosen):
        likelihood = Likelihood(x[[0, *(column for index in chosen for column in groups[index])]], outcome)
        log_odds = likelihood.maximise(np.zeros((1, len(likelihood.x))), weights).log_odds[0]
        return likelihood.deviance(log_odds, weights) + penalty * len(likelihood.x)

    chosen = ()
    while True:
        moves = [
            tuple(p for p in chosen if p != index) if index in chosen else (*chosen, index)
            for index in range(len(groups))
        ]
        if criterion(best := min(moves, key=criterion)) >= criterion(chosen):
            return chosen
        chosen = best


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_skipping_hopeless_moves_never_changes_the_path(criterion):
    groups, drops = [np.array(columns) for columns in ([1], [2], [3], [4, 7], [5], [6])], 0
    for seed in range(40):
        x, outcome, random = hard_design(seed, rows=int(60 * 1.07**seed))
        outcome = random.random(len(outcome)) < expit(2 * x[1] + 2 * x[2]) if seed % 4 == 0 else outcome
        weights = random.poisson(1, len(outcome)).astype(float)
        slow = exhaustive_stepwise(
            x, outcome, weights, groups, 2 if criterion == "aic" else np.log(weights.sum())
        )
        assert Stepwise(groups, criterion).select(x, outcome, weights).predictors == slow, seed
        drops += seed % 4 == 0 and 2 not in slow
    assert drops, "The stand-in for two predictors should enter first, and be dropped later."


def test_a_product_enters_only_after_its_factors():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 2000))
    x, outcome = (
        Standardised.of(np.array([a, b, a * b])).x,
        random.random(2000) < expit(0.3 * a + 0.3 * b + 2 * a * b),
    )
    needs = [frozenset(), frozenset(), frozenset({0, 1})]
    choice = Stepwise([np.array([column]) for column in (1, 2, 3)], "aic", needs).select(
        x, outcome, np.ones(2000)
    )
    assert choice.predictors[2:] == (2,)


def test_the_bootstrap_is_the_libraries_on_the_same_resamples():
    x, outcome, _ = hard_design(2)
    random, optimisms = generator(5, 0), []
    for _ in range(8):
        rows = random.integers(len(outcome), size=len(outcome))
        log_odds = glm(x[:, rows], outcome[rows]).params @ x
        intercept, slope = glm(np.array([x[0], log_odds]), outcome).params
        [in_the_large] = sm.GLM(1.0 * outcome, x[0], sm.families.Binomial(), offset=log_odds).fit().params
        on_resample, on_cohort = (
            np.array(
                [
                    roc_auc_score(outcome[some], log_odds[some]),
                    brier_score_loss(outcome[some], expit(log_odds[some])),
                ]
            )
            for some in (rows, slice(None))
        )
        optimisms.append([*(on_resample - on_cohort), -in_the_large, 1 - slope, -intercept])
    result = bootstrap_optimism(x, outcome, glm(x, outcome).params, resamples=8, seed=5, workers=ONE_CORE)
    ours = [
        measure.optimism
        for measure in (result.auc, result.brier, result.intercept, result.slope, result.line_intercept)
    ]
    assert ours == pytest.approx(np.mean(optimisms, axis=0), abs=2e-5)
