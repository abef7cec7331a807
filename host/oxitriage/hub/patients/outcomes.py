"""Derives training labels from follow-up facts. An unknown label is None."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple, Self

from oxitriage.hub.formats.records import Call, Outcome, Visit

# Raihana et al. 2015 called at 96-120 hours, and counted admission within a week.
CALL_DAY = 4
WEEK_DAYS = 7
# Ahmed et al. 2023 predict death within 91 days.
MORTALITY_DAYS = 91

FollowUp = Literal["open", "done", "lost"]
Correction = tuple[date, dict[str, Any]]
"""A correction made at the hub: the date as of which it applies, and the changed facts."""


def merged(reported: Outcome | None, corrections: Iterable[Correction]) -> Outcome:
    """Merge the phone's outcome with the hub's corrections, in date order. The hub wins on the same day."""
    reported = reported or Outcome()
    reports = [
        (reported.known_on or date.min, reported.model_dump(mode="json", exclude_none=True)),
        *corrections,
    ]
    if len(reports) == 1:
        return reported
    facts: dict[str, Any] = {}
    for _, report in sorted(reports, key=lambda dated: dated[0]):
        facts |= report
    return Outcome.model_validate(facts, strict=False)


class Days(NamedTuple):
    """Days from the visit to the last follow-up, to admission and to death."""

    followed: int | None
    to_admission: int | None
    to_death: int | None

    @classmethod
    def of(cls, visit: Visit, facts: Outcome, *, clock_doubtful: bool) -> Self:
        """Count the days, discarding implausible ones.

        A negative gap is a typing or clock error. With a doubtful clock a long gap is discarded too, since
        the clock may have been corrected in between.
        """
        longest = WEEK_DAYS if clock_doubtful else math.inf
        dates = facts.known_on, facts.admitted_on, facts.died_on
        gaps = (None if day is None else (day - visit.day).days for day in dates)
        return cls(*(gap if gap is not None and 0 <= gap <= longest else None for gap in gaps))

    @property
    def followed_to_call_day(self) -> bool:
        return self.followed is not None and self.followed >= CALL_DAY


def _admission(facts: Outcome, days: Days) -> bool | None:
    """The paper's "need for hospitalization for ongoing care"."""
    if facts.admission_refused or facts.transferred:
        return True
    if facts.admitted == "later":
        return _is_within(WEEK_DAYS, days.to_admission, days)
    if facts.admitted == "at_once" and facts.stayed_over_24h is not False:
        return facts.stayed_over_24h
    if facts.admitted is None or not days.followed_to_call_day:
        return None
    # The paper does not say how it counted its one death at home, so a death within a week is unknown, not 0.
    return None if facts.died and _died_within(WEEK_DAYS, facts, days) is not False else False


def _is_within(limit: int, event: int | None, days: Days) -> bool | None:
    """Whether the event fell within `limit` days. An undated event happened by the day of the follow-up."""
    if event is not None:
        return event <= limit
    return True if days.followed is not None and days.followed <= limit else None


def _died_within(limit: int, facts: Outcome, days: Days) -> bool | None:
    if facts.died:
        return _is_within(limit, days.to_death, days)
    return False if facts.died is False and days.followed is not None and days.followed >= limit else None


def _is(result: object, wanted: str, *, among: tuple[str, ...] = ("positive", "negative")) -> bool | None:
    return result == wanted if result in among else None


@dataclass(frozen=True)
class Labels:
    follow_up: FollowUp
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
        cls, visit: Visit, facts: Outcome, hub_calls: Sequence[Call] = (), *, clock_doubtful: bool
    ) -> Self:
        days = Days.of(visit, facts, clock_doubtful=clock_doubtful)
        admission = _admission(facts, days)
        # With a doubtful clock the days cannot be counted, so another call would not help.
        was_called = days.followed_to_call_day or (clock_doubtful and days.followed is None)
        follow_up: FollowUp = "open"
        if admission is not None or facts.died or (was_called and facts.admitted):
            follow_up = "done"
        elif any(calls and calls[-1].result == "unreachable" for calls in (visit.calls, hub_calls)):
            follow_up = "lost"
        return cls(
            follow_up=follow_up,
            days=days,
            admission=admission,
            admission_or_death=_died_within(WEEK_DAYS, facts, days) or admission,
            died=facts.died if facts.died or days.followed_to_call_day else None,
            died_91_days=_died_within(MORTALITY_DAYS, facts, days),
            malaria=_is(facts.malaria_lab or visit.answers.get("malaria_test"), "positive"),
            viral=_is(facts.stool_lab, "viral", among=("viral", "other")),
            ebola=_is(facts.ebola_lab, "positive"),
        )
