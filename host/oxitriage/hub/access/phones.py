"""Enrolment, authentication and revocation of phones. Each worker has one phone."""

import json
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, Select, bindparam, func, insert, select, update

from oxitriage.errors import BadInput
from oxitriage.history.placing import DAY_S, Contact
from oxitriage.hub.access import sites
from oxitriage.hub.errors import Forbidden, NotEnrolled, NotFound
from oxitriage.hub.formats.keys import from_base64, to_base64
from oxitriage.hub.formats.messages import MessageHeader, PhoneState
from oxitriage.hub.languages import _
from oxitriage.hub.names import digest, folded, tidy_name
from oxitriage.hub.storage import audit
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.storage.row_security import every_site, require_every_site, sites_of
from oxitriage.hub.storage.schema import phones, recovery_codes

CODE_DAYS = 90  # A phone enrols with no network, and may not be heard from for over a month.

Phone = Row[Any]
Sender = str | int
"""A phone's credential, or its ID when a supervisor acts for it."""

NOT_ENROLLED = "This phone is not enrolled, or no longer: ask the supervisor for a new code."

# Every sync runs these, and building a statement costs more than running it.
_BY_DIGEST = select(phones).where(phones.c.credential_digest == bindparam("key"))
_LOCK_BY_DIGEST = _BY_DIGEST.with_for_update()
_LOCK_BY_ID = select(phones).where(phones.c.id == bindparam("key")).with_for_update()
_UPDATE = update(phones).where(phones.c.id == bindparam("key"))
_ADVANCE = _UPDATE.values(last_number=phones.c.last_number + bindparam("count")).returning(
    phones.c.last_number
)


def _ours(connection: Connection) -> Select[Any]:
    """The phones that the connection's login may manage."""
    return select(phones).where(sites.within(sites_of(connection), phones.c.site))


def listed(connection: Connection) -> Sequence[Phone]:
    return connection.execute(_ours(connection).order_by(phones.c.worker_key)).all()


def by_worker(connection: Connection, worker: str) -> Phone:
    if phone := connection.execute(_ours(connection).where(phones.c.worker_key == folded(worker))).first():
        return phone
    raise NotFound(f"No worker is called {worker!r}.")


def by_id(connection: Connection, number: int) -> Phone:
    if phone := connection.execute(_ours(connection).where(phones.c.id == number)).first():
        return phone
    raise NotFound(_("There is no such phone."))


def require_unrevoked(phone: Phone) -> None:
    if not (phone.credential_digest or phone.code_digest):
        raise BadInput(_("The phone of %(name)s is revoked: make her a new code first.", name=phone.worker))


def holder_of_name(connection: Connection, worker: str) -> int | None:
    """Names are unique across the sites."""
    with every_site(connection):
        holder = select(phones.c.id).where(phones.c.worker_key == folded(worker))
        return connection.execute(holder).scalar_one_or_none()


def require_ours(connection: Connection, header: MessageHeader) -> None:
    """Refuse a message from, or with the code of, a phone outside the login's sites."""
    digests = [digest(secret) for secret in (header.credential, header.new_credential, header.code) if secret]
    named = select(phones.c.site).where(
        phones.c.credential_digest.in_(digests) | phones.c.code_digest.in_(digests)
    )
    if (ours := sites_of(connection)) is not None:
        with every_site(connection):
            if not ours.issuperset(connection.scalars(named)):
                raise Forbidden(_("This file is from another site's phone."))


