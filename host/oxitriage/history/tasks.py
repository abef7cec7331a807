"""What is still to be done for a child. A task has dates and no state, so it does not depend on today."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, Literal

from oxitriage.history.clocks import EARLIEST
from oxitriage.history.facts import Fact
from oxitriage.history.labels import CALL_DAY, WEEK_DAYS
from oxitriage.history.referrals import Referral, is_referred
from oxitriage.history.visits import Visit

Kind = Literal["arrival_check", "counter_referral", "revisit", "outcome_call"]

_RANKS: dict[Kind, int] = {"arrival_check": 0, "counter_referral": 1, "revisit": 1, "outcome_call": 2}
_MAX_REVISIT_DAYS = 365
_DAY = timedelta(days=1)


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
    fact: str | None = None
    """The counter-referral to read and carry out. A `done` fact that names it ends the task."""


def tasks_of(
    visits: Sequence[Visit],
    versions: Mapping[str, Fact],
    standing: Sequence[Fact],
    referrals: Sequence[Referral],
) -> Iterator[Task]:
    """A visit dated by a reset clock has none until a `clock` fact gives it a day."""
    yield from _counter_referral_tasks(visits, standing)
    arrived = [referral.visit for referral in referrals if referral.state == "arrived"]
    for visit in visits:
        if visit.follow_up != "open" or visit.day < EARLIEST:
            continue
        # A later visit has seen the child again, and its decision takes over.
        if visit is visits[-1] and visit.id not in arrived and not visit.outcome.was_admitted:
            yield from _care_tasks(visit, versions[visit.id]["record"])
        yield _task("outcome_call", visit, due=CALL_DAY, late=WEEK_DAYS + 1)


def _counter_referral_tasks(visits: Sequence[Visit], standing: Sequence[Fact]) -> Iterator[Task]:
    """The hospital's reply is listed at once, and stays until it is done, whatever became of the follow-up.

    Only a death that is reported after it ends it, so the worker still hears of a death in hospital.
    """
    for place, reply in enumerate(standing):
        if reply["kind"] != "counter_referral":
            continue
        visit = next((visit for visit in visits if visit.id == reply["visit"]), None)
        is_done = any(fact["kind"] == "done" and fact["of"] == reply["id"] for fact in standing)
        has_died = any(fact["kind"] == "news" and fact["news"].get("died") for fact in standing[place:])
        if visit and not is_done and not has_died:
            entered_on = datetime.fromisoformat(reply["at"]).date()
            last_day = date.fromisoformat(reply["due_on"]) if reply.get("due_on") else entered_on + _DAY
            rank = _RANKS["counter_referral"]
            yield Task("counter_referral", visit.id, visit.day, last_day + _DAY, None, rank, reply["id"])


def revisit_days(record: Mapping[str, Any]) -> int | None:
    days = record["decision"].get("revisit_days") if isinstance(record.get("decision"), dict) else None
    return days if type(days) is int and 0 < days <= _MAX_REVISIT_DAYS else None


def _care_tasks(visit: Visit, record: Mapping[str, Any]) -> Iterator[Task]:
    """A child who is sent to a facility has no revisit, unless her family cannot go."""
    if days := revisit_days(record):
        yield _task("revisit", visit, due=days, late=days + 1, ends=days + WEEK_DAYS)
    elif is_referred(record):
        # From its day, the outcome call asks the same and more.
        yield _task("arrival_check", visit, due=1, late=2, ends=CALL_DAY)


def _task(kind: Kind, visit: Visit, *, due: int, late: int, ends: int | None = None) -> Task:
    """The numbers are days after the visit."""
    ends_on = None if ends is None else visit.day + timedelta(ends)
    return Task(
        kind, visit.id, visit.day + timedelta(due), visit.day + timedelta(late), ends_on, _RANKS[kind]
    )
