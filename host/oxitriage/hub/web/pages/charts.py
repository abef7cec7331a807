"""The summary pages: visits and oxygen, follow-up, and failed readings. They show no child's name."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from oxitriage.hub.patients import tallies
from oxitriage.hub.patients.tallies import Scope
from oxitriage.hub.patients.visits import today
from oxitriage.hub.storage import audit
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.web.charts import Timeline
from oxitriage.hub.web.context import CurrentHub, SelectedScope
from oxitriage.hub.web.login import AnyUser, Supervisor, is_supervisor
from oxitriage.hub.web.pages.alerts import alerts
from oxitriage.hub.web.pages.phones import with_alerts
from oxitriage.hub.web.pages.where_to_look import watched_by
from oxitriage.hub.web.rendering import render

router = APIRouter()

_ACTIONS = ("refer", "review", "home")
_OXYGEN = ("hypoxaemia", "low_oxygen", "no_spo2")
_FOLLOW_UP = ("done", "lost", "overdue", "due", "waiting")


def _counts(hub: Hub, scope: Scope, *kinds: str) -> dict[str, Any]:
    with hub.database.reading() as connection:
        by_day, calls = tallies.by_day(connection, scope, *kinds), tallies.open_calls(connection, scope)
        return {
            "scope": scope,
            "fleet": tallies.fleet(connection),
            "total": sum(by_day.values(), Counter[str]()),
            "calls": calls,
            "all_calls": sum(calls.values(), Counter[str]()),
            "timeline": Timeline.of(by_day, scope.first_day, today()),
            "workers": tallies.by_worker(connection, scope, *kinds),
        }


@router.get("/")
def overview(request: Request, hub: CurrentHub, user: AnyUser, scope: SelectedScope) -> Response:
    if not is_supervisor(request):
        return RedirectResponse("/calls", 303)
    audit.log_reading(hub.database, user, "viewed the overview")
    # The database counts on one core while the alerts are worked out on another.
    with ThreadPoolExecutor(1) as pool:
        counting = partial(_counts, hub, scope, *_ACTIONS, *_OXYGEN, "lost", "done")
        counts = pool.submit(copy_context().run, counting)
        with hub.database.reading() as connection:
            alert_count = sum(bool(kinds) for _phone, kinds in with_alerts(connection))
            found = alerts(connection, watched_by(request, hub))
    return render(request, "overview.html", alert_count=alert_count, alerts=found, **counts.result())


@router.get("/follow-up")
def follow_up(request: Request, hub: CurrentHub, user: Supervisor, scope: SelectedScope) -> Response:
    audit.log_reading(hub.database, user, "viewed follow-up")
    counts = _counts(hub, scope, *_FOLLOW_UP, "admission", "admission_not_referred", "died")
    busy = {phone.id for phone, _tally in counts["workers"]}
    counts["workers"] += [(p, Counter()) for p in counts["fleet"] if p.id in counts["calls"].keys() - busy]
    return render(request, "follow_up.html", **counts)


@router.get("/readings")
def readings(request: Request, hub: CurrentHub, user: Supervisor, scope: SelectedScope) -> Response:
    audit.log_reading(hub.database, user, "viewed failed readings")
    with hub.database.reading() as connection:
        fleet, (by_phone, by_probe) = tallies.fleet(connection), tallies.attempt_stats(connection, scope)
    workers = {phone.id: phone.worker for phone in fleet}
    return render(
        request,
        "readings.html",
        scope=scope,
        fleet=fleet,
        by_worker={workers[phone_id]: tries for phone_id, tries in by_phone.items()},
        by_probe=by_probe,
        count=sum(tries.count for tries in by_phone.values()),
        causes=sum((tries.failures for tries in by_phone.values()), Counter[str]()),
    )
