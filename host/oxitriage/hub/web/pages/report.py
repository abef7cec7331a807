"""The monthly report, its CSV file, and the visits behind each of its figures."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from sqlalchemy import func, select

from oxitriage.hub.access import sites
from oxitriage.hub.exports.indicators import indicators_csv
from oxitriage.hub.exports.selection import Selection, exporting
from oxitriage.hub.languages import N_, _
from oxitriage.hub.patients import tallies, visits
from oxitriage.hub.reports import indicators, monthly
from oxitriage.hub.reports.counting import AGES, SEXES
from oxitriage.hub.reports.indicators import Part
from oxitriage.hub.reports.monthly import Caveat, Filter
from oxitriage.hub.reports.months import Month
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.web.context import PAGE_ROWS, CurrentHub, PageNumber, PhoneNumber
from oxitriage.hub.web.login import Supervisor, SupervisorForm
from oxitriage.hub.web.rendering import render

router = APIRouter()

_BANDS = {
    "under_60_days": N_("Under 60 days"),
    "from_60_days": N_("From 60 days"),
    "unknown_age": N_("Age not known"),
    "female": N_("girls"),
    "male": N_("boys"),
    "unknown_sex": N_("sex not known"),
}


def _among(names: tuple[str, ...]) -> object:
    return Query(pattern=f"^({'|'.join(names)})?$")


def _filter(
    request: Request,
    hub: CurrentHub,
    _user: Supervisor,
    month: str = "",
    site: Annotated[str, Query(pattern=r"^[^\x00]*$")] = "",
    no_site: bool = False,
    phone: PhoneNumber = 0,
    age: Annotated[str, _among(AGES)] = "",
    sex: Annotated[str, _among(SEXES)] = "",
) -> Filter:
    """The default is the last month that is over, or this one in a new programme."""
    with hub.database.reading() as connection:
        chosen = Month.parse(month) if month else monthly.months(connection)[:2][-1]
    allowed = request.state.login.sites
    return Filter(chosen, allowed, hub.settings.demo, "" if no_site else site or None, phone, age, sex)


SelectedFilter = Annotated[Filter, Depends(_filter)]


def _query(chosen: Filter) -> str:
    """The inverse of `_filter`."""
    values = {name: getattr(chosen, name) for name in ("site", "phone", "age", "sex")}
    values = {"month": str(chosen.month), "no_site": chosen.site == ""} | values
    return urlencode({name: value for name, value in values.items() if value})


def _words(chosen: Filter, workers: dict[int, str]) -> list[str]:
    """What a filter has narrowed the month to."""
    site = _("No site") if chosen.site == "" else chosen.site
    bands = (_(_BANDS[band]) for band in (chosen.age, chosen.sex) if band)
    return [words for words in (site, workers.get(chosen.phone), *bands) if words]


@router.get("/report")
def report_page(request: Request, hub: CurrentHub, chosen: SelectedFilter) -> Response:
    with hub.database.reading() as connection:
        workers = {phone.id: phone.worker for phone in tallies.fleet(connection)}
        rows, caveats = monthly.report(connection, chosen, workers)
        months = monthly.months(connection)
        site_choices = [(site.name, site.name) for site in sites.listed(connection)]
    return render(
        request,
        "report.html",
        chosen=chosen,
        words=_words(chosen, workers),
        months=sorted({*months, chosen.month}, reverse=True),
        is_over=chosen.month < months[0],
        today=visits.today(),
        site_choices=site_choices,
        workers=workers,
        bands=_BANDS,
        topics=indicators.by_topic(),
        all_visits=indicators.VISITS.population,
        rows=[(row, _query(row.filter)) for row in rows],
        caveats=caveats,
    )


@router.get("/report/visits")
def visits_behind(
    request: Request,
    hub: CurrentHub,
    user: Supervisor,
    chosen: SelectedFilter,
    indicator: Annotated[str, _among(indicators.NAMES)] = "",
    part: Part = "numerator",
    caveat: Caveat | None = None,
    page: PageNumber = 0,
) -> Response:
    shown = indicators.by_name().get(indicator, indicators.VISITS)
    conditions, first = [*chosen.conditions(caveat), shown.visits_in(part)], page * PAGE_ROWS
    with hub.database.reading() as connection:
        count = connection.scalar(select(func.count()).select_from(schema.visits).where(*conditions))
        found = list(visits.cases(connection, *conditions, newest_first=True, count=PAGE_ROWS, skip=first))
        workers = {phone.id: phone.worker for phone in tallies.fleet(connection)}
    audit.log_reading(hub.database, user, "listed visits", " ".join(case.visit.id for case in found))
    return render(
        request,
        "report_visits.html",
        chosen=chosen,
        words=_words(chosen, workers),
        indicator=shown,
        part=part,
        caveat=caveat,
        cases=found,
        count=count,
        first=first,
        page=page,
        other_page="?" + request.url.remove_query_params("page").query + "&page=",
    )


@router.post("/report/export")
def download(hub: CurrentHub, user: Supervisor, _form: SupervisorForm, chosen: SelectedFilter) -> Response:
    with exporting(hub, Selection(identifiers=True), f"the indicators of {chosen.month}", by=user) as export:
        export.conditions += chosen.conditions()
        text = "".join(indicators_csv(export))
    disposition = f'attachment; filename="indicators-{chosen.month}.csv"'
    return Response(text, headers={"Content-Disposition": disposition}, media_type="text/csv")
