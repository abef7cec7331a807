"""The site pages: each site's workers and settings, and its own changes over the programme's pack."""

import json
from collections import Counter

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from oxitriage.hub.access import phones, sites
from oxitriage.hub.languages import _
from oxitriage.hub.names import tidy_name
from oxitriage.hub.publishing import packs, site_changes
from oxitriage.hub.web.context import CurrentHub
from oxitriage.hub.web.login import Supervisor, SupervisorForm
from oxitriage.hub.web.pack_preview import show_preview
from oxitriage.hub.web.pack_settings import OF_A_SITE, change_in
from oxitriage.hub.web.pages.phones import Number, with_alerts
from oxitriage.hub.web.rendering import render

router = APIRouter()


_LISTED = OF_A_SITE[:4]


@router.get("/sites")
def site_list(request: Request, hub: CurrentHub, _user: Supervisor) -> Response:
    with hub.database.reading() as connection:
        versions = {site: packs.newest_version(connection, site.name) for site in sites.listed(connection)}
        in_force = {version: packs.published(connection, version) for version in set(versions.values())}
        staff = Counter(phone.site for phone in phones.listed(connection))
    return render(request, "sites.html", versions=versions, packs=in_force, staff=staff, columns=_LISTED)


@router.post("/sites")
def add(hub: CurrentHub, user: Supervisor, form: SupervisorForm) -> Response:
    with hub.database.writing() as connection:
        name = sites.named(connection, tidy_name(form.text("site"), _("The site's name")), by=user)
        return RedirectResponse(f"/sites/{sites.by_name(connection, name).id}", 303)


@router.get("/sites/{number}")
def site_page(request: Request, hub: CurrentHub, _user: Supervisor, number: Number) -> Response:
    with hub.database.reading() as connection:
        site = sites.by_id(connection, number)
        version = packs.newest_version(connection, site.name)
        own, programme = packs.own_changes(connection, version), packs.newest(connection)
        fleet = [(phone, alerts) for phone, alerts in with_alerts(connection) if phone.site == site.name]
    in_form = {setting.path for setting in OF_A_SITE if setting.as_field(own.get(setting.path))}
    return render(
        request,
        "site.html",
        site=site,
        programme=programme,
        fields=[(setting, setting.as_field(own.get(setting.path))) for setting in OF_A_SITE],
        others=site_changes.describe({path: value for path, value in own.items() if path not in in_form}),
        fleet=fleet,
    )


@router.get("/sites/{number}/pack")
def pack_to_edit(hub: CurrentHub, _user: Supervisor, number: Number) -> Response:
    """Unsigned, as `hub pack --site` prints it."""
    with hub.database.reading() as connection:
        document = packs.newest(connection, sites.by_id(connection, number).name).document
    disposition = {"Content-Disposition": f'attachment; filename="site-{number}-pack.json"'}
    return Response(json.dumps(document, indent=1), media_type="application/json", headers=disposition)


@router.post("/sites/{number}/pack")
def change_pack(
    request: Request, hub: CurrentHub, user: Supervisor, form: SupervisorForm, number: Number
) -> Response:
    with hub.database.reading() as connection:
        site = sites.by_id(connection, number)
        pack = packs.newest(connection, site.name)
    change = change_in(form, OF_A_SITE, pack)
    note = packs.change_note(change.describe(), form.text("note"))
    return show_preview(request, hub, change, site=site.name, note=note, by=user)


@router.post("/sites/{number}/name")
def rename(hub: CurrentHub, user: Supervisor, form: SupervisorForm, number: Number) -> Response:
    with hub.database.writing() as connection:
        sites.rename(connection, sites.by_id(connection, number), form.text("site"), by=user)
    return RedirectResponse(f"/sites/{number}", 303)


@router.post("/sites/{number}/remove")
def remove(hub: CurrentHub, user: Supervisor, _form: SupervisorForm, number: Number) -> Response:
    with hub.database.writing() as connection:
        sites.remove(connection, sites.by_id(connection, number), by=user)
    return RedirectResponse("/sites", 303)
