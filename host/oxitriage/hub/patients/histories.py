"""The stored facts. Every change to a child's history goes through `Histories`, which keeps the rest in step.

Records that must be read together form a group, and a group belongs to one worker. Her phone's row is the
lock for it, and numbers its facts and notices, so that a phone can ask for what came after its cursor.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from oxitriage import history
from oxitriage.history import Erasure, Fact
from oxitriage.history.facts import replaced_ids
from oxitriage.history.identity import records_named
from oxitriage.history.present import read_group
from oxitriage.hub.access import phones
from oxitriage.hub.patients import summaries
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.bulk import insert_rows
from oxitriage.hub.storage.database import where_in
from oxitriage.hub.storage.row_security import every_site
from oxitriage.hub.storage.schema import children, erased_visits, notices, visits

NoticeKind = Literal["erased_child", "erased_visit", "handed_over"]

_REFRESH_BATCH = 500

_children = where_in(children.c.id, children)
_children_of_groups = where_in(children.c.group_id, children)
_fact_rows = where_in(schema.facts.c.child_id, *schema.facts.c["document", "phone_id", "number"])
_children_of_visits = where_in(visits.c.id, visits.c.id, visits.c.child_id)
_tombstones = where_in(erased_visits.c.id)
_MOVE_FACT = update(schema.facts).where(schema.facts.c.id == bindparam("fact"))


def _records(connection: Connection, ids: Collection[str]) -> dict[str, Row[Any]]:
    """These children's rows, and those of the rest of their groups."""
    rows = _children(connection, ids)
    linked = _children_of_groups(connection, {row.group_id for row in rows if row.group_id})
    return {row.id: row for row in (*rows, *linked)}


def facts_of(connection: Connection, child_ids: Collection[str]) -> list[Fact]:
    """All the facts that are needed to read these children."""
    return [from_json(row.document) for row in _fact_rows(connection, _records(connection, child_ids))]


