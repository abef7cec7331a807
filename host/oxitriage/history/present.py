"""Reads the present from facts. The result depends on neither their order nor today's date."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from datetime import date, datetime
from typing import Any

from oxitriage.history.clocks import Clocks, Timing
from oxitriage.history.conflicts import Conflict, conflicts_in
from oxitriage.history.facts import DETAILS, Fact
from oxitriage.history.identity import Identities, groups, records_named
from oxitriage.history.outcomes import Account, death_of
from oxitriage.history.referrals import Referral, is_referred, referral_of
from oxitriage.history.tasks import Task, tasks_of
from oxitriage.history.visits import Visit, start_of, trusted_day


@dataclass(frozen=True)
class Details:
    name: str = ""
    sex: str | None = None
    born_on: date | None = None
    born_on_estimated: bool | None = None
    caregiver: str | None = None
    telephone: str | None = None
    village: str | None = None


@dataclass(frozen=True)
class Entry:
    """A fact's place in the story."""

    id: str
    at: datetime
    timing: Timing
    replaced: bool


@dataclass(frozen=True)
class Child:
    id: str
    records: list[str]
    """Her own ID, and those of the records that were merged into it."""
    linked: list[str]
    """The records whose facts must be read together with hers."""
    details: Details
    died: bool
    died_on: date | None
    visits: list[Visit]
    referrals: list[Referral]
    tasks: list[Task]
    conflicts: list[Conflict]
    story: list[Entry]
    private: list[str]
    """The facts that may not leave the phone, for lack of consent."""


def read(facts: Iterable[Fact]) -> list[Child]:
    """The children that these facts describe. Give it whole groups: see `groups`."""
    return [child for group in groups(facts) for child in read_group(group)]


def read_group(group: list[Fact]) -> Iterator[Child]:
    """As `read`, for one of the lists that `groups` returns."""
    identities = Identities(group)
    clocks = Clocks(fact for fact in group if fact["id"] not in identities.replaced)
    linked = sorted({record for fact in group for record in records_named(fact)})
    by_child = defaultdict[str, list[Fact]](list)
    for fact in group:
        by_child[identities.of_fact(fact)].append(fact)
    for child, own in by_child.items():
        yield _child(child, own, linked, identities, clocks)


def _child(child: str, own: list[Fact], linked: list[str], identities: Identities, clocks: Clocks) -> Child:
    standing = [fact for fact in own if fact["id"] not in identities.replaced]
    versions = defaultdict[str, list[Fact]](list)
    for fact in own:
        if fact["kind"] == "visit":
            versions[fact["visit"]].append(fact)
    current = identities.versions
    starts = {visit: start_of([*facts, current[visit]], clocks) for visit, facts in versions.items()}
    accounts = [
        Account.of(fact, clocks.place(fact), trusted_day(starts.get(fact["visit"])))
        for fact in standing
        if fact["kind"] == "news"
    ]
    accounts.sort(key=lambda account: account.rank)
    death = death_of(accounts)
    visits = [
        Visit.of(
            current[visit],
            identities.record_of_visit[visit],
            start,
            [fact for fact in standing if fact.get("visit") == visit],
            [account for account in accounts if account.fact["visit"] == visit],
            death,
            clocks,
        )
        for visit, start in starts.items()
    ]
    visits.sort(key=lambda visit: (visit.started_at, visit.id))
    referrals = [
        referral_of(visit, record, standing, accounts, clocks, was_seen_again=visit is not visits[-1])
        for visit in visits
        if is_referred(record := current[visit.id]["record"])
    ]
    # Details given at a visit under the wrong child may be either child's, so they count for neither.
    details = [f for f in standing if f["kind"] == "details" and identities.of_record(f["child"]) == child]
    return Child(
        id=child,
        records=[record for record in linked if identities.of_record(record) == child],
        linked=linked,
        details=_details(details, clocks),
        died=death is not None,
        died_on=death.died_on if death else None,
        visits=visits,
        referrals=referrals,
        tasks=list(tasks_of(visits, current, standing, referrals)),
        conflicts=list(conflicts_in(standing, accounts, starts, current, clocks)),
        story=[_entry(fact, identities, clocks) for fact in own],
        private=_private(own, visits, child, identities),
    )


def _details(facts: Sequence[Fact], clocks: Clocks) -> Details:
    """Each field's latest value. A date of birth that was worked out from an age moves with the clock.

    A value that is only repeated counts where it is new, so that it cannot undo an unheard correction.
    """
    fields: dict[str, Any] = {}
    stated = set[tuple[str, Any]]()
    for fact in facts:
        repeated = fact.get("repeated") or ()
        given = {
            name: value
            for name, value in fact["details"].items()
            if name in DETAILS and not (name in repeated and (name, value) in stated)
        }
        stated.update(given.items())
        if given.get("born_on"):
            given["born_on"] = date.fromisoformat(given["born_on"])
            if given.get("born_on_estimated") and "born_on" not in repeated:
                with suppress(OverflowError):
                    given["born_on"] += clocks.place(fact).shift
                stated.add(("born_on", str(given["born_on"])))
        fields |= given
    return Details(**{name: value for name, value in fields.items() if value is not None})


def _entry(fact: Fact, identities: Identities, clocks: Clocks) -> Entry:
    placed, is_visit = clocks.place(fact), fact["kind"] == "visit"
    replaced = (
        identities.versions[fact["visit"]] is not fact if is_visit else fact["id"] in identities.replaced
    )
    return Entry(fact["id"], placed.at, placed.timing, replaced)


def _private(own: Sequence[Fact], visits: Sequence[Visit], child: str, identities: Identities) -> list[str]:
    """A fact about a visit needs that visit's consent. One about the child needs consent at any visit."""
    consenting = {visit.id for visit in visits if visit.consent}
    merges = {fact["id"] for fact in own if fact["kind"] == "merge"}

    def may_leave(fact: Fact) -> bool:
        if fact["kind"] == "visit" and not fact["record"]["consent"]:
            return False
        if fact["kind"] == "details" and identities.of_record(fact["child"]) != child:
            return False  # They may be a sibling's, whose caregiver was never asked.
        if fact["kind"] == "retraction" and merges.intersection(fact["replaces"]):
            return True  # A split is only IDs, and the merge may have left by the other child's consent.
        return fact["visit"] in consenting if fact.get("visit") else bool(consenting)

    return [fact["id"] for fact in own if not may_leave(fact)]


def to_json(value: Any) -> Any:
    """Any result of this package as plain JSON values, with dates and times in ISO 8601."""
    if is_dataclass(value):
        return {name: to_json(part) for name, part in vars(value).items()}
    if isinstance(value, list):
        return [to_json(part) for part in value]
    return value.isoformat() if isinstance(value, date) else value
