"""Counts the indicators in cells that do not overlap: one site, worker, age band and sex each."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, case, extract, func, select

from oxitriage.hub.reports.indicators import NAMES, PARTS, VISITS, Condition, by_name
from oxitriage.hub.reports.months import Month
from oxitriage.hub.storage.schema import visits

AGES = ("under_60_days", "from_60_days", "unknown_age")
SEXES = ("female", "male", "unknown_sex")

AGE = case((visits.c.age_days < 60, AGES[0]), (visits.c.age_days >= 60, AGES[1]), else_=AGES[2])
SEX = func.coalesce(visits.c.sex, SEXES[2])

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Figure(NamedTuple):
    numerator: int = 0
    denominator: int = 0
    unknown: int = 0

    @property
    def is_unknown(self) -> bool:
        """Its numerator is zero only because the records do not say."""
        return self.numerator == 0 and self.unknown >= max(self.denominator, 1)


class Cell(NamedTuple):
    group: Any
    """Its value of the expression that the visits were divided by."""
    site: str
    phone: int
    age: str
    sex: str
    counts: Sequence[int]
    """Each part of each indicator, in order."""


def cells(connection: Connection, *conditions: Condition, by: ColumnElement[Any]) -> list[Cell]:
    keys = by, visits.c.site, visits.c.phone_id, AGE, SEX
    labels = [key.label(f"key_{place}") for place, key in enumerate(keys)]
    parts = (indicator.visits_in(part) for indicator in by_name().values() for part in PARTS)
    query = (
        select(*labels, *(func.count().filter(part) for part in parts)).where(*conditions).group_by(*labels)
    )
    return [Cell._make((*row[: len(keys)], row[len(keys) :])) for row in connection.execute(query)]


def monthly_cells(connection: Connection, *conditions: Condition) -> list[Cell]:
    """Each one's group is its `Month`, or None for visits whose date cannot be right."""
    day = visits.c.day
    month = case((~visits.c.undated, 100 * extract("year", day) + extract("month", day)))
    found = cells(connection, *conditions, by=month)
    return [cell._replace(group=cell.group and Month(*divmod(int(cell.group), 100))) for cell in found]


def total(found: Iterable[Cell]) -> dict[str, Figure]:
    """The sum of some cells, by indicator."""
    sums = map(sum, zip(*(cell.counts for cell in found), strict=True))
    return {name: Figure(*islice(sums, len(PARTS))) for name in NAMES}


def visit_count(found: Iterable[Cell]) -> int:
    return total(found)[VISITS.name].numerator


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict[Key, list[Item]](list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
