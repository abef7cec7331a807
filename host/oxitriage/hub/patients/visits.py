"""Visits as the pages and exports see them: chosen by their summaries, and read from the facts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, Row, select

from oxitriage import history
from oxitriage.history import Fact
from oxitriage.history.labels import Labels
from oxitriage.history.outcomes import Outcome
from oxitriage.hub.errors import NotFound
from oxitriage.hub.formats.records import Call, Visit
from oxitriage.hub.languages import _
from oxitriage.hub.patients.histories import facts_of
from oxitriage.hub.storage.schema import phones, visits

_BATCH_SIZE = 500


@dataclass(frozen=True)
class Case:
    """One visit of one child, as it stands."""

    summary: Row[Any]
    """Its row of `visits`, and its phone's worker."""
    child: history.Child
    state: history.Visit
    facts: Mapping[str, Fact]
    """By ID. It holds at least the child's."""

    @cached_property
    def visit(self) -> Visit:
        """The standing record, with the child's present details and its times on the true clock."""
        record = self.facts[self.state.fact]["record"]
        versions = [fact["record"] for fact in self.own_facts("visit", replaced=True)]
        parts = {
            "id": self.state.id,
            "child": {"id": self.child.id, **vars(self.child.details)},
            "revision": sum(version not in versions[:place] for place, version in enumerate(versions)),
        }
        visit = Visit.model_validate_json(to_json(record | parts))
        if self.state.timing != "corrected":
            return visit
        finished_at = visit.finished_at and visit.finished_at + (self.state.started_at - visit.started_at)
        return visit.model_copy(update={"started_at": self.state.started_at, "finished_at": finished_at})

    def own_facts(self, kind: str, *, replaced: bool = False) -> list[Fact]:
        """This visit's standing facts of one kind, oldest first; or the replaced ones too."""
        facts = (self.facts[entry.id] for entry in self.child.story if replaced or not entry.replaced)
        return [fact for fact in facts if fact["kind"] == kind and fact.get("visit") == self.state.id]

    @property
    def outcome(self) -> Outcome:
        return self.state.outcome

    @property
    def labels(self) -> Labels:
        return self.state.labels

    @property
    def day(self) -> date | None:
        """None where the phone's date cannot be right, and the hub could not correct it."""
        return None if self.state.timing == "unknown" else self.state.day

    @property
    def calls(self) -> list[Call]:
        placed = {entry.id: entry.at for entry in self.child.story}
        return [Call.model_construct(at=placed[f["id"]], result=f["result"]) for f in self.own_facts("call")]


def today() -> date:
    return datetime.now(UTC).astimezone().date()


def cases(
    connection: Connection,
    *conditions: ColumnElement[bool],
    newest_first: bool = False,
    count: int | None = None,
    skip: int = 0,
) -> Iterator[Case]:
    """Stream the visits whose summaries meet the conditions, in time order."""
    order = [
        column.desc() if newest_first else column
        for column in (visits.c.day, visits.c.started_s, visits.c.id)
    ]
    chosen = select(visits, phones.c.worker).join(phones)
    if count is None:
        chosen = chosen.where(*conditions)
    else:  # Page through the index alone, so that skipped rows are never read.
        page = select(visits.c.id).where(*conditions).order_by(*order).limit(count).offset(skip or None)
        chosen = chosen.where(visits.c.id.in_(connection.scalars(page).all()))
    with connection.execute(chosen.order_by(*order).execution_options(yield_per=_BATCH_SIZE)) as result:
        for rows in result.partitions():
            facts = {fact["id"]: fact for fact in facts_of(connection, {row.child_id for row in rows})}
            present = history.read(facts.values())
            found = {visit.id: (child, visit) for child in present for visit in child.visits}
            yield from (Case(row, *found[row.id], facts) for row in rows)


def case(connection: Connection, visit_id: str) -> Case:
    if found := list(cases(connection, visits.c.id == visit_id)):
        return found[0]
    raise NotFound(_("There is no such visit. It may have been erased."))
