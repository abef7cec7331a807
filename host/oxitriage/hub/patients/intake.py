"""Takes in a phone's message. Each part is committed or refused by itself, and any part can come again."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, select

from oxitriage.errors import BadInput, reporting_state
from oxitriage.hub.access import phones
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
from oxitriage.hub.refusals import NotEnrolled, TooLarge
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.programme import Hub

_RECORDINGS_AT_ONCE = 100  # Each commit waits for the disk.
_ERASED = "This child's data has been erased."
_FOREIGN = (
    "Another phone has sent this child or visit. If this one replaces it, it needs that worker's new code."
)


def _checked(documents: Sequence[Any], refused: list[Refused]) -> Iterator[Revision]:
    for document in documents:
        try:
            yield Revision.of(document)
        except BadInput as error:
            named = document if isinstance(document, dict) else {}
            refused.append(Refused.of(named.get("id"), named.get("revision"), error))


def _decoded(parts: Sequence[Any], refused: list[Refused]) -> Iterator[Recording]:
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
    """What has become of a message's visits and recordings."""

    stored: list[Stored] = field(default_factory=list)
    recordings: list[StoredRecording] = field(default_factory=list)
    refused: list[Refused] = field(default_factory=list)


def _reporting(message: Message, stored: list[Stored]) -> AbstractContextManager[None]:
    """Parts are committed one by one, so a fault must say how far they got. Ctrl-C can hide the last."""
    return reporting_state(
        lambda: f"at least {len(stored):,} of {len(message.visits):,} records are stored, and a retry is safe"
    )


def _sorted_out(
    connection: Connection,
    phone_id: int,
    arrived: list[Revision],
    held: dict[str, Row[Any]],
    refused: list[Refused],
) -> Iterator[Revision]:
    ids = {revision.visit.id for revision in arrived}
    gone = set(connection.scalars(select(schema.erased_visits).where(schema.erased_visits.c.id.in_(ids))))
    is_erased = erasure.claim(connection, phone_id, {revision.visit.child.id for revision in arrived})
    for revision in arrived:
        visit = revision.visit
        if visit.child.id not in is_erased or (visit.id in held and held[visit.id].phone_id != phone_id):
            refused.append(Refused.of(visit.id, visit.revision, _FOREIGN))
        elif is_erased[visit.child.id] or visit.id in gone:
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
    signals_held = set[tuple[str, str]]()
    clock_error_s = phones.clock_error_s(message.heading.phone, by_file=by_file)
    is_clock_off = abs(clock_error_s or 0) > visits.DOUBTFUL_CLOCK_S
    # A big file goes in by parts, each checked outside the lock, so that other phones need not wait.
    for start in range(0, len(message.visits), MAX_MESSAGE_VISITS):
        arrived = list(_checked(message.visits[start : start + MAX_MESSAGE_VISITS], delivery.refused))
        summaries = select(schema.visits).where(schema.visits.c.id.in_({r.visit.id for r in arrived}))
        with database.writing() as connection:
            phone_id = phones.admit(connection, sender).id
            held = {row.id: row for row in connection.execute(summaries)}
            accepted = list(_sorted_out(connection, phone_id, arrived, held, delivery.refused))
            visits.save(connection, phone_id, accepted, held, is_clock_off=is_clock_off)
            # So that a replaced phone need not send a year of waveforms again.
            signals_held.update(recordings.held_for(connection, {r.visit.id for r in accepted} & held.keys()))
        delivery.stored += (
            Stored(id=r.visit.id, revision=r.visit.revision, saved_at=r.saved_at) for r in accepted
        )
    for start in range(0, len(message.recordings), _RECORDINGS_AT_ONCE):
        signals = list(_decoded(message.recordings[start : start + _RECORDINGS_AT_ONCE], delivery.refused))
        for one, objection in zip(signals, recordings.save(database, sender, signals), strict=True):
            if objection:
                delivery.refused.append(Refused.of(one.visit_id, None, objection))
            else:
                signals_held.add((one.visit_id, one.sha256))
    delivery.recordings = [StoredRecording(visit=id_, sha256=sha256) for id_, sha256 in sorted(signals_held)]


def receive(hub: Hub, credential: str, message: Message, *, by_file: bool = False) -> Receipt:
    heading, database = message.heading, hub.database
    if heading.code:
        with database.writing() as connection:
            phones.enrol(connection, credential, heading.code)
    if heading.erase:
        erasure.erase_for_phone(database, credential, heading.erase)
    delivery = _deliver(database, credential, message, by_file=by_file)
    troubles = [refusal.reason for refusal in delivery.refused if refusal.reason != _ERASED]
    with _reporting(message, delivery.stored), database.writing() as connection:
        phone = phones.admit(connection, credential)
        phones.note_contact(connection, phone, heading.phone, troubles, by_file=by_file)
        return Receipt(
            time=datetime.now(UTC),
            epoch=connection.execute(select(schema.programme.c.epoch)).scalar_one(),
            pack_version=packs.newest_version(connection),
            erased=erasure.erased_of(connection, phone.id),
            **vars(delivery),
        )


def _opened(hub: Hub, sealed: bytes) -> Message:
    if len(sealed) > MAX_FILE_BYTES:
        raise TooLarge(f"The file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    text = hub.keys.unseal(sealed)
    if not text.lstrip().startswith(b"{"):
        raise BadInput("This file holds no visits. If it is from a phone's lock screen, recover with it.")
    return Message.read(text, max_visits=MAX_FILE_VISITS)


def salvage_file(hub: Hub, sealed: bytes, worker: str, *, by: str) -> Delivery:
    """The last file of a phone that has since been revoked or replaced, on a supervisor's word.

    It can add visits and nothing else, and gets no receipt.
    """
    message = _opened(hub, sealed)
    with hub.database.writing() as connection:
        phone = phones.named(connection, worker)
        audit.log(connection, by, "vouched for a file", phone.worker)
    return _deliver(hub.database, phone.id, message, by_file=True)


def receive_file(hub: Hub, sealed: bytes, *, by: str) -> tuple[str, Receipt, str]:
    """The worker whose file this is, its receipt, and the text of the signed file to take back to her."""
    message = _opened(hub, sealed)
    if not (credential := message.heading.credential):
        raise NotEnrolled("The file does not say which phone made it.")
    receipt = receive(hub, credential, message, by_file=True)
    reply = receipt.model_dump(mode="json") | {"for": digest(credential)}
    with _reporting(message, receipt.stored), hub.database.writing() as connection:
        worker = phones.admit(connection, credential).worker
        audit.log(connection, by, "imported a file", worker)
        if receipt.pack_version > message.heading.phone.pack_version:
            reply["pack"] = json.loads(packs.envelope(connection))
    return worker, receipt, json.dumps(hub.keys.sign(json.dumps(reply, separators=(",", ":"))))
