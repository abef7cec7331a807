"""A column of dates as people write them. 01/02/2027 is read only where other dates show which is the day."""

import polars as pl

from oxitriage.errors import BadInput

# A spreadsheet saves a date that has lost its format as its own count of days. These span 1970 to 2100.
SERIAL_DAYS = 25_569, 73_051

_TIME_OF_DAY = r"[T ,]+\d{1,2}:\d\d.*$"
# A space in a spelling would also match nothing, and read the month 11/2027 as 1 January.
_CLEAR = ("%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y", "%d-%B-%y")
_DAY_OR_MONTH_FIRST = (("%d-%m-%Y", "%m-%d-%Y"), ("%d-%m-%y", "%m-%d-%y"))


def _parts(cells: pl.Series) -> pl.Series:
    parts = cells.str.replace(_TIME_OF_DAY, "").str.replace_all(r"[-/.,\s]+", "-").str.strip_chars("-")
    parts = parts.str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", "${1}-${2}-${3}")
    return parts.str.replace(
        r"^([0-9]{1,2})([A-Za-z]{3})([0-9]{2,4})$", "${1}-${2}-${3}"
    )  # Stata's 31jan2027.


def _read(parts: pl.Series, spelling: str) -> pl.Series:
    days = parts.str.to_date(spelling, strict=False, exact=True)
    return days.set(~days.dt.year().is_between(1900, 2200).fill_null(False), None)


def _serial(parts: pl.Series) -> pl.Series:
    counts = parts.str.extract(r"^([0-9]{5})(?:-[0-9]+)?$").cast(pl.Int32)
    return (counts.set(~counts.is_between(*SERIAL_DAYS).fill_null(False), None) - SERIAL_DAYS[0]).cast(
        pl.Date
    )


def _year_first(cells: pl.Series) -> pl.Series:
    """With dashes, people also put a year of two digits first."""
    return _read(cells.str.extract(r"^([0-9]{2}-[0-9]{2}-[0-9]{2})\b"), "%y-%m-%d")


def _settled(one: pl.Series, other: pl.Series) -> pl.Series:
    """The order that alone reads some of the dates; or else the dates that both orders read alike."""
    shown = [
        own for own, rival in ((one, other), (other, one)) if (own.is_not_null() & rival.is_null()).any()
    ]
    return shown[0] if len(shown) == 1 else one.set(one.ne_missing(other), None)


def clear_dates(cells: pl.Series) -> pl.Series:
    """Null where a cell is no date, or could be either of two."""
    written = cells.drop_nulls().unique()
    parts = _parts(written)
    readings = [_serial(parts), *(_read(parts, spelling) for spelling in _CLEAR)]
    readings += [_settled(_read(parts, one), _read(parts, other)) for one, other in _DAY_OR_MONTH_FIRST]
    days = pl.select(pl.coalesce(readings)).to_series()
    days = days.set((days != _year_first(written)).fill_null(False), None)
    return cells.replace_strict(written, days, default=None, return_dtype=pl.Date)


def read_dates(cells: pl.Series) -> pl.Series:
    """Null where a cell is no date. One that could be either of two is refused."""
    days = clear_dates(cells)
    unread = cells.filter(days.is_null()).drop_nulls().unique(maintain_order=True)
    parts, year_first = _parts(unread), _year_first(unread)
    long, short = ([_read(parts, spelling) for spelling in pair] for pair in _DAY_OR_MONTH_FIRST)
    for one, other in [long, short, *([own, year_first] for own in short)]:
        if len(rows := (one != other).arg_true()):
            raise BadInput(
                f"In the column {cells.name!r}, {unread[rows[0]][:40]!r} could be {one[rows[0]]} or "
                f"{other[rows[0]]}, and the other dates do not settle which: save them year first, in full."
            )
    return days
