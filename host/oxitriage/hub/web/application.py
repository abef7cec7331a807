"""Builds the FastAPI application, and maps errors to HTTP statuses."""

import asyncio
import gc
import logging
import mimetypes
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from oxitriage.errors import BadInput, Fault, OxitriageError, cause_of
from oxitriage.hub.errors import Forbidden, NotEnrolled, NotFound, RateLimited, TooLarge
from oxitriage.hub.languages import _
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage.programme import Hub, open_hub
from oxitriage.hub.web import api, language_choice, login, submissions
from oxitriage.hub.web.context import WholeHub
from oxitriage.hub.web.mistakes import FormAgain
from oxitriage.hub.web.pages import calls as call_pages
from oxitriage.hub.web.pages import charts as chart_pages
from oxitriage.hub.web.pages import children as child_pages
from oxitriage.hub.web.pages import files as file_pages
from oxitriage.hub.web.pages import packs as pack_pages
from oxitriage.hub.web.pages import phones as phone_pages
from oxitriage.hub.web.pages import recalibration as recalibration_pages
from oxitriage.hub.web.pages import referrals as referral_pages
from oxitriage.hub.web.pages import report as report_pages
from oxitriage.hub.web.pages import sites as site_pages
from oxitriage.hub.web.pages import visits as visit_pages
from oxitriage.hub.web.pages import where_to_look as alert_pages
from oxitriage.hub.web.rendering import render
from oxitriage.hub.web.security import SecurityMiddleware
from oxitriage_models import ModelError

FOLDER_VARIABLE, SITE_VARIABLE = "OXITRIAGE_HUB_FOLDER", "OXITRIAGE_HUB_SITE"

# Windows reads MIME types from its registry, where they can be wrong, and browsers then refuse the file.
_MEDIA_TYPES = dict.fromkeys((".js", ".mjs"), "text/javascript") | {
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_STATUSES = {
    NotEnrolled: 401,
    Forbidden: 403,
    NotFound: 404,
    TooLarge: 413,
    RateLimited: 429,
    BadInput: 422,
    ModelError: 422,
}


class _ApiCorsMiddleware:
    """CORS for the API only. The app may be hosted elsewhere, and the API uses no cookies."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._cors = CORSMiddleware(
            app, ["*"], ["GET", "POST", "PUT"], ["Authorization"], expose_headers=["Retry-After"]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._cors if scope.get("path", "").startswith("/api/") else self._app)(scope, receive, send)


def _fault_message(request: Request, error: Fault | OSError) -> str:
    """Log a server fault. Its cause can name files or the database, so only logged-in users see it."""
    cause = f"The hub's disk failed: {cause_of(error)}." if isinstance(error, OSError) else str(error)
    logging.getLogger("uvicorn.error").error("%s", cause)
    return cause if hasattr(request.state, "login") else _("The hub could not do this just now: try again.")


def _error_response(request: Request, error: Exception) -> Response:
    is_api = request.url.path.startswith(("/api/", "/healthz"))
    headers = {"Retry-After": str(error.wait_s)} if isinstance(error, RateLimited) else {}
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
        message = _("There is no such page.") if status in (404, 405) and not is_api else message
    elif isinstance(error, RequestValidationError):
        name = error.errors()[0]["loc"][-1]
        status, message = 422, _("The address has a %(name)s that cannot be right.", name=name)
    elif isinstance(error, ClientDisconnect):
        status, message = 400, _("The upload broke off.")
    elif isinstance(error, Fault | OSError):
        status, message = 503, _fault_message(request, error)
    else:
        status, message = next(s for kind, s in _STATUSES.items() if isinstance(error, kind)), str(error)
    if is_api:
        return JSONResponse({"detail": message}, status, headers)
    if FormAgain.can_answer(request):
        return FormAgain(request, message, status)
    response = render(request, "refusal.html", status=status, message=message)
    response.headers.update(headers)
    return response


def _health(hub: WholeHub) -> dict[str, str]:
    """Answers when the hub can reach its database."""
    with hub.database.reading() as connection:
        packs.newest_version(connection)
    return {"status": "ok"}


def _no_app() -> None:
    raise NotFound(_("This hub was started without the phone app."))


def _openapi_schema(app: FastAPI) -> dict[str, Any]:
    """Add the sync schema to OpenAPI. That route parses its own body, so FastAPI cannot infer it."""
    schema = api.Sync.model_json_schema(ref_template="#/components/schemas/{model}")
    definitions, openapi = schema.pop("$defs"), FastAPI.openapi(app)
    openapi["components"]["schemas"] |= definitions | {"Sync": schema}
    return openapi


def create_app(hub: Hub, site: Path | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        hub.database.close()

    app = FastAPIOffline(
        title="oxitriage hub",
        version="1",
        description="How phones exchange children's histories and fetch model packs.",
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=lifespan,
    )
    app.state.hub, app.state.rate_limiter = hub, api.RateLimiter()
    app.state.uploads = asyncio.Semaphore(api.UPLOADS_AT_ONCE)
    app.include_router(api.router)
    app.get("/healthz", tags=["operators"], summary="Health")(_health)
    for pages in (
        login,
        language_choice,
        chart_pages,
        visit_pages,
        child_pages,
        call_pages,
        site_pages,
        phone_pages,
        pack_pages,
        recalibration_pages,
        referral_pages,
        file_pages,
        report_pages,
        alert_pages,
    ):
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
        app.add_exception_handler(kind, _error_response)
    app.add_exception_handler(login.NotLoggedIn, login.ask_to_log_in)
    app.exception_handler(submissions.AlreadyAnswered)(lambda _, repeat: repeat.response)
    app.add_middleware(submissions.StoreRepliesMiddleware)
    app.add_middleware(SecurityMiddleware, https=(hub.settings.url or "").startswith("https:"))
    app.add_middleware(language_choice.LanguageMiddleware)
    app.add_middleware(_ApiCorsMiddleware)
    app.openapi = lambda: _openapi_schema(app)  # type: ignore[method-assign]
    return app


def worker_app() -> FastAPI:
    """The application factory for each server process."""
    site = os.environ.get(SITE_VARIABLE)
    with open_hub(Path(os.environ[FOLDER_VARIABLE])) as hub:  # The database reconnects on first use.
        app = create_app(hub, Path(site) if site else None)
    # A message is thousands of objects with no cycles. By default each sets off several collections.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    return app
