"""The referral pages: who arrived and how soon, who has not been heard of, and the hospital's reply."""

from collections import Counter
from dataclasses import fields, replace
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import TypeAdapter, ValidationError

from oxitriage.errors import BadInput
from oxitriage.hub.access import sites
from oxitriage.hub.formats.records import Id
from oxitriage.hub.languages import _
from oxitriage.hub.patients import referrals, tallies, visits
from oxitriage.hub.patients.referrals import KINDS, HospitalReport, Kind
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.web import story
from oxitriage.hub.web.context import PAGE_ROWS, AllTimeScope, CurrentHub, PageNumber
from oxitriage.hub.web.login import AnyUser, AnyUserForm
from oxitriage.hub.web.rendering import render

router = APIRouter()

_REPORT = TypeAdapter(HospitalReport)


@router.get("/referrals")
def referral_list(
    request: Request,
    hub: CurrentHub,
    user: AnyUser,
    scope: AllTimeScope,
    kind: Kind = "not_heard_of",
    urgency: Literal["", "now", "today"] = "",
    site: str = "",
    page: PageNumber = 0,
) -> Response:
    with hub.database.reading() as connection:
        site_choices = [(place.name, place.name) for place in sites.listed(connection)]
        if site:
            site = sites.by_name(connection, site).name
            scope = replace(scope, sites=frozenset([site]))
    conditions = [*scope.on(schema.visits), KINDS[kind]]
    conditions += [schema.visits.c.urgency == urgency] if urgency else []
    with hub.database.reading() as connection:
        counts, fleet = referrals.by_urgency(connection, scope), tallies.fleet(connection)
        cases = list(
            visits.cases(connection, *conditions, newest_first=True, count=PAGE_ROWS, skip=page * PAGE_ROWS)
        )
    audit.log_reading(hub.database, user, "listed visits", " ".join(case.visit.id for case in cases))
    total = sum(counts.values(), Counter[str]())
    return render(
        request,
        "referrals.html",
        cases=cases,
        counts=counts,
        total=total,
        kind=kind,
        urgency=urgency,
        site=site,
        site_choices=site_choices,
        scope=scope,
        fleet=fleet,
        page=page,
        has_more=(page + 1) * PAGE_ROWS < (counts[urgency] if urgency else total)[kind],
        outcome_parts=story.outcome_parts,
    )


@router.get("/visits/{visit_id}/referral")
def result_page(request: Request, hub: CurrentHub, user: AnyUser, visit_id: Id) -> Response:
    with hub.database.reading() as connection:
        case = visits.case(connection, visit_id)
    audit.log_reading(hub.database, user, "viewed a visit", visit_id)
    return render(request, "referral_result.html", case=case, outcome_parts=story.outcome_parts)


@router.post("/visits/{visit_id}/referral")
def enter_result(hub: CurrentHub, user: AnyUser, form: AnyUserForm, visit_id: Id) -> Response:
    # A browser counts a line's end as one letter, and sends two.
    typed = {field.name: form.text(field.name).replace("\r\n", "\n") for field in fields(HospitalReport)}
    try:
        report = _REPORT.validate_python({name: text for name, text in typed.items() if text})
    except ValidationError:
        raise BadInput(_("Say whether she arrived, and give each date in full.")) from None
    with hub.database.writing() as connection:
        child_id = referrals.enter(connection, visit_id, report, by=user)
    return RedirectResponse(f"/children/{child_id}", 303)
