"""The present state of one visit: its day, its outcome and labels, and how its follow-up stands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Literal, Self

from oxitriage.history.clocks import Clocks, Placed, Timing
from oxitriage.history.facts import Fact
from oxitriage.history.labels import CALL_DAY, Calendar, Labels
from oxitriage.history.outcomes import Account, Outcome, combined

FollowUp = Literal["open", "done", "lost"]


def start_of(versions: Sequence[Fact], clocks: Clocks) -> Placed:
    """When a visit began. Its first version with that time tells, since a correction may come much later."""
    record = versions[-1]["record"]
    first = next(fact for fact in versions if fact["record"]["started_at"] == record["started_at"])
    placed = clocks.place(first, record["started_at"])
    is_doubtful = placed.timing == "recorded" and record.get("clock_doubtful")
    return replace(placed, timing="doubtful") if is_doubtful else placed


def trusted_day(start: "Placed | Visit | None") -> date | None:
    """A visit's day, if other dates can be checked against it."""
    return start.day if start and start.timing in ("recorded", "corrected") else None


@dataclass(frozen=True)
class Visit:
    id: str
    fact: str
    """The ID of the version that stands."""
    filed_under: str
    """The child's record that holds it. Write its facts there, so that a split parts the records cleanly."""
    started_at: datetime
    day: date
    timing: Timing
    consent: bool
    outcome: Outcome
    labels: Labels
    follow_up: FollowUp
    calls: int
    called_on: date | None
    stopped_by: list[str]
    """The calls to retract, in order to try again."""

    @classmethod
    def of(
        cls,
        version: Fact,
        filed_under: str,
        start: Placed,
        standing: Sequence[Fact],
        accounts: Sequence[Account],
        death: Outcome | None,
        clocks: Clocks,
    ) -> Self:
        """`standing` and `accounts` are this visit's own. The death may be from another of the child's."""
        labs = {fact["test"]: fact.get("result") for fact in standing if fact["kind"] == "lab"}
        outcome, said = combined(accounts, death, labs), [account.says for account in accounts]
        calendar = Calendar(None if start.timing == "unknown" else start.day, start.timing == "doubtful")
        labels = Labels.of(outcome, said, death, version["record"]["answers"], calendar)
        calls = [fact for fact in standing if fact["kind"] == "call"]
        stopped_by: list[str] = []
        for call in calls:
            stopped_by = [*stopped_by, call["id"]] if call["result"] == "unreachable" else []

        def ends_follow_up(says: Outcome) -> bool:
            # Where a wrong clock hides the number of days, another call would not help.
            is_uncountable = calendar.days_to(says.known_on) is None and not trusted_day(start)
            return bool(says.admitted) and (is_uncountable or calendar.reaches(CALL_DAY, says.known_on))

        is_done = labels.admission is not None or death is not None or any(map(ends_follow_up, said))
        return cls(
            id=version["visit"],
            fact=version["id"],
            filed_under=filed_under,
            started_at=start.at,
            day=start.day,
            timing=start.timing,
            consent=version["record"]["consent"],
            outcome=outcome,
            labels=labels,
            follow_up="done" if is_done else "lost" if stopped_by else "open",
            calls=len(calls),
            called_on=clocks.place(calls[-1]).day if calls else None,
            stopped_by=stopped_by,
        )
