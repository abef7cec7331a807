"""The model pack pages: the pack in force, the next one's preview, and its signing."""

from collections import Counter
from dataclasses import replace
from typing import Annotated, Any, get_args
from urllib.parse import urlencode

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError
from sqlalchemy import select

from oxitriage.errors import BadInput
from oxitriage.files.scratch import scratch_folder
from oxitriage.hub.languages import _
from oxitriage.hub.patients import tallies
from oxitriage.hub.publishing import packs, score_modes, site_changes
from oxitriage.hub.publishing.pack_changes import ScoreMode, is_silent, read_pack_or_model
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.web.context import CurrentHub
from oxitriage.hub.web.login import Form, Supervisor, SupervisorForm
from oxitriage.hub.web.pack_preview import PackSite, places, show_preview
from oxitriage.hub.web.pack_settings import HOSPITAL, PERCENTAGES, change_in
from oxitriage.hub.web.rendering import render
from oxitriage_models import load_pack

router = APIRouter()
Version = Annotated[int, Path(ge=0, le=10**12)]

_MAX_NOTE_CHARS = 2000


@router.get("/packs")
def pack_page(request: Request, hub: CurrentHub, _user: Supervisor, site: PackSite) -> Response:
    """A site's history has the programme's packs too, and the programme's has every site's."""
    table = schema.packs
    listed = select(*table.c["version", "site", "at_s", "user_name", "note"]).order_by(table.c.version.desc())
    if site:
        listed = listed.where(table.c.site.is_(None) | (table.c.site == site))
    with hub.database.reading() as connection:
        history, fleet = connection.execute(listed).all(), tallies.fleet(connection)
        choices = places(connection)
        in_force = {place: packs.newest_version(connection, place or None) for place, _label in choices}
        pack = packs.newest(connection, site)
        apart = [] if site else packs.sites_with_own_pack(connection)
    return render(
        request,
        "packs.html",
        site=site or "",
        places=choices,
        in_force=in_force,
        apart=apart,
        history=history,
        pack=pack,
        uptake=Counter(p.pack_version for p in fleet if p.credential_digest and site in (None, p.site)),
        limits={
            setting: value for setting in PERCENTAGES if (value := setting.as_field(setting.value_in(pack)))
        },
        title_of=packs.title_of,
        is_silent=is_silent(pack),
        score=score_modes.mode_of(pack, after_study=True),
        scores=score_modes.DESCRIPTIONS,
    )


def _changed_score(form: Form) -> ScoreMode | None:
    chosen = (mode for mode in get_args(ScoreMode) if mode == form.text("score"))
    return next(chosen, None) if form.has_changed("score") else None


def _weather(hub: Hub, form: Form) -> list[dict[str, Any]]:
    from oxitriage.hub.publishing.weather import read_weather

    with scratch_folder(hub.folder) as folder:
        path = folder / "the weather file"
        path.write_bytes(form.files("weather")[0].file.read())
        return read_weather(path)


@router.post("/packs")
def preview(
    request: Request, hub: CurrentHub, user: Supervisor, form: SupervisorForm, site: PackSite
) -> Response:
    with hub.database.reading() as connection:
        typed = change_in(form, (*PERCENTAGES, HOSPITAL), packs.newest(connection, site))
    change = replace(
        typed,
        files=[read_pack_or_model(upload.file.read()) for upload in form.files("file")],
        weather=_weather(hub, form) if form.files("weather") else (),
        hide_score=bool(form.text("hide_score")) if form.has_changed("hide_score") else None,
        admission_score=_changed_score(form),
    )
    note = packs.change_note(change.describe(), form.text("note"))
    return show_preview(request, hub, change, site=site, note=note, by=user)


@router.post("/packs/{version}/again")
def preview_going_back(
    request: Request,
    hub: CurrentHub,
    user: Supervisor,
    _form: SupervisorForm,
    version: Version,
    site: PackSite,
) -> Response:
    with hub.database.reading() as connection:
        change = packs.going_back(connection, version, site)
    return show_preview(
        request, hub, change, site=site, note=packs.describe_going_back(version, site), by=user
    )


@router.post("/packs/confirmed")
def publish(hub: CurrentHub, user: Supervisor, form: SupervisorForm) -> Response:
    if not form.text("sure"):
        raise BadInput(_("Nothing was published: tick the box to say that you mean it."))
    pack, site = load_pack(form.raw("pack")), form.text("site")
    try:
        own_changes = site_changes.from_text(form.raw("own_changes"))
    except ValidationError:
        raise BadInput(
            _("Nothing was published, since the pack in force has changed: start again.")
        ) from None
    packs.publish(
        hub,
        packs.Replacement(lambda _in_force: pack, own_changes),
        site=site or None,
        note=form.text("note")[:_MAX_NOTE_CHARS],
        confirmed=True,
        replaces=form.text("replaces"),
        by=user,
    )
    return RedirectResponse(f"/packs?{urlencode({'site': site})}" if site else "/packs", 303)


@router.get("/packs/{version}/file")
def pack_file(hub: CurrentHub, _user: Supervisor, version: Version) -> Response:
    with hub.database.reading() as connection:
        text = packs.envelope(connection, version)
    disposition = {"Content-Disposition": f'attachment; filename="pack-{version}.json"'}
    return Response(text, media_type="application/json", headers=disposition)
