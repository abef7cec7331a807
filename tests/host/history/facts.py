"""Builds facts for tests. Day 0 is 1 March 2026."""

import uuid
from datetime import UTC, date, datetime, timedelta
from itertools import count

from oxitriage import history

START = datetime(2026, 3, 1, 9, tzinfo=UTC)
_orders = count(1)


def new_id():
    return str(uuid.uuid4())


def day(number) -> date:
    return START.date() + timedelta(number)


def time_on(number):
    return (START + timedelta(number)).isoformat()


def fact(kind, about, on=0, role="worker", **content):
    """`about` is a child's ID, or a fact whose child and visit this one shares."""
    subject = (
        {"child": about}
        if isinstance(about, str)
        else {k: about[k] for k in ("child", "visit") if k in about}
    )
    envelope = {
        "id": new_id(),
        "author": {"role": role, "name": "A"},
        "at": time_on(on),
        "order": next(_orders),
    }
    return history.check({"kind": kind, **subject, **envelope, **content})


def visit(child=None, on=0, **record):
    record = {"started_at": time_on(on), "consent": True, "answers": {}} | record
    return fact("visit", child or new_id(), on, visit=new_id(), record=record)


def news(about, on=4, role="worker", **says):
    dates = {
        name: str(day(value)) for name, value in ({"known_on": on} | says).items() if name.endswith("_on")
    }
    return fact("news", about, on, role, news=says | dates)


def retraction(target):
    return fact("retraction", target, replaces=[target["id"]])


def only(*facts):
    [child] = history.read(facts)
    return child


def by_id(*facts):
    return {child.id: child for child in history.read(facts)}
