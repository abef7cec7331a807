"""A station's daily weather, from a table, as a pack holds it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from oxitriage.errors import BadInput
from oxitriage.files.dates import read_dates
from oxitriage.files.tables import Batch, Table, key, open_table
from oxitriage_models.units import convert

_MAX_ROWS = 40_000
_DATE_HEADINGS = ("date", "day", "jour", "তারিখ")


@dataclass(frozen=True)
class _Measure:
    name: str
    words: tuple[str, ...]
    units: Mapping[str, Callable[[Any], Any]]
    """By the key of each unit's spelling, the conversion to the pack's unit, which is first."""
    range: tuple[int, int]
    """The pack schema's."""

    @property
    def headings(self) -> list[str]:
        return [self.name, *(word + unit for word in self.words for unit in (*self.units, ""))]


_MEASURES = (
    _Measure(
        "temp_c",
        ("temp", "temperature", "meantemp", "meantemperature", "tavg", "température", "তাপমাত্রা"),
        dict.fromkeys(("c", "degc", "celsius"), lambda celsius: celsius)
        | dict.fromkeys(("f", "degf", "fahrenheit"), lambda f: convert(f, given="F", wanted="C").round(2)),
        (-60, 55),
    ),
    _Measure(
        "rain_mm",
        ("rain", "rainfall", "precipitation", "precip", "prcp", "pluie", "précipitations", "বৃষ্টিপাত"),
        dict.fromkeys(("mm", "mmday"), lambda mm: mm)
        | dict.fromkeys(("in", "inches"), lambda inches: (25.4 * inches).round(2)),
        (0, 2000),
    ),
)


def _days(cells: pl.Series, lines: pl.Series, name: str) -> list[str]:
    days = read_dates(cells.str.strip_chars().replace("", None))
    if days.null_count():
        row = days.is_null().arg_true()[0]
        raise BadInput(
            f"Line {lines[row]} of {name}: {(cells[row] or '')[:40]!r} is not a date like 2027-01-31."
        )
    if (repeated := days.is_duplicated()).any():
        day = days.filter(repeated)[0]
        first, second, *_ = lines.filter(days == day)
        raise BadInput(f"{name} gives {day} twice, on lines {first} and {second}.")
    return days.cast(pl.String).to_list()


def _values(table: Table, days: Batch, measure: _Measure, unit_row: Mapping[str, str | None]) -> pl.Series:
    """In the pack's unit. The heading or the row under it may give another."""
    column = table.require(*measure.headings)
    headed = {word + unit: unit for word in measure.words for unit in measure.units}
    units = [unit for unit in (headed.get(key(column)), key(unit_row.get(column) or "")) if unit]
    conversions = {measure.units.get(unit) for unit in units or list(measure.units)[:1]}
    if len(conversions) > 1 or (to_pack_unit := conversions.pop()) is None:
        raise BadInput(f"In {table.name}, the column {column!r} cannot be in {unit_row[column]!r}.")
    written = table.numbers(days.cells[column])
    table.refuse_unread(days, column, written)
    values: pl.Series = to_pack_unit(written)
    low, high = measure.range
    possible = values.set(~values.is_between(low, high).fill_null(True), None)
    why = f"is outside {measure.name}'s range of {low} to {high}; leave a missing value empty"
    table.refuse_unread(days, column, possible, why)
    return values


def read_weather(path: Path) -> list[dict[str, Any]]:
    table = open_table(path, expect=[*_DATE_HEADINGS, *(name for m in _MEASURES for name in m.headings)])
    date_column = table.require(*_DATE_HEADINGS)
    batches, count = [], 0
    for batch in table.batches_below_units():
        batches.append(batch)
        if (count := count + batch.cells.height) > _MAX_ROWS:
            raise BadInput(f"{table.name} has more than the limit of {_MAX_ROWS:,} days.")
    if not batches:
        raise BadInput(f"{table.name} has no days in it.")
    days = Batch(pl.concat([batch.cells for batch in batches]), pl.concat([batch.lines for batch in batches]))
    top = next(table.batches())
    unit_row = top.cells.row(0, named=True) if top.lines[0] != days.lines[0] else {}
    measured = {measure.name: _values(table, days, measure, unit_row) for measure in _MEASURES}
    rows = pl.DataFrame({"date": _days(days.cells[date_column], days.lines, table.name), **measured})
    return [{name: value for name, value in row.items() if value is not None} for row in rows.to_dicts()]
