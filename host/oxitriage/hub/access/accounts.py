"""The dashboard's logins and their sessions."""

import json
import secrets
import threading
import time
from collections.abc import Collection
from functools import cache
from typing import Any, Literal, NamedTuple

import argon2
from sqlalchemy import Connection, Delete, Row, Update, delete, insert, select, update

from oxitriage.errors import BadInput
from oxitriage.hub.access import lockout, sites
from oxitriage.hub.errors import NotFound
from oxitriage.hub.languages import N_, _
from oxitriage.hub.names import digest, folded, tidy_name
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.row_security import require_every_site
from oxitriage.hub.storage.schema import sessions, users

SESSION_S = 8 * 3600
MIN_PASSWORD_LENGTH = 12
_MAX_FAILURES_PER_PAIR, _MAX_FAILURES_PER_ADDRESS, _MAX_FAILURES_PER_NAME = 5, 20, 50

_HASHER = argon2.PasswordHasher()
_HASH_SLOTS = threading.Semaphore(2)  # Each hash takes 64 MB.


Role = Literal["caller", "supervisor"]


class Login(NamedTuple):
    name: str
    role: Role
    """A caller finds children and records their follow-up, and can do nothing else."""
    sites: frozenset[str] | None = None
    """The sites that it is limited to. None stands for all."""


def _login(connection: Connection, user: Row[Any]) -> Login:
    if user.site_ids is None:
        return Login(user.name, user.role)
    names = select(schema.sites.c.name).where(schema.sites.c.id.in_(json.loads(user.site_ids)))
    return Login(user.name, user.role, frozenset(connection.scalars(names)))


def logins(connection: Connection) -> list[Login]:
    return [_login(connection, user) for user in connection.execute(select(users).order_by("name")).all()]


def set_password(connection: Connection, user: str, password: str, *, by: str) -> None:
    """Add a caller's login, or change any login's password, which ends its sessions."""
    name = folded(tidy_name(user, "The user's name"))
    if len(password) < MIN_PASSWORD_LENGTH:
        raise BadInput(f"The password must have at least {MIN_PASSWORD_LENGTH} characters.")
    hashed = {"password_hash": _HASHER.hash(password)}
    if not connection.execute(update(users).where(users.c.name == name), hashed).rowcount:
        connection.execute(insert(users), {"name": name, **hashed})
    connection.execute(delete(sessions).where(sessions.c.user_name == name))
    lockout.clear_failures(connection, f"user {name}")
    audit.log(connection, by, "set a password", name)


def _change_login(connection: Connection, user: str, change: Update | Delete) -> None:
    if not connection.execute(change.where(users.c.name == folded(user))).rowcount:
        raise NotFound("There is no such user.")
    if not any(login.role == "supervisor" and login.sites is None for login in logins(connection)):
        raise BadInput("That is the only supervisor of every site: add another first.")


def set_role(connection: Connection, user: str, role: Role | None, *, by: str) -> None:
    """Change a login's role. A role of None removes the login."""
    _change_login(connection, user, update(users).values(role=role) if role else delete(users))
    deeds = {
        "supervisor": N_("made a supervisor"),
        "caller": N_("made a caller"),
        None: N_("removed a login"),
    }
    audit.log(connection, by, deeds[role], folded(user))


def set_sites(connection: Connection, user: str, names: Collection[str] | None, *, by: str) -> None:
    """Limit a login to these sites, from its next request. None lifts the limit."""
    require_every_site(connection)
    chosen = {site.id: site.name for site in (sites.by_name(connection, name) for name in names or ())}
    site_ids = None if names is None else json.dumps(sorted(chosen))
    _change_login(connection, user, update(users).values(site_ids=site_ids))
    shown = "all" if names is None else ", ".join(chosen.values())
    audit.log(connection, by, "set a login's sites", f"{folded(user)}: {shown}")


def add_supervisor(connection: Connection, user: str, password: str, *, by: str) -> None:
    set_password(connection, user, password, by=by)
    set_role(connection, user, "supervisor", by=by)


@cache
def _dummy_hash() -> str:
    """A dummy hash, so that an unknown name takes as long to reject as a wrong password (no timing leak)."""
    return _HASHER.hash(secrets.token_hex())


def log_in(database: Database, user: str, password: str, *, address: str) -> str:
    """Check the password and return a new session token.

    The limit for one address is below the limit for a name, so a single address cannot lock a user out.
    """
    name = folded(user)
    limits = {
        f"pair {address} {name}": _MAX_FAILURES_PER_PAIR,
        f"address {address}": _MAX_FAILURES_PER_ADDRESS,
        f"user {name}": _MAX_FAILURES_PER_NAME,
    }
    lockout.require_not_locked_out(database, limits)
    # Count the failure before the slow hash check and clear it on success, so that concurrent attempts are
    # limited too.
    lockout.count_failure(database, limits)
    lockout.require_not_locked_out(database, limits, counted=1)
    with database.reading() as connection:
        stored = connection.scalar(select(users.c.password_hash).where(users.c.name == name))
    try:
        with _HASH_SLOTS:
            _HASHER.verify(stored or _dummy_hash(), password)
    except argon2.exceptions.VerificationError:
        audit.log_reading(database, name if stored else "(unknown name)", "gave a wrong password", address)
        raise BadInput(_("The name or the password is wrong.")) from None
    token, now_s = secrets.token_urlsafe(32), int(time.time())
    with database.writing() as connection:
        for source in limits:
            lockout.clear_failures(connection, source)
        connection.execute(delete(sessions).where(sessions.c.expires_s <= now_s))
        session = {"digest": digest(token), "user_name": name, "expires_s": now_s + SESSION_S}
        connection.execute(insert(sessions), session)
        audit.log(connection, name, "logged in", address)
    return token


def login_of(connection: Connection, token: str) -> Login | None:
    is_live = sessions.c.digest == digest(token), sessions.c.expires_s > int(time.time())
    row = connection.execute(select(users).join(sessions).where(*is_live)).first()
    return _login(connection, row) if row else None


def log_out(connection: Connection, token: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.digest == digest(token)))
