"""The pages that name children: the list of visits, and one visit."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import func, select

from oxitriage.errors import BadInput
from oxitriage.hub.formats.records import Id, Visit
from oxitriage.hub.patients import care, finding, recordings, tallies, visits
from oxitriage.hub.patients.tallies import Scope
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.web import story
from oxitriage.hub.web.charts import Trace
from oxitriage.hub.web.context import PAGE_ROWS, CurrentHub, Days, PageNumber, PhoneNumber
from oxitriage.hub.web.login import AnyUser, AnyUserForm, is_supervisor
from oxitriage.hub.web.rendering import render
from oxitriage_models import Pack, default_pack
from oxitriage_models.messages import percent

router = APIRouter()


def _list(request: Request, hub: Hub, user: str, scope: Scope, kind: str, words: str, page: int) -> Response:
    conditions = scope.on(schema.visits)
    if kind:
        if kind not in tallies.kinds():
            raise BadInput("There is no such kind of visit.")
        conditions.append(tallies.kinds()[kind])
    conditions += finding.matching(words)
    first, counting = page * PAGE_ROWS, select(func.count()).select_from(schema.visits)
    with hub.database.reading() as connection:
        count = connection.scalar(counting.where(*conditions))
        found = list(visits.cases(connection, *conditions, newest_first=True, count=PAGE_ROWS, skip=first))
        fleet = tallies.fleet(connection)
    shown = " ".join(case.visit.id for case in found)
    audit.log_reading(hub.database, user, "searched the visits" if words else "listed visits", shown)
    return render(
        request,
        "visits.html",
        cases=found,
        count=count,
        first=first,
        page=page,
        scope=scope,
        kind=kind,
        words=words,
        fleet=fleet,
    )


@router.get("/visits")
def visit_list(
    request: Request,
    hub: CurrentHub,
    user: AnyUser,
    days: Days = 0,
    phone: PhoneNumber = 0,
    kind: str = "",
    page: PageNumber = 0,
) -> Response:
    return _list(request, hub, user, Scope(days, phone, with_simulated=True), kind, "", page)


@router.post("/visits")
def search(request: Request, hub: CurrentHub, user: AnyUser, form: AnyUserForm) -> Response:
    """Search by POST, so that a child's name stays out of URLs, browser history and proxy logs."""
    return _list(request, hub, user, Scope(with_simulated=True), "", form.text("words"), 0)


def _answers(visit: Visit, pack: Pack) -> Iterator[tuple[str, str, str]]:
    """Each answer's label, value and source, in the order of the questions."""
    for name in dict.fromkeys([*pack.questions, *visit.answers]):
        value, field = visit.answers.get(name), pack.questions.get(name)
        label = pack.english.get(f"label.{name}", name)
        if isinstance(value, bool):
            yield label, "yes" if value else "no", ""
        elif isinstance(value, float) and field and field.kind == "number":
            unit = {"C": " °C", "%": "%", "/min": "/min"}.get(field.unit, f" {field.unit}")
            yield label, f"{value:.10g}{unit}", (visit.sources or {}).get(name) or ""
        elif value is not None:
            yield label, str(value).replace("_", " "), ""
        elif name in (visit.not_measured or {}):
            yield label, "not measured", (visit.not_measured or {})[name] or ""


def _scores(visit: Visit, pack: Pack, *, with_hidden: bool) -> Iterator[dict[str, Any]]:
    """The scores to show. In a silent study, whoever collects the outcome must be blind to them."""
    limits = {model.name: [threshold.at_least for threshold in model.thresholds] for model in pack.models}
    for name, score in (
        visit.decision.models | (visit.decision.hidden_models if with_hidden else {})
    ).items():
        risk = visit.risk(name)
        yield {
            "title": packs.title_of(pack, name),
            "outcome": packs.outcome_of(pack, name),
            "version": score.version,
            "is_hidden": name in visit.decision.hidden_models,
            "risk": "" if risk is None else f"{percent(risk, limits.get(name, ()))}%",
            "advice": " ".join(message.text(pack.english) for message in score.advice)
            if risk is None
            else "",
        }


@router.get("/visits/{visit_id}")
def visit_page(request: Request, hub: CurrentHub, user: AnyUser, visit_id: Id) -> Response:
    with hub.database.reading() as connection:
        case = visits.case(connection, visit_id)
        visit, pack = case.visit, packs.used_by(connection, case.visit)
        recording_bytes = [
            recordings.find(connection, visit_id, attempt.recording) for attempt in visit.attempts
        ]
    audit.log_reading(hub.database, user, "viewed a visit", visit_id)
    return render(
        request,
        "visit.html",
        case=case,
        visit=visit,
        reasons=[message.text(pack.english) for message in visit.decision.reasons],
        result=care.result_of(visit, pack),
        classifications=care.classifications_of(visit, pack),
        medicines=care.medicines_of(visit, pack),
        answers=list(_answers(visit, pack)),
        scores=list(_scores(visit, pack, with_hidden=is_supervisor(request))),
        tries=[
            (attempt, data, data and Trace.of(data))
            for attempt, data in zip(visit.attempts, recording_bytes, strict=True)
        ],
        known=story.outcome_parts(case.outcome),
        shipped_name=default_pack().name,
    )
