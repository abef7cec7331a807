"""Multiple imputation by predictive mean matching, as in R's `aregImpute`.

A missing value is copied from a donor: a patient with a similar predicted value. So it is always a possible
value, and the same method serves numbers, yes/no answers and categories.
"""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from oxitriage_study.statistics.arrays import Flags, Floats, Values, is_text, missing_mask

ROUNDS = 10
DONORS = 5
_RIDGE = 1e-3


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
