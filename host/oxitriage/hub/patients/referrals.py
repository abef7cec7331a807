"""Referrals: how many were completed and how soon, and what the office hears from the hospital."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Connection, func, select

from oxitriage.errors import BadInput
from oxitriage.history.facts import MAX_NOTE
from oxitriage.history.referrals import State
from oxitriage.history.visits import trusted_day
from oxitriage.hub.formats.records import Urgency
from oxitriage.hub.languages import _, number
from oxitriage.hub.patients import office
from oxitriage.hub.patients.tallies import Scope, Tally
from oxitriage.hub.patients.visits import today
from oxitriage.hub.storage.schema import visits

Kind = Literal[
    "referred", "arrived", "same_day", "next_day", "later", "not_arrived", "heard_of", "not_heard_of", "to_do"
]
HospitalOutcome = Literal[
    "sent_home", "admitted", "short_stay", "long_stay", "refused", "transferred", "died"
]

KINDS: dict[Kind, ColumnElement[bool]] = {
    "referred": visits.c.referral.is_not(None),
    **{state: visits.c.referral == state for state in get_args(State)},
    "same_day": visits.c.arrival_days == 0,
    "next_day": visits.c.arrival_days == 1,
    "later": (visits.c.referral == "arrived") & (func.coalesce(visits.c.arrival_days, 2) > 1),
    "to_do": visits.c.referral.is_not(None) & visits.c.reply_to_do.is_(True),
}

_MAX_DUE_DAYS = 365


def by_urgency(connection: Connection, scope: Scope) -> dict[Urgency, Tally]:
    counts = (func.count().filter(condition) for condition in KINDS.values())
    query = select(visits.c.urgency, *counts).where(*scope.on(visits), KINDS["referred"])
    found = {urgency: row for urgency, *row in connection.execute(query.group_by(visits.c.urgency))}
    return {
        urgency: Counter(dict(zip(KINDS, found.get(urgency, ()), strict=False)))
        for urgency in get_args(Urgency)
    }


@dataclass(frozen=True)
class HospitalReport:
    """What the hospital's slip or a call says. None and "" stand for not known."""

    arrived: bool
    arrived_on: date | None = None
    outcome: HospitalOutcome | None = None
    left_on: date | None = None
    """The day of discharge, transfer or death."""
    result: str = ""
    instructions: str = ""
    due_on: date | None = None

    @property
    def is_reply(self) -> bool:
        return bool(self.outcome or self.result or self.instructions)

    def check(self, visit_day: date | None) -> None:
        if not self.arrived and (self.is_reply or self.arrived_on or self.left_on):
            raise BadInput(
                _("There is a date or a result from the hospital, but she is marked as not arrived.")
            )
        if self.outcome and not self.arrived_on:
            raise BadInput(_("Give the day when she arrived: the labels depend on it."))
        if self.left_on and not self.outcome:
            raise BadInput(_("There is a day of discharge, but no outcome."))
        days = [day for day in (visit_day, self.arrived_on, self.left_on) if day]
        if days != sorted(days) or any(day > today() for day in (self.arrived_on, self.left_on) if day):
            raise BadInput(
                _("The dates must be in this order: the visit, the arrival, the discharge, today.")
            )
        if self.due_on and not self.instructions:
            raise BadInput(_("There is a day for the instructions, but no instructions."))
        if self.due_on and not today() <= self.due_on <= today() + timedelta(_MAX_DUE_DAYS):
            raise BadInput(_("The instructions must be due between today and a year from now."))
        if max(len(self.result), len(self.instructions)) > MAX_NOTE:
            raise BadInput(_("A text is longer than the limit of %(limit)s letters.", limit=number(MAX_NOTE)))

    def news(self, visit_day: date | None) -> dict[str, Any]:
        """A slip speaks of the day when she left, however late it is entered, so the outcome call stays."""
        if not (self.outcome and self.arrived_on):
            return {}
        is_delayed = visit_day is not None and (self.arrived_on - visit_day).days > 1
        admitted = {"admitted": "later" if is_delayed else "at_once", "admitted_on": self.arrived_on}
        says: dict[HospitalOutcome, dict[str, Any]] = {
            "sent_home": {"admitted": "no"},
            "admitted": admitted,
            "short_stay": admitted | {"stayed_over_24h": False},
            "long_stay": admitted | {"stayed_over_24h": True},
            "refused": {"admission_refused": True},
            "transferred": {"transferred": True},
            "died": {"died": True, "died_on": self.left_on, "known_on": today()},
        }
        return _stated({"known_on": self.left_on or self.arrived_on} | says[self.outcome])


def _stated(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields that are known, as JSON values."""
    known = {name: value for name, value in fields.items() if value not in (None, "")}
    return {name: str(value) if isinstance(value, date) else value for name, value in known.items()}


def enter(connection: Connection, visit_id: str, report: HospitalReport, *, by: str) -> str:
    """Add the arrival, the outcome and the reply that becomes the worker's task. Returns the child's ID."""
    with office.entering(connection, visit_id, "entered a referral's result", by=by) as entry:
        day = trusted_day(next((visit for visit in entry.child.visits if visit.id == visit_id), None))
        report.check(day)
        arrival = {"arrived": report.arrived, "arrived_on": report.arrived_on}
        entry.write("arrival", visit=visit_id, **_stated(arrival))
        if news := report.news(day):  # Before the reply, since a death that comes after one ends its task.
            entry.write("news", visit=visit_id, news=news)
        if report.is_reply:
            reply = {"result": report.result, "instructions": report.instructions, "due_on": report.due_on}
            entry.write("counter_referral", visit=visit_id, **_stated(reply))
    return entry.child.id
