"""The follow-up pages: the list of calls to make, and their results."""

from typing import Literal, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from oxitriage.errors import BadInput
from oxitriage.hub.errors import first_validation_error
from oxitriage.hub.formats.records import Id, Outcome
from oxitriage.hub.patients import follow_up, tallies, visits
from oxitriage.hub.patients.follow_up import FailedCall
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.web.context import PAGE_ROWS, CurrentHub, PageNumber, SelectedScope
from oxitriage.hub.web.login import AnyUser, AnyUserForm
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
        follow_up.note_call(connection, visit_id, result, by=user)
    query = f"days={scope.days}&phone={scope.phone}&kind={kind}&page={page}"
    return RedirectResponse(f"/calls?{query}#{visit_id}", 303)


@router.post("/visits/{visit_id}/outcome")
def correct_outcome(hub: CurrentHub, user: AnyUser, form: AnyUserForm, visit_id: Id) -> Response:
    """Save only the fields that the user changed, so that data synced in the meantime is not overwritten."""
    changed = {name: form.text(name) or None for name in Outcome.model_fields if form.has_changed(name)}
    try:
        facts = Outcome.model_validate(changed, strict=False).model_dump(mode="json", exclude_unset=True)
    except ValidationError as error:
        raise BadInput(f"The outcome cannot be saved ({first_validation_error(error)}).") from None
    if facts:
        with hub.database.writing() as connection:
            follow_up.correct_outcome(connection, visit_id, facts, by=user)
    return RedirectResponse(f"/visits/{visit_id}#outcome", 303)
