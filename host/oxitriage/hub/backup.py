"""A whole hub in one encrypted file, which restores onto either database.

It holds a SQLite copy of the tables, so the migrations that update a hub also update an old backup.
"""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection, Integer, Table, delete, func, insert, select, update

from oxitriage.errors import BadInput
from oxitriage.files.output import Output
from oxitriage.files.scratch import scratch_folder
from oxitriage.hub.access import accounts
from oxitriage.hub.patients import erasure
from oxitriage.hub.storage import audit, backup_file, migrations, schema
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.programme import Hub, founding

_TRANSIENT = schema.sessions, schema.submissions, schema.failures
_KEPT = [table for table in schema.metadata.sorted_tables if table not in _TRANSIENT]
# Packs that a lost hub published after the backup are on phones, which refuse any version that is not higher.
_PACK_NUMBERS_SKIPPED = 1000


def _copy(source: Connection, target: Connection, tables: Iterable[Table] = _KEPT) -> None:
    for table in tables:
        at_once = 20 if table in (schema.recordings, schema.packs) else 1000
        for rows in (
            source.execute(select(table).execution_options(yield_per=at_once)).mappings().partitions()
        ):
            target.execute(insert(table), [dict(row) for row in rows])
        _continue_numbering(target, table)


def _continue_numbering(target: Connection, table: Table) -> None:
    """PostgreSQL's counters do not notice rows that bring their own numbers."""
    column = table.autoincrement_column
    if target.dialect.name == "postgresql" and column is not None and isinstance(column.type, Integer):
        target.execute(
            select(func.setval(func.pg_get_serial_sequence(table.name, column.name), func.max(column)))
        )


@contextmanager
def _scratch(inside: Path) -> Iterator[Path]:
    """For the unencrypted copy, which stays in the hub's closed folder and off the backup's disk."""
    with scratch_folder(inside) as folder:
        yield folder / "tables.sqlite3"


@contextmanager
def _working_copy(plain: Path, inside: Path) -> Iterator[Connection]:
    with closing(Database.in_file(plain, f"The working copy in {inside}")) as copy:
        with copy.writing() as connection:
            migrations.upgrade(connection)
            yield connection
        copy.scrub()  # Moves the log into the file. Closing does too, but says nothing if the disk is full.


def back_up(hub: Hub, out: Output, passphrase: str, *, by: str) -> None:
    """One moment of a hub, which may be running."""
    if len(passphrase) < accounts.SHORTEST_PASSWORD:
        raise BadInput(f"The passphrase must have at least {accounts.SHORTEST_PASSWORD} characters.")
    settings = hub.settings.model_copy(update={"database": None})
    audit.log_reading(hub.database, by, "made a backup")
    with out.draft() as draft, _scratch(hub.folder) as plain:
        with _working_copy(plain, hub.folder) as target, hub.database.reading() as source:
            _copy(source, target)
        backup_file.write(draft, plain, settings, hub.keys, passphrase)


def _erase_again(old: Connection, copy: Connection, *, by: str) -> None:
    children = schema.children
    known = {row.id: row.erased for row in copy.execute(select(children))}
    for child in old.execute(select(children).where(children.c.erased.is_(True))):
        if child.id not in known:
            copy.execute(insert(children), {"id": child.id, "phone_id": child.phone_id, "erased": True})
        elif not known[child.id]:
            erasure.erase(copy, child.id, by=by)
    gone = set(old.scalars(select(schema.erased_visits))) - set(copy.scalars(select(schema.erased_visits)))
    for visit_id in gone:
        copy.execute(delete(schema.visits).where(schema.visits.c.id == visit_id))
        copy.execute(insert(schema.erased_visits), {"id": visit_id})


def _carry_over(old: Connection, copy: Connection, *, by: str) -> None:
    """Take all but the visits from the old hub, so that no erasure, revocation or pack is undone."""
    log = schema.audit
    last_deed = copy.execute(select(log).order_by(log.c.id.desc()).limit(1)).one()
    if old.execute(select(log).where(log.c.id == last_deed.id)).first() != last_deed:
        raise BadInput(
            "That hub knows less than this backup: name one that came after it, or else use --hub-lost."
        )
    replaced = schema.programme, schema.users, schema.packs, schema.audit
    for table in replaced:
        copy.execute(delete(table))
    _copy(old, copy, replaced)
    phones = schema.phones
    for phone in old.execute(select(phones)).mappings():
        is_hers = phones.c.id == phone["id"], phones.c.worker_key == phone["worker_key"]
        if not copy.execute(update(phones).where(*is_hers), dict(phone)).rowcount:
            copy.execute(insert(phones), dict(phone))
    _erase_again(old, copy, by=by)


@dataclass(frozen=True)
class Lost:
    """The hub is gone, and with it the knowledge of who has been shut out. This is the one login to keep."""

    user: str
    password: str = field(repr=False)


def _shut_out(copy: Connection, lost: Lost, *, by: str) -> None:
    copy.execute(delete(schema.users))
    accounts.add_supervisor(copy, lost.user, lost.password, by=by)
    copy.execute(update(schema.phones).values(code_digest=None, code_expires_s=None))


def restore(
    path: Path, folder: Path, passphrase: str, *, after: Hub | Lost, database_url: str | None = None, by: str
) -> None:
    """Make a new hub from a backup. Its phones send everything again, their erasures too."""
    with path.open("rb") as reader:
        held = backup_file.read_secrets(reader, passphrase, path.name)
        if isinstance(after, Hub) and after.settings.id != held.settings.id:
            raise BadInput(f"{after.folder} is another programme than the backup's.")
        settings = held.settings.model_copy(update={"database": database_url})
        with founding(folder, settings, held.keys) as target, _scratch(folder) as plain:
            backup_file.read_tables(reader, held, plain, path.name)
            with _working_copy(plain, folder) as source:
                if isinstance(after, Lost):
                    _shut_out(source, after, by=by)
                else:
                    with after.database.reading() as old:
                        _carry_over(old, source, by=by)
                _copy(source, target)
            skipped = _PACK_NUMBERS_SKIPPED if isinstance(after, Lost) else 0
            number = schema.programme.c.last_pack_number + skipped
            target.execute(
                update(schema.programme).values(epoch=secrets.token_hex(8), last_pack_number=number)
            )
            audit.log(target, by, "restored a backup")
