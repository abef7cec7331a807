"""A child's story, and the forms that put it right: details, withdrawals, moves, merges and erasure."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError
from sqlalchemy import Connection

from oxitriage.errors import BadInput
from oxitriage.history.facts import ID
from oxitriage.hub.access import phones
from oxitriage.hub.errors import NotFound
from oxitriage.hub.formats.records import Child, Id
from oxitriage.hub.languages import _
from oxitriage.hub.patients import erasure, finding, office, visits
from oxitriage.hub.storage import audit
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.web import story
from oxitriage.hub.web.context import CurrentHub, PageNumber
from oxitriage.hub.web.login import AnyUser, AnyUserForm, Form, Supervisor, SupervisorForm, is_supervisor
from oxitriage.hub.web.mistakes import wrong_field
from oxitriage.hub.web.rendering import render
from oxitriage.hub.web.searches import Searched, sealed

router = APIRouter()

_LIST_ROWS = 20
_EDITABLE = ("name", "sex", "born_on", "caregiver", "telephone", "village")


def _found(connection: Connection, child_id: str) -> finding.Found:
    if found := finding.by_ids(connection, [child_id]):
        return found[0]
    raise NotFound(_("There is no such child. She may have been erased."))


def _to_story(child_id: str) -> Response:
    return RedirectResponse(f"/children/{child_id}", 303)


def _id_in(form: Form, name: str) -> str:
    if not re.fullmatch(ID, form.text(name)):
        raise BadInput(_("The form names no child: go back and choose one."))
    return form.text(name)


def _details_in(form: Form, child_id: str) -> dict[str, Any]:
    """Only the fields that the user changed, so that a correction synced in the meantime is not undone."""
    changed = {name: form.text(name) or None for name in _EDITABLE if form.has_changed(name)}
    try:
        child = Child.model_validate({**changed, "id": child_id, "name": form.text("name")}, strict=False)
    except ValidationError as error:
        raise wrong_field(error) from None
    if child.born_on and child.born_on > visits.today():
        raise BadInput(_("The date of birth is in the future."))
    return child.model_dump(mode="json", include=set(changed)) | (
        {"born_on_estimated": None} if "born_on" in changed else {}
    )


@router.get("/children/{child_id}")
def story_page(request: Request, hub: CurrentHub, user: AnyUser, child_id: Id) -> Response:
    with hub.database.reading() as connection:
        found, fleet = _found(connection, child_id), phones.listed(connection)
        alike = finding.like(connection, found.child.id, count=_LIST_ROWS) if is_supervisor(request) else []
    audit.log_reading(hub.database, user, "viewed a child", " ".join(f.child.id for f in (found, *alike)))
    return render(
        request,
        "child.html",
        found=found,
        lines=list(story.lines(found.child, found.facts)),
        disputes=story.disputes(found.child, found.facts),
        outcome_parts=story.outcome_parts,
        fields=vars(found.child.details),
        alike=alike,
        fleet=fleet,
    )


@router.post("/children/{child_id}/details")
def correct_details(hub: CurrentHub, user: AnyUser, form: AnyUserForm, child_id: Id) -> Response:
    if changes := _details_in(form, child_id):
        with hub.database.writing() as connection:
            office.correct_details(connection, child_id, changes, by=user)
    return _to_story(child_id)


@router.post("/children/{child_id}/facts/{fact_id}/withdraw")
def withdraw(
    request: Request, hub: CurrentHub, user: AnyUser, form: AnyUserForm, child_id: Id, fact_id: Id
) -> Response:
    if not form.text("sure"):
        raise BadInput(_("Nothing was withdrawn: tick the box to say that you mean it."))
    with hub.database.writing() as connection:
        office.retract(connection, child_id, fact_id, by=user, is_supervisor=is_supervisor(request))
    return _to_story(child_id)


def _choosing(request: Request, hub: Hub, user: str, child_id: str, visit_id: str, words: str) -> Response:
    """Choose the other child: the one to move a visit to or, with no visit, the one to merge with."""
    with hub.database.reading() as connection:
        found = _found(connection, child_id)
        if words:
            others = finding.search(connection, words, count=_LIST_ROWS)
        else:
            others = finding.like(connection, found.child.id, count=_LIST_ROWS)
    audit.log_reading(
        hub.database, user, "searched the children", " ".join(f.child.id for f in (found, *others))
    )
    visit = next((visit for visit in found.child.visits if visit.id == visit_id), None)
    if visit_id and visit is None:
        raise NotFound(_("That visit is no longer this child's."))
    others = [other for other in others if other.child.id != found.child.id]
    return render(request, "choose_child.html", found=found, visit=visit, others=others, words=words)


@router.get("/children/{child_id}/merge")
def merge_page(
    request: Request, hub: CurrentHub, user: Supervisor, child_id: Id, words: Searched
) -> Response:
    return _choosing(request, hub, user, child_id, "", words)


@router.get("/children/{child_id}/move/{visit_id}")
def move_page(
    request: Request, hub: CurrentHub, user: Supervisor, child_id: Id, visit_id: Id, words: Searched
) -> Response:
    return _choosing(request, hub, user, child_id, visit_id, words)


@router.post("/children/find")
def find(request: Request, form: SupervisorForm) -> Response:
    page = f"move/{_id_in(form, 'visit')}" if form.text("visit") else "merge"
    search = sealed(request, form.text("words"))
    return RedirectResponse(f"/children/{_id_in(form, 'child')}/{page}?search={search}", 303)


@router.post("/children/{child_id}/merge")
def merge(hub: CurrentHub, user: Supervisor, form: SupervisorForm, child_id: Id) -> Response:
    """This child's record lives on."""
    with hub.database.writing() as connection:
        office.merge(connection, _id_in(form, "other"), child_id, by=user)
    return _to_story(child_id)


