"""The programme's sites. Other tables hold a site's name, always as it is spelt here, or "" for none."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, case, delete, insert, select, true, update

from oxitriage.errors import BadInput
from oxitriage.hub.errors import NotFound
from oxitriage.hub.languages import _
from oxitriage.hub.names import folded, tidy_name
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.storage.row_security import require_every_site
from oxitriage.hub.storage.schema import phones, postings, sites, users

Site = Row[Any]

_NAMING_TABLES = [table for table in schema.metadata.sorted_tables if "site" in table.c]


def within(chosen: Collection[str] | None, column: ColumnElement[Any]) -> ColumnElement[bool]:
    """The condition that a column names one of these sites. None stands for all."""
    return true() if chosen is None else column.in_(sorted(chosen))


def listed(connection: Connection) -> Sequence[Site]:
    return connection.execute(select(sites).order_by(sites.c.key)).all()


def by_id(connection: Connection, number: int) -> Site:
    if site := connection.execute(select(sites).where(sites.c.id == number)).first():
        return site
    raise NotFound(_("There is no such site."))


def by_name(connection: Connection, name: str) -> Site:
    """In any letter case."""
    known = listed(connection)
    if site := next((site for site in known if site.key == folded(name)), None):
        return site
    names = ", ".join(site.name for site in known) or _("none")
    raise NotFound(_("No site is called '%(name)s'; the sites are: %(names)s.", name=name[:60], names=names))


def named(connection: Connection, typed: str, *, by: str) -> str:
    """The name of the site that was typed, which is added if it is new. Nothing typed is no site."""
    if name := connection.scalar(select(sites.c.name).where(sites.c.key == folded(typed))):
        return str(name)
    require_every_site(connection)
    if not typed.strip():
        return ""
    name = tidy_name(typed, _("The site's name"))
    connection.execute(insert(sites), {"name": name, "key": folded(name)})
    audit.log(connection, by, "added a site", name)
    return name


def respell(connection: Connection, names: dict[str, str]) -> None:
    """Replace old names by new ones wherever they are held. Two sites may swap names."""
    for table in _NAMING_TABLES if names else ():
        new_name = case(names, value=table.c.site)
        connection.execute(update(table).where(table.c.site.in_(names)).values(site=new_name))


def rename(connection: Connection, site: Site, new_name: str, *, by: str) -> None:
    require_every_site(connection)
    name = tidy_name(new_name, _("The site's name"))
    if connection.scalar(select(sites.c.id).where(sites.c.key == folded(name), sites.c.id != site.id)):
        raise BadInput(
            _("Another site is called %(name)s. To join the two, move this one's workers there.", name=name)
        )
    # Wait for the publishes and deliveries that have read the old name.
    connection.execute(select(phones.c.id).order_by(phones.c.id).with_for_update())
    connection.execute(select(schema.programme).with_for_update())
    connection.execute(update(sites).where(sites.c.id == site.id), {"name": name, "key": folded(name)})
    respell(connection, {site.name: name})
    audit.log(connection, by, "renamed a site", f"{site.name} → {name}")


def remove(connection: Connection, site: Site, *, by: str) -> None:
    """Only a site that nothing refers to, such as one made by a typing error."""
    require_every_site(connection)
    limits = connection.scalars(select(users.c.site_ids).where(users.c.site_ids.is_not(None))).all()
    if any(site.id in json.loads(ids) for ids in limits) or any(
        connection.scalar(select(table.c.site).where(table.c.site == site.name).limit(1))
        for table in _NAMING_TABLES
    ):
        raise BadInput(
            _("%(name)s stays, since it has had workers, visits or packs, or has a login.", name=site.name)
        )
    connection.execute(delete(sites).where(sites.c.id == site.id))
    audit.log(connection, by, "removed a site", site.name)


_POSTINGS = (
    select(phones.c.id, phones.c.site, postings.c.site, postings.c.until_s)
    .outerjoin(postings)
    .where(phones.c.id.in_(bindparam("phones", expanding=True)))
    .order_by(postings.c.id)
)


def site_finder(connection: Connection, phone_ids: Collection[int]) -> Callable[[int, int], str]:
    """A function from a phone and a time to the site that its worker had then."""
    present, earlier = {}, defaultdict[int, list[tuple[int, str]]](list)
    for phone_id, site, former_site, until_s in connection.execute(_POSTINGS, {"phones": list(phone_ids)}):
        present[phone_id] = site
        earlier[phone_id] += [(until_s, former_site)] if until_s else []
    return lambda phone_id, at_s: next(
        (site for until_s, site in earlier[phone_id] if at_s < until_s), present[phone_id]
    )
