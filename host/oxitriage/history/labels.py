"""Derives a visit's training labels from its outcome. An unknown label is None."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from oxitriage.history.outcomes import Outcome

# Raihana et al. 2015 called at 96-120 hours, and counted admission within a week.
CALL_DAY = 4
WEEK_DAYS = 7
# Ahmed et al. 2023 predict death within 91 days.
MORTALITY_DAYS = 91


@dataclass(frozen=True)
class Calendar:
    """Counts days from a visit, and discards implausible counts."""

    visit_day: date | None
    is_doubtful: bool = False

    def days_to(self, day: date | None) -> int | None:
        """A negative gap is a typing or clock error.

        With a doubtful clock a long gap is discarded too, since the clock may have been corrected in between.
        """
        if day is None or self.visit_day is None:
            return None
        gap = (day - self.visit_day).days
        return gap if 0 <= gap <= (WEEK_DAYS if self.is_doubtful else math.inf) else None

    def reaches(self, limit: int, day: date | None) -> bool:
        gap = self.days_to(day)
        return gap is not None and gap >= limit

    def is_within(self, limit: int, event_on: date | None, known_on: date | None) -> bool | None:
        """Whether an event fell within `limit` days. An undated one happened by the day when it was known."""
        if (gap := self.days_to(event_on)) is not None:
            return gap <= limit
        return True if (gap := self.days_to(known_on)) is not None and gap <= limit else None


@dataclass(frozen=True)
class Days:
    """Days from the visit to the last follow-up, to admission and to death."""

    followed: int | None
    to_admission: int | None
    to_death: int | None


def _needed_admission(says: Outcome, calendar: Calendar) -> bool | None:
    """The paper's "need for hospitalization for ongoing care", by one account."""
    if says.admission_refused or says.transferred:
        return True
    if says.admitted == "later":
        return calendar.is_within(WEEK_DAYS, says.admitted_on, says.known_on)
    if says.admitted == "at_once" and says.stayed_over_24h is not False:
        return says.stayed_over_24h
    return False if says.admitted and calendar.reaches(CALL_DAY, says.known_on) else None


def _admission(outcome: Outcome, accounts: Sequence[Outcome], calendar: Calendar) -> bool | None:
    """Any account can show the need. To rule it out, one that speaks of admission must be late enough."""
    if any(_needed_admission(says, calendar) for says in (outcome, *accounts)):
        return True
    days = [says.known_on or outcome.known_on for says in accounts if says.admitted]
    is_late_enough = outcome.admitted == "later" or any(calendar.reaches(CALL_DAY, day) for day in days)
    return _needed_admission(outcome, calendar) if is_late_enough else None


def _died_within(limit: int, death: Outcome | None, alive_on: date | None, calendar: Calendar) -> bool | None:
    if death and (is_within := calendar.is_within(limit, death.died_on, death.known_on)) is not None:
        return is_within
    is_disputed = death and alive_on and (death.known_on is None or alive_on >= death.known_on)
    return False if calendar.reaches(limit, alive_on) and not is_disputed else None


def _is(result: object, wanted: str, *, among: tuple[str, ...] = ("positive", "negative")) -> bool | None:
    return result == wanted if result in among else None


@dataclass(frozen=True)
class Labels:
    days: Days
    admission: bool | None
    admission_or_death: bool | None
    died: bool | None
    died_91_days: bool | None
    malaria: bool | None
    viral: bool | None
    ebola: bool | None

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        accounts: Sequence[Outcome],
        death: Outcome | None,
        answers: Mapping[str, Any],
        calendar: Calendar,
    ) -> Self:
        alive_days = (says.known_on or outcome.known_on for says in accounts if says.died is False)
        alive_on = max(filter(None, alive_days), default=None)
        died_in_week = _died_within(WEEK_DAYS, death, alive_on, calendar)
        admission = _admission(outcome, accounts, calendar)
        # The paper does not say how it counted its one death at home, so such a death is unknown, not 0.
        if admission is False and death and died_in_week is not False:
            admission = None
        return cls(
            days=Days(*map(calendar.days_to, (outcome.known_on, outcome.admitted_on, outcome.died_on))),
            admission=admission,
            admission_or_death=died_in_week or admission,
            died=True if death else False if calendar.reaches(CALL_DAY, alive_on) else None,
            died_91_days=_died_within(MORTALITY_DAYS, death, alive_on, calendar),
            malaria=_is(outcome.malaria_lab or answers.get("malaria_test"), "positive"),
            viral=_is(outcome.stool_lab, "viral", among=("viral", "other")),
            ebola=_is(outcome.ebola_lab, "positive"),
        )
