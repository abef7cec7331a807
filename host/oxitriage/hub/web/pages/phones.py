"""The phone pages: status, enrolment codes, revocation and recovery."""

import re
import time
from typing import Annotated, Any

import segno
from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import Connection

from oxitriage.errors import BadInput
from oxitriage.hub import languages, workers
from oxitriage.hub.access import phones, sites
from oxitriage.hub.patients import tallies
from oxitriage.hub.probes import commissioned
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage import audit
from oxitriage.hub.storage.row_security import sites_of
from oxitriage.hub.web.context import CurrentHub
from oxitriage.hub.web.login import Supervisor, SupervisorForm
from oxitriage.hub.web.rendering import render

SILENT_DAYS = 7
WRONG_CLOCK_S = 600

router = APIRouter()
Number = Annotated[int, Path(ge=1, lt=2**31)]


def alerts_for(phone: phones.Phone, newest_pack: int) -> set[str]:
    """The problems with a phone that need the supervisor's attention."""
    silent_from_s = time.time() - SILENT_DAYS * 86400
    if not phone.credential_digest:  # Never synced, but possibly in use: a phone enrols offline.
        is_silent = phone.code_digest and phone.code_expires_s - phones.CODE_DAYS * 86400 < silent_from_s
        return {"silent"} if is_silent else set()
    if phone.contact_s is None:
        return set()
    found = {
        "silent": phone.contact_s < silent_from_s,
        "clock": abs(phone.clock_error_s or 0) > WRONG_CLOCK_S,
        "pack": phone.pack_version != newest_pack,
        "refused": bool(phone.refused),
    }
    return {alert for alert, applies in found.items() if applies}


def with_alerts(connection: Connection) -> list[tuple[phones.Phone, set[str]]]:
    fleet = phones.listed(connection)
    in_force = {site: packs.newest_version(connection, site) for site in {phone.site for phone in fleet}}
    return [(phone, alerts_for(phone, in_force[phone.site])) for phone in fleet]


@router.get("/phones")
def fleet_page(request: Request, hub: CurrentHub, user: Supervisor) -> Response:
    audit.log_reading(hub.database, user, "viewed the phones")
    with hub.database.reading() as connection:
        values: dict[str, Any] = {
            "fleet": sorted(with_alerts(connection), key=lambda pair: not pair[1]),
            "probes": tallies.latest_probes(connection),
            "listed": commissioned(connection),
            "sites": _site_choices(connection),
        }
    return render(request, "phones.html", now_s=time.time(), **values)


def _site_choices(connection: Connection) -> list[tuple[str, str]]:
    none = [("", languages._("No site"))] if sites_of(connection) is None else []
    return [(site.name, site.name) for site in sites.listed(connection)] + none


def _invitation(request: Request, worker: str, link: str) -> Response:
    image = segno.make(link, error="l").svg_data_uri(scale=5, light="white")
    return render(request, "invitation.html", worker=worker, link=link, image=image, days=phones.CODE_DAYS)


@router.post("/phones")
def invite(request: Request, hub: CurrentHub, user: Supervisor, form: SupervisorForm) -> Response:
    worker = form.text("worker")
    return _invitation(request, worker, phones.invite(hub, worker, site=form.text("site"), by=user))


def _phone_page(request: Request, hub: CurrentHub, number: int, recovery_code: str | None = None) -> Response:
    with hub.database.reading() as connection:
        phone, choices = phones.by_id(connection, number), _site_choices(connection)
        newest_pack, fleet = packs.newest_version(connection, phone.site), phones.listed(connection)
        child_count = workers.child_count(connection, phone)
    values: dict[str, Any] = {
        "sites": choices,
        "colleagues": [colleague for colleague in fleet if colleague.id != phone.id],
        "child_count": child_count,
        "alerts": alerts_for(phone, newest_pack),
        "recovery_code": recovery_code,
        "earlier_codes": phones.earlier_recovery_codes(hub, phone) if recovery_code else [],
        "now_s": time.time(),
    }
    return render(request, "phone.html", phone=phone, **values)


@router.get("/phones/{number}")
def phone_page(request: Request, hub: CurrentHub, _: Supervisor, number: Number) -> Response:
    return _phone_page(request, hub, number)


@router.post("/phones/{number}/code")
def invite_again(
    request: Request, hub: CurrentHub, user: Supervisor, _: SupervisorForm, number: Number
) -> Response:
    with hub.database.reading() as connection:
        worker = phones.by_id(connection, number).worker
    return _invitation(request, worker, phones.invite(hub, worker, again=True, by=user))


@router.post("/phones/{number}/revoke")
def revoke(hub: CurrentHub, user: Supervisor, _: SupervisorForm, number: Number) -> Response:
    with hub.database.writing() as connection:
        phones.revoke(connection, phones.by_id(connection, number), by=user)
    return RedirectResponse(f"/phones/{number}", 303)


@router.post("/phones/{number}/recover")
def recover(
    request: Request, hub: CurrentHub, user: Supervisor, _: SupervisorForm, number: Number
) -> Response:
    with hub.database.reading() as connection:
        phone = phones.by_id(connection, number)
    return _phone_page(request, hub, number, phones.recovery_code(hub, phone, by=user))


@router.post("/phones/{number}/name")
def rename(hub: CurrentHub, user: Supervisor, form: SupervisorForm, number: Number) -> Response:
    with hub.database.writing() as connection:
        workers.rename(connection, phones.by_id(connection, number), form.text("worker"), by=user)
    return RedirectResponse(f"/phones/{number}", 303)


@router.post("/phones/{number}/site")
def move(hub: CurrentHub, user: Supervisor, form: SupervisorForm, number: Number) -> Response:
    with hub.database.writing() as connection:
        phone = phones.by_id(connection, number)
        site = form.text("site") and sites.by_name(connection, form.text("site")).name
        workers.move(hub, connection, phone, site, with_visits=bool(form.text("with_visits")), by=user)
    return RedirectResponse(f"/phones/{number}", 303)


@router.post("/phones/{number}/hand-over")
def hand_over(hub: CurrentHub, user: Supervisor, form: SupervisorForm, number: Number) -> Response:
    if not (re.fullmatch(r"[0-9]{1,9}", form.text("phone")) and form.text("sure")):
        raise BadInput(languages._("Choose the colleague, and tick the box to say that you mean it."))
    with hub.database.writing() as connection:
        phone, colleague = phones.by_id(connection, number), phones.by_id(connection, int(form.text("phone")))
        workers.hand_over_all(connection, phone, colleague, by=user)
    return RedirectResponse(f"/phones/{colleague.id}", 303)
