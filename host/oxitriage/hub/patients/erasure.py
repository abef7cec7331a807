"""Erases a child permanently. Only the random IDs remain, as tombstones that block later imports."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, insert, select, update

from oxitriage.hub.access import phones
from oxitriage.hub.storage import audit
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.schema import children, erased_visits, revisions, visits


def erase(connection: Connection, child_id: str, *, by: str) -> list[str]:
    visit_ids = list(
        connection.scalars(delete(visits).where(visits.c.child_id == child_id).returning(visits.c.id))
    )
    if visit_ids:
        connection.execute(insert(erased_visits), [{"id": visit_id} for visit_id in visit_ids])
    # A visit that was moved to another child still names this one in its older revisions.
    connection.execute(delete(revisions).where(revisions.c.child_id == child_id))
    connection.execute(update(children).where(children.c.id == child_id), {"erased": True})
    audit.log(connection, by, "erased a child", child_id)
    return visit_ids


def erase_child(database: Database, child_id: str, *, by: str) -> list[str]:
    """Erase a child and return the deleted visits' IDs. An unknown child still gets a tombstone."""
    with database.writing() as connection:
        child = connection.execute(select(children).where(children.c.id == child_id)).first()
        if child is None:
            connection.execute(insert(children), {"id": child_id, "erased": True})
        elif child.phone_id:
            phones.lock_sender(connection, child.phone_id)
        visit_ids = erase(connection, child_id, by=by)
    database.scrub()
    return visit_ids


def claim(connection: Connection, phone_id: int, child_ids: Collection[str]) -> dict[str, bool]:
    """Assign new children to the phone. Returns, for those that it owns, whether each is erased."""
    rows = connection.execute(select(children).where(children.c.id.in_(child_ids))).all() if child_ids else []
    if unowned := [row.id for row in rows if row.phone_id is None]:
        connection.execute(update(children).where(children.c.id.in_(unowned)), {"phone_id": phone_id})
    if new := sorted(set(child_ids) - {row.id for row in rows}):
        connection.execute(
            insert(children), [{"id": id_, "phone_id": phone_id, "erased": False} for id_ in new]
        )
    return dict.fromkeys(new, False) | {
        row.id: row.erased for row in rows if row.phone_id in (None, phone_id)
    }


def erase_for_phone(database: Database, credential: str, child_ids: Collection[str]) -> None:
    """Erase those of the given children that belong to this phone."""
    with database.writing() as connection:
        phone = phones.lock_sender(connection, credential)
        to_erase = [
            child_id for child_id, erased in claim(connection, phone.id, child_ids).items() if not erased
        ]
        for child_id in to_erase:
            erase(connection, child_id, by=f"{phone.worker} (phone)")
    if to_erase:
        database.scrub()


def erased_children(connection: Connection, phone_id: int) -> list[str]:
    is_erased = children.c.phone_id == phone_id, children.c.erased.is_(True)
    return sorted(connection.scalars(select(children.c.id).where(*is_erased)))
