"""Creates a new hub, with its first supervisor."""

import secrets
from pathlib import Path

from sqlalchemy import insert

from oxitriage.hub.access import accounts
from oxitriage.hub.formats.keys import Keys
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.programme import Settings, creating_hub


def create_hub(folder: Path, settings: Settings, *, user: str, password: str) -> None:
    with creating_hub(folder, settings, Keys.generate()) as connection:
        row = {"id": settings.id, "epoch": secrets.token_hex(8), "last_pack_number": 0}
        connection.execute(insert(schema.programme), row)
        accounts.add_supervisor(connection, user, password, by=user)