class Histories:
    """Some children's histories, locked and loaded for a change. Call `save` once, at the end."""

    def __init__(
        self, connection: Connection, child_ids: Iterable[str] = (), visit_ids: Iterable[str] = ()
    ) -> None:
        self._connection = connection
        child_ids, visit_ids, locked = set(child_ids), set(visit_ids), set[int]()
        while True:  # A child may be moved or handed over while this waits for the lock.
            self._child_of_visit = {
                row.id: row.child_id for row in _children_of_visits(connection, visit_ids)
            }
            self._stored = _records(connection, child_ids | set(self._child_of_visit.values()))
            if not (owners := {row.phone_id for row in self._stored.values() if row.phone_id} - locked):
                break
            for phone_id in sorted(owners):
                phones.lock_sender(connection, phone_id)
            locked |= owners
        self.owners: dict[str, int | None] = {id_: row.phone_id for id_, row in self._stored.items()}
        loaded = [(from_json(row.document), row) for row in _fact_rows(connection, self._stored)]
        self.facts: dict[str, Fact] = {fact["id"]: fact for fact, _ in loaded}
        self.rows: dict[str, Row[Any]] = {fact["id"]: row for fact, row in loaded}
        """For each stored fact, whose feed holds it, and its number there."""
        self.erased_children = {id_ for id_, row in self._stored.items() if row.erased}
        visit_ids |= {fact["visit"] for fact in self.facts.values() if fact.get("visit")}
        self.erased_visits = {row.id for row in _tombstones(connection, visit_ids)}
        self._stored_tombstones = set(self.erased_visits)
        self._sender: int | None = None
        self._senders_records = set[str]()
        """Those that the sender's phone is known to hold."""
        self._texts: dict[str, str] = {}
        self._notices: list[tuple[int, NoticeKind, str]] = []

    @classmethod
    def for_facts(cls, connection: Connection, facts: Sequence[Fact]) -> "Histories":
        records = (record for fact in facts for record in records_named(fact))
        return cls(connection, records, (fact["visit"] for fact in facts if fact.get("visit")))

    def _former_owners(self, record: str) -> set[int]:
        """Of this record, or of any that it has been joined to."""
        group_id = self._stored[record].group_id if record in self._stored else None
        records = [
            record,
            *(id_ for id_, row in self._stored.items() if group_id and row.group_id == group_id),
        ]
        handed_over = notices.c.kind == "handed_over", notices.c.subject.in_(records)
        return set(self._connection.scalars(select(notices.c.phone_id).where(*handed_over)))

    def is_open_to(self, phone_id: int, records: Iterable[str], visit: str | None = None) -> bool:
        """A worker may write about new children, her own, and those whom she has handed over."""
        named = [*records, *([self._child_of_visit[visit]] if visit in self._child_of_visit else [])]
        others = [record for record in named if self.owners.get(record) not in (None, phone_id)]
        return all(phone_id in self._former_owners(record) for record in others)

    def add(self, facts: Iterable[Fact], phone_id: int, texts: Mapping[str, str] | None = None) -> None:
        """New children become that phone's. `texts` is any of the facts' JSON that is at hand, by ID."""
        self._sender = phone_id
        self._texts |= texts or {}
        for fact in facts:
            self.facts.setdefault(fact["id"], fact)
            self._senders_records.add(fact["child"])
            for record in records_named(fact):
                self.owners[record] = self.owners.get(record) or phone_id

    def erase(self, erasure: Erasure, phone_id: int | None = None) -> None:
        self.erased_children.update(erasure["children"])
        self.erased_visits.update(erasure["visits"])
        for record in erasure["children"]:
            self.owners[record] = self.owners.get(record) or phone_id

    def hand_over(self, child_ids: Collection[str], phone_id: int) -> None:
        """Give children to another worker, with any child whose history shares a visit with theirs."""
        for group in history.groups(self.facts.values()):
            if not set(members := _members(group)).isdisjoint(child_ids):
                self.owners |= dict.fromkeys(members, phone_id)

    def save(self) -> None:
        with every_site(self._connection):  # A former worker at any site must hear of an erasure.
            self._save()

    def _save(self) -> None:
        gone = self._drop_erased()
        groups = [(group, _members(group)) for group in history.groups(self.facts.values())]
        for _, members in groups:
            if len(owners := {self.owners[record] for record in members}) > 1:
                # A worker has joined one of her records to a child who is no longer hers.
                self.owners |= dict.fromkeys(members, min(filter(None, owners - {self._sender})))
            if self._senders_records.intersection(members):
                self._senders_records.update(members)
        present = [child for group, _ in groups for child in read_group(group)]
        self._save_records(
            present, {r: min(members) for _, members in groups for r in members if members[1:]}
        )
        self._save_tombstones(gone)
        self._save_feed()
        summaries.save(self._connection, present, self.facts, self._sender, self.owners)

    def _drop_erased(self) -> list[Fact]:
        if not (self.erased_children or self.erased_visits):
            return []
        erasure: Erasure = {"children": list(self.erased_children), "visits": list(self.erased_visits)}
        listed = set(history.erased_facts(self.facts.values(), erasure, orphans=False))
        gone = [
            self.facts.pop(id_) for id_ in history.erased_facts(self.facts.values(), erasure, orphans=True)
        ]
        self.erased_visits |= {
            fact["visit"] for fact in gone if fact["id"] not in listed and fact.get("visit")
        }
        return gone

    def _save_records(self, present: Sequence[history.Child], group_ids: Mapping[str, str]) -> None:
        by_id, new, changed = {child.id: child for child in present}, [], []
        for record, owner in self.owners.items():
            is_erased, stored = record in self.erased_children, self._stored.get(record)
            row = {"phone_id": owner, "erased": is_erased, "group_id": group_ids.get(record)}
            row |= summaries.of_child(by_id.get(record))
            if stored is None:
                new.append({"id": record, **row})
            elif any(getattr(stored, name) != value for name, value in row.items()):
                changed.append({"record": record, **row})
            previous = stored.phone_id if stored else None
            if is_erased and not (stored and stored.erased and previous):
                told = filter(None, {owner, *self._former_owners(record)})
                self._notices += [(phone_id, "erased_child", record) for phone_id in told]
            # A late visit or an old backup gives a phone a colleague's child again, so it is told again.
            holders = {previous, self._sender if record in self._senders_records else None} - {owner}
            self._notices += [(phone_id, "handed_over", record) for phone_id in filter(None, holders)]
            if previous and previous != owner:
                is_undone = notices.c.phone_id == owner, notices.c.kind == "handed_over"
                self._connection.execute(delete(notices).where(notices.c.subject == record, *is_undone))
        insert_rows(self._connection, children, new)
        if changed:
            self._connection.execute(update(children).where(children.c.id == bindparam("record")), changed)

    def _save_tombstones(self, gone: Sequence[Fact]) -> None:
        connection = self._connection
        if stored := [{"fact": fact["id"]} for fact in gone if fact["id"] in self.rows]:
            connection.execute(delete(schema.facts).where(schema.facts.c.id == bindparam("fact")), stored)
        if new := self.erased_visits - self._stored_tombstones:
            connection.execute(insert(erased_visits), [{"id": visit} for visit in new])
            connection.execute(delete(visits).where(visits.c.id.in_(new)))
        for visit, record in {f["visit"]: f["child"] for f in gone if f.get("visit") in new}.items():
            told = filter(None, {self.owners[record], *self._former_owners(record)})
            self._notices += [(phone_id, "erased_visit", visit) for phone_id in told]
        if self.erased_children:
            # A visit that was moved to another child still names this one in its older revisions.
            named = schema.revisions.c.child_id.in_(self.erased_children)
            connection.execute(delete(schema.revisions).where(named))

    def _save_feed(self) -> None:
        """Number what each phone has yet to hear: new facts, those of a child handed to her, and notices."""
        new: list[dict[str, Any]] = []
        moved: list[dict[str, Any]] = []
        now_s = int(time.time())
        for fact in sorted(self.facts.values(), key=lambda fact: (fact["child"], fact["order"])):
            record = fact["child"]
            row: dict[str, Any] = {"phone_id": self.owners[record]}
            if fact["id"] not in self.rows:
                row |= {"id": fact["id"], "child_id": record, "received_s": now_s}
                new.append({**row, "document": self._texts.get(fact["id"]) or to_json(fact).decode()})
            elif self.rows[fact["id"]].phone_id != self.owners[record]:
                moved.append({**row, "fact": fact["id"]})
        told: list[dict[str, Any]] = [
            {"phone_id": id_, "kind": kind, "subject": subject} for id_, kind, subject in self._notices
        ]
        by_phone = defaultdict[int, list[dict[str, Any]]](list)
        for row in (*new, *moved, *told):
            by_phone[row["phone_id"]].append(row)
        for phone_id, rows in sorted(by_phone.items()):
            for number, row in enumerate(rows, phones.take_numbers(self._connection, phone_id, len(rows))):
                row["number"] = number
        insert_rows(self._connection, schema.facts, new)
        insert_rows(self._connection, notices, told)
        if moved:
            self._connection.execute(_MOVE_FACT, moved)


def records_joined(fact: Fact, replaced: Collection[str]) -> list[str]:
    """A withdrawn merge still names the other record, but has no hold on it."""
    return [fact["child"]] if fact["id"] in replaced else records_named(fact)


def _members(group: Sequence[Fact]) -> list[str]:
    replaced = replaced_ids(group)
    return list({record for fact in group for record in records_joined(fact, replaced)})


def refresh_all(connection: Connection) -> None:
    """Derive every summary again from the facts, as after an upgrade or a restore."""
    ids = connection.scalars(select(children.c.id).order_by(children.c.id)).all()
    for start in range(0, len(ids), _REFRESH_BATCH):
        Histories(connection, ids[start : start + _REFRESH_BATCH]).save()
