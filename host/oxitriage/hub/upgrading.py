"""Brings a hub's database up to this version."""

from sqlalchemy import Connection

from oxitriage.hub.patients.histories import refresh_all
from oxitriage.hub.storage import migrations


def upgrade(connection: Connection) -> None:
    """Migrate the tables, and then derive the summaries again, since the rules for them may have changed."""
    before = migrations.revision_of(connection)
    migrations.upgrade(connection)
    if migrations.revision_of(connection) != before:
        refresh_all(connection)
