"""Multiple imputation by predictive mean matching, as in R's `aregImpute`, and Rubin's rules for pooling.

A missing value is copied from a donor: a patient with a similar predicted value. So it is always a possible
value, and the same method serves numbers, yes/no answers and categories.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import stdtr, stdtrit

from oxitriage_study.statistics.arrays import Flags, Floats, Values, is_text, missing_mask
from oxitriage_study.statistics.intervals import Interval

ROUNDS = 10
DONORS = 5
_RIDGE = 1e-3


@dataclass(frozen=True)
class Pooled:
    estimate: Interval
    standard_error: float
    p: float
    missing_information: float
    """The fraction of missing information: the share of the variance that is due to imputation."""


def _as_numbers(values: Values) -> Floats:
    """A standardised row for a number, or one for each category."""
    rows = (values == np.unique(values)[:, None] if is_text(values) else values[None]).astype(float)
    deviations = rows.std(axis=1, keepdims=True)
    standardised: Floats = (rows - rows.mean(axis=1, keepdims=True)) / np.where(deviations > 0, deviations, 1)
    return standardised


def impute(values: Mapping[str, Values], outcome: Flags, random: np.random.Generator) -> dict[str, Values]:
    """One imputed data set, by chained equations. Leaving the outcome out would dilute its associations."""
    missing = {
        name: is_missing for name, column in values.items() if (is_missing := missing_mask(column)).any()
    }
    filled = {name: column.copy() for name, column in values.items()}
    for name, is_missing in missing.items():
        filled[name][is_missing] = random.choice(values[name][~is_missing], is_missing.sum())
    numbers = {name: _as_numbers(column) for name, column in filled.items()}
    for _ in range(ROUNDS if len(missing) > 1 else 1):
        for name, is_missing in missing.items():
            x = np.vstack(
                [np.ones(len(outcome)), outcome, *(rows for key, rows in numbers.items() if key != name)]
            )
            known = np.flatnonzero(~is_missing)
            # Fit on a bootstrap resample too, so that the imputations reflect the uncertainty of the fit.
            resampled = random.choice(known, len(known))
            on_known, on_resample = (
                np.linalg.solve(
                    x[:, rows] @ x[:, rows].T + _RIDGE * np.eye(len(x)), x[:, rows] @ numbers[name][:, rows].T
                )
                for rows in (known, resampled)
            )
            # Jitter breaks ties between equally near donors.
            predicted, wanted = (
                x[:, rows].T @ weights + random.normal(0, 1e-3, (len(rows), weights.shape[1]))
                for rows, weights in ((known, on_known), (np.flatnonzero(is_missing), on_resample))
            )
            count = min(DONORS, len(known))
            nearest = np.asarray(KDTree(predicted).query(wanted, list(range(1, count + 1)))[1])
            donors = known[nearest[np.arange(len(wanted)), random.integers(count, size=len(wanted))]]
            filled[name][is_missing], numbers[name][:, is_missing] = (
                filled[name][donors],
                numbers[name][:, donors],
            )
    return filled


def pool(estimates: Floats, standard_errors: Floats) -> Pooled:
    """Rubin's rules, with his degrees of freedom."""
    count, mean = len(estimates), float(estimates.mean())
    between = (1 + 1 / count) * float(estimates.var(ddof=1)) if count > 1 else 0.0
    variance = float(np.mean(standard_errors**2)) + between
    share, error = between / variance, math.sqrt(variance)
    degrees_of_freedom = max(1, count - 1) / max(share, 1e-6) ** 2
    half_width = float(stdtrit(degrees_of_freedom, 0.975)) * error
    return Pooled(
        Interval(mean, mean - half_width, mean + half_width),
        error,
        float(2 * stdtr(degrees_of_freedom, -abs(mean) / error)),
        share,
    )
