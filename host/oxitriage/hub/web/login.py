"""Who is at the dashboard, and the proof that a form was sent from its own pages."""

import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from oxitriage.errors import BadInput
from oxitriage.hub.access import accounts
from oxitriage.hub.names import folded
from oxitriage.hub.refusals import TooOften
from oxitriage.hub.web.context import TheHub, address_of
from oxitriage.hub.web.rendering import COOKIE, form_token, is_form_token, render
from oxitriage.hub.web.submissions import AlreadyAnswered, require_first
from oxitriage_models.documents import MAX_BYTES as MAX_PACK_BYTES

MAX_FILES = 50

router = APIRouter()


class NotLoggedIn(Exception):
    pass


def _login_of(request: Request) -> accounts.Login | None:
    with request.app.state.hub.database.reading() as connection:
        return accounts.login_of(connection, request.cookies.get(COOKIE, ""))


def _any_user(request: Request) -> str:
    login = _login_of(request)
    if login is None:
        raise NotLoggedIn
    request.state.login = login
    return login.name


AnyUser = Annotated[str, Depends(_any_user)]
"""A caller or a supervisor."""


def is_supervisor(request: Request) -> bool:
    return bool(request.state.login.role == "supervisor")


async def _supervisor(request: Request, name: AnyUser) -> str:
    if not is_supervisor(request):
        raise HTTPException(403, "Only a supervisor can do this, and your login is a caller's.")
    return name


User = Annotated[str, Depends(_supervisor)]
"""A supervisor, as every page needs unless it says otherwise."""


@dataclass(frozen=True)
class Form:
    data: FormData

    def raw(self, name: str) -> str:
        value = self.data.get(name)
        return value if isinstance(value, str) else ""

    def text(self, name: str) -> str:
        return self.raw(name).replace("\0", "").strip()

    def has_changed(self, name: str) -> bool:
        """Since the page was shown, which put the value then into a hidden field."""
        return self.text(name) != self.text(f"was_{name}")

    def files(self, name: str) -> list[UploadFile]:
        return [item for item in self.data.getlist(name) if isinstance(item, UploadFile) and item.filename]


def _repeats_login(request: Request, form: Form) -> bool:
    """The first click on "Log in" replaces the cookie that the second click's token was made for."""
    login = _login_of(request) if request.url.path == "/login" else None
    return login is not None and login.name == folded(form.text("user"))


async def _own_form(request: Request) -> AsyncIterator[Form]:
    stale = HTTPException(
        403, "This form is too old, or came from another site: go back, reload it and try again."
    )
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        raise stale
    async with request.form(max_files=MAX_FILES, max_fields=100, max_part_size=MAX_PACK_BYTES) as data:
        form, cookie = Form(data), request.cookies.get(COOKIE)
        if not (cookie and is_form_token(form.text("token"), cookie)):
            if await run_in_threadpool(_repeats_login, request, form):
                raise AlreadyAnswered(RedirectResponse("/", 303))
            raise stale
        await require_first(request, data)
        yield form


OwnForm = Annotated[Form, Depends(_own_form)]


# The login comes first in these, so that a stranger's upload is never read.
async def _posted(_: User, form: OwnForm) -> Form:
    return form


async def _any_posted(_: AnyUser, form: OwnForm) -> Form:
    return form


Posted = Annotated[Form, Depends(_posted)]
AnyPosted = Annotated[Form, Depends(_any_posted)]


def _with_cookie(response: Response, request: Request, value: str) -> Response:
    is_https = "https" in (request.url.scheme, (request.app.state.hub.settings.url or "").partition(":")[0])
    is_trial = request.url.hostname in ("localhost", "127.0.0.1") and request.url.scheme == "http"
    response.set_cookie(COOKIE, value, httponly=True, samesite="lax", secure=is_https and not is_trial)
    return response


@router.get("/login")
def login_page(request: Request) -> Response:
    """Its cookie is no session. It only ties the form to this browser."""
    cookie = request.cookies.get(COOKIE) or secrets.token_urlsafe(32)
    return _with_cookie(render(request, "login.html", token=form_token(cookie)), request, cookie)


@router.post("/login")
def log_in(request: Request, hub: TheHub, form: OwnForm) -> Response:
    try:
        token = accounts.log_in(
            hub.database, form.text("user"), form.raw("password"), address=address_of(request)
        )
    except BadInput as error:
        response = render(request, "login.html", status=401, sentence=str(error), name=form.text("user"))
        if isinstance(error, TooOften):
            response.status_code, response.headers["Retry-After"] = 429, str(error.wait_s)
        return response
    return _with_cookie(RedirectResponse("/", 303), request, token)


@router.post("/logout")
def log_out(request: Request, hub: TheHub, _: AnyPosted) -> Response:
    with hub.database.writing() as connection:
        accounts.log_out(connection, request.cookies[COOKIE])
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return response
