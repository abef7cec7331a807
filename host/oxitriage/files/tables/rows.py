"""A batch of table rows, and the interface that each file type implements."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from oxitriage.errors import BadInput
from oxitriage.files.tables.header import Row, extent

HEAD_ROWS = 300  # read first, to find the header and the decimal mark


@dataclass(frozen=True)
class Batch:
    """Some rows: their cells as trimmed text (null where empty), and each one's line in the file."""

    cells: pl.DataFrame
    lines: pl.Series


class Sheet(Protocol):
    """A file's rows, split into cells."""

    header: Row
    first_rows: Sequence[Row]

    def max_rows(self) -> int:
        """A fast upper bound on the number of data rows."""

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """Every row below the header, as the named columns."""


def make_batch(numbered_rows: Iterable[tuple[int, Row]], names: Sequence[str], file_name: str) -> Batch:
    """Make a batch, padding short rows. A row with more cells than the header is an error."""
    width, lines, rows = len(names), [], []
    for line, row in numbered_rows:
        if len(row) > width and extent(row) > width:
            raise BadInput(
                f"Line {line} of {file_name} has {extent(row)} cells but the header names {width}: "
                "name every column, and put quotes around any cell that holds the separator."
            )
        lines.append(line)
        rows.append(row if len(row) == width else [*row[:width], *[""] * (width - len(row))])
    columns = dict(zip(names, zip(*rows, strict=True), strict=False)) if rows else None
    cells = pl.DataFrame(columns, schema=dict.fromkeys(names, pl.String))
    return without_empty_rows(trimmed(cells), pl.Series("line", lines, pl.Int64))


def trimmed(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.select(pl.all().str.strip_chars().replace("", None))


def without_empty_rows(cells: pl.DataFrame, lines: pl.Series) -> Batch:
    if all(column.has_nulls() for column in cells):
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        return Batch(cells.filter(filled), lines.filter(filled))
    return Batch(cells, lines)
