"""The follow-up pages: the list of calls to make, and their results."""

from typing import Literal, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from oxitriage.hub.errors import NotFound
from oxitriage.hub.formats.records import Id, Outcome
from oxitriage.hub.languages import _
from oxitriage.hub.patients import office, tallies, visits
from oxitriage.hub.patients.office import FailedCall
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.web import story
from oxitriage.hub.web.context import PAGE_ROWS, AllTimeScope, CurrentHub, PageNumber
from oxitriage.hub.web.login import AnyUser, AnyUserForm, is_supervisor
from oxitriage.hub.web.mistakes import wrong_field
from oxitriage.hub.web.rendering import render

router = APIRouter()

Kind = Literal["due", "overdue", "lost"]


@router.get("/calls")
def call_list(
    request: Request,
    hub: CurrentHub,
    user: AnyUser,
    scope: AllTimeScope,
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
    scope: AllTimeScope,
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
def resume_calls(hub: CurrentHub, user: AnyUser, _form: AnyUserForm, visit_id: Id) -> Response:
    with hub.database.writing() as connection:
        office.resume_calls(connection, visit_id, by=user)
        return RedirectResponse(f"/children/{visits.case(connection, visit_id).child.id}", 303)


@router.get("/visits/{visit_id}/outcome")
def outcome_page(
    request: Request, hub: CurrentHub, user: AnyUser, visit_id: Id, correct: Id | None = None
) -> Response:
    """An empty form for a new account, or a filled one to correct an account."""
    with hub.database.reading() as connection:
        case = visits.case(connection, visit_id)
    audit.log_reading(hub.database, user, "viewed a visit", visit_id)
    typed = _account(case, correct) if correct else {"known_on": str(visits.today())}
    return render(request, "outcome.html", case=case, typed=typed, known=story.outcome_parts(case.outcome))


def _account(case: visits.Case, fact_id: str) -> dict[str, str]:
    for line in story.lines(case.child, case.facts):
        if line.fact["id"] == fact_id and line.says:
            said = {name: str(value).lower() for name, value in vars(line.says).items() if value is not None}
            return said | {"replaces": fact_id}
    raise NotFound(_("There is no such account of this child."))


@router.post("/visits/{visit_id}/outcome")
def enter_outcome(
    request: Request, hub: CurrentHub, user: AnyUser, form: AnyUserForm, visit_id: Id
) -> Response:
    typed = {name: text for name in Outcome.model_fields if (text := form.text(name))}
    try:
        fields = Outcome.model_validate(typed, strict=False).model_dump(mode="json", exclude_unset=True)
    except ValidationError as error:
        raise wrong_field(error) from None
    with hub.database.writing() as connection:
        replaces, may_replace_any = form.text("replaces"), is_supervisor(request)
        office.enter_outcome(
            connection, visit_id, fields, replaces=replaces, by=user, is_supervisor=may_replace_any
        )
        return RedirectResponse(f"/children/{visits.case(connection, visit_id).child.id}", 303)
