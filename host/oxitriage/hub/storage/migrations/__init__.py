"""Schema changes, as Alembic revisions in `versions/`. All of an upgrade is one transaction."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy
from sqlalchemy import Connection

from oxitriage.errors import BadInput
from oxitriage.hub.storage.schema import REVISION

if TYPE_CHECKING:
    from alembic.config import Config


def revision_of(connection: Connection) -> str | None:
    if not sqlalchemy.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision and revision > REVISION:  # Revisions are numbered, with leading zeros.
        raise BadInput("This hub's database was made by a newer oxitriage: update oxitriage.")
    return revision


def configuration(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    from alembic import command

    revision_of(connection)
    command.upgrade(configuration(connection), "head")
