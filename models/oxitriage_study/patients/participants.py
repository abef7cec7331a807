"""Baseline characteristics: each column, summarised with and without the outcome."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from oxitriage_models import Field
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.statistics.arrays import Flags, Floats, Values, is_text, missing_mask


@dataclass(frozen=True)
class Characteristic:
    """Each group is summarised by its share of yes, or by its three quartiles."""

    name: str
    missing: int
    """Among all eligible patients, including those who were left out for it."""
    without_outcome: tuple[float, ...]
    with_outcome: tuple[float, ...]


def _summary(values: Floats, *, is_yes_no: bool) -> tuple[float, ...]:
    if not len(values):
        return ()
    return (float(values.mean()),) if is_yes_no else tuple(np.quantile(values, (0.25, 0.5, 0.75)).tolist())


def _describe(name: str, values: Values, outcome: Flags, missing: int) -> Iterator[Characteristic]:
    known = ~missing_mask(values)
    values, outcome = values[known], outcome[known]
    parts = (
        {f"{name}={level}": values == level for level in np.unique(values)}
        if is_text(values)
        else {name: values}
    )
    for label, part in parts.items():
        numbers = part.astype(float)
        is_yes_no = bool(np.isin(numbers, (0, 1)).all())
        without, with_ = (_summary(numbers[kind], is_yes_no=is_yes_no) for kind in (~outcome, outcome))
        yield Characteristic(label, missing, without, with_)


def describe(cohort: Cohort, read: Callable[[Cohort], Mapping[str, Values]]) -> tuple[Characteristic, ...]:
    """`read` gives a cohort's columns of interest."""
    missing = {name: int(missing_mask(column).sum()) for name, column in read(cohort.eligible).items()}
    return tuple(
        characteristic
        for name, column in read(cohort).items()
        for characteristic in _describe(name, column, cohort.outcome, missing[name])
    )


def describe_inputs(cohort: Cohort, fields: Mapping[str, Field]) -> tuple[Characteristic, ...]:
    return describe(cohort, lambda rows: rows.inputs(fields))
