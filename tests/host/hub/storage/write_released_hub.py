"""Wrote tests/fixtures/hub-v2-histories.backup. It runs only in a checkout of version 0.1.0, with its tests.

Usage: python write_released_hub.py FILE. Each child's name says what happened to her.
"""

import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from fastapi.testclient import TestClient

from oxitriage.hub.backup import back_up
from oxitriage.hub.programme import Settings, create_hub, open_hub
from oxitriage.hub.web.application import create_app
from tests.host.hub.stage import (
    DHAKA,
    PASSWORD,
    Phone,
    Supervisor,
    days_ago,
    make_visit,
    outcome,
    revised,
    signal,
)


def called(visit, day, result="reached", **facts):
    at = (datetime.fromisoformat(visit["started_at"]) + timedelta(day)).isoformat()
    news = {"outcome": outcome(visit, day, **facts)} if facts else {}
    return revised(visit, saved_at=at, calls=[*visit.get("calls", []), {"at": at, "result": result}], **news)


def fill(hub, http):
    phone, office = Phone.invited(hub, http), Supervisor(http)
    office.log_in()

    def enter(visit, **fields):
        assert office.post(f"/visits/{visit['id']}/outcome", **fields).status_code == 303

    phone.sync(visit := make_visit(name="Office first"))
    enter(visit, known_on=str(days_ago(6).date()), admitted="no", died="false")
    phone.sync(called(visit, 7, admitted="later", admitted_on=5, died=True, died_on=6))

    visit = make_visit(name="Restored phone")
    phone.sync(visit, called(visit, 4, died=True, died_on=3))
    phone.sync(called(visit, 6, "no_answer"))

    visit = make_visit(name="Ignored admission")
    phone.sync(visit, tried := called(visit, 4, "no_answer"), called(tried, 5, "no_answer"))
    phone.sync(called(visit, 6, admitted="later", admitted_on=2))

    visit = make_visit(name="Worker corrected")
    phone.sync(visit, died := called(visit, 4, died=True), called(died, 5, died=False, admitted="no"))

    phone.sync(visit := make_visit(name="Office corrected"))
    enter(visit, known_on=str(days_ago(5).date()), died="true", stool_lab="viral")
    enter(visit, died="false", was_died="true")
    office.post(f"/visits/{visit['id']}/calls", give_up="yes")

    visit = make_visit(name="Disputed")
    phone.sync(visit, called(visit, 4, died=True))
    enter(visit, known_on=str(days_ago(1).date()), died="false", was_died="true")

    data, reading = signal()
    sibling = make_visit(name="Sibling", oximetry=[reading])
    visit = make_visit(name="Sibling", child_id=sibling["child"]["id"], ago=9)
    phone.sync(sibling, visit, revised(visit, child=make_visit(name="Moved")["child"]))
    phone.put(sibling, data)

    phone.sync(visit := make_visit(name="Erased"))
    phone.sync(erase=[visit["child"]["id"]])
    phone.sync(make_visit(name="Reset clock", started_at="2000-01-01T09:00:00Z"))

    slow = Phone.invited(hub, http, "Worker B")
    slow.state = {"clock": (datetime.now(DHAKA) - timedelta(365)).isoformat()}
    slow.sync(make_visit(name="Slow clock", ago=365 + 10))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings.new("Released", url="http://localhost:8600")
        create_hub(Path(scratch), settings, user="admin", password=PASSWORD)
        with open_hub(Path(scratch)) as hub, TestClient(create_app(hub), follow_redirects=False) as http:
            fill(hub, http)
            back_up(hub, Path(sys.argv[1]), PASSWORD, by="test")
