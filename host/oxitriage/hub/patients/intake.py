"""Stores a phone's sync message. Each item is accepted or refused separately, and retries are idempotent."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, select

from oxitriage.errors import BadInput, reporting_state
from oxitriage.hub.access import phones
from oxitriage.hub.errors import NotEnrolled, TooLarge
from oxitriage.hub.formats.keys import from_base64
from oxitriage.hub.formats.messages import (
    MAX_FILE_BYTES,
    MAX_FILE_VISITS,
    MAX_MESSAGE_VISITS,
    Message,
    Receipt,
    Refused,
    Stored,
    StoredRecording,
)
from oxitriage.hub.formats.records import Revision
from oxitriage.hub.names import digest
from oxitriage.hub.patients import erasure, recordings, visits
from oxitriage.hub.patients.recordings import Recording
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.programme import Hub

_RECORDING_BATCH = 100  # Recordings per transaction: each commit waits for an fsync.
_ERASED = "This child's data has been erased."
_OTHER_PHONE = (
    "Another phone has sent this child or visit. If this one replaces it, it needs that worker's new code."
)


def _valid_revisions(documents: Sequence[Any], refused: list[Refused]) -> Iterator[Revision]:
    for document in documents:
        try:
            yield Revision.of(document)
        except BadInput as error:
            fields = document if isinstance(document, dict) else {}
            refused.append(Refused.of(fields.get("id"), fields.get("revision"), error))


def _valid_recordings(parts: Sequence[Any], refused: list[Refused]) -> Iterator[Recording]:
    for part in parts:
        visit_id, text = (part.get("visit"), part.get("data")) if isinstance(part, dict) else (None, None)
        try:
            if not (isinstance(visit_id, str) and visit_id.isprintable() and isinstance(text, str)):
                raise BadInput('A recording needs a "visit" and its "data".')
            yield Recording(visit_id, from_base64(text))
        except BadInput as error:
            refused.append(Refused.of(visit_id, None, error))


@dataclass
class Delivery:
    """Which of a message's visits and recordings were stored or refused."""

    stored: list[Stored] = field(default_factory=list)
    recordings: list[StoredRecording] = field(default_factory=list)
    refused: list[Refused] = field(default_factory=list)


def _reporting(message: Message, stored: list[Stored]) -> AbstractContextManager[None]:
    """Add the count of committed records to a fault's message. After Ctrl-C it may miss the last batch."""
    return reporting_state(
        lambda: f"at least {len(stored):,} of {len(message.visits):,} records are stored, and a retry is safe"
    )


def _accepted_revisions(
    connection: Connection,
    phone_id: int,
    arrived: list[Revision],
    existing: dict[str, Row[Any]],
    refused: list[Refused],
) -> Iterator[Revision]:
    ids = {revision.visit.id for revision in arrived}
    erased_visits = set(
        connection.scalars(select(schema.erased_visits).where(schema.erased_visits.c.id.in_(ids)))
    )
    is_erased = erasure.claim(connection, phone_id, {revision.visit.child.id for revision in arrived})
    for revision in arrived:
        visit = revision.visit
        if visit.child.id not in is_erased or (
            visit.id in existing and existing[visit.id].phone_id != phone_id
        ):
            refused.append(Refused.of(visit.id, visit.revision, _OTHER_PHONE))
        elif is_erased[visit.child.id] or visit.id in erased_visits:
            refused.append(Refused.of(visit.id, visit.revision, _ERASED))
        else:
            yield revision


def _deliver(database: Database, sender: phones.Sender, message: Message, *, by_file: bool) -> Delivery:
    delivery = Delivery()
    with _reporting(message, delivery.stored):
        _store(database, sender, message, delivery, by_file=by_file)
    return delivery


