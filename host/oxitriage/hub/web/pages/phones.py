"""The phone pages: status, enrolment codes, revocation and recovery."""

import time
from typing import Annotated, Any

import segno
from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import RedirectResponse

from oxitriage.hub.access import phones
from oxitriage.hub.patients import tallies
from oxitriage.hub.probes import commissioned
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage import audit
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


@router.get("/phones")
def fleet_page(request: Request, hub: CurrentHub, user: Supervisor) -> Response:
    audit.log_reading(hub.database, user, "viewed the phones")
    with hub.database.reading() as connection:
        newest_pack = packs.newest_version(connection)
        fleet = [(phone, alerts_for(phone, newest_pack)) for phone in tallies.fleet(connection)]
        probes = tallies.latest_probes(connection)
        listed = commissioned(connection)
    fleet.sort(key=lambda pair: not pair[1])
    return render(request, "phones.html", fleet=fleet, probes=probes, listed=listed, now_s=time.time())


def _invitation(request: Request, worker: str, link: str) -> Response:
    image = segno.make(link, error="l").svg_data_uri(scale=5, light="white")
    return render(request, "invitation.html", worker=worker, link=link, image=image, days=phones.CODE_DAYS)


@router.post("/phones")
def invite(request: Request, hub: CurrentHub, user: Supervisor, form: SupervisorForm) -> Response:
    worker = form.text("worker")
    return _invitation(request, worker, phones.invite(hub, worker, site=form.text("site"), by=user))


def _phone_page(request: Request, hub: CurrentHub, number: int, recovery_code: str | None = None) -> Response:
    with hub.database.reading() as connection:
        phone, newest_pack = phones.by_id(connection, number), packs.newest_version(connection)
    values: dict[str, Any] = {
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
