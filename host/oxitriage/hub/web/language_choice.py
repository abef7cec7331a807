"""Chooses each request's language: the one she switched to, or else the best of her browser's."""

import re
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from oxitriage.hub.languages import LANGUAGES, speaking
from oxitriage.hub.web.mistakes import OWN_ADDRESS

_COOKIE = "oxitriage_language"
_YEAR_S = 365 * 86400
_ACCEPTED = re.compile(r"([a-z]+)[\w-]*\s*(?:;\s*q=([01](?:\.[0-9]*)?))?")

router = APIRouter()


def _language_of(request: Request) -> str:
    if request.url.path.startswith("/api/"):  # A phone keeps the hub's refusals, and sends them back.
        return "en"
    accepted = _ACCEPTED.findall(request.headers.get("accept-language", "").lower())
    ranked = sorted(((code, float(weight or 1)) for code, weight in accepted), key=lambda pair: -pair[1])
    wanted = [request.cookies.get(_COOKIE, ""), *(code for code, weight in ranked if weight)]
    return next((code for code in wanted if code in LANGUAGES), "en")


class LanguageMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with speaking(_language_of(Request(scope)) if scope["type"] == "http" else "en"):
            await self._app(scope, receive, send)


@router.get("/language/{code}")
def switch(code: Literal["en", "fr", "bn"], back: str = "/") -> Response:
    response = RedirectResponse(back if OWN_ADDRESS.fullmatch(back) else "/", 303)
    response.set_cookie(_COOKIE, code, max_age=_YEAR_S, httponly=True, samesite="lax")
    return response
