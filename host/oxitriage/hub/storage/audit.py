"""The audit log. Entries identify records by random ID, never by a child's name."""

import getpass
import time
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.schema import audit


def shell_user() -> str:
    """The audit name for command-line use: the OS account, since access to the folder needs no login."""
    return f"{getpass.getuser()} (command line)"


def log(connection: Connection, user: str, action: str, subject: object = "") -> None:
    entry = {"at_s": int(time.time()), "user_name": user, "deed": action, "subject": str(subject)}
    connection.execute(insert(audit), entry)


def log_reading(database: Database, user: str, action: str, subject: object = "") -> None:
    """Log a read in its own transaction. Call it first, so that nothing is shown unless it was logged."""
    with database.writing() as connection:
        log(connection, user, action, subject)


def entries(connection: Connection, *, before: int | None = None, count: int) -> Iterable[Row[Any]]:
    newest = select(audit).order_by(audit.c.id.desc()).limit(count).execution_options(yield_per=1000)
    return connection.execute(newest.where(audit.c.id < before) if before else newest)
