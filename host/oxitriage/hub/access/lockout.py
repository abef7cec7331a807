"""Counts wrong logins and enrolments in the database, so that every worker and a restart see the same."""

import time
from collections.abc import Mapping

from sqlalchemy import Connection, delete, insert, select

from oxitriage.hub.names import digest
from oxitriage.hub.refusals import TooOften
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.schema import failures

WINDOW_S = 15 * 60

Allowances = Mapping[str, int]
"""How many failures each source may have in the window."""


def require_allowance(database: Database, allowances: Allowances, *, counted: int = 0) -> None:
    now_s = int(time.time())
    with database.reading() as connection:
        for source, allowed in allowances.items():
            recent = select(failures.c.at_s).where(
                failures.c.source == digest(source), failures.c.at_s > now_s - WINDOW_S
            )
            at_s = connection.scalar(
                recent.order_by(failures.c.at_s.desc()).offset(allowed + counted - 1).limit(1)
            )
            if at_s is not None:
                wait_s = at_s + WINDOW_S - now_s
                raise TooOften(f"Too many wrong tries: wait {-(-wait_s // 60)} min.", wait_s=wait_s)


def count_failure(database: Database, allowances: Allowances) -> None:
    """Sources are stored as digests: people type passwords into the name's box."""
    now_s = int(time.time())
    with database.writing() as connection:
        connection.execute(delete(failures).where(failures.c.at_s <= now_s - WINDOW_S))
        connection.execute(insert(failures), [{"source": digest(name), "at_s": now_s} for name in allowances])


def forgive(connection: Connection, source: str) -> None:
    connection.execute(delete(failures).where(failures.c.source == digest(source)))
