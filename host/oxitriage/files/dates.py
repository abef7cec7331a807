"""Parses a column of dates.

An ambiguous date such as 01/02/2027 is read only if other dates show the order.
"""

import polars as pl

from oxitriage.errors import BadInput
from oxitriage.files.tables.numbers import plain_digits

# Spreadsheet serial dates: the day numbers saved when a date loses its format. These span 1970 to 2100.
SERIAL_DAYS = 25_569, 73_051

_TIME_OF_DAY = r"[T ,]+\d{1,2}:\d\d.*$"
# Formats use dashes. A space would also match nothing, and read the month 11/2027 as 1 January.
_UNAMBIGUOUS_FORMATS = ("%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y", "%d-%B-%y")
_DAY_OR_MONTH_FIRST = (("%d-%m-%Y", "%m-%d-%Y"), ("%d-%m-%y", "%m-%d-%y"))


def _normalised(cells: pl.Series) -> pl.Series:
    parts = (
        plain_digits(cells)
        .str.replace(_TIME_OF_DAY, "")
        .str.replace_all(r"[-/.,\s]+", "-")
        .str.strip_chars("-")
    )
    parts = parts.str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", "${1}-${2}-${3}")
    return parts.str.replace(
        r"^([0-9]{1,2})([A-Za-z]{3})([0-9]{2,4})$", "${1}-${2}-${3}"
    )  # Stata's 31jan2027.


def _parse(parts: pl.Series, date_format: str) -> pl.Series:
    days = parts.str.to_date(date_format, strict=False, exact=True)
    return days.set(~days.dt.year().is_between(1900, 2200).fill_null(False), None)


def _serial(parts: pl.Series) -> pl.Series:
    counts = parts.str.extract(r"^([0-9]{5})(?:-[0-9]+)?$").cast(pl.Int32)
    return (counts.set(~counts.is_between(*SERIAL_DAYS).fill_null(False), None) - SERIAL_DAYS[0]).cast(
        pl.Date
    )


def _year_first(cells: pl.Series) -> pl.Series:
    """Parse as YY-MM-DD, which people also write with dashes."""
    return _parse(plain_digits(cells).str.extract(r"^([0-9]{2}-[0-9]{2}-[0-9]{2})\b"), "%y-%m-%d")


def _resolve_order(day_first: pl.Series, month_first: pl.Series) -> pl.Series:
    """Pick the day/month order that alone parses some dates.

    Failing that, keep only dates where both agree.
    """
    proven = [
        parsed
        for parsed, alternative in ((day_first, month_first), (month_first, day_first))
        if (parsed.is_not_null() & alternative.is_null()).any()
    ]
    return proven[0] if len(proven) == 1 else day_first.set(day_first.ne_missing(month_first), None)


def unambiguous_dates(cells: pl.Series) -> pl.Series:
    """Parse the dates: null where a cell is invalid or ambiguous."""
    written = cells.drop_nulls().unique()
    parts = _normalised(written)
    candidates = [_serial(parts), *(_parse(parts, date_format) for date_format in _UNAMBIGUOUS_FORMATS)]
    candidates += [
        _resolve_order(_parse(parts, day_first), _parse(parts, month_first))
        for day_first, month_first in _DAY_OR_MONTH_FIRST
    ]
    days = pl.select(pl.coalesce(candidates)).to_series()
    days = days.set((days != _year_first(written)).fill_null(False), None)
    return cells.replace_strict(written, days, default=None, return_dtype=pl.Date)


def read_dates(cells: pl.Series) -> pl.Series:
    """Parse the dates: null where a cell is invalid. An ambiguous date raises BadInput."""
    days = unambiguous_dates(cells)
    unread = cells.filter(days.is_null()).drop_nulls().unique(maintain_order=True)
    parts, year_first = _normalised(unread), _year_first(unread)
    long, short = ([_parse(parts, date_format) for date_format in pair] for pair in _DAY_OR_MONTH_FIRST)
    for first, second in [long, short, *([parsed, year_first] for parsed in short)]:
        if len(rows := (first != second).arg_true()):
            raise BadInput(
                f"In the column {cells.name!r}, {unread[rows[0]][:40]!r} could be {first[rows[0]]} or "
                f"{second[rows[0]]}, and the other dates do not settle which: save them year first, in full."
            )
    return days
