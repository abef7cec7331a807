"""Keeps a cell's control characters from acting on a terminal."""

import polars as pl

_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def for_terminal(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.with_columns(pl.col(pl.String).str.replace_all(_CONTROLS, "?"))
