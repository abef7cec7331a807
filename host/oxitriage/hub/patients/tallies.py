"""The dashboard's counts. Each is one aggregate query on the summary tables, with no JSON parsing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, desc, func, select

from oxitriage.hub.access.sites import within
from oxitriage.hub.formats.records import ACTIONS
from oxitriage.hub.patients.visits import today
from oxitriage.hub.storage.schema import attempts, phones, visits

# Fixed, so that the counts mean the same whatever limits a pack has set.
HYPOXAEMIA_PCT, LOW_OXYGEN_PCT = 90, 94

Tally = Counter[str]


def kinds() -> dict[str, ColumnElement[bool]]:
    """The SQL condition for each category of visit that the dashboard counts or lists."""
    day = today()
    return {
        **{action: visits.c.action == action for action in ACTIONS},
        "hypoxaemia": visits.c.spo2_pct < HYPOXAEMIA_PCT,
        "low_oxygen": (visits.c.spo2_pct >= HYPOXAEMIA_PCT) & (visits.c.spo2_pct < LOW_OXYGEN_PCT),
        "no_spo2": visits.c.spo2_pct.is_(None),
        "hypoxaemia_not_referred": visits.c.hypoxaemia_missed.is_(True),
        "waiting": visits.c.due_on > day,
        "due": (visits.c.due_on <= day) & (visits.c.late_on > day),
        "overdue": visits.c.late_on <= day,
        "lost": visits.c.follow_up == "lost",
        "done": visits.c.follow_up == "done",
        "admission": visits.c.admission.is_(True),
        "admission_not_referred": visits.c.admission.is_(True) & (visits.c.action != "refer"),
        "died": visits.c.died.is_(True),
        "clock_doubtful": visits.c.clock_doubtful.is_(True),
        "simulated": visits.c.simulated.is_(True),
    }


def call_state(summary: Row[Any]) -> str:
    """A visit's follow-up state: waiting, due, overdue, lost or done."""
    if summary.follow_up != "open":
        return str(summary.follow_up)
    if summary.due_on is None or today() < summary.due_on:
        return "waiting"
    return "due" if today() < summary.late_on else "overdue"


@dataclass(frozen=True)
class Scope:
    """The dashboard's filter: period, phone, and whether simulated visits count."""

    days: int = 0
    """The last N days; 0 for all time."""
    phone: int = 0
    with_simulated: bool = False
    sites: frozenset[str] | None = None
    """Only visits that were made there. A limited login also sees those that its children had elsewhere."""

    @property
    def first_day(self) -> date | None:
        return today() - timedelta(self.days - 1) if self.days else None

    def on(self, table: Table) -> list[ColumnElement[bool]]:
        conditions: list[ColumnElement[bool]] = [] if self.with_simulated else [table.c.simulated.is_(False)]
        conditions += [table.c.day >= self.first_day] if self.first_day else []
        conditions += [within(self.sites, table.c.site)] if "site" in table.c else []
        return conditions + ([table.c.phone_id == self.phone] if self.phone else [])


def _tallies(
    connection: Connection, scope: Scope, by: ColumnElement[Any], names: Sequence[str]
) -> dict[Any, Tally]:
    conditions = kinds()
    counts = [func.count().filter(conditions[name]) for name in names]
    rows = connection.execute(select(by, func.count(), *counts).where(*scope.on(visits)).group_by(by))
    return {key: Counter(dict(zip(("visits", *names), row, strict=True))) for key, *row in rows}


def total(connection: Connection, scope: Scope, *names: str) -> Tally:
    return sum(_tallies(connection, scope, visits.c.simulated, names).values(), Counter[str]())


def by_day(connection: Connection, scope: Scope, *names: str) -> dict[date, Tally]:
    return _tallies(connection, scope, visits.c.day, names)


def by_worker(connection: Connection, scope: Scope, *names: str) -> list[tuple[Row[Any], Tally]]:
    """Each phone with its counts, the busiest first."""
    tallies = _tallies(connection, scope, visits.c.phone_id, names)
    seen = [(phone, tallies[phone.id]) for phone in fleet(connection) if phone.id in tallies]
    return sorted(seen, key=lambda pair: -pair[1]["visits"])


def open_calls(connection: Connection, scope: Scope) -> dict[int, Tally]:
    """Each phone's due and overdue calls. They ignore the period, as a call is owed however old it is."""
    counts = [func.count().filter(kinds()[name]) for name in ("due", "overdue")]
    owed = *replace(scope, days=0).on(visits), visits.c.due_on <= today()
    rows = connection.execute(select(visits.c.phone_id, *counts).where(*owed).group_by(visits.c.phone_id))
    return {phone_id: Counter(due=due, overdue=overdue) for phone_id, due, overdue in rows}


def fleet(connection: Connection) -> Sequence[Row[Any]]:
    """Every phone whose name the login may see. For its own sites' phones alone, use `phones.listed`."""
    return connection.execute(select(phones).where(phones.c.worker != "").order_by(phones.c.worker_key)).all()


def latest_probes(connection: Connection) -> dict[int, list[Any]]:
    """By phone, each probe and firmware that it used on its last day of oximetry."""
    keys = attempts.c.phone_id, attempts.c.probe, attempts.c.firmware
    used = select(*keys, func.max(attempts.c.day).label("day")).group_by(*keys)
    found = defaultdict[int, list[Any]](list)
    for row in connection.execute(used.order_by(desc("day"), *keys)):
        if all(row.day == later.day for later in found[row.phone_id]):
            found[row.phone_id].append(row)
    return found


@dataclass
class AttemptStats:
    """Oximetry attempts and failures, for one worker or one probe."""

    count: int
    failures: Tally
    firmware: set[str]

    @property
    def failed(self) -> int:
        return self.failures.total()


def attempt_stats(
    connection: Connection, scope: Scope
) -> tuple[dict[int, AttemptStats], dict[str, AttemptStats]]:
    """Attempt statistics by phone and by probe, worst first, to tell poor technique from a bad probe."""
    keys = attempts.c.phone_id, attempts.c.probe, attempts.c.firmware, attempts.c.failure
    by_phone: dict[Any, AttemptStats] = {}
    by_probe: dict[Any, AttemptStats] = {}
    grouped = select(*keys, func.count()).where(*scope.on(attempts)).group_by(*keys)
    for phone_id, probe, firmware, failure, count in connection.execute(grouped):
        for found, key in ((by_phone, phone_id), (by_probe, probe)):
            tally = found.setdefault(key, AttemptStats(0, Counter(), set()))
            tally.count += count
            tally.failures.update({failure: count} if failure else {})
            tally.firmware.update([firmware] if firmware else [])

    def worst_first(found: dict[Any, AttemptStats]) -> dict[Any, AttemptStats]:
        return dict(sorted(found.items(), key=lambda pair: -pair[1].failed / pair[1].count))

    return worst_first(by_phone), worst_first(by_probe)
