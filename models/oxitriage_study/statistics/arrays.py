"""Array types for the statistics, and how each marks a missing value."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
Labels: TypeAlias = NDArray[np.str_]
Values: TypeAlias = NDArray[Any]
"""Numbers with NaN for a missing value, or text with "" for one."""
Times: TypeAlias = NDArray[Any]
"""Days as `datetime64`, or numbers that only give the order."""


def is_text(values: Values) -> bool:
    return values.dtype.kind == "U"


def missing_mask(values: Values | Times) -> Flags:
    missing: Flags = values == "" if is_text(values) else np.isnan(values)
    return missing


def as_labels(values: Values) -> Labels:
    if is_text(values):
        return values.astype(str)
    levels, inverse = np.unique(values, return_inverse=True)
    return np.array(["" if level != level else f"{level:.15g}" for level in levels], dtype=str)[inverse]
