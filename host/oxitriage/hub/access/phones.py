"""Enrolment, authentication and revocation of phones. Each worker has one phone."""

import json
import secrets
import time
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from oxitriage.errors import BadInput
from oxitriage.hub.errors import NotEnrolled, NotFound
from oxitriage.hub.formats.keys import from_base64, to_base64
from oxitriage.hub.formats.messages import PhoneState
from oxitriage.hub.names import digest, folded, tidy_name
from oxitriage.hub.storage import audit
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.storage.schema import phones

CODE_DAYS = 90  # A phone enrols with no network, and may not be heard from for over a month.

Phone = Row[Any]
Sender = str | int
"""A phone's credential, or its ID when a supervisor acts for it."""

NOT_ENROLLED = "This phone is not enrolled, or no longer: ask the supervisor for a new code."


def by_worker(connection: Connection, worker: str) -> Phone:
    if phone := connection.execute(select(phones).where(phones.c.worker_key == folded(worker))).first():
        return phone
    raise NotFound(f"No worker is called {worker!r}.")


def by_id(connection: Connection, number: int) -> Phone:
    if phone := connection.execute(select(phones).where(phones.c.id == number)).first():
        return phone
    raise NotFound("There is no such phone.")


def invite(hub: Hub, worker: str, *, site: str = "", again: bool = False, by: str) -> str:
    """The link for a worker's QR code. With `again`, the phone that uses it takes over her children."""
    settings = hub.settings
    if not (app_url := settings.app_url or (settings.url and f"{settings.url}/app/")):
        raise BadInput('Phones need an address for the app: set "url" or "app_url" in hub.json.')
    code = secrets.token_urlsafe(16)
    values = {"code_digest": digest(code), "code_expires_s": int(time.time()) + CODE_DAYS * 86400}
    if site.strip():
        values["site"] = tidy_name(site, "The site's name")
    worker = tidy_name(worker, "The worker's name")
    with hub.database.writing() as connection:
        if again:
            phone = by_worker(connection, worker)
            worker = phone.worker
            connection.execute(update(phones).where(phones.c.id == phone.id), values)
        elif connection.scalar(select(phones.c.id).where(phones.c.worker_key == folded(worker))):
            raise BadInput(
                f"{worker} is already here: give her a new code, or give a namesake a fuller name."
            )
        else:
            connection.execute(
                insert(phones), {"worker": worker, "worker_key": folded(worker), "site": "", **values}
            )
        audit.log(connection, by, "made an enrolment code", worker)
    invitation = {
        "v": 1,
        "programme": settings.id,
        "name": settings.name,
        "worker": worker,
        "hub": settings.url,
        "recipient": hub.keys.recipient,
        "verify_key": hub.keys.verify_key,
        "code": code,
    }
    text = json.dumps(invitation, separators=(",", ":"), ensure_ascii=False)
    # Browsers never send a URL fragment, so the code stays out of server logs.
    return f"{app_url}#enrol={to_base64(text.encode())}"


def id_for_credential(connection: Connection, credential: str) -> int | None:
    holder = select(phones.c.id).where(phones.c.credential_digest == digest(credential))
    return connection.execute(holder).scalar_one_or_none()


def enrol(connection: Connection, credential: str, code: str | None) -> None:
    """Exchange a single-use code for a credential that the phone generated.

    Safe to retry after a lost reply.
    """
    code_is_valid = phones.c.code_digest == digest(code or ""), phones.c.code_expires_s > int(time.time())
    enrolled = {
        "credential_digest": digest(credential),
        "code_digest": None,
        "code_expires_s": None,
        "clock_s": None,
    }
    if id_for_credential(connection, credential) is None:
        worker = connection.scalar(
            update(phones).where(*code_is_valid).values(enrolled).returning(phones.c.worker)
        )
        if worker:
            audit.log(connection, f"{worker} (phone)", "enrolled")
        elif (
            id_for_credential(connection, credential) is None
        ):  # A concurrent retry may have enrolled it first.
            raise NotEnrolled(NOT_ENROLLED)


def lock_sender(connection: Connection, sender: Sender) -> Phone:
    """Find the sender's phone and lock its row. This serialises all writes to that phone's children."""
    matches = (
        phones.c.id == sender if isinstance(sender, int) else phones.c.credential_digest == digest(sender)
    )
    if phone := connection.execute(select(phones).where(matches).with_for_update()).first():
        return phone
    raise NotEnrolled(NOT_ENROLLED)


def clock_error_s(state: PhoneState, *, by_file: bool) -> int | None:
    """The phone's clock minus the hub's. A file may be old, so it can prove a clock fast but never slow."""
    error_s = round(state.clock.timestamp() - time.time())
    return error_s if error_s > 0 or not by_file else None


def record_contact(
    connection: Connection, phone: Phone, state: PhoneState, refusals: list[str], *, by_file: bool
) -> None:
    clock_s, now_s = int(state.clock.timestamp()), int(time.time())
    if by_file and phone.clock_s is not None and clock_s <= phone.clock_s <= now_s:
        return  # An old or re-imported file must not overwrite newer state.
    values = {
        "contact_s": now_s,
        "clock_error_s": clock_error_s(state, by_file=by_file),
        "by_file": by_file,
        "clock_s": clock_s,
        "app_version": state.app_version,
        "pack_version": state.pack_version,
        "unsent": state.unsent,
        "recovery": state.recovery or phone.recovery,
    }
    if refusals or not state.unsent:
        values |= {"refused": len(refusals), "refusal": refusals[0] if refusals else None}
    connection.execute(update(phones).where(phones.c.id == phone.id), values)


def revoke(connection: Connection, phone: Phone, *, by: str) -> None:
    cleared = dict.fromkeys(("credential_digest", "code_digest", "code_expires_s"))
    connection.execute(update(phones).where(phones.c.id == phone.id), cleared)
    audit.log(connection, by, "revoked a phone", phone.worker)


def recovery_code(hub: Hub, source: Phone | bytes, *, by: str) -> str:
    """Decrypt a phone's recovery code, from its last message or from the file that its lock screen saves."""
    if isinstance(source, bytes):
        encrypted, subject = source, "from a file"
    elif source.recovery:
        encrypted, subject = from_base64(source.recovery), source.worker
    else:
        raise NotFound(
            "That phone has sent no recovery code: save the file from its lock screen, and use that."
        )
    code = hub.keys.decrypt(encrypted).decode(errors="replace")
    if not (0 < len(code) <= 100 and code.isascii() and code.isprintable()):
        raise BadInput("This file holds no recovery code. If it holds visits, import it.")
    audit.log_reading(hub.database, by, "read a recovery code", subject)
    return code