def _store(
    database: Database, sender: phones.Sender, message: Message, delivery: Delivery, *, by_file: bool
) -> None:
    stored_recordings = set[tuple[str, str]]()
    clock_error_s = phones.clock_error_s(message.header.phone, by_file=by_file)
    is_clock_off = abs(clock_error_s or 0) > visits.DOUBTFUL_CLOCK_S
    # Store a large file in batches, each validated outside the lock, so that other phones need not wait.
    for start in range(0, len(message.visits), MAX_MESSAGE_VISITS):
        arrived = list(_valid_revisions(message.visits[start : start + MAX_MESSAGE_VISITS], delivery.refused))
        summaries = select(schema.visits).where(schema.visits.c.id.in_({r.visit.id for r in arrived}))
        with database.writing() as connection:
            phone_id = phones.lock_sender(connection, sender).id
            existing = {row.id: row for row in connection.execute(summaries)}
            accepted = list(_accepted_revisions(connection, phone_id, arrived, existing, delivery.refused))
            visits.save(connection, phone_id, accepted, existing, is_clock_off=is_clock_off)
            # List the recordings already stored, so that a replacement phone does not resend them.
            stored_recordings.update(
                recordings.stored_for(connection, {r.visit.id for r in accepted} & existing.keys())
            )
        delivery.stored += (
            Stored(id=r.visit.id, revision=r.visit.revision, saved_at=r.saved_at) for r in accepted
        )
    for start in range(0, len(message.recordings), _RECORDING_BATCH):
        batch = list(
            _valid_recordings(message.recordings[start : start + _RECORDING_BATCH], delivery.refused)
        )
        for recording, error in zip(batch, recordings.save(database, sender, batch), strict=True):
            if error:
                delivery.refused.append(Refused.of(recording.visit_id, None, error))
            else:
                stored_recordings.add((recording.visit_id, recording.sha256))
    delivery.recordings = [
        StoredRecording(visit=id_, sha256=sha256) for id_, sha256 in sorted(stored_recordings)
    ]


def receive(hub: Hub, credential: str, message: Message, *, by_file: bool = False) -> Receipt:
    header, database = message.header, hub.database
    if header.code:
        with database.writing() as connection:
            phones.enrol(connection, credential, header.code)
    if header.erase:
        erasure.erase_for_phone(database, credential, header.erase)
    delivery = _deliver(database, credential, message, by_file=by_file)
    refusal_reasons = [refusal.reason for refusal in delivery.refused if refusal.reason != _ERASED]
    with _reporting(message, delivery.stored), database.writing() as connection:
        phone = phones.lock_sender(connection, credential)
        phones.record_contact(connection, phone, header.phone, refusal_reasons, by_file=by_file)
        return Receipt(
            time=datetime.now(UTC),
            epoch=connection.execute(select(schema.programme.c.epoch)).scalar_one(),
            pack_version=packs.newest_version(connection),
            erased=erasure.erased_children(connection, phone.id),
            **vars(delivery),
        )


def _decrypt_message(hub: Hub, encrypted: bytes) -> Message:
    if len(encrypted) > MAX_FILE_BYTES:
        raise TooLarge(f"The file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    text = hub.keys.decrypt(encrypted)
    if not text.lstrip().startswith(b"{"):
        raise BadInput("This file holds no visits. If it is from a phone's lock screen, recover with it.")
    return Message.read(text, max_visits=MAX_FILE_VISITS)


def salvage_file(hub: Hub, encrypted: bytes, worker: str, *, by: str) -> Delivery:
    """Import the last file of a revoked or replaced phone, which a supervisor vouches for.

    It can only add visits, and gets no receipt.
    """
    message = _decrypt_message(hub, encrypted)
    with hub.database.writing() as connection:
        phone = phones.by_worker(connection, worker)
        audit.log(connection, by, "vouched for a file", phone.worker)
    return _deliver(hub.database, phone.id, message, by_file=True)


def receive_file(hub: Hub, encrypted: bytes, *, by: str) -> tuple[str, Receipt, str]:
    """Import a phone's file. Returns the worker, the receipt, and the signed receipt file for the phone."""
    message = _decrypt_message(hub, encrypted)
    if not (credential := message.header.credential):
        raise NotEnrolled("The file does not say which phone made it.")
    receipt = receive(hub, credential, message, by_file=True)
    reply = receipt.model_dump(mode="json") | {"for": digest(credential)}
    with _reporting(message, receipt.stored), hub.database.writing() as connection:
        worker = phones.lock_sender(connection, credential).worker
        audit.log(connection, by, "imported a file", worker)
        if receipt.pack_version > message.header.phone.pack_version:
            reply["pack"] = json.loads(packs.envelope(connection))
    return worker, receipt, json.dumps(hub.keys.sign(json.dumps(reply, separators=(",", ":"))))
