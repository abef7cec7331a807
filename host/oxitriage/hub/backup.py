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
from oxitriage.hub.storage.programme import Hub, creating_hub

_TRANSIENT = schema.sessions, schema.submissions, schema.failures
_BACKED_UP = [table for table in schema.metadata.sorted_tables if table not in _TRANSIENT]
# After losing a hub, skip this many versions: phones may hold later packs, and accept only higher versions.
_PACK_NUMBERS_SKIPPED = 1000


def _copy(source: Connection, target: Connection, tables: Iterable[Table] = _BACKED_UP) -> None:
    for table in tables:
        batch_size = 20 if table in (schema.recordings, schema.packs) else 1000
        for rows in (
            source.execute(select(table).execution_options(yield_per=batch_size)).mappings().partitions()
        ):
            target.execute(insert(table), [dict(row) for row in rows])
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
            migrations.upgrade(connection)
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


def _reapply_erasures(old: Connection, copy: Connection, *, by: str) -> None:
    children = schema.children
    known = {row.id: row.erased for row in copy.execute(select(children))}
    for child in old.execute(select(children).where(children.c.erased.is_(True))):
        if child.id not in known:
            copy.execute(insert(children), {"id": child.id, "phone_id": child.phone_id, "erased": True})
        elif not known[child.id]:
            erasure.erase(copy, child.id, by=by)
    erased_since = set(old.scalars(select(schema.erased_visits))) - set(
        copy.scalars(select(schema.erased_visits))
    )
    for visit_id in erased_since:
        copy.execute(delete(schema.visits).where(schema.visits.c.id == visit_id))
        copy.execute(insert(schema.erased_visits), {"id": visit_id})


def _carry_over(old: Connection, copy: Connection, *, by: str) -> None:
    """Copy everything but the visits from the old hub, so that no erasure, revocation or pack is undone."""
    log = schema.audit
    last_entry = copy.execute(select(log).order_by(log.c.id.desc()).limit(1)).one()
    if old.execute(select(log).where(log.c.id == last_entry.id)).first() != last_entry:
        raise BadInput(
            "That hub knows less than this backup: name one that came after it, or else use --hub-lost."
        )
    replaced = schema.programme, schema.users, schema.packs, schema.audit
    for table in replaced:
        copy.execute(delete(table))
    _copy(old, copy, replaced)
    phones = schema.phones
    for phone in old.execute(select(phones)).mappings():
        same_phone = phones.c.id == phone["id"], phones.c.worker_key == phone["worker_key"]
        if not copy.execute(update(phones).where(*same_phone), dict(phone)).rowcount:
            copy.execute(insert(phones), dict(phone))
    _reapply_erasures(old, copy, by=by)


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
) -> None:
    """Create a new hub from a backup. A new epoch makes phones resend everything, including erasures."""
    with path.open("rb") as reader:
        backup_secrets = backup_file.read_secrets(reader, passphrase, path.name)
        if isinstance(after, Hub) and after.settings.id != backup_secrets.settings.id:
            raise BadInput(f"{after.folder} is another programme than the backup's.")
        settings = backup_secrets.settings.model_copy(update={"database": database_url})
        with creating_hub(folder, settings, backup_secrets.keys) as target, _scratch(folder) as plain:
            backup_file.read_tables(reader, backup_secrets, plain, path.name)
            with _working_copy(plain, folder) as source:
                if isinstance(after, LostHub):
                    _reset_access(source, after, by=by)
                else:
                    with after.database.reading() as old:
                        _carry_over(old, source, by=by)
                _copy(source, target)
            skipped = _PACK_NUMBERS_SKIPPED if isinstance(after, LostHub) else 0
            number = schema.programme.c.last_pack_number + skipped
            target.execute(
                update(schema.programme).values(epoch=secrets.token_hex(8), last_pack_number=number)
            )
            audit.log(target, by, "restored a backup")
