"""Whether a referred child reached a facility, and how soon. A referral is completed when she has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from oxitriage.history.clocks import Clocks
from oxitriage.history.facts import Fact
from oxitriage.history.labels import WEEK_DAYS, Calendar
from oxitriage.history.outcomes import SIGNS_OF_NEED, Account
from oxitriage.history.visits import Visit, trusted_day

State = Literal["arrived", "not_arrived", "heard_of", "not_heard_of"]
"""`heard_of` is news of her, or a later visit, that does not say whether she went."""


@dataclass(frozen=True)
class Referral:
    visit: str
    state: State
    within_days: int | None
    """She had arrived by this many days after the visit. An undated arrival counts from when it was known."""


def is_referred(record: Mapping[str, Any]) -> bool:
    decision = record.get("decision")
    return "refer" in (
        decision.get("action") if isinstance(decision, dict) else None,
        record.get("raised_to"),
    )


def _days_at_hospital(visit: Visit, accounts: Sequence[Account]) -> Iterator[date]:
    """An admission after the week is another illness's, and does not complete this referral."""
    calendar = Calendar(trusted_day(visit))
    for account in accounts:
        says = account.says
        if says.admitted == "later" and calendar.is_within(WEEK_DAYS, says.admitted_on, None) is False:
            continue
        if says.was_admitted or any(getattr(says, sign) for sign in SIGNS_OF_NEED):
            yield says.admitted_on or account.as_of


def referral_of(
    visit: Visit,
    record: Mapping[str, Any],
    standing: Sequence[Fact],
    accounts: Sequence[Account],
    clocks: Clocks,
    *,
    was_seen_again: bool,
) -> Referral:
    """`standing` and `accounts` are the child's. Any sign that she arrived outweighs every denial."""
    own = [fact for fact in standing if fact.get("visit") == visit.id]
    reports = [fact for fact in own if fact["kind"] == "arrival"]
    days = [
        date.fromisoformat(fact["arrived_on"]) if fact.get("arrived_on") else clocks.place(fact).day
        for fact in reports
        if fact["arrived"]
    ]
    days += [clocks.place(fact).day for fact in own if fact["kind"] == "counter_referral"]
    days += _days_at_hospital(visit, [account for account in accounts if account.fact["visit"] == visit.id])
    if days:
        gaps = (gap for gap in map(Calendar(trusted_day(visit)).days_to, days) if gap is not None)
        return Referral(visit.id, "arrived", min(gaps, default=None))
    if reports or record["answers"].get("cannot_go") is True:
        return Referral(visit.id, "not_arrived", None)
    is_heard_of = was_seen_again or visit.outcome.died or any(fact["kind"] == "news" for fact in own)
    return Referral(visit.id, "heard_of" if is_heard_of else "not_heard_of", None)
