"""Following children up from the hub: the list of calls to make, and what came of each."""

from typing import Literal, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from oxitriage.errors import BadInput
from oxitriage.hub.formats.records import Id, Outcome
from oxitriage.hub.patients import follow_up, tallies, visits
from oxitriage.hub.patients.follow_up import FailedCall
from oxitriage.hub.refusals import first_fault
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.web.context import PAGE_ROWS, Chosen, PageNumber, TheHub
from oxitriage.hub.web.login import AnyPosted, AnyUser
from oxitriage.hub.web.rendering import render

router = APIRouter()

Kind = Literal["due", "overdue", "lost"]


@router.get("/calls")
def call_list(
    request: Request, hub: TheHub, user: AnyUser, scope: Chosen, kind: Kind = "due", page: PageNumber = 0
) -> Response:
    """Calls that are due come oldest first, since their week is running out, and the others newest first."""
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
    hub: TheHub,
    user: AnyUser,
    form: AnyPosted,
    visit_id: Id,
    scope: Chosen,
    kind: Kind = "due",
    page: PageNumber = 0,
) -> Response:
    """The query says which list to go back to."""
    result: FailedCall = "unreachable" if form.text("give_up") else "no_answer"
    with hub.database.writing() as connection:
        follow_up.note_call(connection, visit_id, result, by=user)
    query = f"days={scope.days}&phone={scope.phone}&kind={kind}&page={page}"
    return RedirectResponse(f"/calls?{query}#{visit_id}", 303)


@router.post("/visits/{visit_id}/outcome")
def correct_outcome(hub: TheHub, user: AnyUser, form: AnyPosted, visit_id: Id) -> Response:
    """Only what differs from the form as it was shown is saved, so news that came meanwhile is not undone."""
    changed = {name: form.text(name) or None for name in Outcome.model_fields if form.has_changed(name)}
    try:
        facts = Outcome.model_validate(changed, strict=False).model_dump(mode="json", exclude_unset=True)
    except ValidationError as error:
        raise BadInput(f"The outcome cannot be saved ({first_fault(error)}).") from None
    if facts:
        with hub.database.writing() as connection:
            follow_up.correct_outcome(connection, visit_id, facts, by=user)
    return RedirectResponse(f"/visits/{visit_id}#outcome", 303)
