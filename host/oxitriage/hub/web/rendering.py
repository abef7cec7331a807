"""Renders the dashboard's templates with autoescaping, and defines their formatting filters."""

import secrets
import time
from contextvars import ContextVar
from datetime import datetime
from typing import Any

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from oxitriage.hub import languages
from oxitriage.hub.languages import N_, _, digits, ngettext, number, show_day
from oxitriage.hub.names import digest
from oxitriage.hub.patients.tallies import HYPOXAEMIA_PCT, call_state
from oxitriage.hub.web.mistakes import address_of_page
from oxitriage.hub.web.tables import labelled
from oxitriage.hub.web.terms import FIELD_NAMES, KIND_NAMES, words
from oxitriage.measuring.display import LOWEST_SHOWN_PCT, show_spo2
from oxitriage_models import ages, default_pack

COOKIE = "oxitriage_session"


def span(seconds: float) -> str:
    for text, size in ((N_("%(count)s days"), 86400), (N_("%(count)s h"), 3600), (N_("%(count)s min"), 60)):
        if abs(seconds) >= 2 * size:
            return _(text, count=number(abs(seconds) / size))
    return _("%(count)s s", count=number(abs(seconds)))


def _ago(at_s: int) -> str:
    elapsed_s = time.time() - at_s
    return _("just now") if elapsed_s < 120 else _("%(span)s ago", span=span(elapsed_s))


def _moment(when: int | datetime) -> str:
    """Format a phone's time in its own time zone, and a hub timestamp in the hub's."""
    local = when if isinstance(when, datetime) else datetime.fromtimestamp(when).astimezone()
    return f"{show_day(local)}, {digits(f'{local:%H:%M}')}"


def share(part: float, whole: float) -> str:
    return digits(f"{part / whole:.{1 if 0 < part / whole < 0.1 else 0}%}") if whole else "\N{EN DASH}"


def _age(age_days: object) -> str:
    if not isinstance(age_days, float):
        return ""
    if (months := ages.completed(age_days, "month")) < 2:
        return _("%(days)s d", days=number(age_days))
    if months < 24:
        return _("%(months)s mo", months=months)
    return ngettext("%(num)s y %(months)s mo", "%(num)s y %(months)s mo", months // 12, months=months % 12)


def _spo2(spo2_pct: float | None) -> str:
    if spo2_pct is not None and spo2_pct < LOWEST_SHOWN_PCT:
        return _("below %(limit)s%%", limit=LOWEST_SHOWN_PCT)
    return digits(show_spo2(spo2_pct))


def _gettext(message: str, /, **values: object) -> Markup:
    """A message may hold markup. Its values are escaped."""
    return Markup(languages.translated(message)) % languages.local_values(values)


def _ngettext(singular: str, plural: str, count: int, /, **values: object) -> Markup:
    text = languages.translated_plural(singular, plural, count)
    return Markup(text) % languages.local_values(values | {"num": number(count)})


_page_address = ContextVar[str]("page_address")  # An imported macro cannot see the page's own values.
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    extensions=["jinja2.ext.i18n"],
)
_templates.newstyle_gettext = True  # type: ignore[attr-defined]
_templates.policies["ext.i18n.trimmed"] = True
_templates.filters |= {
    "ago": _ago,
    "day": show_day,
    "moment": _moment,
    "share": share,
    "span": span,
    "age": _age,
    "n": number,
    "digits": digits,
    "words": words,
    "labelled": labelled,
}
_templates.globals |= {
    "_": _gettext,
    "gettext": _gettext,
    "ngettext": _ngettext,
    "language": languages.language,
    "language_names": languages.LANGUAGES,
    "page_address": _page_address.get,
    "kind_names": KIND_NAMES,
    "field_names": FIELD_NAMES,
    "clinical": lambda key: languages.wording(default_pack())[key],
    "hypoxaemia_pct": HYPOXAEMIA_PCT,
    "call_state": call_state,
    "show_spo2": _spo2,
}


def form_token(cookie: str, nonce: str | None = None) -> str:
    """A CSRF token bound to the browser's cookie. The nonce makes it unique to each page load."""
    nonce = nonce or secrets.token_hex(16)
    return f"{nonce}_{digest(f'form {cookie} {nonce}')}"


def is_form_token(token: str, cookie: str) -> bool:
    return secrets.compare_digest(token.encode(), form_token(cookie, token.partition("_")[0]).encode())


def render(request: Request, template: str, *, status: int = 200, **values: Any) -> Response:
    common = {
        "settings": request.app.state.hub.settings,
        "path": request.url.path,
        "login": getattr(request.state, "login", None),
        "token": form_token(request.cookies.get(COOKIE, "")),
    }
    _page_address.set(address_of_page(request))
    page = _templates.get_template(template).render(common | values)
    if mistake := getattr(request.state, "mistake", None):
        page, status = mistake.shown_in(page), mistake.status
    return HTMLResponse(page, status)
