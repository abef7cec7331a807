"""Stores the facts and recordings in a phone's message. Each is accepted or refused by itself."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic_core import from_json
from sqlalchemy import Connection, insert, select

from oxitriage import history
from oxitriage.errors import BadInput
from oxitriage.history import Fact
from oxitriage.history.facts import replaced_ids
from oxitriage.history.placing import Contact
from oxitriage.hub.access import phones
from oxitriage.hub.formats.keys import from_base64
from oxitriage.hub.formats.messages import MAX_MESSAGE_FACTS, MAX_MESSAGE_VISITS, Message, Refused, Stored
from oxitriage.hub.formats.records import Revision, checked_fact
from oxitriage.hub.patients import recordings
from oxitriage.hub.patients.histories import Histories, records_joined
from oxitriage.hub.patients.recordings import Recording
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.database import Database, where_in

ERASED = "This child's data has been erased."
_OTHER_PHONE = (
    "Another phone has this child or visit. Either hand the child over or, if this phone replaces that one, "
    "give it that worker's new code."
)
_RECORDING_BATCH = 100  # Recordings per transaction: each commit waits for an fsync.
_stored_facts = where_in(schema.facts.c.id)

Item = TypeVar("Item")


def _recording(part: Any) -> Recording:
    visit_id, text = (part.get("visit"), part.get("data")) if isinstance(part, dict) else (None, None)
    if not (isinstance(visit_id, str) and visit_id.isprintable() and isinstance(text, str)):
        raise BadInput('A recording needs a "visit" and its "data".')
    return Recording(visit_id, from_base64(text))


@dataclass
class Delivery:
    """One message on its way into the database. Its lists hold only what has been committed."""

    database: Database
    sender: phones.Sender
    contact: Contact
    facts: list[str] = field(default_factory=list)
    revisions: list[Stored] = field(default_factory=list)
    recordings: set[tuple[str, str]] = field(default_factory=set)
    """With those that the message's visits had before, so that a replacement phone does not resend them."""
    refused: list[Refused] = field(default_factory=list)
    erased_children: set[str] = field(default_factory=set)
    erased_visits: set[str] = field(default_factory=set)
    """The tombstones that the message ran into."""

    @property
    def count(self) -> int:
        return len(self.facts) + len(self.revisions)

    def store(self, message: Message) -> None:
        """A large file goes in batches, each validated outside the lock, so that others need not wait."""
        for facts in self._batches(message.facts, checked_fact, "id", MAX_MESSAGE_FACTS):
            self._store_facts(facts)
        for revisions in self._batches(message.visits, Revision.of, "id", MAX_MESSAGE_VISITS):
            self._store_revisions(revisions)
        of_erased_children = {refusal.id for refusal in self.refused if refusal.reason == ERASED}
        for batch in self._batches(message.recordings, _recording, "visit", _RECORDING_BATCH):
            for recording, error in zip(
                batch, recordings.save(self.database, self.sender, batch), strict=True
            ):
                if error is None:
                    self.recordings.add((recording.visit_id, recording.sha256))
                elif not (isinstance(error, recordings.Erased) or recording.visit_id in of_erased_children):
                    self.refused.append(Refused.of(recording.visit_id, None, error))

    def _batches(
        self, documents: Sequence[Any], parse: Callable[[Any], Item], id_key: str, size: int
    ) -> Iterator[list[Item]]:
        for start in range(0, len(documents), size):
            valid = []
            with self.database.between_writes:
                for document in documents[start : start + size]:
                    try:
                        valid.append(parse(document))
                    except BadInput as error:
                        fields = document if isinstance(document, dict) else {}
                        self.refused.append(Refused.of(fields.get(id_key), fields.get("revision"), error))
            yield valid

    def _add(
        self,
        connection: Connection,
        histories: Histories,
        phone_id: int,
        facts: Sequence[Fact],
        texts: Mapping[str, str] | None = None,
    ) -> None:
        held = list(histories.facts.values())
        new = [fact for fact in facts if fact["id"] not in histories.facts]
        histories.add([*facts, *self.contact.clock_facts(new, held)], phone_id, texts)
        histories.save()
        self.erased_children |= histories.erased_children
        self.erased_visits |= histories.erased_visits
        sent_again = {fact.get("visit", "") for fact in held} & {
            f["visit"] for f in facts if f["kind"] == "visit"
        }
        self.recordings.update(recordings.stored_for(connection, sent_again))

    def _store_facts(self, checked: list[tuple[Fact, str]]) -> None:
        arrived = [fact for fact, _ in checked]
        texts = {fact["id"]: text for fact, text in reversed(checked)}  # The first of any that share an ID.
        with self.database.writing() as connection:
            phone_id = phones.lock_sender(connection, self.sender).id
            histories = Histories.for_facts(connection, arrived)
            unknown = {fact["id"] for fact in arrived} - histories.facts.keys()
            taken = {row.id for row in _stored_facts(connection, unknown)}
            taken |= {f["id"] for f in arrived if histories.facts.get(f["id"], f)["child"] != f["child"]}
            accepted, replaced = [], replaced_ids(histories.facts.values())
            for fact in arrived:
                records = records_joined(fact, replaced)
                if fact["id"] not in taken and histories.is_open_to(phone_id, records, fact.get("visit")):
                    accepted.append(fact)
                else:
                    self.refused.append(Refused.of(fact["id"], None, _OTHER_PHONE))
            self._add(connection, histories, phone_id, accepted, texts)
        self.facts += (fact["id"] for fact in accepted)

    def _store_revisions(self, arrived: list[Revision]) -> None:
        """From an app of version 0.1.0. Revisions are kept, since the facts in one depend on those before."""
        with self.database.writing() as connection:
            phone_id = phones.lock_sender(connection, self.sender).id
            visits = [revision.visit for revision in arrived]
            histories = Histories(connection, {v.child.id for v in visits}, {v.id for v in visits})
            accepted = []
            for revision, visit in zip(arrived, visits, strict=True):
                if not histories.is_open_to(phone_id, [visit.child.id], visit.id):
                    self.refused.append(Refused.of(visit.id, visit.revision, _OTHER_PHONE))
                elif visit.child.id in histories.erased_children or visit.id in histories.erased_visits:
                    self.refused.append(Refused.of(visit.id, visit.revision, ERASED))
                    histories.owners[visit.child.id] = histories.owners.get(visit.child.id) or phone_id
                else:
                    accepted.append(revision)
            of_visits = schema.revisions.c.visit_id.in_({revision.visit.id for revision in accepted})
            earlier = {
                row.digest: row.document
                for row in connection.execute(select(schema.revisions).where(of_visits))
            }
            new = {revision.digest: revision for revision in accepted if revision.digest not in earlier}
            texts = [*earlier.values(), *(revision.text for revision in new.values())]
            self._add(connection, histories, phone_id, history.from_revisions(map(from_json, texts)))
            if rows := [
                {"visit_id": r.visit.id, "digest": r.digest, "child_id": r.visit.child.id, "document": r.text}
                for r in new.values()
                if r.visit.id not in histories.erased_visits
            ]:
                connection.execute(insert(schema.revisions).values(received_s=int(time.time())), rows)
        self.revisions += (
            Stored(id=r.visit.id, revision=r.visit.revision, saved_at=r.saved_at) for r in accepted
        )
