"""The model pack pages: the pack in force, publishing, and rollback."""

import json
from collections import Counter
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from oxitriage.errors import BadInput
from oxitriage.files.scratch import scratch_folder
from oxitriage.hub.patients import tallies
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange, is_silent, read_pack_or_model
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.web.context import CurrentHub
from oxitriage.hub.web.login import Form, Supervisor, SupervisorForm
from oxitriage.hub.web.rendering import render
from oxitriage_models import Pack, load_pack

router = APIRouter()
Version = Annotated[int, Path(ge=0, le=10**12)]

_MAX_NOTE_CHARS = 2000
_RULES = {"hypoxaemia": "Refer when SpO₂ is under", "low_oxygen": "Review when SpO₂ is under"}
_THRESHOLDS = {"refer": "Refer from an admission risk of", "review": "Review from an admission risk of"}


def _editable_limits(pack: Pack) -> dict[str, tuple[str, str]]:
    """The label and the percentage of each limit that the form offers. A pack's file can set any other."""
    limits = {}
    for model in pack.models:
        for threshold in model.thresholds if model.name == "admission" else ():
            if threshold.name in _THRESHOLDS:
                limits[threshold.name] = _THRESHOLDS[threshold.name], f"{100 * threshold.at_least:.6g}"
    for rule in pack.rules:
        if rule.name in _RULES and rule.measurement and len(rule.measurement.limits) == 1:
            limits[rule.name] = _RULES[rule.name], f"{rule.measurement.limits[0]:g}"
    return limits


@router.get("/packs")
def pack_page(request: Request, hub: CurrentHub, _: Supervisor) -> Response:
    listed = [column for column in schema.packs.c if column is not schema.packs.c.envelope]
    with hub.database.reading() as connection:
        history = connection.execute(select(*listed).order_by(schema.packs.c.version.desc())).all()
        pack, fleet = packs.newest(connection), tallies.fleet(connection)
    uptake = Counter(phone.pack_version for phone in fleet if phone.credential_digest)
    values: dict[str, Any] = {"limits": _editable_limits(pack), "is_silent": is_silent(pack)}
    return render(request, "packs.html", history=history, pack=pack, uptake=uptake, **values)


def _changed_pct(form: Form, names: dict[str, str]) -> dict[str, Decimal]:
    try:
        changed = {name: Decimal(form.text(name)) for name in names if form.has_changed(name)}
        if all(0 < value <= 100 for value in changed.values()):
            return changed
    except InvalidOperation:
        pass
    raise BadInput("Each limit must be a percentage above 0 and up to 100.")


def _weather(hub: Hub, form: Form) -> list[dict[str, Any]]:
    from oxitriage.hub.publishing.weather import read_weather

    with scratch_folder(hub.folder) as folder:
        path = folder / "the weather file"
        path.write_bytes(form.files("weather")[0].file.read())
        return read_weather(path)


@router.post("/packs")
def publish(hub: CurrentHub, user: Supervisor, form: SupervisorForm) -> Response:
    thresholds = _changed_pct(form, _THRESHOLDS)
    change = PackChange(
        files=[read_pack_or_model(upload.file.read()) for upload in form.files("file")],
        limits={rule: float(pct) for rule, pct in _changed_pct(form, _RULES).items()},
        settings={f"admission.thresholds.{name}": float(pct / 100) for name, pct in thresholds.items()},
        weather=_weather(hub, form) if form.files("weather") else (),
        hide_score=bool(form.text("hide_score")) if form.has_changed("hide_score") else None,
    )
    packs.publish(hub, change, note=packs.change_note(change.describe(), form.text("note")), by=user)
    return RedirectResponse("/packs", 303)


def _identity(pack: Pack) -> str:
    return f"{pack.name} {pack.version}"


def ask_to_confirm(request: Request, error: packs.NeedsConfirmation) -> Response:
    """The page carries the whole pack, since a browser cannot send the chosen files again."""
    return render(
        request,
        "confirm_pack.html",
        effects=error.effects,
        document=json.dumps(error.pack.document, separators=(",", ":")),
        replaces=_identity(error.replaces),
        note=error.note,
    )


@router.post("/packs/confirmed")
def publish_confirmed(hub: CurrentHub, user: Supervisor, form: SupervisorForm) -> Response:
    def change(in_force: Pack) -> Pack:
        if _identity(in_force) != form.text("replaces"):
            raise BadInput("Nothing was published, since the pack in force has changed: start again.")
        return load_pack(form.raw("pack"))

    if not form.text("sure"):
        raise BadInput("Nothing was published: tick the box to say that you mean it.")
    packs.publish(hub, change, note=form.text("note")[:_MAX_NOTE_CHARS], confirmed=True, by=user)
    return RedirectResponse("/packs", 303)


@router.post("/packs/{version}/again")
def roll_back(hub: CurrentHub, user: Supervisor, _: SupervisorForm, version: Version) -> Response:
    packs.roll_back(hub, version, by=user)
    return RedirectResponse("/packs", 303)


@router.get("/packs/{version}/file")
def pack_file(hub: CurrentHub, _: Supervisor, version: Version) -> Response:
    with hub.database.reading() as connection:
        text = packs.envelope(connection, version)
    disposition = {"Content-Disposition": f'attachment; filename="pack-{version}.json"'}
    return Response(text, media_type="application/json", headers=disposition)
