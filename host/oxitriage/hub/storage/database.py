"""Transactions that behave alike on SQLite and PostgreSQL: durable commits and snapshot reads."""

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from threading import Lock
from typing import Any, Self

import sqlalchemy
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    CursorResult,
    Engine,
    ExceptionContext,
    Row,
    bindparam,
    event,
    exc,
    select,
)

from oxitriage.errors import BadInput, Fault
from oxitriage.hub.storage import row_security

_NAME = "The hub's database"
_TIMEOUT_S = 60
_CONNECTIONS = 10  # for each worker; PostgreSQL allows 100 in all unless told otherwise
_WRITERS_CACHE = "PRAGMA cache_size=-96000"  # In kB. It holds the indexes of 100,000 visits.
# Random IDs change some 300 pages at each sync. In a long log, many syncs share the copying of those.
_LONG_LOG = "PRAGMA wal_autocheckpoint=25000", "PRAGMA journal_size_limit=-1"
_SHORT_LOG = "PRAGMA wal_autocheckpoint=1", "PRAGMA journal_size_limit=0"

Rows = Sequence[Row[*tuple[Any, ...]]]


def _prepare_sqlite(connection: Any, _record: object) -> None:
    # Turn off sqlite3's implicit transactions, which begin late and skip reads and schema changes.
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _prepare_sqlite_writer(connection: Any, _record: object) -> None:
    for pragma in (_WRITERS_CACHE, *_LONG_LOG):
        connection.execute(pragma)


def _prepare_postgresql(connection: Any, _record: object) -> None:
    # Force synchronous commits: a phone marks a visit as sent once the hub has committed it.
    connection.execute(
        "SELECT set_config('synchronous_commit', 'on', false) "
        "WHERE current_setting('synchronous_commit') = 'off'"
    )
    connection.execute("SET jit = off")  # It would spend half a second on each of a limited login's queries.
    connection.commit()


def where_in(column: ColumnElement[Any], *columns: Any) -> Callable[[Connection, Collection[Any]], Rows]:
    """A look-up of the rows whose `column` has any of some values.

    Its statement is built once, since that costs more than running it.
    """
    query = select(*columns or [column]).where(column.in_(bindparam("values", expanding=True)))
    return lambda connection, values: (
        connection.execute(query, {"values": list(values)}).all() if values else []
    )


class Database:
    def __init__(self, url: URL, name: str = _NAME) -> None:
        self._name = name
        self._limit: row_security.Limit | None = None
        self.sweep_copies: Callable[[], None] = lambda: None
        """Removes abandoned copies of the data, in which deleted rows would live on."""
        self.is_sqlite = url.drivername == "sqlite"
        self._readers = self._engine(url, _CONNECTIONS)
        # SQLite has one writer at a time. Several connections would poll for the lock, so that some starve,
        # and each would drop its page cache after another's commit.
        self._writers = self._engine(url, 1) if self.is_sqlite else self._readers
        if self.is_sqlite:
            event.listen(self._writers, "connect", _prepare_sqlite_writer)
        self.between_writes: AbstractContextManager[object] = Lock() if self.is_sqlite else nullcontext()
        """Hold this while checking what is to be written.

        That work then waits for a commit, which needs no GIL, and does not slow SQLite's one writer.
        """

    def _engine(self, url: URL, connections: int) -> Engine:
        engine = sqlalchemy.create_engine(
            url,
            hide_parameters=True,
            pool_size=connections,
            max_overflow=0,
            pool_timeout=_TIMEOUT_S,
            pool_pre_ping=not self.is_sqlite,
            connect_args={"timeout": _TIMEOUT_S} if self.is_sqlite else {"connect_timeout": 10},
        )
        event.listen(engine, "connect", _prepare_sqlite if self.is_sqlite else _prepare_postgresql)
        event.listen(engine, "handle_error", self._name_error)
        return engine

    @classmethod
    def in_file(cls, path: Path, name: str = _NAME) -> Self:
        return cls(URL.create("sqlite", database=str(path)), name)

    @classmethod
    def at(cls, address: str) -> Self:
        try:
            url = sqlalchemy.make_url(address)
        except (exc.ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
            raise BadInput("The database's URL must look like postgresql://user@host/name.")
        return cls(url.set(drivername="postgresql+psycopg"))

    def limited(self, limit: row_security.Limit | None) -> Self:
        """The same database and pool, as a login sees it. With no limit, it shows every site."""
        view = copy.copy(self)
        view._limit = limit
        return view

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._connected(self._readers) as connection, ExitStack() as streams:
            # Close any streaming cursor that a reader abandons, before the connection is released.
            @event.listens_for(connection, "after_execute", named=True)
            def close_later(result: CursorResult[Any], **_: object) -> None:
                if result.context.execution_options.get("yield_per"):
                    streams.enter_context(result)

            snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else snapshot)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A write transaction, committed on exit.

        On PostgreSQL writers are concurrent, and must lock their rows.
        """
        with self._connected(self._writers) as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            with self.between_writes:
                yield connection
            connection.commit()

    def scrub(self) -> None:
        """Purge deleted rows from temporary copies and SQLite's WAL.

        If a reader blocks that, later writes do it.
        """
        self.sweep_copies()
        if self.is_sqlite:
            with self._connected(self._writers) as connection:
                connection.exec_driver_sql("PRAGMA busy_timeout=2000")
                is_blocked = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
                connection.exec_driver_sql(f"PRAGMA busy_timeout={_TIMEOUT_S * 1000}")
                for pragma in _SHORT_LOG if is_blocked else _LONG_LOG:
                    connection.exec_driver_sql(pragma).close()

    def close(self) -> None:
        self._readers.dispose()
        self._writers.dispose()

    def _name_error(self, context: ExceptionContext) -> None:
        """Tag an error with its database's name.

        During a copy two are open, and either may catch the error.
        """
        if context.sqlalchemy_exception:
            context.sqlalchemy_exception.add_detail(self._name)

    @contextmanager
    def _connected(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.connect() as connection:
                if self._limit:
                    row_security.enforce(connection, self._limit)
                yield connection
        except exc.TimeoutError:
            raise Fault(f"{self._name} is busy: try again.") from None
        except exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0].rstrip(".")  # Later lines can quote a row.
            raise Fault(f"{next(iter(error.detail), self._name)} failed: {cause}.") from None
