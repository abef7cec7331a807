"""Dashboard authentication and CSRF protection."""

import json
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException as StarletteHTTPException

from oxitriage.errors import BadInput
from oxitriage.hub.access import accounts
from oxitriage.hub.errors import RateLimited
from oxitriage.hub.languages import _
from oxitriage.hub.names import folded
from oxitriage.hub.web.context import PresentLogin, WholeHub, address_of, login_of
from oxitriage.hub.web.rendering import COOKIE, form_token, is_form_token, render
from oxitriage.hub.web.submissions import AlreadyAnswered, require_first
from oxitriage_models.documents import MAX_BYTES as MAX_PACK_BYTES

MAX_FILES = 50
# The forms that add to a child's history. One that is sent after the login has expired is offered again.
_KEPT_FORMS = (
    r"/(visits|children)/[0-9a-f-]{36}/(outcome|referral|calls|resume|details|move|merge)(\?[\w=&]*)?"
)
_UNSAVED = TypeAdapter(tuple[str, dict[str, str]])

router = APIRouter()


class NotLoggedIn(Exception):
    pass


async def _any_user(request: Request, login: PresentLogin) -> str:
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
        raise HTTPException(403, _("Only a supervisor can do this, and your login is a caller's."))
    return name


Supervisor = Annotated[str, Depends(_supervisor)]
"""A supervisor, as every page needs unless it says otherwise."""


@dataclass(frozen=True)
class Form:
    data: FormData

    def raw(self, name: str) -> str:
        value = self.data.get(name)
        return value if isinstance(value, str) else ""

    def text(self, name: str) -> str:
        return self.raw(name).replace("\0", "").strip()

    def number(self, name: str) -> Decimal:
        """In Latin or Bengali digits, with a point or a comma. A mix is refused: 8 looks like Bengali 4."""
        text = self.text(name).replace(",", ".")
        if not any(re.fullmatch(rf"-?([{d}]+\.?[{d}]*|\.[{d}]+)", text) for d in ("0-9", "\u09e6-\u09ef")):
            raise BadInput(_("“%(text)s” is not a number.", text=self.text(name)[:40]))
        return Decimal(text)

    def has_changed(self, name: str) -> bool:
        """Whether the field differs from the value first shown, kept in a hidden `was_` field."""
        return self.text(name) != self.text(f"was_{name}")

    def files(self, name: str) -> list[UploadFile]:
        return [item for item in self.data.getlist(name) if isinstance(item, UploadFile) and item.filename]


def _repeats_login(request: Request, form: Form) -> bool:
    """Detect a double click on "Log in", whose first request replaces the CSRF token's cookie."""
    login = login_of(request) if request.url.path == "/login" else None
    return login is not None and login.name == folded(form.text("user"))


async def _verified_form(request: Request) -> AsyncIterator[Form]:
    stale = HTTPException(
        403, _("This form is too old, or came from another site: go back, reload it and try again.")
    )
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        raise stale
    async with request.form(max_files=MAX_FILES, max_fields=100, max_part_size=MAX_PACK_BYTES) as data:
        form, cookie = Form(data), request.cookies.get(COOKIE)
        if not (cookie and is_form_token(form.text("token"), cookie)):
            if await run_in_threadpool(_repeats_login, request, form):
                raise AlreadyAnswered(RedirectResponse("/", 303))
            raise stale
        request.state.form = data
        await require_first(request, data)
        yield form


VerifiedForm = Annotated[Form, Depends(_verified_form)]


# The login dependency comes first in these, so that an unauthenticated upload is never read.
async def _supervisor_form(_user: Supervisor, form: VerifiedForm) -> Form:
    return form


async def _any_user_form(_user: AnyUser, form: VerifiedForm) -> Form:
    return form


SupervisorForm = Annotated[Form, Depends(_supervisor_form)]
AnyUserForm = Annotated[Form, Depends(_any_user_form)]


def _with_cookie(response: Response, request: Request, value: str) -> Response:
    is_https = "https" in (request.url.scheme, (request.app.state.hub.settings.url or "").partition(":")[0])
    is_trial = request.url.hostname in ("localhost", "127.0.0.1") and request.url.scheme == "http"
    response.set_cookie(COOKIE, value, httponly=True, samesite="lax", secure=is_https and not is_trial)
    return response


@router.get("/login")
def login_page(request: Request) -> Response:
    """The cookie set here is not a session. It only binds the CSRF token to this browser."""
    cookie = request.cookies.get(COOKIE) or secrets.token_urlsafe(32)
    return _with_cookie(render(request, "login.html", token=form_token(cookie)), request, cookie)


async def ask_to_log_in(request: Request, _error: Exception) -> Response:
    """The login page carries what she had typed, so that the hub stores nothing for a stranger."""
    action = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    if request.method == "POST" and re.fullmatch(_KEPT_FORMS, action):
        with suppress(StarletteHTTPException):  # Too large, or malformed.
            async with request.form(max_files=0, max_fields=100) as data:
                fields = {name: str(value) for name, value in data.items()}
            if (
                is_form_token(fields.pop("token", ""), request.cookies.get(COOKIE, ""))
                and COOKIE in request.cookies
            ):
                message = _("Your login had expired, so that was not saved. Log in, and you can save it.")
                return render(
                    request, "login.html", status=401, message=message, unsaved=json.dumps([action, fields])
                )
    return RedirectResponse("/login", 303)


def _after_login(request: Request, unsaved: str, cookie: str) -> Response:
    with suppress(ValidationError):
        action, fields = _UNSAVED.validate_json(unsaved)
        if re.fullmatch(_KEPT_FORMS, action):
            return render(request, "resume.html", action=action, fields=fields, token=form_token(cookie))
    return RedirectResponse("/", 303)


@router.post("/login")
def log_in(request: Request, hub: WholeHub, form: VerifiedForm) -> Response:
    try:
        token = accounts.log_in(
            hub.database, form.text("user"), form.raw("password"), address=address_of(request)
        )
    except BadInput as error:
        typed = {"name": form.text("user"), "unsaved": form.text("unsaved")}
        response = render(request, "login.html", status=401, message=str(error), **typed)
        if isinstance(error, RateLimited):
            response.status_code, response.headers["Retry-After"] = 429, str(error.wait_s)
        return response
    return _with_cookie(_after_login(request, form.text("unsaved"), token), request, token)


@router.post("/logout")
def log_out(request: Request, hub: WholeHub, _form: AnyUserForm) -> Response:
    with hub.database.writing() as connection:
        accounts.log_out(connection, request.cookies[COOKIE])
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return response
