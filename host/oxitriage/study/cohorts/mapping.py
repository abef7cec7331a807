"""Opens a cohort through a mapping file: the table's own columns, and then the mapped ones."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl

from oxitriage.errors import BadInput
from oxitriage.files.tables import Batch, DecimalMark, Table, is_blank, key, open_table
from oxitriage.study.cohorts.cells import numbers_in_unit
from oxitriage.study.cohorts.columns import field_named, unit_of
from oxitriage.study.cohorts.mapping_file import Entry, read_mapping
from oxitriage_models import Field, units


class _Recoded:
    """A column under a new name, with its missing codes blanked, its values mapped and its unit converted."""

    def __init__(self, entry: Entry, table: Table, fields: Mapping[str, Field]) -> None:
        self._entry, self._table, self._column = entry, table, table.require(entry.source)
        self.columns = [self._column]
        field = field_named(entry.name, fields)
        known = {unit.lower(): unit for unit in units.alternatives(field.unit) if unit}
        if entry.unit and entry.unit.lower() not in known:
            takes = ", ".join(known.values()) or "no unit: end its name with one, as in age_days"
            raise BadInput(f"The mapping gives {entry.name} in {entry.unit!r}, but it takes {takes}.")
        self._wanted, self._unit = field.unit, known.get(entry.unit.lower(), "")
        if field.unit and not entry.values:
            self._unit = unit_of(self._column, field, self._unit, said_by="the mapping")

    def _codes(self, cells: pl.Series) -> pl.Series:
        """Cells in a form in which "1", "1.0" and "01" are equal, and so are "Yes" and "yes"."""
        return self._table.numbers(cells).cast(pl.String).fill_null(cells.str.to_lowercase())

    def _mapped(self, batch: Batch, cells: pl.Series, values: Mapping[str, str]) -> pl.Series:
        written = pl.Series(list(values.values()))
        new = self._table.as_cells(written.cast(pl.Float64, strict=False)).fill_null(written)
        pairs = dict(zip(self._codes(pl.Series(list(values))), new, strict=True))
        mapped = self._codes(cells).replace_strict(pairs, default=None, return_dtype=pl.String)
        # An unlisted code must not pass: "2" for no would be refused, but "1" for no would be read as yes.
        why = f"is not among the mapping's values for {self._entry.name}: list it there, or as missing"
        self._table.refuse_unread(Batch(cells.to_frame(), batch.lines), self._column, mapped, why)
        return mapped.replace("", None)

    def cells(self, batch: Batch) -> pl.Series:
        cells = batch.cells[self._column]
        if self._entry.missing:
            codes = self._codes(pl.Series(self._entry.missing)).to_list()
            cells = cells.set(self._codes(cells).is_in(codes).fill_null(False), None)
        if self._entry.values:
            cells = self._mapped(batch, cells, self._entry.values)
        if self._unit in ("", self._wanted):
            return cells
        numbers = numbers_in_unit(self._table, cells, self._unit)
        converted = units.convert(numbers, given=self._unit, wanted=self._wanted)
        # An unreadable cell stays as it is, to be reported with its row.
        return self._table.as_cells(converted.round_sig_figs(12)).fill_null(cells.set(is_blank(cells), None))


class _Derived:
    """1 where a condition holds, 0 where it does not, and blank where that is not known."""

    def __init__(self, entry: Entry, table: Table) -> None:
        from oxitriage.study.cohorts.expressions import Condition

        self._condition = Condition(entry.when, table)
        self.columns = self._condition.columns

    def cells(self, batch: Batch) -> pl.Series:
        return self._condition.holds(batch).cast(pl.Int8).cast(pl.String)


def open_cohort(
    path: Path,
    mapping: Path | None,
    *,
    fields: Mapping[str, Field],
    expect: Iterable[str] = (),
    decimal: DecimalMark | None = None,
) -> tuple[Table, set[str]]:
    """The table, and the keys of the columns that the mapping has replaced."""
    entries = read_mapping(mapping) if mapping else []
    mentions = [word for entry in entries for word in entry.mentions()]
    table = open_table(path, expect=[*expect, *mentions], decimal=decimal)
    recipes = {
        entry.name: _Derived(entry, table) if entry.when else _Recoded(entry, table, fields)
        for entry in entries
    }
    if not recipes:
        return table, set()
    sources = {key(column) for recipe in recipes.values() for column in recipe.columns}
    new = set(map(key, recipes))
    replaced = {key(f"input_{source}") if source in new else source for source in sources}
    return table.with_columns({name: recipe.cells for name, recipe in recipes.items()}), replaced
