"""The visits that the checks read, as columns."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

HISTORY_DAYS = 112


@dataclass(frozen=True)
class RecentVisits:
    """One element for each visit of the last `HISTORY_DAYS`. A measurement that is missing is NaN."""

    days_ago: Array
    site: Array
    worker: Array
    probe: Array
    """Sites, workers and probes are numbered from 0."""
    age_days: Array
    temp_c: Array
    pulse_bpm: Array
    breaths_per_min: Array
    spo2_pct: Array
    spo2_limit_pct: Array
    """The site's present limit, so that a change of limit is no rise."""
    cough: Array
    """Or difficult breathing."""
    diarrhoea: Array
    very_sick: Array
    """A danger sign, or chest indrawing."""
    reading_failed: Array

    def where(self, chosen: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))


def groups_of(*keys: Array) -> tuple[Array, Array]:
    """Number the distinct combinations of the keys. Returns each group's first row, and each row's group."""
    combined = np.ravel_multi_index(keys, [key.max() + 1 for key in keys])
    _, first_rows, groups = np.unique(combined, return_index=True, return_inverse=True)
    return first_rows, groups
