"""The pages for importing phones' files, exporting the cohort, and the audit log."""

import base64
from collections.abc import Generator
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from oxitriage.errors import BadInput
from oxitriage.hub.access import phones
from oxitriage.hub.exports import cohort
from oxitriage.hub.exports.selection import Selection, exporting
from oxitriage.hub.languages import _
from oxitriage.hub.patients import intake
from oxitriage.hub.storage import audit
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.web.context import CurrentHub
from oxitriage.hub.web.login import Supervisor, SupervisorForm
from oxitriage.hub.web.rendering import render

router = APIRouter()

_AUDIT_PAGE_ROWS = 100


@router.get("/files")
def files_page(request: Request, _user: Supervisor) -> Response:
    return render(request, "files.html")


def _imported(hub: Hub, name: str, encrypted: bytes, user: str) -> dict[str, Any]:
    try:
        reply = intake.receive_file(hub, encrypted, by=user)
    except BadInput as error:
        return {"name": name, "problem": str(error)}
    link = f"data:application/octet-stream;base64,{base64.b64encode(reply.file).decode()}"
    saved_as = PurePath(name).stem + reply.suffix
    return {
        "name": name,
        "worker": reply.worker,
        "receipt": reply.receipt,
        "link": link,
        "saved_as": saved_as,
    }


@router.post("/files/import")
def import_files(request: Request, hub: CurrentHub, user: Supervisor, form: SupervisorForm) -> Response:
    if not (uploads := form.files("files")):
        raise BadInput(_("Choose the files that the phones saved."))
    results = [_imported(hub, upload.filename or "", upload.file.read(), user) for upload in uploads]
    return render(request, "files.html", results=results)


@router.post("/files/recover")
def recover(request: Request, hub: CurrentHub, user: Supervisor, form: SupervisorForm) -> Response:
    if not (uploads := form.files("file")):
        raise BadInput(_("Choose the file that the phone's lock screen saved."))
    return render(
        request, "files.html", recovery_code=phones.recovery_code(hub, uploads[0].file.read(), by=user)
    )


@router.post("/files/export")
def export_cohort(hub: CurrentHub, user: Supervisor, form: SupervisorForm) -> Response:
    selection = Selection(identifiers=bool(form.text("identifiers")), dates=bool(form.text("dates")))
    is_dictionary = form.text("what") == "dictionary"

    def chunks() -> Generator[str]:
        with exporting(
            hub, selection, "the cohort's dictionary" if is_dictionary else "the cohort", by=user
        ) as export:
            yield from cohort.dictionary_csv(export) if is_dictionary else cohort.cohort_csv(export)

    body = chunks()
    disposition = f'attachment; filename="cohort{".dictionary" * is_dictionary}.csv"'
    # Release the database connection even if the download is aborted.
    closing = BackgroundTask(body.close)
    return StreamingResponse(
        body, headers={"Content-Disposition": disposition}, media_type="text/csv", background=closing
    )


@router.get("/audit")
def audit_page(
    request: Request, hub: CurrentHub, _user: Supervisor, before: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> Response:
    with hub.database.reading() as connection:
        entries = list(audit.entries(connection, before=before, count=_AUDIT_PAGE_ROWS))
    return render(request, "audit.html", entries=entries, has_more=len(entries) == _AUDIT_PAGE_ROWS)
