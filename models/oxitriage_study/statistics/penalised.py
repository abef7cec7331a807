"""The LASSO, the elastic net and ridge, with the penalty chosen by cross-validation, as in R's glmnet.

Like glmnet, it solves a small penalised quadratic at each Newton step. scikit-learn's only solver for this
passes over the patients one at a time, and takes minutes on a large cohort. The tests compare the two.
"""

import math
from dataclasses import dataclass

import numpy as np

from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.folds import stratified_folds
from oxitriage_study.statistics.newton import TIGHT_TOLERANCE, Likelihood, Standardised

LASSO, ELASTIC_NET, RIDGE = 1.0, 0.5, 0.0
FOLDS = 5
_PENALTY_PATH = np.geomspace(1.001, 0.002, 25)  # Fractions of the penalty that leaves the model empty.
_PATIENCE = 4  # Stop the path after this many penalties with no improvement.
_FOLD_TOLERANCE = 0.1  # Enough for the folds, whose fits only rank the penalties.
_MAX_STEPS, _MAX_SWEEPS = 50, 500
_MAX_STEP = 5  # In log odds. With warm starts, only an outlier causes a longer step.


@dataclass(frozen=True)
class Penalised:
    penalty: float
    """glmnet's lambda: on standardised columns, against the mean log likelihood."""
    coefficients: Floats
    """The intercept first, in the columns' own units."""


def _solve_l1_quadratic(hessian: Floats, linear_term: Floats, l1_weights: Floats, start: Floats) -> Floats:
    """Minimise b'Hb / 2 - linear_term'b + l1_weights'|b|, where H is the Hessian.

    Coordinate descent with soft thresholding finds the active set and its signs. A linear solve on that set
    then gives the exact values, which are returned once the optimality (KKT) conditions hold.
    """
    values = start.copy()
    for _ in range(_MAX_SWEEPS):
        for index, (row, l1_weight) in enumerate(zip(hessian, l1_weights.tolist(), strict=True)):
            partial_residual = linear_term[index] - row @ values + row[index] * values[index]
            values[index] = (
                math.copysign(max(0, abs(partial_residual) - l1_weight), partial_residual) / row[index]
            )
        active, exact = np.flatnonzero(values), np.zeros(len(values))
        exact[active] = np.linalg.solve(
            hessian[np.ix_(active, active)], (linear_term - l1_weights * np.sign(values))[active]
        )
        if len(crossing := np.flatnonzero((exact * values < 0) & (l1_weights > 0))):
            # A coefficient would change sign: move only as far as the first zero crossing.
            values += (values[crossing] / (values - exact)[crossing]).min() * (exact - values)
        elif (abs(linear_term - hessian @ (values := exact)) <= l1_weights * (1 + 1e-9))[exact == 0].all():
            break
    return values


def _fit(
    likelihood: Likelihood,
    weights: Floats,
    start: Floats,
    penalty: float,
    l1_ratio: float,
    tolerance: float,
) -> Floats:
    """Proximal Newton iterations at one penalty. The intercept is not penalised."""
    strengths = np.where(np.arange(len(start)) > 0, penalty * weights.sum(), 0.0)
    coefficients, log_odds = start, start @ likelihood.x
    for _ in range(_MAX_STEPS):
        [score], [information] = likelihood.derivatives(log_odds[None], weights)
        hessian, linear_term = (
            information + np.diag((1 - l1_ratio) * strengths),
            score + information @ coefficients,
        )
        step = _solve_l1_quadratic(hessian, linear_term, l1_ratio * strengths, coefficients) - coefficients
        change = step @ likelihood.x
        step_size = 1 / max(1, abs(change[weights > 0]).max() / _MAX_STEP)
        coefficients, log_odds = coefficients + step_size * step, log_odds + step_size * change
        if step @ hessian @ step < tolerance:
            break
    return coefficients


def fit_penalised(
    matrix: Floats,
    outcome: Flags,
    *,
    l1_ratio: float,
    random: np.random.Generator,
    penalties: Floats | None = None,
) -> Penalised:
    """Fit at the penalty with the lowest cross-validated deviance.

    `penalties` run from the largest down. Ridge needs them given, since none leaves its model empty.
    """
    x, to_original_units = Standardised.of(matrix)
    likelihood, event_rate = Likelihood(x, outcome), outcome.mean()
    if penalties is None:
        penalties = _PENALTY_PATH * max(
            1e-9, abs(x[1:] @ (outcome - event_rate)).max() / len(outcome) / l1_ratio
        )
    held_out = (stratified_folds(outcome, FOLDS, random) == np.arange(FOLDS)[:, None]).astype(float)
    fits = np.zeros((FOLDS, len(x)))
    fits[:, 0] = math.log(event_rate / (1 - event_rate))
    min_deviance, best, start = math.inf, 0, fits[0]
    for number, penalty in enumerate(penalties):
        fits = np.array(
            [
                _fit(likelihood, 1 - is_held_out, fit, penalty, l1_ratio, _FOLD_TOLERANCE)
                for is_held_out, fit in zip(held_out, fits, strict=True)
            ]
        )
        if (deviance := likelihood.deviance(fits @ x, held_out).sum()) < min_deviance:
            min_deviance, best, start = deviance, number, fits.mean(axis=0)
        elif number - best >= _PATIENCE:
            break
    penalty = float(penalties[best])
    return Penalised(
        penalty,
        to_original_units
        @ _fit(likelihood, np.ones(len(outcome)), start, penalty, l1_ratio, TIGHT_TOLERANCE),
    )