@router.post("/visits/{visit_id}/move")
def move(hub: CurrentHub, user: Supervisor, form: SupervisorForm, visit_id: Id) -> Response:
    if not (form.text("other") or form.text("name")):
        raise BadInput(_("Give the child's name."))
    to = _id_in(form, "other") if form.text("other") else _details_in(form, visit_id)
    with hub.database.writing() as connection:
        return _to_story(office.move_visit(connection, visit_id, to, by=user))


@router.post("/children/{child_id}/hand-over")
def hand_over(hub: CurrentHub, user: Supervisor, form: SupervisorForm, child_id: Id) -> Response:
    if not re.fullmatch(r"[0-9]{1,9}", form.text("phone")):
        raise BadInput(_("Choose the worker."))
    with hub.database.writing() as connection:
        office.hand_over(connection, child_id, int(form.text("phone")), by=user)
    return _to_story(child_id)


@router.post("/children/{child_id}/erase")
def erase(
    request: Request, hub: CurrentHub, user: Supervisor, form: SupervisorForm, child_id: Id
) -> Response:
    if not form.text("sure"):
        raise BadInput(_("Nothing was erased: tick the box to say that you mean it."))
    gone = erasure.erase_child(hub.database, child_id, by=user)
    return render(request, "erased.html", child_id=child_id, gone=gone)


@router.get("/settle")
def settle_page(request: Request, hub: CurrentHub, user: Supervisor, page: PageNumber = 0) -> Response:
    with hub.database.reading() as connection:
        count = finding.conflict_count(connection)
        disputed = finding.with_conflicts(connection, count=_LIST_ROWS, skip=page * _LIST_ROWS)
        duplicates = finding.duplicates(connection, count=_LIST_ROWS)
    shown = " ".join(found.child.id for group in (disputed, *duplicates) for found in group)
    audit.log_reading(hub.database, user, "viewed conflicts and duplicates", shown)
    return render(
        request,
        "settle.html",
        count=count,
        disputed=[(found, story.disputes(found.child, found.facts)) for found in disputed],
        duplicates=duplicates,
        page=page,
        has_more=(page + 1) * _LIST_ROWS < count,
    )


@router.post("/settle/distinct")
def mark_distinct(hub: CurrentHub, user: Supervisor, form: SupervisorForm) -> Response:
    with hub.database.writing() as connection:
        office.mark_distinct(connection, form.text("children").split(), by=user)
    return RedirectResponse("/settle#duplicates", 303)
