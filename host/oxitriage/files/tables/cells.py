"""Recognises yes, no and blank cells."""

import polars as pl

from oxitriage.files.tables.numbers import plain_digits
from oxitriage_models.cell_words import BLANKS, YES_NO

_SAMPLE_ROWS = 200


def yes_no(cells: pl.Series) -> pl.Series:
    """1, 0, or null where a cell says neither."""
    # Fast path: most columns use one spelling of each, so compare with those two first.
    spelt = {YES_NO.get(text.lower()): text for text in dict.fromkeys(cells.head(_SAMPLE_ROWS)) if text}
    is_yes, is_no = cells == spelt.get(1.0, "1"), cells == spelt.get(0.0, "0")
    values: pl.Series = is_yes.cast(pl.Float64)
    others = (is_yes == is_no).arg_true()
    if len(others):
        words = plain_digits(cells.gather(others)).str.to_lowercase()
        values.scatter(others, words.replace_strict(YES_NO, default=None, return_dtype=pl.Float64))
    return values


def is_blank(cells: pl.Series) -> pl.Series:
    """Which cells say that there is no value."""
    return cells.str.to_lowercase().is_in(BLANKS).fill_null(True)
