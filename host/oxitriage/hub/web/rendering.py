"""Renders the dashboard's templates with autoescaping, and defines their formatting filters."""

import secrets
import time
from datetime import date, datetime
from typing import Any

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from oxitriage.hub.names import digest
from oxitriage.hub.patients.tallies import HYPOXAEMIA_PCT, call_state
from oxitriage.measuring.display import show_spo2
from oxitriage_models import ages

COOKIE = "oxitriage_session"

KIND_NAMES = {
    "refer": "Referred",
    "review": "For review",
    "home": "Home care",
    "hypoxaemia": "SpO₂ under 90%",
    "low_oxygen": "SpO₂ 90 to 93%",
    "no_spo2": "No SpO₂",
    "hypoxaemia_not_referred": "SpO₂ under 90%, not referred",
    "waiting": "Not yet due",
    "due": "Call due",
    "overdue": "Overdue",
    "lost": "Lost",
    "done": "Followed up",
    "admission": "Needed admission",
    "admission_not_referred": "Needed admission, not referred",
    "died": "Died",
    "clock_doubtful": "Doubtful clock",
}


def span(seconds: float) -> str:
    for unit, size, least in (("days", 86400, 2), ("h", 3600, 2), ("min", 60, 2)):
        if abs(seconds) >= least * size:
            return f"{abs(seconds) / size:,.0f} {unit}"
    return f"{abs(seconds):.0f} s"


def _ago(at_s: int) -> str:
    elapsed_s = time.time() - at_s
    return "just now" if elapsed_s < 120 else f"{span(elapsed_s)} ago"


def show_day(day: date) -> str:
    return f"{day.day} {day:%b} {day.year}"


def _moment(when: int | datetime) -> str:
    """Format a phone's time in its own time zone, and a hub timestamp in the hub's."""
    local = when if isinstance(when, datetime) else datetime.fromtimestamp(when).astimezone()
    return f"{show_day(local)}, {local:%H:%M}"


def _share(part: float, whole: float) -> str:
    return f"{part / whole:.{1 if 0 < part / whole < 0.1 else 0}%}" if whole else "\N{EN DASH}"


def _age(age_days: object) -> str:
    if not isinstance(age_days, float):
        return ""
    if (months := ages.completed(age_days, "month")) < 2:
        return f"{age_days:.0f} d"
    return f"{months} mo" if months < 24 else f"{months // 12} y {months % 12} mo"


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "ago": _ago,
    "day": show_day,
    "moment": _moment,
    "share": _share,
    "span": span,
    "age": _age,
    "n": "{:,}".format,
    "words": lambda name: str(name).replace("_", " "),
}
_templates.globals |= {
    "kind_names": KIND_NAMES,
    "hypoxaemia_pct": HYPOXAEMIA_PCT,
    "call_state": call_state,
    "show_spo2": show_spo2,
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
    return HTMLResponse(_templates.get_template(template).render(common | values), status)
