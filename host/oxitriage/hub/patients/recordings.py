"""Stores a visit's raw recordings, which arrive after the visit and are identified by SHA-256."""

import hashlib
from collections import deque
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, insert, select

from oxitriage.errors import BadInput
from oxitriage.hub.access import phones
from oxitriage.hub.errors import NotFound, TooLarge
from oxitriage.hub.patients.histories import Histories
from oxitriage.hub.storage.database import Database, where_in
from oxitriage.hub.storage.schema import recordings
from oxitriage.measuring.recording_format import Decoder

MAX_RECORDING_BYTES = 4_000_000
MAX_RECORDING_SAMPLES = 1_000_000  # Includes gaps, where a few bytes can represent hours.

_of_visits = where_in(recordings.c.visit_id, recordings.c.visit_id, recordings.c.sha256)


class Erased(NotFound):
    """The recording's visit has been erased. The phone will hear of that, and delete its copy."""


class Recording:
    """A validated recording. Decoding is slow, so construct it before locking the phone."""

    def __init__(self, visit_id: str, data: bytes) -> None:
        if len(data) > MAX_RECORDING_BYTES:
            raise TooLarge(f"The recording is larger than the limit of {MAX_RECORDING_BYTES // 10**6} MB.")
        decoder = Decoder(data)
        deque(decoder.events(), maxlen=0)
        if decoder.sample_count > MAX_RECORDING_SAMPLES:
            raise TooLarge(f"The recording is longer than the limit of {MAX_RECORDING_SAMPLES:,} samples.")
        self.visit_id, self.data, self.sha256 = visit_id, data, hashlib.sha256(data).hexdigest()


def save(database: Database, sender: phones.Sender, arrived: Sequence[Recording]) -> list[BadInput | None]:
    """Store the recordings in one transaction. Returns, for each, None or the reason for refusing it."""
    with database.writing() as connection:
        phone_id = phones.lock_sender(connection, sender).id
        return [_store(connection, phone_id, recording) for recording in arrived]


def _store(connection: Connection, phone_id: int, recording: Recording) -> BadInput | None:
    visit_id, sha256 = recording.visit_id, recording.sha256
    histories = Histories(connection, visit_ids=[visit_id])
    if visit_id in histories.erased_visits:
        return Erased("The visit has been erased.")
    versions = [
        f["record"] for f in histories.facts.values() if (f["kind"], f.get("visit")) == ("visit", visit_id)
    ]
    if not (versions and histories.is_open_to(phone_id, [], visit_id)):
        return NotFound("The hub has no such visit from this phone: send the visit first.")
    if not any(
        each.get("recording") == sha256 for record in versions for each in record.get("oximetry") or ()
    ):
        return BadInput("The visit names no recording with this SHA-256.")
    if (visit_id, sha256) not in stored_for(connection, [visit_id]):
        connection.execute(
            insert(recordings), {"visit_id": visit_id, "sha256": sha256, "data": recording.data}
        )
    return None


def stored_for(connection: Connection, visit_ids: Collection[str]) -> list[tuple[str, str]]:
    """The stored recordings of these visits, as (visit ID, SHA-256)."""
    return [(row.visit_id, row.sha256) for row in _of_visits(connection, visit_ids)]


def find(connection: Connection, visit_id: str, sha256: str | None) -> bytes | None:
    matches = recordings.c.visit_id == visit_id, recordings.c.sha256 == sha256
    return connection.scalar(select(recordings.c.data).where(*matches)) if sha256 else None
