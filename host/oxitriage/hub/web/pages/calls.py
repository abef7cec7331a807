"""The follow-up pages: the list of calls to make, and their results."""

from typing import Literal, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from oxitriage.errors import BadInput
from oxitriage.hub.errors import NotFound, first_validation_error
from oxitriage.hub.formats.records import Id, Outcome
from oxitriage.hub.patients import office, tallies, visits
from oxitriage.hub.patients.office import FailedCall
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.web import story
from oxitriage.hub.web.context import PAGE_ROWS, CurrentHub, PageNumber, SelectedScope
from oxitriage.hub.web.login import AnyUser, AnyUserForm, is_supervisor
from oxitriage.hub.web.rendering import render

router = APIRouter()

Kind = Literal["due", "overdue", "lost"]


@router.get("/calls")
def call_list(
    request: Request,
    hub: CurrentHub,
    user: AnyUser,
    scope: SelectedScope,
    kind: Kind = "due",
    page: PageNumber = 0,
) -> Response:
    """Due calls are listed oldest first, since their week is running out; the others newest first."""
    conditions = *scope.on(schema.visits), tallies.kinds()[kind]
    with hub.database.reading() as connection:
        counts, fleet = tallies.total(connection, scope, *get_args(Kind)), tallies.fleet(connection)
        cases = list(
            visits.cases(
                connection, *conditions, newest_first=kind != "due", count=PAGE_ROWS, skip=page * PAGE_ROWS
            )
        )
    audit.log_reading(hub.database, user, "listed visits", " ".join(case.visit.id for case in cases))
    return render(
        request,
        "calls.html",
        cases=cases,
        counts=counts,
        kind=kind,
        scope=scope,
        fleet=fleet,
        page=page,
        has_more=(page + 1) * PAGE_ROWS < counts[kind],
        today=visits.today(),
    )


@router.post("/visits/{visit_id}/calls")
def note_call(
    hub: CurrentHub,
    user: AnyUser,
    form: AnyUserForm,
    visit_id: Id,
    scope: SelectedScope,
    kind: Kind = "due",
    page: PageNumber = 0,
) -> Response:
    """The query says which list to go back to."""
    result: FailedCall = "unreachable" if form.text("give_up") else "no_answer"
    with hub.database.writing() as connection:
        office.note_call(connection, visit_id, result, by=user)
    query = f"days={scope.days}&phone={scope.phone}&kind={kind}&page={page}"
    return RedirectResponse(f"/calls?{query}#{visit_id}", 303)


@router.post("/visits/{visit_id}/resume")
def resume_calls(hub: CurrentHub, user: AnyUser, _: AnyUserForm, visit_id: Id) -> Response:
    with hub.database.writing() as connection:
        office.resume_calls(connection, visit_id, by=user)
        return RedirectResponse(f"/children/{visits.case(connection, visit_id).child.id}", 303)


def _case(hub: Hub, user: str, visit_id: str) -> visits.Case:
    audit.log_reading(hub.database, user, "viewed a visit", visit_id)
    with hub.database.reading() as connection:
        return visits.case(connection, visit_id)


def _outcome_form(request: Request, case: visits.Case, typed: dict[str, str], problem: str = "") -> Response:
    known, status = story.outcome_parts(case.outcome), 422 if problem else 200
    return render(
        request, "outcome.html", status=status, case=case, typed=typed, problem=problem, known=known
    )


@router.get("/visits/{visit_id}/outcome")
def outcome_page(
    request: Request, hub: CurrentHub, user: AnyUser, visit_id: Id, correct: Id | None = None
) -> Response:
    """An empty form for a new account, or a filled one to correct an account."""
    case = _case(hub, user, visit_id)
    if correct is None:
        return _outcome_form(request, case, {"known_on": str(visits.today())})
    for line in story.lines(case.child, case.facts):
        if line.fact["id"] == correct and line.says:
            typed = {name: str(value).lower() for name, value in vars(line.says).items() if value is not None}
            return _outcome_form(request, case, typed | {"replaces": correct})
    raise NotFound("There is no such account of this child.")


@router.post("/visits/{visit_id}/outcome")
def enter_outcome(
    request: Request, hub: CurrentHub, user: AnyUser, form: AnyUserForm, visit_id: Id
) -> Response:
    typed = {name: text for name in (*Outcome.model_fields, "replaces") if (text := form.text(name))}
    try:
        fields = Outcome.model_validate(typed, strict=False).model_dump(mode="json", exclude_unset=True)
        with hub.database.writing() as connection:
            replaces, may_replace_any = form.text("replaces"), is_supervisor(request)
            office.enter_outcome(
                connection, visit_id, fields, replaces=replaces, by=user, is_supervisor=may_replace_any
            )
            return RedirectResponse(f"/children/{visits.case(connection, visit_id).child.id}", 303)
    except ValidationError as error:
        problem = f"The outcome cannot be saved ({first_validation_error(error)})."
    except BadInput as error:
        problem = str(error)
    return _outcome_form(request, _case(hub, user, visit_id), typed, problem)
