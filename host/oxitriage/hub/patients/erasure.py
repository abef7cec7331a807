"""Erases a child permanently. Only the random IDs remain, as tombstones that block later imports."""

from sqlalchemy import Connection, select

from oxitriage import history
from oxitriage.history import Erasure
from oxitriage.hub.access import phones
from oxitriage.hub.errors import NotFound
from oxitriage.hub.languages import _
from oxitriage.hub.patients.histories import Histories
from oxitriage.hub.storage import audit
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.row_security import sites_of
from oxitriage.hub.storage.schema import children


def erase_child(database: Database, child_id: str, *, by: str) -> list[str]:
    """Erase a child and return the deleted visits' IDs. An unknown child still gets a tombstone."""
    with database.writing() as connection:
        histories = Histories(connection, [child_id])
        if sites_of(connection) is not None and not histories.facts:
            raise NotFound(_("There is no such child. She may have been erased."))
        erasure = history.erasure_of(histories.facts.values(), child_id)
        histories.erase(erasure)
        histories.save()
        audit.log(connection, by, "erased a child", child_id)
    database.scrub()
    return erasure["visits"]


def erase_for_phone(database: Database, credential: str, asked: Erasure, *, heard_to: int) -> None:
    """Erase those of the children and visits that are this phone's to erase.

    A record that the office merged with one of them goes too, if the phone had not heard of the merge. If it
    had, and does not name the record, then the worker has split them again.
    """
    with database.writing() as connection:
        phone = phones.lock_sender(connection, credential)
        histories = Histories(connection, asked["children"], asked["visits"])
        unheard_merges = [
            fact
            for id_, fact in histories.facts.items()
            if fact["kind"] in ("merge", "retraction")
            and (fact["kind"] == "retraction" or fact["author"]["role"] == "office")
            and histories.rows[id_].number > heard_to
        ]
        allowed = [child for child in asked["children"] if histories.is_open_to(phone.id, [child])]
        new = [child for child in allowed if child not in histories.erased_children]
        merged = [record for child in new for record in history.erasure_of(unheard_merges, child)["children"]]
        visits = [visit for visit in asked["visits"] if histories.is_open_to(phone.id, [], visit)]
        histories.erase({"children": allowed + merged, "visits": visits}, phone.id)
        histories.save()
        for child_id in new:
            audit.log(connection, f"{phone.worker} (phone)", "erased a child", child_id)
    database.scrub()


def erased_children(connection: Connection, phone_id: int) -> list[str]:
    is_erased = children.c.phone_id == phone_id, children.c.erased.is_(True)
    return sorted(connection.scalars(select(children.c.id).where(*is_erased)))
