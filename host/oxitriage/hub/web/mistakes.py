"""Shows a form again after a mistake, filled in as it was sent, with the message beside it.

A route only raises BadInput. Each form names the page that it is on (`parts.post` adds that), so the error
handler draws that page again, and `Mistake.shown_in` puts back what was typed.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from fastapi import Request, Response
from pydantic import ValidationError
from selectolax.lexbor import LexborHTMLParser, LexborNode
from starlette.datastructures import FormData
from starlette.types import Receive, Scope, Send

from oxitriage.errors import BadInput
from oxitriage.hub.languages import _
from oxitriage.hub.web.terms import FIELD_NAMES

OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")
"""A path on this hub. A browser takes `//host` and `/\\host` for another site."""


def address_of_page(request: Request) -> str:
    """The address that shows this page again or, for a form's reply, the page that the form was on."""
    if request.method == "POST":
        sent: FormData = getattr(request.state, "form", FormData())
        return page if OWN_ADDRESS.fullmatch(page := str(sent.get("from_page"))) else ""
    return f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?")


@dataclass(frozen=True)
class Mistake:
    message: str
    status: int
    action: str
    sent: FormData

    def shown_in(self, page: str) -> str:
        document = LexborHTMLParser(page)
        # It has the focus, so that the browser scrolls to it.
        alert = f'<p class="problem" role="alert" tabindex="-1" autofocus>{escape(self.message)}</p>'
        form = max(filter(self._is_target, document.css("form")), key=self._agreement, default=None)
        if form is not None:
            for field in form.css("input[name], select[name], textarea[name]"):
                self._refill(field)
            _unfold(form)
        for field in document.css("[autofocus]"):
            _switch(field, "autofocus", on=False)
        place = form or document.css("main")[0]
        place.inner_html = alert + (place.inner_html or "")
        return document.html or ""

    def _is_target(self, form: LexborNode) -> bool:
        actions = [form.attrs.get("action"), *(b.attrs["formaction"] for b in form.css("[formaction]"))]
        return form.attrs.get("method") == "post" and _parts(self.action) in map(
            _parts, filter(None, actions)
        )

    def _agreement(self, form: LexborNode) -> int:
        """Forms with one action differ in their hidden fields."""
        hidden = form.css("input[type=hidden]")
        return sum(self.sent.get(field.attrs["name"] or "") == field.attrs.get("value") for field in hidden)

    def _refill(self, field: LexborNode) -> None:
        name, kind = field.attrs["name"] or "", field.attrs.get("type") or field.tag
        values = [value for value in self.sent.getlist(name) if isinstance(value, str)]
        # A `was_` field holds what she first saw, which tells her changes from other people's.
        if kind in ("password", "file") or (kind == "hidden" and not name.startswith("was_")):
            return
        if kind in ("checkbox", "radio"):
            _switch(field, "checked", on=field.attrs.get("value", "on") in values)
        elif values and kind == "select":
            for option in field.css("option"):
                _switch(option, "selected", on=(option.attrs.get("value", option.text()) or "") in values)
        elif values and kind == "textarea":
            field.inner_html = escape(values[0])
        elif values:
            field.attrs["value"] = values[0]


def _parts(address: str) -> tuple[str, Mapping[str, str]]:
    split = urlsplit(address)
    return unquote(split.path), dict(parse_qsl(split.query))


def _switch(node: LexborNode, attribute: str, *, on: bool) -> None:
    if on:
        node.attrs[attribute] = ""
    elif attribute in node.attrs:
        del node.attrs[attribute]


def _unfold(node: LexborNode | None) -> None:
    while node is not None:
        if node.tag == "details":
            _switch(node, "open", on=True)
        node = node.parent


def wrong_field(error: ValidationError) -> BadInput:
    name = str(error.errors()[0]["loc"][0])
    return BadInput(_("Nothing was saved: check “%(field)s”.", field=FIELD_NAMES.get(name, name)))


class FormAgain(Response):
    """Answers a form with the page that it came from, by routing a GET within this request."""

    def __init__(self, request: Request, message: str, status: int) -> None:
        super().__init__()
        self._page = urlsplit(address_of_page(request))
        action = f"{request.url.path}?{request.url.query}"
        request.state.mistake = Mistake(message, status, action, request.state.form)

    @staticmethod
    def can_answer(request: Request) -> bool:
        is_first_try = not hasattr(request.state, "mistake")
        return request.method == "POST" and is_first_try and bool(address_of_page(request))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        page = {
            "method": "GET",
            "path": unquote(self._page.path),
            "raw_path": self._page.path.encode(),
            "query_string": self._page.query.encode(),
            "path_params": {},
        }
        await scope["app"].router({**scope, **page}, receive, send)
