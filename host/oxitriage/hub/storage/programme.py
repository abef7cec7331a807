"""A programme's folder: its settings, its keys and, unless a URL names another, its database."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

import sqlalchemy
from pydantic import AfterValidator, ConfigDict, ValidationError
from sqlalchemy import Connection, select

from oxitriage.errors import BadInput
from oxitriage.files.output import filling
from oxitriage.files.scratch import sweep
from oxitriage.hub.errors import first_validation_error
from oxitriage.hub.formats.documents import StrictModel, read
from oxitriage.hub.formats.keys import Keys
from oxitriage.hub.names import tidy_name
from oxitriage.hub.storage import migrations, schema
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.row_security import Limit

SETTINGS, KEYS, SQLITE = "hub.json", "keys.json", "hub.sqlite3"
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def require_secure(url: str) -> str:
    """Require HTTPS, or localhost.

    Credentials go to this URL, and the app's browser APIs need a secure origin.
    """
    parts = urlsplit(url)
    if not parts.hostname or (
        parts.scheme != "https" and (parts.scheme, parts.hostname in LOOPBACK) != ("http", True)
    ):
        raise ValueError("it must start with https://, or http://localhost for a trial")
    if parts.query or parts.fragment or parts.username or len(url) > 200:
        raise ValueError("it must be a plain address of at most 200 characters")
    return url


def _origin(url: str) -> str:
    if urlsplit(url).path.strip("/"):
        raise ValueError("the hub needs a host name of its own, with no path")
    return url.rstrip("/")


class Settings(StrictModel):
    model_config = ConfigDict(extra="forbid")  # People edit this file, and a misspelt key must not pass.

    format: Literal["oxitriage-hub"] = "oxitriage-hub"
    format_version: Literal[1] = 1
    id: str
    name: str
    url: Annotated[str, AfterValidator(require_secure), AfterValidator(_origin)] | None = None
    """Where phones reach the hub. With none, everything travels by file."""
    app_url: Annotated[str, AfterValidator(require_secure)] | None = None
    """Where phones get the app, if not from the hub."""
    database: str | None = None
    demo: bool = False

    @classmethod
    def new(cls, name: str, *, demo: bool = False, **addresses: str | None) -> Self:
        fields = {"id": str(uuid.uuid4()), "name": tidy_name(name, "The programme's name"), "demo": demo}
        try:
            return cls.model_validate(fields | addresses)
        except ValidationError as error:
            raise BadInput(f"The settings cannot be used ({first_validation_error(error)}).") from None


@dataclass(frozen=True)
class Hub:
    folder: Path
    settings: Settings
    keys: Keys
    database: Database

    def limited(self, limit: Limit | None) -> Self:
        return replace(self, database=self.database.limited(limit))


def sweep_copies(folder: Path) -> None:
    """Remove the unencrypted copies of the data that a killed backup or restore left in a hub's folder."""
    sweep(folder)
    for copy in folder.glob(".copy-*"):  # Their name in 0.1.0.
        shutil.rmtree(copy, ignore_errors=True)


def _database(folder: Path, settings: Settings) -> Database:
    return Database.at(settings.database) if settings.database else Database.in_file(folder / SQLITE)


def require_empty(folder: Path, *, draft_name: str | None = None) -> None:
    """Raise BadInput unless the folder is empty, ignoring the temporary folder `draft_name` and its lock."""
    sweep(folder)
    if folder.exists() and (not folder.is_dir() or any(path.stem != draft_name for path in folder.iterdir())):
        raise BadInput(f"{folder} is not an empty folder, and is left as it is: choose another.")


@contextmanager
def creating_hub(folder: Path, settings: Settings, keys: Keys) -> Iterator[Connection]:
    """Create a hub atomically, yielding a connection to its empty tables. On failure nothing is left."""
    require_empty(folder)
    # Windows honours this mode in `mkdir`, but not in `chmod`.
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    with filling(folder, last=SETTINGS) as draft, closing(_database(draft, settings)) as database:
        require_empty(folder, draft_name=draft.name)  # Of two concurrent runs, the second fails here.
        texts = {KEYS: keys.model_dump_json(indent=2), SETTINGS: settings.model_dump_json(indent=2)}
        for name, text in (texts if settings.database else texts | {SQLITE: ""}).items():
            (draft / name).touch(0o600)
            (draft / name).write_text(text, encoding="utf-8")
        with database.writing() as connection:
            if sqlalchemy.inspect(connection).get_table_names():
                raise BadInput("That database already holds tables, and is left as it is: give an empty one.")
            migrations.upgrade(connection)
            yield connection


@contextmanager
def open_hub(folder: Path, *, upgrade: Callable[[Connection], None] | None = None) -> Iterator[Hub]:
    if not (folder / SETTINGS).is_file():
        raise BadInput(f"{folder} is not a hub's folder: `oxitriage hub init` makes one.")
    sweep_copies(folder)
    settings = read(Settings, (folder / SETTINGS).read_bytes(), "oxitriage-hub", what=SETTINGS)
    keys = read(Keys, (folder / KEYS).read_bytes(), "oxitriage-keys", what=KEYS)
    if not settings.database and not (folder / SQLITE).is_file():
        raise BadInput(f"{folder / SQLITE} is missing: restore the hub from a backup.")
    database = _database(folder, settings)
    database.sweep_copies = lambda: sweep_copies(folder)
    try:
        with database.writing() if upgrade else database.reading() as connection:
            _require_matching_database(connection, settings, may_be_older=upgrade is not None)
            if upgrade:
                upgrade(connection)
        yield Hub(folder, settings, keys, database)
    finally:
        database.close()


def _require_matching_database(connection: Connection, settings: Settings, *, may_be_older: bool) -> None:
    revision = migrations.revision_of(connection)
    if revision is None or connection.scalar(select(schema.programme.c.id)) != settings.id:
        raise BadInput("The database is not this programme's: check its URL, or restore from a backup.")
    if revision != schema.REVISION and not may_be_older:
        raise BadInput("This hub's database is from an older oxitriage: run `oxitriage hub upgrade`.")
