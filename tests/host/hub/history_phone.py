"""A phone that keeps facts and syncs both ways, written from docs/engineer/sync.md."""

import copy
import json
import secrets
import uuid
from datetime import datetime, timedelta
from functools import cache

import pyrage

from oxitriage import history
from oxitriage.history.facts import next_order
from tests.host.hub.clients import Phone, make_visit


def new_id():
    return str(uuid.uuid4())


@cache
def visit_record():
    return history.from_revisions([make_visit()])[-1]["record"]


class HistoryPhone(Phone):
    def __init__(self, link, http=None):
        super().__init__(link, http)
        self.identity, self.new_credential = pyrage.x25519.Identity.generate(), None
        self.facts, self.unsent, self.leaving = {}, set(), set()
        self.erased, self.untold = ({"children": set(), "visits": set()} for _ in range(2))
        self.cursor = self.epoch = None
        self.cursor_at = ""
        self.clock_error = timedelta()

    def now(self, ago=0):
        return datetime.now().astimezone() + self.clock_error - timedelta(ago)

    def day(self, ago=0):
        return str(self.now(ago).date())

    def write(self, kind, about, ago=0, **content):
        """`about` is a fact whose child and visit this one shares."""
        at, author = self.now(ago), {"role": "worker", "name": self.invitation["worker"]}
        envelope = {"id": new_id(), "kind": kind, "author": author, "at": at.isoformat()}
        fact = {name: about[name] for name in ("child", "visit") if name in about} | envelope | content
        self.facts[fact["id"]] = fact = fact | {"order": next_order(at, self.facts.values())}
        self.unsent.add(fact["id"])
        return fact

    def see(self, name="Test Child", *, child=None, ago=10, record=(), **details):
        about = {"child": child or new_id(), "visit": new_id()}
        self.write("details", about, ago, details={"name": name, **details})
        record = visit_record() | {"started_at": self.now(ago).isoformat()} | dict(record)
        return self.write("visit", about, ago, record=record)

    def hear(self, visit, ago=0, **news):
        self.write("call", visit, ago, result="reached")
        return self.write("news", visit, ago, news={"known_on": self.day(ago), **news})

    def children(self):
        return {child.id: child for child in history.read(self.facts.values())}

    def child(self, about):
        return self.children()[about["child"]]

    def private(self):
        return {id_ for child in self.children().values() for id_ in child.private}

    def erase(self, child):
        for part, ids in history.erasure_of(self.facts.values(), child).items():
            self.erased[part].update(ids)
            self.untold[part].update(ids)
        self._sweep(orphans=True)

    def _sweep(self, *, orphans):
        self._drop(history.erased_facts(self.facts.values(), self.erased, orphans=False))
        erased = [child for child in self.children().values() if child.id in self.erased["children"]]
        sendable = self.unsent - self.private()
        if orphans and not any(entry.id in sendable for child in erased for entry in child.story):
            self._drop(history.erased_facts(self.facts.values(), self.erased, orphans=True))
        if not any(self.facts[id_]["child"] in self.leaving for id_ in self.unsent - self.private()):
            self._drop({id_ for id_, f in self.facts.items() if f["child"] in self.leaving} - self.unsent)
        self.leaving &= {self.facts[id_]["child"] for id_ in self.unsent}

    def _drop(self, gone):
        self.facts = {id_: fact for id_, fact in self.facts.items() if id_ not in gone}
        self.unsent.difference_update(gone)

    def backup(self):
        return copy.deepcopy((self.facts, self.erased))

    def restore(self, backup):
        facts, erased = backup
        self.facts, self.cursor = facts | self.facts, None
        self.unsent |= facts.keys()
        for part, ids in erased.items():
            self.erased[part] |= ids
            self.untold[part] |= ids
        self._sweep(orphans=True)

    def join_again(self, link):
        self.code, self.new_credential = Phone(link).code, secrets.token_urlsafe(32)

    def message(self, **parts):
        self.state |= {"clock": self.now().isoformat(), "recipient": str(self.identity.to_public())}
        sendable = self.unsent - self.private()
        exchange = {
            "format_version": 2,
            "new_credential": self.new_credential,
            "cursor": self.cursor,
            "facts": [fact for id_, fact in self.facts.items() if id_ in sendable],
            "erase": {part: sorted(ids) for part, ids in self.untold.items()},
        }
        return super().message(**exchange | parts)

    def take(self, receipt):
        """Returns whether there is more to exchange."""
        if receipt["joined"] and self.new_credential:
            self.credential = self.new_credential
        self.code = self.new_credential = None
        is_restored, self.epoch = self.epoch not in (None, receipt["epoch"]), receipt["epoch"]
        if is_restored:
            self.unsent, self.untold = set(self.facts), copy.deepcopy(self.erased)
        is_overtaken = receipt["after"] != self.cursor and receipt["time"] <= self.cursor_at
        arrived = {} if is_overtaken else {fact["id"]: fact for fact in receipt["facts"]}
        self.facts = arrived | self.facts
        self.leaving -= {fact["child"] for fact in arrived.values()}  # Handed back.
        self.unsent -= {*receipt["stored"], *arrived}
        for part, ids in receipt["erased"].items():
            self.erased[part].update(ids)
            self.untold[part].difference_update(ids)
        if receipt["after"] == self.cursor:
            self.cursor, self.cursor_at = receipt["cursor"], receipt["time"]
            self.leaving -= {self.facts[id_]["child"] for id_ in receipt["stored"] if id_ in self.facts}
            self.leaving.update(receipt["handed_over"])
        self._sweep(orphans=not receipt["more"])
        return receipt["more"] or is_restored

    def sync(self):
        """Until nothing is left to exchange. Returns the last receipt."""
        while True:
            response = self.post(self.message())
            assert response.status_code == 200, response.text
            if not self.take(receipt := response.json()):
                return receipt

    def open_receipt(self, file):
        return self.open(json.loads(pyrage.decrypt(file, [self.identity])))
