"""Alembic runs this file, inside the transaction that `upgrade` was given."""

from alembic import context

from oxitriage.hub.storage.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
