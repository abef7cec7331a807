"""Stored visits. Every revision is kept, and a summary row tracks the current one."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, bindparam, delete, insert, select, update

from oxitriage.hub.errors import NotFound
from oxitriage.hub.formats.records import Call, Outcome, Revision, Visit
from oxitriage.hub.names import folded
from oxitriage.hub.patients.outcomes import Correction, Labels, merged
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.schema import attempts, revisions, visits
from oxitriage_models.units import LOWEST_SPO2_PCT

DOUBTFUL_CLOCK_S = 86400  # An error of less than a day barely moves an age.
_EARLIEST = date(2020, 1, 1)  # Reset phones fall back to 1970, 2000 or the year of their firmware.
_BATCH_SIZE = 500


@dataclass(frozen=True)
class HubEntries:
    """The corrections and calls entered at the hub, in order."""

    corrections: list[Correction] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


@dataclass(frozen=True)
class Case:
    """A visit's current revision, together with what was entered at the hub."""

    visit: Visit
    summary: Row[Any]
    """Its row of `visits`, and its phone's worker and site."""
    entries: HubEntries
    facts: Outcome
    labels: Labels

    @property
    def day(self) -> date | None:
        """None where the phone's date cannot be right."""
        return self.visit.day if self.visit.day == self.summary.day else None

    @property
    def calls(self) -> list[Call]:
        return sorted([*(self.visit.calls or ()), *self.entries.calls], key=lambda call: call.at)


def today() -> date:
    return datetime.now(UTC).astimezone().date()


def _entries(connection: Connection, ids: Collection[str]) -> defaultdict[str, HubEntries]:
    def rows(table: Table) -> Sequence[Row[Any]]:
        query = select(table).where(table.c.visit_id.in_(ids)).order_by("id")
        return connection.execute(query).all() if ids else []

    found = defaultdict[str, HubEntries](HubEntries)
    for row in rows(schema.corrections):
        found[row.visit_id].corrections.append((row.as_of, json.loads(row.facts)))
    for row in rows(schema.calls):
        at = datetime.fromtimestamp(row.at_s, UTC).astimezone()
        found[row.visit_id].calls.append(Call(at=at, result=row.result))
    return found


def _outcome(visit: Visit, entries: HubEntries, clock_doubtful: bool) -> tuple[Outcome, Labels]:
    facts = merged(visit.outcome, entries.corrections)
    return facts, Labels.of(visit, facts, entries.calls, clock_doubtful=clock_doubtful)


def _summary_labels(labels: Labels) -> dict[str, Any]:
    return {"follow_up": labels.follow_up, "admission": labels.admission, "died": labels.died}


def _summary(
    revision: Revision, entries: HubEntries, earlier: Row[Any] | None, is_clock_off: bool
) -> dict[str, Any]:
    visit, child = revision.visit, revision.visit.child
    started_s, spo2_pct = round(visit.started_at.timestamp()), visit.answers.get("spo2_pct")
    # A visit with an impossible date is counted on the day it was received, so that it stays in the charts.
    if earlier and earlier.started_s == started_s:
        day, is_clock_off = earlier.day, earlier.clock_doubtful
    else:
        is_possible = visit.day >= _EARLIEST and started_s < time.time() + DOUBTFUL_CLOCK_S
        day = visit.day if is_possible else today()
    clock_doubtful = is_clock_off or bool(visit.clock_doubtful) or day != visit.day
    _, labels = _outcome(visit, entries, clock_doubtful)
    searchable = filter(None, (child.name, child.caregiver, child.village, child.telephone))
    return {
        "child_id": child.id,
        **dict(zip(("revision", "saved_s", "digest"), revision.rank, strict=True)),
        "day": day,
        "started_s": started_s,
        "clock_doubtful": clock_doubtful,
        "simulated": visit.is_simulated,
        "action": visit.action,
        "spo2_pct": spo2_pct if isinstance(spo2_pct, float) and LOWEST_SPO2_PCT <= spo2_pct <= 100 else None,
        "search_text": folded(" ".join(searchable)),
        **_summary_labels(labels),
    }


def _attempts(visit: Visit, day: date) -> Iterator[dict[str, Any]]:
    for number, attempt in enumerate(visit.attempts, start=1):
        yield {
            "visit_id": visit.id,
            "number": number,
            "day": day,
            "simulated": visit.is_simulated,
            "probe": attempt.device.serial or attempt.device.model,
            "firmware": attempt.device.firmware,
            "failure": (attempt.reason or "no_reading") if attempt.spo2_pct is None else None,
        }


def save(
    connection: Connection,
    phone_id: int,
    arrived: Sequence[Revision],
    existing: dict[str, Row[Any]],
    *,
    is_clock_off: bool,
) -> None:
    """Store new revisions. The caller has locked the phone; `existing` holds these visits' summary rows."""
    known = select(revisions.c.digest).where(revisions.c.visit_id.in_(existing))
    digests = set(connection.scalars(known)) if existing else set()
    new = sorted({r.digest: r for r in arrived if r.digest not in digests}.values(), key=lambda r: r.rank)
    ranks = {row.id: (row.revision, row.saved_s, row.digest) for row in existing.values()}
    current = {r.visit.id: r for r in new if r.rank > ranks.get(r.visit.id, ())}
    entries = _entries(connection, existing)
    summaries = {
        id_: _summary(r, entries[id_], existing.get(id_), is_clock_off) for id_, r in current.items()
    }

    if first := [{"id": id_, **row} for id_, row in summaries.items() if id_ not in existing]:
        connection.execute(insert(visits).values(phone_id=phone_id), first)
    if changed := [{"visit": id_, **row} for id_, row in summaries.items() if id_ in existing]:
        connection.execute(update(visits).where(visits.c.id == bindparam("visit")), changed)
        connection.execute(delete(attempts).where(attempts.c.visit_id.in_([row["visit"] for row in changed])))
    if tries := [row for id_, r in current.items() for row in _attempts(r.visit, summaries[id_]["day"])]:
        connection.execute(insert(attempts).values(phone_id=phone_id), tries)
    if new:
        rows = [
            {"visit_id": r.visit.id, "digest": r.digest, "child_id": r.visit.child.id, "document": r.text}
            for r in new
        ]
        connection.execute(insert(revisions).values(received_s=int(time.time())), rows)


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
    # Fetch the document in a subquery, so that the sort does not carry it.
    is_current = (revisions.c.visit_id == visits.c.id) & (revisions.c.digest == visits.c.digest)
    document = select(revisions.c.document).where(is_current).scalar_subquery().label("document")
    chosen = select(visits, schema.phones.c.worker, schema.phones.c.site, document).join(schema.phones)
    chosen = chosen.where(*conditions).order_by(*order).limit(count).offset(skip or None)
    with connection.execute(chosen.execution_options(yield_per=_BATCH_SIZE)) as result:
        for rows in result.partitions():
            entries = _entries(connection, [row.id for row in rows])
            for row in rows:
                visit, visit_entries = Visit.model_validate_json(row.document), entries[row.id]
                yield Case(visit, row, visit_entries, *_outcome(visit, visit_entries, row.clock_doubtful))


def case(connection: Connection, visit_id: str) -> Case:
    if found := list(cases(connection, visits.c.id == visit_id)):
        return found[0]
    raise NotFound("There is no such visit. It may have been erased.")


def relabel(connection: Connection, visit_id: str) -> None:
    """Recompute a visit's summary labels after a correction or a call."""
    labels = case(connection, visit_id).labels
    connection.execute(update(visits).where(visits.c.id == visit_id), _summary_labels(labels))
