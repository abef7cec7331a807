"""Scores many children at once, from columns of numbers."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oxitriage_models.arithmetic import MISSING
from oxitriage_models.conditions import NO, names_in
from oxitriage_models.fields import Field, field_of
from oxitriage_models.model import Model

Column = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Scores(NamedTuple):
    """`risk` is NaN in each row that one of the masks marks."""

    risk: Column
    fit: NDArray[np.intp]
    """Positions in `model.engine.fits`."""
    impossible: dict[str, Mask]
    """By input, the rows in which it is outside the model's range."""
    lacking: dict[str, Mask]
    """By input, the rows in which it is among the fewest that would give a risk."""
    not_applicable: Mask


def columns_used(model: Model) -> list[Field]:
    """The inputs that give the risk, and those that can show a child to be outside the population."""
    used = {*model.engine.predictors, *map(field_of, names_in(model.applies_when)), "age_days"}
    return [field for name, field in model.inputs.items() if name in used]


def score_columns(model: Model, columns: Mapping[str, Column], *, rows: int) -> Scores:
    """Columns are in the inputs' units, with NaN for "not assessed", yes as 1 and a choice as its position.

    Where the columns do not say whether the model applies, the cohort is taken to be one that it is for.
    """
    values, impossible = dict(columns), {}
    is_refused = np.zeros(rows, dtype=bool)
    for name, field in model.inputs.items():
        if name in columns:
            column = columns[name]
            with np.errstate(invalid="ignore"):
                outside = field.is_impossible(column)
            if outside.any():
                impossible[name], is_refused = outside, is_refused | outside
                column = np.where(outside, field.reference, column)
            values |= field.encode(column)
    not_applicable = np.broadcast_to(model.applies_when.truth(values) == NO, rows)
    risk, fit = (np.broadcast_to(part, rows) for part in model.engine.estimate(values))
    lacking = {}
    if np.isnan(risk).any():
        input_sets = model.engine.needs
        is_missing = {
            name: np.broadcast_to(np.isnan(values.get(name, MISSING)), rows) for name in model.inputs
        }
        closest_set = np.argmin(
            [sum((is_missing[name] for name in input_set), np.zeros(rows, int)) for input_set in input_sets],
            axis=0,
        )
        for name in model.engine.predictors:
            lacking[name] = (
                is_missing[name] & np.array([name in input_set for input_set in input_sets])[closest_set]
            )
    lacking = {name: lacking[name] for name in model.inputs if name in lacking and lacking[name].any()}
    return Scores(
        np.where(is_refused | not_applicable, MISSING, risk), fit, impossible, lacking, not_applicable
    )
