"""The programme's commissioned probes, taken in from a technician's list."""

from collections.abc import Iterable
from dataclasses import asdict

from sqlalchemy import Connection, delete, insert, select

from oxitriage.files.probe_list import ListedProbe, latest
from oxitriage.hub.storage import audit
from oxitriage.hub.storage.schema import probes


def commissioned(connection: Connection) -> list[ListedProbe]:
    rows = connection.execute(select(probes).order_by(probes.c.serial)).mappings()
    return [ListedProbe(**row) for row in rows]


def take_in(connection: Connection, listed: Iterable[ListedProbe], *, by: str) -> int:
    """Keep each probe's last commissioning, so that an old list changes nothing. Returns how many changed."""
    known = commissioned(connection)
    changed = set(latest([*listed, *known])) - set(known)
    for probe in changed:
        connection.execute(delete(probes).where(probes.c.serial == probe.serial))
        connection.execute(insert(probes).values(asdict(probe)))
    if changed:
        audit.log(connection, by, "took in a list of probes", len(changed))
    return len(changed)
