"""Logistic regression on a data frame."""

from typing import Any

import numpy as np
import pandas as pd

from oxitriage_study.errors import StudyError
from oxitriage_study.statistics.fitting import fit_regression


def fit_logistic(
    predictors: pd.DataFrame, outcome: "pd.Series[Any]", *, offset: "pd.Series[float] | None" = None
) -> dict[str, float]:
    """Maximum-likelihood coefficients by column, after "intercept"."""
    if set(outcome) != {0, 1}:
        raise StudyError(f"The outcome {outcome.name} must be 0 or 1 in every row, and take both values.")
    for name, column in predictors.items():
        if column.isna().any():
            raise StudyError(f"The predictor {name} has gaps.")
    terms = list(predictors.columns)
    offsets = None if offset is None else np.asarray(offset[predictors.index], dtype=float)
    return fit_regression(
        predictors.to_numpy(float).T, outcome.to_numpy() == 1, terms, offset=offsets
    ).coefficients
