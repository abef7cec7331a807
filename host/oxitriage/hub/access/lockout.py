"""Rate-limits failed logins and enrolments. Counts are in the database, shared by all processes."""

import time
from collections.abc import Mapping

from sqlalchemy import Connection, delete, insert, select

from oxitriage.hub.errors import RateLimited
from oxitriage.hub.languages import _
from oxitriage.hub.names import digest
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.schema import failures

WINDOW_S = 15 * 60

FailureLimits = Mapping[str, int]
"""The most failures allowed from each source within the window."""


def require_not_locked_out(database: Database, limits: FailureLimits, *, counted: int = 0) -> None:
    now_s = int(time.time())
    with database.reading() as connection:
        for source, allowed in limits.items():
            recent = select(failures.c.at_s).where(
                failures.c.source == digest(source), failures.c.at_s > now_s - WINDOW_S
            )
            at_s = connection.scalar(
                recent.order_by(failures.c.at_s.desc()).offset(allowed + counted - 1).limit(1)
            )
            if at_s is not None:
                wait_s = at_s + WINDOW_S - now_s
                message = _("Too many wrong tries: wait %(minutes)s min.", minutes=-(-wait_s // 60))
                raise RateLimited(message, wait_s=wait_s)


def count_failure(database: Database, limits: FailureLimits) -> None:
    """Record a failure. Sources are stored hashed, because people type passwords into the name field."""
    now_s = int(time.time())
    with database.writing() as connection:
        connection.execute(delete(failures).where(failures.c.at_s <= now_s - WINDOW_S))
        connection.execute(insert(failures), [{"source": digest(name), "at_s": now_s} for name in limits])


def clear_failures(connection: Connection, source: str) -> None:
    connection.execute(delete(failures).where(failures.c.source == digest(source)))
