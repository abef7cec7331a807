"""A table: its columns by any spelling, its rows in batches, and its cells as numbers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oxitriage.errors import BadInput
from oxitriage.files.tables import formats
from oxitriage.files.tables.cells import is_blank
from oxitriage.files.tables.delimited import DelimitedSheet
from oxitriage.files.tables.header import MAX_COLUMNS, Row, column_names, distinct, key
from oxitriage.files.tables.numbers import DecimalMark, Notation, marks_shown
from oxitriage.files.tables.rows import Batch, Sheet


class Table:
    def __init__(
        self, name: str, sheet: Sheet, notation: Notation, labels: Mapping[str, str | None] | None = None
    ) -> None:
        written = column_names(sheet.header, sheet.first_rows)
        if len(written) > MAX_COLUMNS:
            raise BadInput(f"{name} has more than {MAX_COLUMNS:,} columns.")
        self.name = name
        self.columns = tuple(distinct(written))
        self._keys = [key(column) for column in written]
        self._sheet = sheet
        self._notation = notation
        self._labels = labels or {}

    def label(self, column: str) -> str:
        """The description that a statistics package keeps with a column, if any."""
        return self._labels.get(column) or ""

    def with_columns(self, added: Mapping[str, Callable[[Batch], pl.Series]]) -> "Table":
        """This table with more columns, made from each batch. One whose name is taken becomes input_NAME."""
        return Table(self.name, _ExtendedSheet(self, added), self._notation)

    def only_lines(self, lines: pl.Series) -> "Table":
        """This table with only the rows on those lines."""
        return Table(self.name, _FilteredSheet(self._sheet, lines), self._notation, self._labels)

    def find(self, *names: str) -> str | None:
        """The column matching the first name that is present, ignoring case, spacing and punctuation."""
        for wanted in map(key, names):
            found = [
                column
                for column, column_key in zip(self.columns, self._keys, strict=True)
                if column_key == wanted
            ]
            if len(found) > 1:
                raise BadInput(
                    f"{self.name} has more than one column called {found[0]!r}: rename all but one."
                )
            if found:
                return found[0]
        return None

    def require(self, *names: str) -> str:
        if (column := self.find(*names)) is None:
            raise BadInput(f"{self.name} has no column called {names[0]!r}; it has {self.listing()}.")
        return column

    def listing(self) -> str:
        """The first columns, for a message."""
        shown = ", ".join(repr(column[:40]) for column in self.columns[:12])
        return shown + (f" and {len(self.columns) - 12} more" if len(self.columns) > 12 else "")

    def max_rows(self) -> int:
        """A fast upper bound on the row count, for checking limits or preallocating."""
        return self._sheet.max_rows()

    def batches(self) -> Iterator[Batch]:
        """Every row that is not empty, in order. Each call starts again from the top."""
        return (batch for batch in self._sheet.batches(self.columns) if batch.cells.height)

    def batches_below_units(self) -> Iterator[Batch]:
        """Like `batches`, but skip a first row with words and no digits, which must be a row of units."""
        for index, batch in enumerate(self.batches()):
            first = pl.Series(batch.cells.row(0), dtype=pl.String)
            if index or first.str.contains(r"\d").any() or is_blank(first).all():
                yield batch
            elif batch.cells.height > 1:
                yield Batch(batch.cells[1:], batch.lines[1:])

    def numbers(self, cells: pl.Series) -> pl.Series:
        """The cells' values; null where a cell is blank, not a finite number, or ambiguous."""
        return self._notation.read(cells)

    def as_cells(self, values: pl.Series) -> pl.Series:
        """Numbers as text that `numbers` reads back, whatever the file's decimal mark."""
        return self._notation.write(values)

    def why_unread(self, text: str) -> str:
        """Why a filled cell has no value, to follow the cell's text in a sentence."""
        return self._notation.why_unread(text)

    def strict_numbers(self, batch: Batch, column: str) -> NDArray[np.float64]:
        """A column of a batch, NaN where blank. Any other cell without a value is an error."""
        values = self.numbers(batch.cells[column])
        self.refuse_unread(batch, column, values)
        return values.to_numpy()

    def refuse_unread(self, batch: Batch, column: str, values: pl.Series, why: str | None = None) -> None:
        """Raise an error that names the first filled cell for which `values` is null."""
        cells = batch.cells[column]
        if values.null_count() > cells.null_count() and len(
            unread := (values.is_null() & ~is_blank(cells)).arg_true()
        ):
            text, line = cells[unread[0]], batch.lines[unread[0]]
            reason = why or self.why_unread(text)
            raise BadInput(f"Line {line} of {self.name}, column {column!r}: {text[:40]!r} {reason}.")


class _ExtendedSheet:
    def __init__(self, table: Table, added: Mapping[str, Callable[[Batch], pl.Series]]) -> None:
        self._table, self._added, taken = table, added, set(map(key, added))
        self.header: Row = [
            *(f"input_{name}" if key(name) in taken else name for name in table.columns),
            *added,
        ]
        self.first_rows: Sequence[Row] = ()

    def max_rows(self) -> int:
        return self._table.max_rows()

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        for batch in self._table.batches():
            columns = [*batch.cells, *(make(batch) for make in self._added.values())]
            yield Batch(pl.DataFrame(dict(zip(names, columns, strict=True))), batch.lines)


class _FilteredSheet:
    def __init__(self, sheet: Sheet, lines: pl.Series) -> None:
        self._sheet, self._lines = sheet, lines.implode()
        self.header, self.first_rows = sheet.header, sheet.first_rows

    def max_rows(self) -> int:
        return self._sheet.max_rows()

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        for batch in self._sheet.batches(names):
            is_kept = batch.lines.is_in(self._lines)
            yield Batch(batch.cells.filter(is_kept), batch.lines.filter(is_kept))


def open_table(
    path: Path, *, expect: Iterable[str] = (), decimal: DecimalMark | None = None, status_lines: bool = False
) -> Table:
    """Open a table in any of the `formats`.

    `expect` lists column names that identify the header row, and the sheet if there are several. `decimal`
    says how to read 1,234 and 1.234 if the file's other numbers do not show it. With `status_lines`,
    a line that starts with words and has too many cells is kept whole, in its first cell.
    """
    path = Path(path)
    file_format, keys = formats.format_of(path), set(map(key, expect))
    if file_format not in (formats.TEXT, formats.WORKBOOK):
        from oxitriage.files.tables.frames import FrameSheet

        frame = FrameSheet(path, file_format, keys)
        return Table(path.name, frame, Notation("."), frame.column_labels)
    if file_format == formats.WORKBOOK:
        from oxitriage.files.tables.workbook import WorkbookSheet

        # A workbook's numeric cells always use a decimal point, whatever its text cells use.
        return Table(path.name, WorkbookSheet(path, keys), Notation("." if decimal == "." else None, True))
    sheet = DelimitedSheet(path, keys, status_lines=status_lines)
    marks = {decimal} if decimal else marks_shown({cell.strip() for row in sheet.first_rows for cell in row})
    mark = marks.pop() if len(marks) == 1 else None
    return Table(path.name, sheet, Notation(mark, point_is_decimal=sheet.separator == ","))
