"""The pages that name children: the list of visits, and one visit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import func, select

from oxitriage.errors import BadInput
from oxitriage.hub.formats.records import Id, Visit
from oxitriage.hub.languages import _, amount, digits, translated, wording
from oxitriage.hub.patients import care, finding, recordings, tallies, visits
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.web import story, terms
from oxitriage.hub.web.charts import Trace
from oxitriage.hub.web.context import PAGE_ROWS, AllTimeScope, CurrentHub, PageNumber
from oxitriage.hub.web.login import AnyUser, AnyUserForm, is_supervisor
from oxitriage.hub.web.rendering import render
from oxitriage.hub.web.searches import Searched, sealed
from oxitriage_models import Pack, default_pack
from oxitriage_models.messages import percent

router = APIRouter()


@router.get("/visits")
def visit_list(
    request: Request,
    hub: CurrentHub,
    user: AnyUser,
    scope: AllTimeScope,
    words: Searched,
    kind: str = "",
    page: PageNumber = 0,
) -> Response:
    """It lists the visits that the tiles count. Simulated ones are a kind apart, and a search finds them."""
    if kind and kind not in tallies.kinds():
        raise BadInput(_("There is no such kind of visit."))
    chosen = [*([tallies.kinds()[kind]] if kind else []), *finding.matching(words)]
    everything = replace(scope, with_simulated=True)
    listed = everything if words or kind == "simulated" else scope
    first, is_simulated = page * PAGE_ROWS, schema.visits.c.simulated
    counting = select(func.count(), func.count().filter(is_simulated)).select_from(schema.visits)
    with hub.database.reading() as connection:
        count, simulated = connection.execute(counting.where(*everything.on(schema.visits), *chosen)).one()
        conditions = *listed.on(schema.visits), *chosen
        found = list(visits.cases(connection, *conditions, newest_first=True, count=PAGE_ROWS, skip=first))
        fleet = tallies.fleet(connection)
    left_out = 0 if listed.with_simulated else simulated
    shown = " ".join(case.visit.id for case in found)
    audit.log_reading(hub.database, user, "searched the visits" if words else "listed visits", shown)
    return render(
        request,
        "visits.html",
        cases=found,
        count=count - left_out,
        left_out=left_out,
        first=first,
        page=page,
        scope=scope,
        kind=kind,
        words=words,
        search=sealed(request, words),
        fleet=fleet,
    )


@router.post("/visits")
def search(request: Request, form: AnyUserForm) -> Response:
    """Sent by POST, so that a child's name stays out of URLs, browser history and proxy logs."""
    return RedirectResponse(f"/visits?search={sealed(request, form.text('words'))}", 303)


def _answers(visit: Visit, pack: Pack) -> Iterator[tuple[str, bool | str, str]]:
    """Each answer's label, value and source, in the order of the questions."""
    labels = wording(pack)
    for name in dict.fromkeys([*pack.questions, *visit.answers]):
        value, field = visit.answers.get(name), pack.questions.get(name)
        label = labels.get(f"label.{name}", name)
        if isinstance(value, bool):
            yield label, value, ""
        elif isinstance(value, float) and field and field.kind == "number":
            yield label, amount(value, field.unit), (visit.sources or {}).get(name) or ""
        elif value is not None:
            yield label, labels.get(f"choice.{name}.{value}", terms.words(value)), ""
        elif name in (visit.not_measured or {}):
            yield label, _("not measured"), (visit.not_measured or {})[name] or ""


def _scores(visit: Visit, pack: Pack, *, with_hidden: bool) -> Iterator[dict[str, Any]]:
    """The scores to show. In a silent study, whoever collects the outcome must be blind to them."""
    limits = {model.name: [threshold.at_least for threshold in model.thresholds] for model in pack.models}
    for name, score in (
        visit.decision.models | (visit.decision.hidden_models if with_hidden else {})
    ).items():
        risk = visit.risk(name)
        yield {
            "title": packs.title_of(pack, name),
            "outcome": translated(packs.outcome_of(pack, name)),
            "version": score.version,
            "is_hidden": name in visit.decision.hidden_models,
            "risk": "" if risk is None else digits(f"{percent(risk, limits.get(name, ()))}%"),
            "advice": " ".join(message.text(wording(pack)) for message in score.advice)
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
        reasons=[message.text(wording(pack)) for message in visit.decision.reasons],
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
