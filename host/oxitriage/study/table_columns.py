"""A table as a study's columns. Each is parsed when it is first asked for."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from oxitriage.errors import BadInput
from oxitriage.files.dates import SERIAL_DAYS, read_dates
from oxitriage.files.tables import Batch, DecimalMark, Table, is_blank, key, yes_no
from oxitriage.study.cohorts.agreement import disagreeing
from oxitriage.study.cohorts.cells import read_cells, why_unread
from oxitriage.study.cohorts.columns import Binding, bind, bind_column, read_choices, spellings
from oxitriage.study.cohorts.mapping import open_cohort
from oxitriage_models import Field, default_pack
from oxitriage_study.patients.columns import Columns, equality_in
from oxitriage_study.statistics.arrays import Flags, Floats, Labels, Times, Values, as_labels

MAX_ROWS = 5_000_000
MAX_CELLS = 100_000_000
_USUAL_TIMES = "date", "week"  # Often needed without being named in an option.
_YYYYMMDD = 19_000_101, 22_001_231
_WITH_UNIT = r"^(?<number>[-+]?[0-9][0-9.,]*)\s*(?<unit>[^0-9.,\s]{1,10})$"


class TableColumns(Columns):
    def __init__(
        self,
        path: Path,
        *,
        expect: Iterable[str] = (),
        fields: Mapping[str, Field] | None = None,
        choices: Iterable[str] = (),
        decimal: DecimalMark | None = None,
        mapping: Path | None = None,
    ) -> None:
        """`expect` is text that mentions columns. `choices` are INPUT=COLUMN[:UNIT], for `fields`."""
        self._chosen = read_choices(choices, fields or {})
        names = [
            word
            for text in expect
            for word in (
                text,
                *re.split(r"[,*:=()]", text),
                *re.split(r"[,*:=]", text),
                *re.findall(r"\w+", text),
            )
        ]
        names += [word for field in (fields or {}).values() for word in spellings(field)]
        names += [column for column, _ in self._chosen.values()]
        self._table, replaced = open_cohort(
            path, mapping, fields=fields or {}, expect=filter(None, names), decimal=decimal
        )
        self._path, self.name = path, path.name
        # A column that the mapping replaces can still be named, but is no candidate predictor by default.
        self.names = tuple(name for name in self._table.columns if key(name) not in replaced)
        mentioned = set(map(key, [*names, *_USUAL_TIMES]))
        self._loaded = self._load([name for name in self._table.columns if key(name) in mentioned])
        self.rows = len(self._loaded.lines)
        self._values: dict[str, Values] = {}
        self._inputs: dict[Binding, Floats] = {}

    def _check_size(self, rows: int, columns: int) -> None:
        if rows > MAX_ROWS:
            raise BadInput(f"{self.name} has over {MAX_ROWS:,} rows: study a part of it.")
        if rows * columns > MAX_CELLS:
            raise BadInput(f"{self.name} has over {MAX_CELLS:,} cells: keep only the columns that you need.")

    def _load(self, columns: Sequence[str]) -> Batch:
        cells, lines, rows = [], [], 0
        for batch in self._table.batches():
            self._check_size(rows := rows + len(batch.lines), len(columns))
            cells.append(pl.DataFrame([batch.cells[column] for column in columns]))
            lines.append(batch.lines)
        if not rows:
            raise BadInput(f"{self.name} has no rows under its header.")
        return Batch(pl.concat(cells), pl.concat(lines))

    def _cells(self, column: str) -> pl.Series:
        """A column's cells.

        Only the named columns are loaded at first; the rest when one of them is needed.
        """
        if column not in self._loaded.cells.schema:
            self._check_size(self.rows, len(self._table.columns))
            self._loaded = self._load(self._table.columns)
            if len(self._loaded.lines) != self.rows:
                raise BadInput(f"{self.name} changed while it was being read.")
        return self._loaded.cells[column]

    def sha256(self) -> str:
        with self._path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def find(self, name: str) -> str | None:
        return self._table.find(name)

    def require(self, name: str) -> str:
        return self._table.require(name)

    def meeting(self, condition: str) -> tuple[Flags, str]:
        if equality_in(self, condition):
            return super().meeting(condition)
        from oxitriage.study.cohorts.expressions import Condition

        test = Condition(condition, self._table)
        cells = pl.DataFrame({column: self._cells(column) for column in test.columns})
        holds = test.holds(Batch(cells, self._loaded.lines))
        return holds.fill_null(False).to_numpy(), f"{condition} is not met"

    def table_where(self, conditions: Sequence[str]) -> Table:
        """The table's rows that meet every condition."""
        is_met = np.logical_and.reduce([self.meeting(condition)[0] for condition in conditions])
        if not is_met.any():
            raise BadInput(f"No row of {self.name} meets {' and '.join(conditions)}.")
        return self._table.only_lines(self._loaded.lines.filter(is_met))

    def _filled(self, column: str) -> pl.Series:
        cells = self._cells(column)
        return cells.set(is_blank(cells), None)

    def _text(self, column: str) -> Labels:
        """Text labels.

        Variants in case, spacing or a final full stop are merged into the commonest spelling.
        """
        plain = self._filled(column).str.normalize("NFKC").str.replace_all(r"\s+", " ")
        cells = plain.str.strip_chars().str.strip_chars_end(".").rename("cell").to_frame()
        commonest = pl.col("cell").mode().sort().first().over(pl.col("cell").str.to_lowercase())
        return cells.select(commonest.str.head(100).fill_null("")).to_series().to_numpy().astype(str)

    def _without_unit(self, column: str) -> pl.Series:
        """Parse a column like "13.5 cm" as numbers, if it has one unit throughout."""
        parts = self._filled(column).str.extract_groups(_WITH_UNIT).struct
        return self._table.numbers(
            parts["number"].head(self.rows * (parts["unit"].drop_nulls().n_unique() == 1))
        )

    def _read(self, column: str) -> Values:
        cells = self._cells(column)
        numbers = self._table.numbers(cells)
        if numbers.count() < cells.count() and numbers.count() < (filled := self._filled(column).count()):
            if (answers := yes_no(cells)).count() == filled:
                return answers.to_numpy()
            if (measured := self._without_unit(column)).count() == filled:
                return measured.to_numpy()
            if 2 * numbers.count() < filled:
                return self._text(column)
            self._table.refuse_unread(self._loaded, column, numbers)
        return numbers.to_numpy()

    def _require_agreement(self, binding: Binding) -> None:
        for duplicate in binding.duplicates:
            cells = pl.DataFrame([self._cells(binding.column), self._cells(duplicate.column)])
            if (rows := disagreeing(self._table, binding, duplicate, cells)).any():
                value, duplicate_value = cells.row(first := int(rows.argmax()))
                raise BadInput(
                    f"Line {self._loaded.lines[first]} of {self.name}: {binding.column!r} is "
                    f"{value[:40]!r} and {duplicate.column!r} is {duplicate_value[:40]!r}, "
                    "which disagree. Give it in one column."
                )

    def values(self, name: str) -> Values:
        if (column := self.require(name)) not in self._values:
            if binding := bind_column(self._table, column, default_pack().questions.values()):
                self._require_agreement(binding)
            self._values[column] = self._read(column)
        return self._values[column]

    def labels(self, name: str) -> Labels:
        cells = self._filled(self.require(name))
        numbers = self._table.numbers(cells)
        return as_labels(numbers.to_numpy()) if numbers.count() == cells.count() else self._text(cells.name)

    def times(self, name: str) -> Times:
        cells = self._filled(column := self.require(name))
        numbers = self._table.numbers(cells)
        is_serial = "date" in column.lower() and numbers.is_between(*SERIAL_DAYS).all()
        if numbers.count() == cells.count() and not (is_serial or numbers.is_between(*_YYYYMMDD).all()):
            return numbers.to_numpy()
        days = read_dates(cells)
        self._table.refuse_unread(self._loaded, column, days, "is not a date like 2027-01-31")
        return days.to_numpy()

    def _input_from(self, binding: Binding) -> Floats:
        self._require_agreement(binding)
        cells = self._cells(binding.column)
        values, is_unread = read_cells(self._table, binding, cells)
        if is_unread is not None and is_unread.any():
            [reason] = why_unread(self._table, binding, cells.filter(is_unread).head(1))
            self._table.refuse_unread(self._loaded, binding.column, cells.set(is_unread, None), reason)
        return values

    def inputs(self, fields: Mapping[str, Field]) -> dict[str, Floats]:
        bindings = bind(self._table, fields, self._chosen)
        self._inputs |= {
            binding: self._input_from(binding) for binding in bindings if binding not in self._inputs
        }
        return {binding.field.name: self._inputs[binding] for binding in bindings}
