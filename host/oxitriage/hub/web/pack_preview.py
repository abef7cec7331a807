"""The page that comes before every signature: what the pack would have changed."""

import json
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from sqlalchemy import Connection

from oxitriage.hub.access import sites
from oxitriage.hub.languages import _
from oxitriage.hub.next_pack import preview
from oxitriage.hub.patients import visits
from oxitriage.hub.publishing import packs, site_changes
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.storage.row_security import sites_of
from oxitriage.hub.web.context import CurrentHub
from oxitriage.hub.web.login import Supervisor
from oxitriage.hub.web.pack_settings import in_words
from oxitriage.hub.web.rendering import render

_CHILDREN_READ_AT_ONCE = 500


def places(connection: Connection) -> list[tuple[str, str]]:
    """What this login can publish for, as a form's values and labels. "" is the whole programme."""
    programme = [("", _("Every site"))] if sites_of(connection) is None else []
    return programme + [(site.name, site.name) for site in sites.listed(connection)]


def _pack_site(hub: CurrentHub, _user: Supervisor, site: str = "") -> str | None:
    with hub.database.reading() as connection:
        return sites.by_name(connection, site).name if site else places(connection)[0][0] or None


PackSite = Annotated[str | None, Depends(_pack_site)]
"""The site in the query. Without one it is the programme or, for a limited login, her first site."""


def show_preview(
    request: Request,
    hub: Hub,
    change: packs.Change,
    *,
    site: str | None,
    note: str,
    by: str,
    template: str = "confirm_pack.html",
    **values: Any,
) -> Response:
    """The page carries the whole pack, since a browser cannot send the chosen files again."""
    with hub.database.reading() as connection:
        planned = packs.plan(connection, change, site)
        replays = preview.replays(connection, planned, with_simulated=hub.settings.demo)
        ids = [child.visit.id for replay in replays.values() if replay for child in replay.downgrades]
        cases = {
            case.state.id: case
            for start in range(0, len(ids), _CHILDREN_READ_AT_ONCE)
            for case in visits.cases(
                connection, schema.visits.c.id.in_(ids[start : start + _CHILDREN_READ_AT_ONCE])
            )
        }
    if ids:
        audit.log_reading(hub.database, by, "listed visits", " ".join(ids))
    named, *followers = planned
    old, new = in_words(named.old), in_words(named.new)
    changed = {label: (old[label], value) for label, value in new.items() if value != old[label]}
    kept = [
        (follower.site, label, value)
        for follower in followers
        for label, value in in_words(follower.new).items()
        if label in changed and value != new[label]
    ]
    return render(
        request,
        template,
        site=named.site,
        note=note,
        effects=packs.large_changes(planned),
        changed=changed,
        kept=kept,
        replays=replays,
        cases=cases,
        days=preview.DAYS,
        document=json.dumps(named.new.document, separators=(",", ":")),
        own_changes=site_changes.to_text(named.own_changes) or "",
        replaces=packs.replaced_by(planned),
        **values,
    )
