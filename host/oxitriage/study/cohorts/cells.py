"""Parses a column of text into a model's input."""

import numpy as np
import polars as pl

from oxitriage.files.dates import unambiguous_dates
from oxitriage.files.tables import Table, is_blank, yes_no
from oxitriage.study.cohorts.columns import DATE, Binding
from oxitriage_models import units
from oxitriage_models.cohort import Column


def numbers_in_unit(table: Table, cells: pl.Series, unit: str) -> pl.Series:
    """The column's own unit may follow a number, as in "97%". Any other unit leaves the cell unread."""
    values = table.numbers(cells)
    if unit and values.null_count() > cells.null_count():
        return table.numbers(cells.str.replace(rf"(?i)(\d) ?°?{unit}$", "${1}"))
    return values


def read_cells(table: Table, binding: Binding, cells: pl.Series) -> tuple[Column, pl.Series | None]:
    """The values in the input's unit (NaN where missing), and a mask of unreadable cells or None."""
    field = binding.field
    if field is DATE:
        values = unambiguous_dates(cells).cast(pl.Float64)
    elif field.kind == "number":
        values = numbers_in_unit(table, cells, binding.unit)
    elif field.kind == "choice":
        positions = {text: field.position_of(text) for text in cells.drop_nulls().unique()}
        values = cells.replace_strict(positions, default=None, return_dtype=pl.Float64)
    else:
        values = yes_no(cells)
    is_unread = None
    if values.null_count() > cells.null_count():
        is_unread = values.is_null() & ~is_blank(cells)
    with np.errstate(over="ignore"):
        return units.convert(values.to_numpy(), given=binding.unit, wanted=field.unit), is_unread


def why_unread(table: Table, binding: Binding, cells: pl.Series) -> pl.Series:
    """For each of these cells, a phrase to follow its text."""
    field = binding.field
    if field.kind == "number":
        texts = cells.unique()
        return cells.replace_strict(texts, [table.why_unread(text) for text in texts], return_dtype=pl.String)
    wanted = (
        "a clear date: write it as 2027-01-31" if field is DATE else " or ".join(field.choices) or "yes or no"
    )
    return pl.repeat(f"is not {wanted}", len(cells), eager=True)
