"""Finds standing facts that cannot all be true. Retracting, correcting or moving one of them settles it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import combinations
from typing import Literal

from oxitriage.history.clocks import Clocks, Placed
from oxitriage.history.facts import Fact
from oxitriage.history.outcomes import SIGNS_OF_NEED, Account, date_problem
from oxitriage.history.visits import trusted_day

Kind = Literal["death", "death_date", "visit_after_death", "admission", "admission_date", "lab", "dates"]


@dataclass(frozen=True)
class Conflict:
    kind: Kind
    facts: list[str]


def _denies(denial: Account, event: Account, event_on: date | None) -> bool:
    """Whether "it has not happened" speaks of a time after it did. On the same day, the order decides."""
    return denial.rank > (min(event_on or event.as_of, event.as_of), event.fact["order"])


def _differ(one: date | None, other: date | None) -> bool:
    return bool(one and other and one != other)


def _contradiction(event: Account, other: Account, visit_day: date | None) -> Kind | None:
    """How another account contradicts the death or admission that this one reports."""
    says, other_says = event.says, other.says
    if says.died and other_says.died is False and _denies(other, event, says.died_on):
        return "death"
    if says.died and other_says.died and _differ(says.died_on, other_says.died_on):
        return "death_date"
    if says.died_on and other_says.admitted_on and other_says.admitted_on > says.died_on:
        return "dates"
    if event.fact["visit"] != other.fact["visit"]:
        return None
    admitted_on = visit_day if says.admitted == "at_once" else says.admitted_on
    if says.was_admitted and other_says.admitted == "no" and _denies(other, event, admitted_on):
        return "admission"
    if other.rank > event.rank and any(
        getattr(says, name) and getattr(other_says, name) is False for name in SIGNS_OF_NEED
    ):
        return "admission"
    return "admission_date" if _differ(says.admitted_on, other_says.admitted_on) else None


def conflicts_in(
    standing: Sequence[Fact],
    accounts: Sequence[Account],
    starts: Mapping[str, Placed],
    versions: Mapping[str, Fact],
    clocks: Clocks,
) -> Iterator[Conflict]:
    days = {visit: trusted_day(start) for visit, start in starts.items()}
    for account in accounts:
        says, fact = account.says, account.fact
        if date_problem(says, days.get(fact["visit"]), clocks.place(fact).day):
            yield Conflict("dates", [fact["id"]])
        dead_by = says.died and (says.died_on or says.known_on)
        for visit, day in days.items():
            if dead_by and day and day > dead_by and visit != fact["visit"]:
                yield Conflict("visit_after_death", [fact["id"], versions[visit]["id"]])
    for one, other in combinations(accounts, 2):
        day = days.get(one.fact["visit"])
        if kind := _contradiction(one, other, day) or _contradiction(other, one, day):
            yield Conflict(kind, [one.fact["id"], other.fact["id"]])
    for first, second in combinations((fact for fact in standing if fact["kind"] == "lab"), 2):
        is_same_test = (first["visit"], first["test"]) == (second["visit"], second["test"])
        if is_same_test and first.get("result") != second.get("result"):
            yield Conflict("lab", [first["id"], second["id"]])
