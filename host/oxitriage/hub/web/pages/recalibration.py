"""The page that recalibrates the admission score on local outcomes, and ends in a pack's preview."""

from datetime import date
from typing import Any

from fastapi import APIRouter, Request, Response

from oxitriage.errors import BadInput
from oxitriage.hub.languages import _
from oxitriage.hub.next_pack import recalibration
from oxitriage.hub.patients.tallies import Scope
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage.hub.web.context import CurrentHub, Days
from oxitriage.hub.web.login import Form, Supervisor, SupervisorForm
from oxitriage.hub.web.pack_preview import PackSite, places, show_preview
from oxitriage.hub.web.rendering import render
from oxitriage_models import load_model
from oxitriage_study.errors import StudyError

router = APIRouter()


@router.get("/packs/recalibrate")
def recalibration_page(
    request: Request, hub: CurrentHub, _user: Supervisor, site: PackSite, days: Days = 365
) -> Response:
    with hub.database.reading() as connection:
        scope = Scope(days, with_simulated=hub.settings.demo)
        admitted, others = recalibration.outcomes(connection, scope, site)
        values: dict[str, Any] = {"admitted": admitted, "others": others, "places": places(connection)}
    return render(request, "recalibrate.html", site=site, days=days, fewest=recalibration.fewest, **values)


def _sensitivity(form: Form) -> float | None:
    if not form.text("sensitivity"):
        return None
    if not 1 <= (pct := form.number("sensitivity")) <= 100:
        raise BadInput(_("The share of admissions must be a percentage from 1 to 100."))
    return float(pct / 100)


@router.post("/packs/recalibrate")
def recalibrate(
    request: Request,
    hub: CurrentHub,
    user: Supervisor,
    form: SupervisorForm,
    site: PackSite,
    days: Days = 365,
) -> Response:
    update: recalibration.Update = "slope" if form.text("update") == "slope" else "intercept"
    scope = Scope(days, with_simulated=hub.settings.demo)
    try:
        with hub.database.reading() as connection:
            pack = packs.newest(connection, site)
            study = recalibration.recalibrated(
                connection, pack, scope, site, update, sensitivity=_sensitivity(form)
            )
        if study.document is None:
            raise StudyError(study.objection)
    except StudyError as error:
        raise BadInput(_("The score stays as it is. %(reason)s", reason=str(error))) from None
    change = PackChange(files=[load_model(study.document)])
    return show_preview(
        request,
        hub,
        change,
        site=site,
        note=packs.change_note(change.describe(), f"recalibrated on {study.flow.rows:,} visits"),
        by=user,
        template="recalibrated.html",
        study=study,
        later_from=date.fromisoformat(str(study.later_from)),
    )
