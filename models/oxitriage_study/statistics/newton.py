"""Maximum-likelihood logistic regression by Newton's method, for many weightings of the same rows at once.

A bootstrap resample is a weighting: how often each row was drawn. Fitting a batch of them is a few matrix
products, where a library's fit would be called once for each. Tested against statsmodels and R.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from oxitriage_study.statistics.arrays import Flags, Floats

TIGHT_TOLERANCE = 1e-8
"""Stop after a step that lowers the deviance by less than this. The error left is about its square."""
LOOSE_TOLERANCE = 1e-3
"""The tolerance for resamples, where the error left is far below the resampling error."""
SEPARATION_CHANGE = 0.01
"""If a converged fit's last step still moved some log odds by more than this, the data are separated."""

_MAX_STEPS = 60
_MAX_HALVINGS = 30
# A step that moves no row's log odds by more than r lowers the deviance if exp(r) < 1 + r + r^2.
SAFE_CHANGE = 1.79
# A tiny ridge keeps the information matrix invertible when a column is constant in a resample. It changes
# the steps, but not the solution.
_RIDGE_PER_ROW = 1e-13
_MAX_PRODUCTS = 4_000_000


class Solution(NamedTuple):
    """One row for each weighting."""

    coefficients: Floats
    log_odds: Floats
    last_step: Floats
    last_max_change: Floats
    """The largest change in any log odds in the last step. It stays near 1 under separation."""


def expit(log_odds: Floats) -> Floats:
    risks: Floats = np.negative(log_odds)
    with np.errstate(over="ignore"):
        np.exp(risks, out=risks)
    risks += 1
    return np.reciprocal(risks, out=risks)


def logit(risks: Floats) -> Floats:
    """Finite even for a risk of 0 or 1, as a forest gives."""
    inside = np.clip(risks, 1e-12, 1 - 1e-12)
    return np.log(inside / (1 - inside))


class Standardised(NamedTuple):
    """A row of ones, then each column as a row with mean 0 and variance 1, which keeps the steps stable."""

    x: Floats
    to_original_units: Floats
    """Multiplies coefficients of `x` to give those of the original columns."""

    @classmethod
    def of(cls, columns: Floats) -> "Standardised":
        centres, deviations = columns.mean(axis=1), columns.std(axis=1)
        deviations[deviations == 0] = 1
        to_original = np.diag([1, *(1 / deviations)])
        to_original[0, 1:] = -centres / deviations
        return cls(
            np.vstack([np.ones(columns.shape[1]), (columns - centres[:, None]) / deviations[:, None]]),
            to_original,
        )


class Likelihood:
    """The logistic likelihood. `x` has a row for each coefficient and a column for each patient."""

    def __init__(self, x: Floats, outcome: Flags) -> None:
        self.x, self.outcome = x, outcome
        self._ridge = _RIDGE_PER_ROW * x.shape[1] * np.eye(len(x))

    @cached_property
    def _products(self) -> Floats:
        return (self.x[:, None] * self.x).reshape(-1, self.x.shape[1]).T

    def deviance(self, log_odds: Floats, weights: Floats) -> Floats:
        wrong_way_log_odds = np.where(self.outcome, -log_odds, log_odds)
        losses = np.maximum(wrong_way_log_odds, 0) + np.log1p(np.exp(-abs(wrong_way_log_odds)))
        deviances: Floats = 2 * np.vecdot(losses, weights)
        return deviances

    def derivatives(self, log_odds: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The score and the information of each weighting."""
        risks, size = expit(log_odds), len(self.x)
        score = ((self.outcome - risks) * weights) @ self.x.T
        variances = (1 - risks) * risks * weights
        if len(risks) > 1 and size * self.x.size <= _MAX_PRODUCTS:
            information = (variances @ self._products).reshape(-1, size, size)
        else:
            # A matrix times its own transpose takes half the work of any other product.
            scaled = (self.x * root_variance for root_variance in np.sqrt(variances))
            information = np.array([matrix @ matrix.T for matrix in scaled])
        return score, information + self._ridge

    def maximise(
        self,
        start: Floats,
        weights: Floats,
        *,
        offset: Floats | None = None,
        tolerance: float = TIGHT_TOLERANCE,
    ) -> Solution:
        """`start` has a row for each fit. So has `weights`, or one for all."""
        coefficients, log_odds = start.copy(), start @ self.x
        if offset is not None:
            log_odds += offset
        weights = np.broadcast_to(weights, log_odds.shape)
        for _ in range(_MAX_STEPS):
            score, information = self.derivatives(log_odds, weights)
            step: Floats = np.linalg.solve(information, score[..., None])[..., 0].astype(float)
            decrement, change = np.vecdot(score, step), step @ self.x
            max_change = np.maximum(change.max(axis=1), -change.min(axis=1))
            for fit in np.flatnonzero((max_change > SAFE_CHANGE) & (decrement > tolerance)):
                step_size = self._halved_step_size(log_odds[fit], change[fit], weights[fit])
                step[fit] *= step_size
                change[fit] *= step_size
            coefficients += step
            log_odds += change
            if decrement.max() < tolerance:
                break
        return Solution(coefficients, log_odds, step, max_change)

    def _halved_step_size(self, log_odds: Floats, change: Floats, weights: Floats) -> float:
        """Step halving: the fraction of a long step that lowers the deviance."""
        before, step_size = self.deviance(log_odds, weights), 1.0
        for _ in range(_MAX_HALVINGS):
            if self.deviance(log_odds + step_size * change, weights) <= before:
                break
            step_size /= 2
        return step_size
