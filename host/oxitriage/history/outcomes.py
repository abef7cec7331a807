"""What became of a child, from all the accounts of it. A death or an admission is never outvoted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any, Literal, Self

from oxitriage.history.clocks import Placed
from oxitriage.history.facts import NEWS, Fact

DATES = ("known_on", "admitted_on", "died_on")
SIGNS_OF_NEED = ("stayed_over_24h", "admission_refused", "transferred")
_TIME_ZONE_SLACK = timedelta(days=1)

Problem = Literal[
    "no_follow_up_date",
    "death_date_without_death",
    "admission_details_without_admission",
    "date_outside_follow_up",
    "event_after_follow_up",
    "admitted_after_death",
]


@dataclass(frozen=True)
class Outcome:
    """None where unknown. The labels are derived from these."""

    known_on: date | None = None
    admitted: Literal["no", "at_once", "later"] | None = None
    admitted_on: date | None = None
    stayed_over_24h: bool | None = None
    admission_refused: bool | None = None
    transferred: bool | None = None
    died: bool | None = None
    died_on: date | None = None
    malaria_lab: str | None = None
    stool_lab: str | None = None
    ebola_lab: str | None = None

    @classmethod
    def of(cls, news: Mapping[str, Any]) -> Self:
        known = {name: news[name] for name in NEWS if news.get(name) is not None}
        known |= {name: date.fromisoformat(known[name]) for name in DATES if name in known}
        return cls(**known)

    @property
    def was_admitted(self) -> bool:
        return self.admitted in ("at_once", "later")


@dataclass(frozen=True)
class Account:
    """One standing `news` fact, with its dates on the true calendar."""

    fact: Fact = field(repr=False)
    says: Outcome
    as_of: date
    """The day that it speaks of, or else the day when it was entered."""

    @classmethod
    def of(cls, fact: Fact, placed: Placed, visit_day: date | None) -> Self:
        says = Outcome.of(fact["news"])
        if placed.timing in ("corrected", "unknown"):
            dates: dict[str, Any] = {name: _true_date(name, says, placed, visit_day) for name in DATES}
            says = replace(says, **dates)
        return cls(fact, says, says.known_on or placed.day)

    @property
    def rank(self) -> tuple[date, int]:
        return self.as_of, self.fact["order"]


def _true_date(name: str, says: Outcome, placed: Placed, visit_day: date | None) -> date | None:
    """The phone's clock gives `known_on`. A typed date may follow that clock or the real calendar."""
    day: date | None = getattr(says, name)
    if day is None:
        return None
    if name != "known_on" and visit_day and visit_day <= day <= placed.day:
        return day
    try:
        return day + placed.shift if placed.timing == "corrected" else None
    except OverflowError:
        return None


def _latest(accounts: Iterable[Account], name: str) -> Any:
    values = [value for account in accounts if (value := getattr(account.says, name)) is not None]
    return values[-1] if values else None


def death_of(accounts: Sequence[Account]) -> Outcome | None:
    """The death that any account reports: its latest stated date, and the day when it was first known."""
    deaths = [account for account in accounts if account.says.died]
    if not deaths:
        return None
    known_on = min((death.says.known_on for death in deaths if death.says.known_on), default=None)
    return Outcome(known_on=known_on, died=True, died_on=_latest(deaths, "died_on"))


def combined(accounts: Sequence[Account], death: Outcome | None, labs: Mapping[str, Any]) -> Outcome:
    """One visit's outcome, from its accounts (oldest first) and from a death reported under any visit."""
    admissions = [account for account in accounts if account.says.was_admitted]
    days = [*(account.says.known_on for account in accounts), death.known_on if death else None]
    signs: dict[str, Any] = {
        name: any(getattr(account.says, name) for account in accounts) or _latest(accounts, name)
        for name in SIGNS_OF_NEED
    }
    return Outcome(
        known_on=max(filter(None, days), default=None),
        admitted=_latest(admissions or accounts, "admitted"),
        admitted_on=_latest(accounts, "admitted_on"),
        died=True if death else _latest(accounts, "died"),
        died_on=death.died_on if death else None,
        **signs,
        **labs,
    )


def date_problem(says: Outcome, visit_day: date | None, today: date) -> Problem | None:
    """Check an account's dates against the visit, the day of entry and each other."""
    days = [day for name in DATES if (day := getattr(says, name))]
    if any(day > today + _TIME_ZONE_SLACK or (visit_day and day < visit_day) for day in days):
        return "date_outside_follow_up"
    if says.known_on and max(days) > says.known_on:
        return "event_after_follow_up"
    if says.admitted_on and says.died_on and says.admitted_on > says.died_on:
        return "admitted_after_death"
    return None


def news_problem(news: Mapping[str, Any], visit_day: date | None, today: date) -> Problem | None:
    """Why a form should not save this account, if there is a reason."""
    says = Outcome.of(news)
    if problem := date_problem(says, visit_day, today):
        return problem
    if not says.known_on:
        return "no_follow_up_date"
    if says.died_on and not says.died:
        return "death_date_without_death"
    if not says.was_admitted and (says.admitted_on or says.stayed_over_24h):
        return "admission_details_without_admission"
    return None
