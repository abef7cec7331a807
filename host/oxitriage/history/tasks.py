"""What is still to be done for a child. A task has dates and no state, so it does not depend on today."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal

from oxitriage.history.clocks import EARLIEST
from oxitriage.history.facts import Fact
from oxitriage.history.labels import CALL_DAY, WEEK_DAYS
from oxitriage.history.visits import Visit

Kind = Literal["arrival_check", "revisit", "outcome_call"]

_RANKS: dict[Kind, int] = {"arrival_check": 0, "revisit": 1, "outcome_call": 2}
_MAX_REVISIT_DAYS = 365


@dataclass(frozen=True)
class Task:
    kind: Kind
    visit: str
    due_on: date
    late_on: date
    ends_on: date | None
    """From this day it is no longer listed."""
    rank: int
    """The lowest is listed first."""


def tasks_of(
    visits: Sequence[Visit], versions: Mapping[str, Fact], standing: Sequence[Fact]
) -> Iterator[Task]:
    """A visit dated by a reset clock has none until a `clock` fact gives it a day."""
    for visit in visits:
        if visit.follow_up != "open" or visit.day < EARLIEST:
            continue
        # A later visit has seen the child again, and its decision takes over.
        if visit is visits[-1]:
            yield from _care_tasks(visit, versions[visit.id]["record"], standing)
        yield _task("outcome_call", visit, due=CALL_DAY, late=WEEK_DAYS + 1)


def _care_tasks(visit: Visit, record: Mapping[str, Any], standing: Sequence[Fact]) -> Iterator[Task]:
    """A child who is sent to a facility has no revisit, unless her family cannot go."""
    has_arrived = any(f["kind"] == "arrival" and f["visit"] == visit.id and f["arrived"] for f in standing)
    if has_arrived or visit.outcome.was_admitted:
        return
    decision = record["decision"] if isinstance(record.get("decision"), dict) else {}
    days = decision.get("revisit_days")
    if type(days) is int and 0 < days <= _MAX_REVISIT_DAYS:
        yield _task("revisit", visit, due=days, late=days + 1, ends=days + WEEK_DAYS)
    elif "refer" in (decision.get("action"), record.get("raised_to")):
        # From its day, the outcome call asks the same and more.
        yield _task("arrival_check", visit, due=1, late=2, ends=CALL_DAY)


def _task(kind: Kind, visit: Visit, *, due: int, late: int, ends: int | None = None) -> Task:
    """The numbers are days after the visit."""
    ends_on = None if ends is None else visit.day + timedelta(ends)
    return Task(
        kind, visit.id, visit.day + timedelta(due), visit.day + timedelta(late), ends_on, _RANKS[kind]
    )
