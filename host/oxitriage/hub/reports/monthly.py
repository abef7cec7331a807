"""The monthly report's rows. Each carries the filter that chose its visits, so a figure can open them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from sqlalchemy import ColumnElement, Connection, case, select

from oxitriage.hub.access.sites import within
from oxitriage.hub.patients.visits import today
from oxitriage.hub.reports import counting
from oxitriage.hub.reports.counting import AGE, AGES, SEX, SEXES, Cell, Figure, grouped
from oxitriage.hub.reports.indicators import Condition
from oxitriage.hub.reports.months import Month
from oxitriage.hub.storage.schema import visits

Caveat = Literal["simulated", "undated", "clock_doubtful"]
"""Kinds of visit that the report mentions. A visit is of the first that fits."""

_COUNTED = ("", "clock_doubtful")
_MAX_MONTHS = 120


@dataclass(frozen=True)
class Filter:
    month: Month
    allowed_sites: frozenset[str] | None
    with_simulated: bool
    site: str | None = None
    """None for all, and "" for the visits of workers who had none."""
    phone: int = 0
    age: str = ""
    sex: str = ""

    @property
    def scope(self) -> list[Condition]:
        """For its visits, whether they are counted or not."""
        conditions = [self.month.condition, within(self.allowed_sites, visits.c.site)]
        conditions += [visits.c.site == self.site] if self.site is not None else []
        chosen = (visits.c.phone_id, self.phone), (AGE, self.age), (SEX, self.sex)
        return conditions + [column == value for column, value in chosen if value]

    @property
    def caveat(self) -> ColumnElement[str]:
        """Each visit's, or "" if it has none."""
        kinds = ("undated", "clock_doubtful") if self.with_simulated else get_args(Caveat)
        return case(*((visits.c[kind], kind) for kind in kinds), else_="")

    def conditions(self, caveat: Caveat | None = None) -> list[Condition]:
        """For the visits that are counted, or else for those of a caveat."""
        return [*self.scope, self.caveat.in_([caveat] if caveat else _COUNTED)]


@dataclass(frozen=True)
class Row:
    kind: Literal["total", "band", "site", "worker"]
    filter: Filter
    figures: Mapping[str, Figure]


def _worker_rows(chosen: Filter, cells: Sequence[Cell], workers: Mapping[int, str]) -> Iterator[Row]:
    by_phone = grouped(cells, lambda cell: cell.phone)
    for phone in sorted(by_phone, key=workers.__getitem__):
        yield Row("worker", replace(chosen, phone=phone), counting.total(by_phone[phone]))


def _rows(chosen: Filter, cells: Sequence[Cell], workers: Mapping[int, str]) -> Iterator[Row]:
    """The total, its age bands and sexes, and then each site with its workers."""
    yield Row("total", chosen, counting.total(cells))
    by_band = grouped(cells, lambda cell: (cell.age, cell.sex))
    for age, sex in ((age, sex) for age in AGES for sex in SEXES if (age, sex) in by_band):
        yield Row("band", replace(chosen, age=age, sex=sex), counting.total(by_band[age, sex]))
    for site, of_site in sorted(grouped(cells, lambda cell: cell.site).items()):
        yield Row("site", at_site := replace(chosen, site=site), counting.total(of_site))
        yield from _worker_rows(at_site, of_site, workers)


def report(
    connection: Connection, chosen: Filter, workers: Mapping[int, str]
) -> tuple[list[Row], dict[Caveat, int]]:
    """The rows, and the number of visits with each caveat that any has."""
    found = grouped(counting.cells(connection, *chosen.scope, by=chosen.caveat), lambda cell: cell.group)
    counted = [cell for kind in _COUNTED for cell in found.get(kind, ())]
    caveats = {kind: counting.visit_count(found[kind]) for kind in get_args(Caveat) if kind in found}
    return list(_rows(chosen, counted, workers)), caveats


def months(connection: Connection) -> list[Month]:
    """From this month back to the first visit's."""
    current, first_day = Month.of(today()), connection.scalar(select(visits.c.day).order_by("day").limit(1))
    first = min(Month.of(first_day or today()), current)
    return [month for back in range(_MAX_MONTHS) if (month := current.after(-back)) >= first]
