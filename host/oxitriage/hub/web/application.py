"""Puts the routes together, and turns refusals into statuses."""

import logging
import mimetypes
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from oxitriage.errors import BadInput, Fault, OxitriageError, cause_of
from oxitriage.hub.publishing import packs
from oxitriage.hub.refusals import NotEnrolled, NotFound, TooLarge, TooOften
from oxitriage.hub.storage.programme import Hub, open_hub
from oxitriage.hub.web import api, login, submissions
from oxitriage.hub.web.context import TheHub
from oxitriage.hub.web.guard import Guard
from oxitriage.hub.web.pages import calls as call_pages
from oxitriage.hub.web.pages import charts as chart_pages
from oxitriage.hub.web.pages import files as file_pages
from oxitriage.hub.web.pages import packs as pack_pages
from oxitriage.hub.web.pages import phones as phone_pages
from oxitriage.hub.web.pages import visits as visit_pages
from oxitriage.hub.web.rendering import render
from oxitriage_models import ModelError

FOLDER_VARIABLE, SITE_VARIABLE = "OXITRIAGE_HUB_FOLDER", "OXITRIAGE_HUB_SITE"

# Windows takes these from its registry, where they can be wrong, and a browser then refuses the file.
_MEDIA_TYPES = dict.fromkeys((".js", ".mjs"), "text/javascript") | {
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
}
_STATUSES = {NotEnrolled: 401, NotFound: 404, TooLarge: 413, TooOften: 429, BadInput: 422, ModelError: 422}


class _ApiAcrossOrigins:
    """The app may be hosted elsewhere, so any origin may call the API, which takes no cookies."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._open = CORSMiddleware(
            app, ["*"], ["GET", "POST", "PUT"], ["Authorization"], expose_headers=["Retry-After"]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._open if scope.get("path", "").startswith("/api/") else self._app)(scope, receive, send)


def _failure(request: Request, error: Fault | OSError) -> str:
    """The cause can name the server's files or database, so only somebody who has logged in is told it."""
    cause = f"The hub's disk failed: {cause_of(error)}." if isinstance(error, OSError) else str(error)
    logging.getLogger("uvicorn.error").error("%s", cause)
    return cause if hasattr(request.state, "login") else "The hub could not do this just now: try again."


def _refuse(request: Request, error: Exception) -> Response:
    headers = {"Retry-After": str(error.wait_s)} if isinstance(error, TooOften) else {}
    if isinstance(error, HTTPException):
        status, sentence = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, sentence = 422, f"The address has a {error.errors()[0]['loc'][-1]} that cannot be right."
    elif isinstance(error, ClientDisconnect):
        status, sentence = 400, "The upload broke off."
    elif isinstance(error, Fault | OSError):
        status, sentence = 503, _failure(request, error)
    else:
        status, sentence = next(s for kind, s in _STATUSES.items() if isinstance(error, kind)), str(error)
    if request.url.path.startswith(("/api/", "/healthz")):
        return JSONResponse({"detail": sentence}, status, headers)
    response = render(request, "refusal.html", status=status, sentence=sentence)
    response.headers.update(headers)
    return response


def _health(hub: TheHub) -> dict[str, str]:
    """Answers when the hub can reach its database."""
    with hub.database.reading() as connection:
        packs.newest_version(connection)
    return {"status": "ok"}


def _no_app() -> None:
    raise NotFound("This hub was started without the phone app.")


def _described(app: FastAPI) -> dict[str, Any]:
    """The sync route reads its own body, to refuse visits one by one, so FastAPI cannot see its schema."""
    schema = api.Sync.model_json_schema(ref_template="#/components/schemas/{model}")
    definitions, described = schema.pop("$defs"), FastAPI.openapi(app)
    described["components"]["schemas"] |= definitions | {"Sync": schema}
    return described


def create_app(hub: Hub, site: Path | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        hub.database.close()

    app = FastAPIOffline(
        title="oxitriage hub",
        version="1",
        description="How phones send visits and fetch model packs.",
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=lifespan,
    )
    app.state.hub, app.state.pace = hub, api.Pace()
    app.include_router(api.router)
    app.get("/healthz", tags=["operators"], summary="Health")(_health)
    for pages in (login, chart_pages, visit_pages, call_pages, phone_pages, pack_pages, file_pages):
        app.include_router(pages.router, include_in_schema=False)
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    if site:
        app.mount("/app", StaticFiles(directory=site, html=True))
    else:
        app.get("/app/", include_in_schema=False)(_no_app)
    for kind in (
        OxitriageError,
        ModelError,
        HTTPException,
        RequestValidationError,
        ClientDisconnect,
        OSError,
    ):
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(login.NotLoggedIn, lambda *_: RedirectResponse("/login", 303))
    app.exception_handler(packs.NeedsConfirmation)(pack_pages.ask_to_confirm)
    app.exception_handler(submissions.AlreadyAnswered)(lambda _, repeat: repeat.response)
    app.add_middleware(submissions.KeepReplies)
    app.add_middleware(Guard, https=(hub.settings.url or "").startswith("https:"))
    app.add_middleware(_ApiAcrossOrigins)
    app.openapi = lambda: _described(app)  # type: ignore[method-assign]
    return app


def worker_app() -> FastAPI:
    """What each of the server's processes runs."""
    site = os.environ.get(SITE_VARIABLE)
    with open_hub(Path(os.environ[FOLDER_VARIABLE])) as hub:  # Its database connects again when first used.
        return create_app(hub, Path(site) if site else None)