def invite(hub: Hub, worker: str, *, site: str = "", again: bool = False, by: str) -> str:
    """The link for a worker's QR code. With `again`, the phone that uses it takes over her children.

    The site is a new worker's. It is added if it is not known.
    """
    settings = hub.settings
    if not (app_url := settings.app_url or (settings.url and f"{settings.url}/app/")):
        raise BadInput('Phones need an address for the app: set "url" or "app_url" in hub.json.')
    code = secrets.token_urlsafe(16)
    values: dict[str, Any] = {
        "code_digest": digest(code),
        "code_expires_s": int(time.time()) + CODE_DAYS * 86400,
    }
    worker = tidy_name(worker, _("The worker's name"))
    with hub.database.writing() as connection:
        if again:
            phone = by_worker(connection, worker)
            worker = phone.worker
            connection.execute(update(phones).where(phones.c.id == phone.id), values)
        elif holder_of_name(connection, worker):
            raise BadInput(
                _(
                    "%(name)s is already here: give her a new code, or give a namesake a fuller name.",
                    name=worker,
                )
            )
        else:
            connection.execute(
                insert(phones),
                {
                    "worker": worker,
                    "worker_key": folded(worker),
                    "site": sites.named(connection, site, by=by),
                    "invited_s": int(time.time()),
                    **values,
                },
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
    phone = connection.execute(_BY_DIGEST, {"key": digest(credential)}).first()
    return phone.id if phone else None


def by_credential(connection: Connection, credential: str) -> Phone:
    if phone := connection.execute(_BY_DIGEST, {"key": digest(credential)}).first():
        return phone
    raise NotEnrolled(NOT_ENROLLED)


def enrol(connection: Connection, credential: str, code: str, new_credential: str | None = None) -> str:
    """Exchange a single-use code for a credential that the phone generated. Returns the one that now holds.

    Safe to retry after a lost reply. A working phone is never cut off: a spent code changes nothing, and
    neither does a colleague's.
    """
    wanted = new_credential or credential
    if id_for_credential(connection, wanted) is None:
        conditions = [phones.c.code_digest == digest(code), phones.c.code_expires_s > int(time.time())]
        if working := id_for_credential(connection, credential):
            conditions.append(phones.c.id == working)
        # The clock's readings were another phone's.
        cleared = dict.fromkeys(("code_digest", "code_expires_s", "clock_s", "clock_error_s"))
        enrolled = update(phones).where(*conditions).values(credential_digest=digest(wanted), **cleared)
        if worker := connection.scalar(enrolled.returning(phones.c.worker)):
            audit.log(connection, f"{worker} (phone)", "enrolled")
    for candidate in (wanted, credential):  # A concurrent retry may have enrolled it first.
        if id_for_credential(connection, candidate):
            return candidate
    raise NotEnrolled(NOT_ENROLLED)


def lock_sender(connection: Connection, sender: Sender) -> Phone:
    """Find the sender's phone and lock its row. This serialises all writes to that phone's children."""
    lock, key = (_LOCK_BY_ID, sender) if isinstance(sender, int) else (_LOCK_BY_DIGEST, digest(sender))
    with every_site(connection):
        if phone := connection.execute(lock, {"key": key}).first():
            return phone
    raise NotEnrolled(NOT_ENROLLED)


def take_numbers(connection: Connection, phone_id: int, count: int) -> int:
    """Reserve places in a phone's feed, and return the first. This locks it, so they commit in order."""
    return int(connection.execute(_ADVANCE, {"key": phone_id, "count": count}).scalar_one()) - count + 1


def clock_error_s(state: PhoneState, *, by_file: bool) -> int | None:
    """The phone's clock minus the hub's. A file may be old, so it can prove a clock fast but never slow."""
    error_s = round(state.clock.timestamp() - time.time())
    return error_s if error_s > 0 or not by_file else None


def contact_of(phone: Phone, state: PhoneState, *, by_file: bool) -> Contact:
    """What this message and the previous one show of the phone's clock."""
    error_s, now_s = clock_error_s(state, by_file=by_file), int(time.time())
    if error_s is None and state.clock.timestamp() < (phone.invited_s or 0) - DAY_S:
        error_s = round(state.clock.timestamp()) - now_s  # No file is older than its worker's first code.
    if phone.by_file or phone.clock_error_s is None:
        return Contact(now_s, error_s, is_measured=not by_file)
    return Contact(now_s, error_s, not by_file, phone.contact_s, phone.clock_error_s)


def _keep_recovery_code(connection: Connection, phone: Phone, code: str | None) -> None:
    of_phone = recovery_codes.c.phone_id == phone.id
    if code and not connection.scalar(select(func.count()).where(of_phone, recovery_codes.c.code == code)):
        number = connection.execute(select(func.count()).where(of_phone)).scalar_one()
        row = {"phone_id": phone.id, "number": number, "until_s": int(time.time()), "code": code}
        connection.execute(insert(recovery_codes), row)


def record_contact(
    connection: Connection, phone: Phone, state: PhoneState, refusals: list[str], *, by_file: bool
) -> None:
    clock_s, now_s = int(state.clock.timestamp()), int(time.time())
    is_old = by_file and phone.clock_s is not None and clock_s <= phone.clock_s <= now_s
    if state.recovery and state.recovery != phone.recovery:
        _keep_recovery_code(connection, phone, state.recovery if is_old else phone.recovery)
    if is_old:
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
    connection.execute(_UPDATE, {"key": phone.id, **values})


def revoke(connection: Connection, phone: Phone, *, by: str) -> None:
    cleared = dict.fromkeys(("credential_digest", "code_digest", "code_expires_s"))
    connection.execute(update(phones).where(phones.c.id == phone.id), cleared)
    audit.log(connection, by, "revoked a phone", phone.worker)


def recovery_code(hub: Hub, source: Phone | bytes, *, by: str) -> str:
    """Decrypt a phone's recovery code, from its last message or from the file that its lock screen saves."""
    if isinstance(source, bytes):
        with hub.database.reading() as connection:
            require_every_site(connection)  # The file does not say whose it is.
        encrypted, subject = source, "from a file"
    elif source.recovery:
        encrypted, subject = from_base64(source.recovery), source.worker
    else:
        raise NotFound(
            _("That phone has sent no recovery code: save the file from its lock screen, and use that.")
        )
    code = _decrypted_code(hub, encrypted)
    audit.log_reading(hub.database, by, "read a recovery code", subject)
    return code


def earlier_recovery_codes(hub: Hub, phone: Phone) -> list[tuple[int, str]]:
    """The codes that open her older backups, newest first, each with the time when it was replaced."""
    earlier = recovery_codes.c.phone_id == phone.id, recovery_codes.c.code != phone.recovery
    with hub.database.reading() as connection:
        rows = connection.execute(
            select(recovery_codes).where(*earlier).order_by(recovery_codes.c.number)
        ).all()
    codes = []
    for row in reversed(rows):
        with suppress(BadInput):  # A damaged one must not hide the rest.
            codes.append((row.until_s, _decrypted_code(hub, from_base64(row.code))))
    return codes


def _decrypted_code(hub: Hub, encrypted: bytes) -> str:
    code = hub.keys.decrypt(encrypted).decode(errors="replace")
    if not (0 < len(code) <= 100 and code.isascii() and code.isprintable()):
        raise BadInput(_("This file holds no recovery code. If it holds visits, import it."))
    return code
