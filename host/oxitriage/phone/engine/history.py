"""Children's histories, read by the same code as at the hub."""

from dataclasses import dataclass
from datetime import date
from typing import Any, cast

from oxitriage import history
from oxitriage.history.outcomes import DATES, Problem


@dataclass(frozen=True)
class Reading:
    erased: list[str]
    """The facts to delete. The children are read without them."""
    children: list[history.Child]


def read(facts: list[Any], erased: history.Erasure, orphans: bool) -> Reading:
    gone = set(history.erased_facts(facts, erased, orphans=orphans)) if any(erased.values()) else set()
    children = history.read(fact for fact in facts if fact["id"] not in gone)
    return cast(Reading, history.to_json(Reading(sorted(gone), children)))


def erasure_of(facts: list[Any], child: str) -> history.Erasure:
    return history.erasure_of(facts, child)


def from_revisions(revisions: list[Any]) -> list[Any]:
    return history.from_revisions(revisions)


def news_problem(news: Any, visit_day: str | None, today: str | None) -> Problem | None:
    """Without `today`, as when the clock is in doubt, the dates are only checked against each other."""
    if today is None:
        today, visit_day = max(news.get(name, "") for name in DATES), None
        news = news | {"known_on": today}
    day = date.fromisoformat(visit_day) if visit_day else None
    return history.news_problem(news, day, date.fromisoformat(today))
