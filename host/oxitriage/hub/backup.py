"""A whole hub in one encrypted file, which restores onto either database.

It holds a SQLite copy of the tables, so the migrations that update a hub also update an old backup.
"""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Integer, Table, Text, cast, delete, func, insert, select, update
from sqlalchemy.dialects import sqlite

from oxitriage.errors import BadInput, Fault
from oxitriage.files.output import Output
from oxitriage.files.scratch import scratch_folder
from oxitriage.hub import upgrading
from oxitriage.hub.access import accounts, sites
from oxitriage.hub.patients.histories import refresh_all
from oxitriage.hub.storage import audit, backup_file, schema
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.programme import Hub, creating_hub

_TRANSIENT = schema.sessions, schema.submissions, schema.failures
_BACKED_UP = [table for table in schema.metadata.sorted_tables if table not in _TRANSIENT]
# After losing a hub, skip this many versions: phones may hold later packs, and accept only higher versions.
_PACK_NUMBERS_SKIPPED = 1000


def _batches(source: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    size = 20 if table in (schema.recordings, schema.packs) else 1000
    for rows in source.execute(select(table).execution_options(yield_per=size)).mappings().partitions():
        yield [dict(row) for row in rows]


def _copy(source: Connection, target: Connection, tables: Iterable[Table] = _BACKED_UP) -> None:
    for table in tables:
        for rows in _batches(source, table):
            target.execute(insert(table), rows)
        _advance_sequence(target, table)


def _advance_sequence(target: Connection, table: Table) -> None:
    """Advance the table's PostgreSQL sequence, which does not follow rows inserted with explicit IDs."""
    column = table.autoincrement_column
    if target.dialect.name == "postgresql" and column is not None and isinstance(column.type, Integer):
        target.execute(
            select(func.setval(func.pg_get_serial_sequence(table.name, column.name), func.max(column)))
        )


@contextmanager
def _scratch(inside: Path) -> Iterator[Path]:
    """A path for the unencrypted copy, inside the hub's private folder and never on the backup's disk."""
    with scratch_folder(inside) as folder:
        yield folder / "tables.sqlite3"


@contextmanager
def _working_copy(plain: Path, inside: Path) -> Iterator[Connection]:
    with closing(Database.in_file(plain, f"The working copy in {inside}")) as copy:
        with copy.writing() as connection:
            upgrading.upgrade(connection)
            yield connection
        copy.scrub()  # Checkpoint the WAL explicitly. Closing does so too, but ignores a full disk.


def back_up(hub: Hub, out: Output, passphrase: str, *, by: str) -> None:
    """Write a consistent snapshot of a hub, which may be running."""
    if len(passphrase) < accounts.MIN_PASSWORD_LENGTH:
        raise BadInput(f"The passphrase must have at least {accounts.MIN_PASSWORD_LENGTH} characters.")
    settings = hub.settings.model_copy(update={"database": None})
    audit.log_reading(hub.database, by, "made a backup")
    with out.draft() as draft, _scratch(hub.folder) as plain:
        with _working_copy(plain, hub.folder) as target, hub.database.reading() as source:
            _copy(source, target)
        backup_file.write(draft, plain, settings, hub.keys, passphrase)


def _merge(old: Connection, copy: Connection, table: Table, *, newer: Iterable[str] | None = None) -> None:
    """Add the rows that the backup lacks. In the others, take the `newer` columns: by default, all."""
    statement, keys = sqlite.insert(table), table.primary_key.columns.keys()
    changes = {name: statement.excluded[name] for name in (table.c.keys() if newer is None else newer)}
    upsert = (
        statement.on_conflict_do_update(keys, set_=changes) if changes else statement.on_conflict_do_nothing()
    )
    for rows in _batches(old, table):
        copy.execute(upsert, rows)


def _carry_over_control(old: Connection, copy: Connection) -> None:
    """Take what must not be undone: erasures, revocations, hand-overs, sites, logins and packs."""
    log = schema.audit
    last_entry = copy.execute(select(log).order_by(log.c.id.desc()).limit(1)).one()
    if old.execute(select(log).where(log.c.id == last_entry.id)).first() != last_entry:
        raise BadInput(
            "That hub knows less than this backup: name one that came after it, or else use --hub-lost."
        )
    present_names = {site.id: site.name for site in sites.listed(old)}
    sites.respell(copy, {site.name: present_names.get(site.id, site.name) for site in sites.listed(copy)})
    # A worker may since have taken the name that another had.
    copy.execute(update(schema.phones).values(worker_key=" " + cast(schema.phones.c.id, Text)))
    replaced = [schema.programme, schema.users, schema.packs, schema.audit, schema.notices]
    replaced += schema.sites, schema.postings
    for table in replaced:
        copy.execute(delete(table))
    for table in (schema.phones, schema.recovery_codes, schema.children, schema.erased_visits):
        _merge(old, copy, table)
    _copy(old, copy, replaced)


@dataclass(frozen=True)
class CarriedOver:
    """What the old hub had and the backup lacked, and why any of it could not be read."""

    facts: int
    visits: int
    problems: list[str]


def _carry_over(old: Database, copy: Connection) -> CarriedOver:
    """Make the backup the union of itself and the old hub, which may be damaged."""

    def ids(table: Table) -> set[str]:
        return set(copy.scalars(select(table.c.id)))

    facts_before, visits_before, problems = ids(schema.facts), ids(schema.visits), []
    with old.reading() as connection:
        _carry_over_control(connection, copy)
    for table, newer in (
        (schema.facts, ("phone_id", "number")),
        (schema.visits, ("child_id", "site")),
        (schema.revisions, ()),
        (schema.recordings, ()),
    ):
        try:
            with old.reading() as connection:
                _merge(connection, copy, table, newer=newer)
        except Fault as error:
            problems.append(str(error))
    copy.execute(delete(schema.visits).where(schema.visits.c.id.in_(select(schema.erased_visits.c.id))))
    refresh_all(copy)
    return CarriedOver(
        len(ids(schema.facts) - facts_before), len(ids(schema.visits) - visits_before), problems
    )


@dataclass(frozen=True)
class LostHub:
    """The old hub is gone, so revoked logins are unknown. Only this login is created on restore."""

    user: str
    password: str = field(repr=False)


def _reset_access(copy: Connection, lost: LostHub, *, by: str) -> None:
    copy.execute(delete(schema.users))
    accounts.add_supervisor(copy, lost.user, lost.password, by=by)
    copy.execute(update(schema.phones).values(code_digest=None, code_expires_s=None))


def restore(
    path: Path,
    folder: Path,
    passphrase: str,
    *,
    after: Hub | LostHub,
    database_url: str | None = None,
    by: str,
) -> CarriedOver | None:
    """Create a new hub from a backup. A new epoch makes phones resend everything, including erasures."""
    with path.open("rb") as reader:
        backup_secrets = backup_file.read_secrets(reader, passphrase, path.name)
        if isinstance(after, Hub) and after.settings.id != backup_secrets.settings.id:
            raise BadInput(f"{after.folder} is another programme than the backup's.")
        newest = after.settings if isinstance(after, Hub) else backup_secrets.settings
        settings, report = newest.model_copy(update={"database": database_url}), None
        with creating_hub(folder, settings, backup_secrets.keys) as target, _scratch(folder) as plain:
            backup_file.read_tables(reader, backup_secrets, plain, path.name)
            with _working_copy(plain, folder) as source:
                if isinstance(after, LostHub):
                    _reset_access(source, after, by=by)
                else:
                    report = _carry_over(after.database, source)
                _copy(source, target)
            skipped = _PACK_NUMBERS_SKIPPED if isinstance(after, LostHub) else 0
            number = schema.programme.c.last_pack_number + skipped
            target.execute(
                update(schema.programme).values(epoch=secrets.token_hex(8), last_pack_number=number)
            )
            audit.log(target, by, "restored a backup")
    return report
