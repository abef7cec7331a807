"""The list of what needs the supervisor, and the visits behind each item."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import func, select

from oxitriage.hub.languages import N_
from oxitriage.hub.patients import visits
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.surveillance import queries
from oxitriage.hub.surveillance.queries import Topic, Watched
from oxitriage.hub.surveillance.recent import HISTORY_DAYS
from oxitriage.hub.web.context import PAGE_ROWS, CurrentHub, Days, PageNumber, PhoneNumber
from oxitriage.hub.web.login import Supervisor
from oxitriage.hub.web.pages.alerts import alerts
from oxitriage.hub.web.rendering import render

router = APIRouter()

_HEADINGS: dict[Topic, str] = {
    "not_referred": N_("Very low oxygen, not referred"),
    "hypoxaemia": N_("Very low oxygen"),
    "diarrhoea": N_("Diarrhoea"),
    "stock": N_("Children who went without a medicine"),
    "spo2": N_("One probe's readings"),
    "breathing": N_("Breathing counts"),
    "same_counts": N_("Breathing counts"),
    "failures": N_("Visits with a failed or missing reading"),
}

Name = Annotated[str, Query(max_length=200, pattern=r"^[^\x00]*$")]


def watched_by(request: Request, hub: Hub) -> Watched:
    return Watched(request.state.login.sites, with_simulated=hub.settings.demo)


@router.get("/where-to-look")
def alert_list(request: Request, hub: CurrentHub, user: Supervisor) -> Response:
    audit.log_reading(hub.database, user, "viewed where to look")
    with hub.database.reading() as connection:
        found = alerts(connection, watched_by(request, hub))
    return render(request, "where_to_look.html", alerts=found)


@router.get("/where-to-look/visits")
def visits_behind(
    request: Request,
    hub: CurrentHub,
    user: Supervisor,
    topic: Topic = "not_referred",
    days: Days = 0,
    site: Name = "",
    phone: PhoneNumber = 0,
    detail: Name = "",
    page: PageNumber = 0,
) -> Response:
    watched, first = watched_by(request, hub), page * PAGE_ROWS
    with hub.database.reading() as connection:
        conditions = watched.in_last(days or HISTORY_DAYS) + queries.behind(
            connection, topic, site=site, phone=phone, detail=detail
        )
        count = connection.scalar(select(func.count()).select_from(schema.visits).where(*conditions))
        cases = list(visits.cases(connection, *conditions, newest_first=True, count=PAGE_ROWS, skip=first))
    audit.log_reading(hub.database, user, "listed visits", " ".join(case.visit.id for case in cases))
    return render(
        request,
        "where_to_look_visits.html",
        heading=_HEADINGS[topic],
        cases=cases,
        count=count,
        first=first,
        page=page,
        other_page=f"?{request.url.remove_query_params('page').query}&page=",
    )
