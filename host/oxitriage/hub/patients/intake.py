"""Answers a phone's sync message, by HTTP or by file. Retries are idempotent."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, select

from oxitriage.errors import BadInput, reporting_state
from oxitriage.hub.access import phones
from oxitriage.hub.errors import NotEnrolled, TooLarge
from oxitriage.hub.formats.keys import encrypt_for
from oxitriage.hub.formats.messages import (
    MAX_FILE_BYTES,
    MAX_FILE_REPLY_BYTES,
    MAX_REPLY_BYTES,
    ErasedSince,
    Message,
    Receipt,
    ReceiptV1,
    StoredRecording,
)
from oxitriage.hub.languages import _
from oxitriage.hub.names import digest
from oxitriage.hub.patients import erasure, feed
from oxitriage.hub.patients.delivery import ERASED, Delivery
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.storage.programme import Hub


def _reporting(message: Message, delivery: Delivery) -> AbstractContextManager[None]:
    """Add the count of committed records to a fault's message. After Ctrl-C it may miss the last batch."""
    total = len(message.facts) + len(message.visits)
    return reporting_state(
        lambda: f"at least {delivery.count:,} of {total:,} records are stored, and a retry is safe"
    )


def _epoch(connection: Connection) -> str:
    return str(connection.execute(select(schema.programme.c.epoch)).scalar_one())


def receive(hub: Hub, credential: str, message: Message, *, by_file: bool = False) -> Receipt | ReceiptV1:
    header, database = message.header, hub.database
    if header.code:
        with database.writing() as connection:
            credential = phones.enrol(connection, credential, header.code, header.new_credential)
    with database.reading() as connection:
        phone, epoch = phones.by_credential(connection, credential), _epoch(connection)
    heard_to = feed.position(header.cursor, epoch, phone)
    delivery = Delivery(database, credential, phones.contact_of(phone, header.phone, by_file=by_file))
    with _reporting(message, delivery):
        delivery.store(message)
        # After the facts, one of which may move a visit away from the child who is erased.
        if message.erase["children"] or message.erase["visits"]:
            erasure.erase_for_phone(database, credential, message.erase, heard_to=heard_to)
        with database.writing() as connection:
            phone = phones.lock_sender(connection, credential)
            reasons = [refusal.reason for refusal in delivery.refused if refusal.reason != ERASED]
            phones.record_contact(connection, phone, header.phone, reasons, by_file=by_file)
            is_joined = bool(header.code) and header.new_credential in (None, credential)
            return _receipt(
                hub, connection, phone, message, delivery, epoch, is_joined=is_joined, by_file=by_file
            )


def _receipt(
    hub: Hub,
    connection: Connection,
    phone: phones.Phone,
    message: Message,
    delivery: Delivery,
    epoch: str,
    *,
    is_joined: bool,
    by_file: bool,
) -> Receipt | ReceiptV1:
    cursor = message.header.cursor
    common: dict[str, Any] = {
        "time": datetime.now(UTC),
        "epoch": epoch,
        "pack_version": packs.version_for(hub, connection, phone.site, message.header.phone.pack_version),
        "recordings": [StoredRecording(visit=id_, sha256=sha) for id_, sha in sorted(delivery.recordings)],
        "refused": delivery.refused,
    }
    if message.header.format_version == 1:
        erased = erasure.erased_children(connection, phone.id)
        return ReceiptV1(stored=delivery.revisions, erased=erased, **common)
    after, max_bytes = (
        feed.position(cursor, epoch, phone),
        MAX_FILE_REPLY_BYTES if by_file else MAX_REPLY_BYTES,
    )
    page = feed.page_after(connection, phone, epoch, after, held=set(delivery.facts), max_bytes=max_bytes)
    children = {*page.notices.get("erased_child", ()), *delivery.erased_children, *message.erase["children"]}
    visits = {*page.notices.get("erased_visit", ()), *delivery.erased_visits, *message.erase["visits"]}
    return Receipt(
        worker=phone.worker,
        joined=is_joined,
        stored=delivery.facts,
        after=cursor,
        cursor=page.cursor,
        more=page.more,
        facts=page.facts,
        erased=ErasedSince(children=sorted(children), visits=sorted(visits)),
        handed_over=page.notices.get("handed_over", []),
        **common,
    )


def _decrypt_message(hub: Hub, encrypted: bytes) -> Message:
    if len(encrypted) > MAX_FILE_BYTES:
        raise TooLarge(f"The file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    text = hub.keys.decrypt(encrypted)
    if not text.lstrip().startswith(b"{"):
        raise BadInput(_("This file holds no visits. If it is from a phone's lock screen, recover with it."))
    return Message.read(text, is_file=True)


def salvage_file(hub: Hub, encrypted: bytes, worker: str, *, by: str) -> Delivery:
    """Import the last file of a revoked or replaced phone, which a supervisor vouches for.

    It can only add to histories, and gets no receipt.
    """
    message = _decrypt_message(hub, encrypted)
    with hub.database.writing() as connection:
        phone = phones.by_worker(connection, worker)
        audit.log(connection, by, "vouched for a file", phone.worker)
    delivery = Delivery(hub.database, phone.id, phones.contact_of(phone, message.header.phone, by_file=True))
    with _reporting(message, delivery):
        delivery.store(message)
    return delivery


@dataclass(frozen=True)
class Reply:
    """The answer to a phone's file."""

    worker: str
    receipt: Receipt | ReceiptV1
    file: bytes
    suffix: str


def receive_file(hub: Hub, encrypted: bytes, *, by: str) -> Reply:
    """A receipt holds children's histories, so it is encrypted for that phone. Version 1 held only IDs."""
    message = _decrypt_message(hub, encrypted)
    header, is_v1 = message.header, message.header.format_version == 1
    if not header.credential:
        raise NotEnrolled("The file does not say which phone made it.")
    with hub.database.reading() as connection:
        phones.require_ours(connection, header)
    hub = hub.limited(None)  # Her phone may have news of a child whom she has handed to another site.
    if not is_v1:
        encrypt_for(header.phone.recipient or "", b"")  # Refuse a bad key before anything is stored.
    receipt = receive(hub, header.credential, message, by_file=True)
    payload = receipt.model_dump(mode="json") | {"for": digest(header.credential)}
    credential = header.new_credential if isinstance(receipt, Receipt) and receipt.joined else None
    with (
        reporting_state(lambda: "its records are stored, and a retry is safe"),
        hub.database.writing() as connection,
    ):
        worker = phones.lock_sender(connection, credential or header.credential).worker
        audit.log(connection, by, "imported a file", worker)
        if receipt.pack_version > header.phone.pack_version:
            payload["pack"] = json.loads(packs.envelope(connection, receipt.pack_version))
    signed = json.dumps(hub.keys.sign(json.dumps(payload, separators=(",", ":")))).encode()
    if is_v1:
        return Reply(worker, receipt, signed, ".receipt.json")
    return Reply(worker, receipt, encrypt_for(header.phone.recipient or "", signed), ".receipt.age")
