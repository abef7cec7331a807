"""Changes to the staff: a worker's name, her site, and who has her children."""

import time

from sqlalchemy import Connection, delete, exists, func, insert, select, update

from oxitriage.errors import BadInput
from oxitriage.hub.access import phones, sites
from oxitriage.hub.access.phones import Phone
from oxitriage.hub.languages import N_, _
from oxitriage.hub.names import folded, tidy_name
from oxitriage.hub.patients.histories import Histories
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.storage.row_security import require_every_site

_BATCH_SIZE = 500


def rename(connection: Connection, phone: Phone, new_name: str, *, by: str) -> None:
    """Her phone and any unused code go on working, and the phone takes the name from its next receipt."""
    name = tidy_name(new_name, _("The worker's name"))
    if phones.holder_of_name(connection, name) not in (None, phone.id):
        raise BadInput(_("Another worker is called %(name)s: give a fuller name.", name=name))
    values = {"worker": name, "worker_key": folded(name)}
    connection.execute(update(schema.phones).where(schema.phones.c.id == phone.id), values)
    audit.log(connection, by, "renamed a worker", f"{phone.worker} → {name}")


def move(
    hub: Hub, connection: Connection, phone: Phone, to: str, *, with_visits: bool = False, by: str
) -> None:
    """Move her, with her children, to a site, or with "" to none.

    Her earlier visits stay with the site where they were made, unless `with_visits` says that it was wrong.
    """
    phone, site = phones.lock_sender(connection, phone.id), sites.named(connection, to, by=by)
    if with_visits:
        require_every_site(connection)
        connection.execute(delete(schema.postings).where(schema.postings.c.phone_id == phone.id))
        connection.execute(update(schema.visits).where(schema.visits.c.phone_id == phone.id), {"site": site})
    elif site == phone.site:
        return
    else:
        left = {"phone_id": phone.id, "site": phone.site, "until_s": int(time.time())}
        connection.execute(insert(schema.postings), left)
    connection.execute(update(schema.phones).where(schema.phones.c.id == phone.id), {"site": site})
    # She may have her old site's newest pack, even if she has not said so yet.
    held = max(phone.pack_version or 0, packs.newest_version(connection, phone.site))
    packs.outrank(hub, connection, site, held, note="signed again for a worker who moved here", by=by)
    deed = N_("moved a worker and her visits" if with_visits else "moved a worker")
    audit.log(connection, by, deed, f"{phone.worker} → {site}")


def child_count(connection: Connection, phone: Phone) -> int:
    """Merged records count once."""
    has_visit = exists().where(schema.visits.c.child_id == schema.children.c.id)
    hers = select(func.count()).where(schema.children.c.phone_id == phone.id, has_visit)
    return connection.execute(hers).scalar_one()


def hand_over_all(connection: Connection, phone: Phone, colleague: Phone, *, by: str) -> None:
    """Give all her children to a colleague. Her visits stay hers."""
    if colleague.id == phone.id:
        raise BadInput(_("Choose another worker than herself."))
    phones.require_unrevoked(colleague)
    for phone_id in sorted((phone.id, colleague.id)):
        phones.lock_sender(connection, phone_id)
    hers = schema.children.c.phone_id == phone.id, schema.children.c.erased.is_(False)
    records = connection.scalars(select(schema.children.c.id).where(*hers)).all()
    for start in range(0, len(records), _BATCH_SIZE):
        histories = Histories(connection, batch := records[start : start + _BATCH_SIZE])
        histories.hand_over(set(batch), colleague.id)
        histories.save()
    audit.log(connection, by, "handed all children over", f"{phone.worker} → {colleague.worker}")
