"""Who viewed, exported or changed what. An entry names records by their random IDs, never a child."""

import getpass
import time
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.schema import audit


def shell_user() -> str:
    """Whoever can read the hub's folder needs no login, and is logged by their account."""
    return f"{getpass.getuser()} (command line)"


def log(connection: Connection, user: str, deed: str, subject: object = "") -> None:
    entry = {"at_s": int(time.time()), "user_name": user, "deed": deed, "subject": str(subject)}
    connection.execute(insert(audit), entry)


def log_reading(database: Database, user: str, deed: str, subject: object = "") -> None:
    """Call this before showing anything: what cannot be logged is not shown."""
    with database.writing() as connection:
        log(connection, user, deed, subject)


def entries(connection: Connection, *, before: int | None = None, count: int) -> Iterable[Row[Any]]:
    newest = select(audit).order_by(audit.c.id.desc()).limit(count).execution_options(yield_per=1000)
    return connection.execute(newest.where(audit.c.id < before) if before else newest)
