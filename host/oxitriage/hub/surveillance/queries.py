"""Runs the checks on the hub's visits, and selects the visits behind each result."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

import numpy as np
from sqlalchemy import ColumnElement, Connection, select

from oxitriage.hub.access.sites import within
from oxitriage.hub.patients import tallies
from oxitriage.hub.patients.visits import today
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage.schema import visits
from oxitriage.hub.surveillance.comparisons import Compared, Difference, differences
from oxitriage.hub.surveillance.recent import HISTORY_DAYS, Array, RecentVisits
from oxitriage.hub.surveillance.rises import Illness, Rise, rises
from oxitriage.hub.surveillance.stock import StockOut, stock_outs

Topic = Literal[Compared, Illness, "stock", "not_referred"]

_MEASURED = ("age_days", "temp_c", "pulse_bpm", "breaths_per_min", "spo2_pct")
_SIGNS = {
    "cough": visits.c.cough_or_difficult_breathing,
    "diarrhoea": visits.c.diarrhoea,
    "very_sick": visits.c.danger_sign | visits.c.chest_indrawing,
    "reading_failed": visits.c.reading_failed,
}
# A revisit is the same illness again, and would count it twice.
_NEW_ILLNESS = ~visits.c.is_revisit


@dataclass(frozen=True)
class Findings:
    """A result's `site` and `probe` are places in these lists, and its `worker` is a phone's ID."""

    sites: Sequence[str] = ()
    probes: Sequence[str] = ()
    differences: Sequence[Difference] = ()
    rises: Sequence[Rise] = ()
    stock_outs: Sequence[StockOut] = ()
    spo2_limits_pct: Sequence[float] = ()


@dataclass(frozen=True)
class Watched:
    """The visits that one login's list is made from."""

    sites: Collection[str] | None
    with_simulated: bool

    def in_last(self, days: int) -> list[ColumnElement[bool]]:
        """With tomorrow's, since a phone may be in a time zone ahead of the hub's."""
        day = today()
        dated = visits.c.day.between(day - timedelta(days - 1), day + timedelta(1))
        real = [] if self.with_simulated else [~visits.c.simulated]
        return [dated, within(self.sites, visits.c.site), *real]


def _spo2_limit_pct(connection: Connection, site: str) -> float:
    """Of a limit that varies with age, the highest. 0 if the site's pack has none."""
    limit = packs.hypoxaemia_limit(connection, packs.newest_version(connection, site))
    return max(limit.limits) if limit else 0


def _numbered(column: Sequence[Any]) -> tuple[list[Any], Array]:
    numbers = {value: number for number, value in enumerate(dict.fromkeys(column))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, column), int, len(column))


def _stock_outs(connection: Connection, watched: Watched) -> list[StockOut]:
    c, day, recent = visits.c, today(), watched.in_last(HISTORY_DAYS)
    lacking = select(c.phone_id).where(*recent, c.medicines_lacking.is_not(None)).correlate(None)
    query = (
        select(c.day, c.phone_id, c.medicines_in_stock, c.medicines_lacking)
        .where(
            *recent,
            c.phone_id.in_(lacking),
            c.medicines_in_stock.is_not(None) | c.medicines_lacking.is_not(None),
        )
        .order_by(c.day, c.started_s)
    )
    return stock_outs(
        (max((day - seen_on).days, 0), phone_id, (given or "").split(), (lacked or "").split())
        for seen_on, phone_id, given, lacked in connection.execute(query)
    )


def findings(connection: Connection, watched: Watched) -> Findings:
    c, lacks = visits.c, _stock_outs(connection, watched)
    query = select(c.day, c.site, c.phone_id, c.probe, *(c[name] for name in _MEASURED), *_SIGNS.values())
    rows = connection.execute(query.where(*watched.in_last(HISTORY_DAYS), _NEW_ILLNESS)).all()
    if not rows:
        return Findings(stock_outs=lacks)
    day_column, site_column, worker, probe_column, *columns = zip(*rows, strict=True)
    (days, day), (sites, site), (probes, probe) = map(_numbered, (day_column, site_column, probe_column))
    limits_pct = [_spo2_limit_pct(connection, name) for name in sites]
    types = dict.fromkeys(_MEASURED, float) | dict.fromkeys(_SIGNS, bool)
    recent = RecentVisits(
        days_ago=np.array([max((today() - seen_on).days, 0) for seen_on in days])[day],
        site=site,
        worker=np.array(worker),
        probe=probe,
        spo2_limit_pct=np.array(limits_pct)[site],
        **{name: np.array(column, types[name]) for name, column in zip(types, columns, strict=True)},
    )
    return Findings(sites, probes, differences(recent), rises(recent), lacks, limits_pct)


def behind(
    connection: Connection, topic: Topic, *, site: str, phone: int, detail: str
) -> list[ColumnElement[bool]]:
    """Selects the visits that a result counts, in any period. `detail` is a probe or a medicine."""
    c = visits.c
    if topic == "not_referred":
        return [tallies.kinds()["hypoxaemia_not_referred"]]
    if topic == "stock":
        return [
            c.phone_id == phone,
            (" " + c.medicines_lacking + " ").contains(f" {detail} ", autoescape=True),
        ]
    conditions = [c.site == site, _NEW_ILLNESS]
    match topic:
        case "hypoxaemia":
            return [*conditions, c.spo2_pct < _spo2_limit_pct(connection, site)]
        case "diarrhoea":
            return [*conditions, c.diarrhoea]
        case "spo2":
            conditions += [c.probe == detail, c.spo2_pct.is_not(None)]
        case "breathing" | "same_counts":
            conditions += [c.breaths_per_min.is_not(None)]
        case "failures":
            conditions += [c.reading_failed]
    return [*conditions, c.phone_id == phone]
