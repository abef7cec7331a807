"""One logistic regression, with its standard errors, or a refusal that names what prevents it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from oxitriage_study.errors import StudyError
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.intervals import Z_95, Interval, two_sided_p
from oxitriage_study.statistics.newton import SEPARATION_CHANGE, Likelihood, Standardised, expit

INTERCEPT = "intercept"


@dataclass(frozen=True)
class Coefficient:
    term: str
    value: float
    standard_error: float
    odds_ratio: Interval
    p: float


@dataclass(frozen=True)
class Regression:
    terms: tuple[Coefficient, ...]
    """The intercept comes first."""
    deviance: float
    aic: float
    bic: float
    standardised: Floats = field(repr=False, compare=False)
    """The coefficients of `Standardised.of(matrix)`."""
    covariance: Floats = field(repr=False, compare=False)

    @property
    def weights(self) -> Floats:
        return np.array([coefficient.value for coefficient in self.terms])

    @property
    def coefficients(self) -> dict[str, float]:
        return {coefficient.term: coefficient.value for coefficient in self.terms}

    def risks(self, matrix: Floats) -> Floats:
        return predict_risks(self.weights, matrix)

    def combined(self, x: Floats) -> tuple[Floats, Floats]:
        """Each column's weighted sum, and its standard error. The first row of `x` is the intercept's."""
        return self.weights @ x, np.sqrt(np.maximum(0, (x * (self.covariance @ x)).sum(axis=0)))

    def risk_intervals(self, matrix: Floats) -> tuple[Interval, ...]:
        log_odds, errors = self.combined(np.vstack([np.ones(matrix.shape[1]), matrix]))
        ends = expit(log_odds[:, None] + np.outer(errors, (0, -Z_95, Z_95)))
        return tuple(Interval(*row) for row in ends.tolist())


def predict_risks(coefficients: Sequence[float] | Floats, matrix: Floats) -> Floats:
    """Summed term by term, so that patients with the same answers get exactly the same risk."""
    log_odds = np.full(matrix.shape[1], float(coefficients[0]))
    for weight, row in zip(coefficients[1:], matrix, strict=True):
        log_odds += weight * row
    return expit(log_odds)


def _top_terms(direction: Floats, x: Floats, terms: Sequence[str]) -> str:
    """The terms that weigh most in a direction of coefficient space, for an error message."""
    influence = abs(direction[1:]) * np.ptp(x[1:], axis=1)
    return ", ".join(
        [terms[index] for index in np.argsort(-influence) if influence[index] >= influence.max() / 20][:8]
    )


def fit_regression(
    matrix: Floats, outcome: Flags, terms: Sequence[str], *, offset: Floats | None = None
) -> Regression:
    """`matrix` has a row for each term."""
    if outcome.all() or not outcome.any():
        raise StudyError("The outcome has one class only in these rows.")
    if constant := [term for term, row in zip(terms, matrix, strict=True) if not np.ptp(row)]:
        raise StudyError(f"The column {constant[0]} is constant in these rows.")
    x, to_original_units = Standardised.of(matrix)
    eigenvalues, eigenvectors = np.linalg.eigh(x @ x.T / len(outcome))
    if eigenvalues[0] < 1e-11:
        raise StudyError(
            f"The columns {_top_terms(eigenvectors[:, 0], x, terms)} duplicate each other in these rows."
        )

    likelihood, weights = Likelihood(x, outcome), np.ones(len(outcome))
    solution = likelihood.maximise(np.zeros((1, len(x))), weights, offset=offset)
    if solution.last_max_change[0] > SEPARATION_CHANGE:
        raise StudyError(
            f"The outcome is separated by {_top_terms(solution.last_step[0], x, terms)}: some patients are "
            "told apart without one error, so the fit has no finite coefficients."
        )
    _, [information] = likelihood.derivatives(solution.log_odds, weights)
    values = to_original_units @ solution.coefficients[0]
    covariance = to_original_units @ np.linalg.inv(information) @ to_original_units.T
    errors = np.sqrt(np.diag(covariance))
    coefficients = (
        Coefficient(term, value, error, Interval.around(value, error).exp(), two_sided_p(value / error))
        for term, value, error in zip([INTERCEPT, *terms], values.tolist(), errors.tolist(), strict=True)
    )
    deviance = float(likelihood.deviance(solution.log_odds[0], weights))
    aic, bic = (deviance + penalty * len(x) for penalty in (2, math.log(len(outcome))))
    return Regression(tuple(coefficients), deviance, aic, bic, solution.coefficients[0], covariance)
