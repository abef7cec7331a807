"""A column of text as a model's input."""

import numpy as np
import polars as pl

from oxitriage.files.dates import clear_dates
from oxitriage.files.tables import Table, is_blank
from oxitriage.study.cohorts.columns import DATE, Binding
from oxitriage_models import units
from oxitriage_models.cohort import Column

# As spreadsheets write them in English, French, Spanish, Portuguese and German.
_YES = "1 1.0 1,0 y yes t true oui vrai si sí sim verdadero ja wahr"
_NO = "0 0.0 0,0 n no f false non faux não falso nein falsch"
_YES_NO = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys(_NO.split(), 0.0)
_SAMPLE_ROWS = 200


def yes_no(cells: pl.Series) -> pl.Series:
    """1, 0, or null where a cell says neither."""
    # Nearly every column has one spelling of each, and comparing with those two is much faster.
    spelt = {_YES_NO.get(text.lower()): text for text in dict.fromkeys(cells.head(_SAMPLE_ROWS)) if text}
    is_yes, is_no = cells == spelt.get(1.0, "1"), cells == spelt.get(0.0, "0")
    values: pl.Series = is_yes.cast(pl.Float64)
    others = (is_yes == is_no).arg_true()
    if len(others):
        words = cells.gather(others).str.to_lowercase()
        values.scatter(others, words.replace_strict(_YES_NO, default=None, return_dtype=pl.Float64))
    return values


def _numbers(table: Table, cells: pl.Series, unit: str) -> pl.Series:
    """The column's own unit may follow a number, as in "97%". Any other unit leaves the cell unread."""
    values = table.numbers(cells)
    if unit and values.null_count() > cells.null_count():
        return table.numbers(cells.str.replace(rf"(?i)(\d) ?°?{unit}$", "${1}"))
    return values


def read_cells(table: Table, binding: Binding, cells: pl.Series) -> tuple[Column, pl.Series | None]:
    """The values in the input's unit, NaN where there is none; and, if any, which filled cells gave none."""
    field = binding.field
    if field is DATE:
        values = clear_dates(cells).cast(pl.Float64)
    elif field.kind == "number":
        values = _numbers(table, cells, binding.unit)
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
        return cells.replace_strict(texts, [table.why_not(text) for text in texts], return_dtype=pl.String)
    wanted = (
        "a clear date: write it as 2027-01-31" if field is DATE else " or ".join(field.choices) or "yes or no"
    )
    return pl.repeat(f"is not {wanted}", len(cells), eager=True)
