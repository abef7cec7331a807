"""Two phones and a hub, under random work, lost and repeated messages, backups, wrong clocks and restores.

HISTORY_RUNS=200 runs more seeds than the suite does.
"""

import json
import os
import random
import time
import uuid
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import select

from oxitriage import history
from oxitriage.errors import BadInput
from oxitriage.files.output import Output
from oxitriage.hub import backup, workers
from oxitriage.hub.access import phones
from oxitriage.hub.formats.messages import Message
from oxitriage.hub.patients import erasure, intake, office, visits
from oxitriage.hub.storage import backup_file, schema
from oxitriage.hub.storage.programme import open_hub
from tests.host.hub import history_phone
from tests.host.hub.clients import PASSWORD, facts_in
from tests.host.hub.history_phone import HistoryPhone, new_id

RUNS = int(os.environ.get("HISTORY_RUNS", "3"))
STEPS = 120
NEWS = (
    {"died": True},
    {"died": False, "admitted": "no"},
    {"admitted": "at_once", "stayed_over_24h": True},
    {"admission_refused": True},
)


class Clock(datetime):
    """Facts are ordered by time, so a seed repeats only if the time does."""

    @classmethod
    def now(cls, tz=None):
        return datetime.fromtimestamp(time.time(), tz)


class World:
    def __init__(self, hub, folder, stack, seed, monkeypatch):
        self.time_s = datetime(2027, 1, 2, 6, tzinfo=UTC).timestamp()
        monkeypatch.setattr(time, "time", lambda: self.time_s)
        for module in (history_phone, intake, office, visits):
            monkeypatch.setattr(module, "datetime", Clock)
        self.hub, self.folder, self.stack, self.rng = hub, folder, stack, random.Random(seed)
        self.phones = [HistoryPhone.invited(hub, worker=name) for name in ("Worker A", "Worker B")]
        self.written, self.erased_on_purpose, self.names = {}, set(), count()
        self.on_the_way, self.phone_backups, self.hub_backup = [], [], None
        self.reached_hub, self.receipts = set(), []
        for phone in self.phones:
            self.sync(phone)

    def some(self, items):
        if not (items := list(items)):
            raise LookupError
        return self.rng.choice(items)

    def a_visit(self, facts):
        """A visit's child as this side knows it, and the visit."""
        child = self.some(child for child in history.read(facts) if child.visits)
        return {"child": child.id, "visit": self.some(child.visits).id}

    def retractable(self, facts):
        replaced = history.facts.replaced_ids(facts)
        return self.some(
            f for f in facts if f["kind"] in ("news", "call", "merge") and f["id"] not in replaced
        )

    # What a worker does.

    def see(self, phone):
        known = self.rng.random() < 0.3 and phone.facts and self.a_visit(phone.facts.values())["child"]
        phone.see(f"Child {next(self.names)}", child=known or None, ago=self.rng.randrange(9))

    def see_without_consent(self, phone):
        phone.see("Private", record={"consent": False})

    def hear(self, phone):
        phone.hear(self.a_visit(phone.facts.values()), **self.some(NEWS))

    def call(self, phone):
        phone.write(
            "call", self.a_visit(phone.facts.values()), result=self.some(("no_answer", "unreachable"))
        )

    def rename(self, phone):
        about = {"child": self.a_visit(phone.facts.values())["child"]}
        phone.write("details", about, details={"name": f"Child {next(self.names)}"})

    def correct(self, phone):
        old = self.some(fact for fact in phone.facts.values() if fact["kind"] == "visit")
        phone.write("visit", old, record=old["record"] | {"raised_to": "refer"}, replaces=[old["id"]])

    def retract(self, phone):
        target = self.retractable(list(phone.facts.values()))
        phone.write("retraction", target, replaces=[target["id"]])

    def move(self, phone):
        to = self.some((new_id(), self.a_visit(phone.facts.values())["child"]))
        phone.write("move", self.a_visit(phone.facts.values()), to=to)

    def merge(self, phone):
        one, other = (self.a_visit(phone.facts.values())["child"] for _ in range(2))
        phone.write("merge", {"child": one}, into=other)

    def erase(self, phone):
        child = self.a_visit(phone.facts.values())["child"]
        self.erased_on_purpose.add(child)
        phone.erase(child)

    def set_clock(self, phone):
        phone.clock_error = timedelta(self.some((0, 0, 3, -365, 365, -9900)))

    def back_up_phone(self, phone):
        self.phone_backups.append((phone, phone.backup()))

    def restore_phone(self, _):
        phone, saved = self.some(self.phone_backups)
        phone.restore(saved)

    def lose_phone(self, phone):
        """Just after a sync. Her new one starts empty, or from an old backup."""
        self.sync(phone)
        for id_ in phone.private() & phone.unsent:
            self.written.pop(id_, None)
        new = HistoryPhone.invited(self.hub, worker=phone.invitation["worker"], again=True)
        self.phones[self.phones.index(phone)] = new
        self.phone_backups = [
            (new if owner is phone else owner, saved) for owner, saved in self.phone_backups
        ]
        self.on_the_way = [sent for sent in self.on_the_way if sent[0] is not phone]
        if saved := [saved for owner, saved in self.phone_backups if owner is new]:
            new.restore(self.some(saved))
        self.sync(new)

    # Messages, and files that arrive late, twice or never.

    def post(self, phone):
        message = Message.read(json.dumps(phone.message()).encode())
        receipt = intake.receive(self.hub, phone.credential, message).model_dump(mode="json")
        assert receipt["refused"] == []
        return receipt

    def sync(self, phone):
        while phone.take(self.post(phone)):
            pass

    def lose_reply(self, phone):
        self.post(phone)

    def sync_one_page(self, phone):
        phone.take(self.post(phone))

    def save_file(self, phone):
        self.on_the_way.append((phone, phone.file()))

    def import_file(self, _):
        phone, file = self.some(self.on_the_way)
        reply = intake.receive_file(self.hub, file, by="test")
        self.receipts.append((phone, phone.open_receipt(reply.file)))

    def open_receipt(self, _):
        phone, receipt = self.some(self.receipts)
        if receipt["epoch"] == phone.epoch:
            phone.take(receipt)

    # What the office does.

    def at_office(self, _):
        facts = facts_in(self.hub)
        about, other, news = self.a_visit(facts), self.a_visit(facts), self.some(NEWS)
        act, *arguments = self.some(
            (
                (office.enter_outcome, about["visit"], news | {"known_on": str(visits.today())}),
                (office.note_call, about["visit"], "unreachable"),
                (office.resume_calls, about["visit"]),
                (office.correct_details, about["child"], {"telephone": "017"}),
                (office.move_visit, about["visit"], self.some((other["child"], {"name": "Moved"}))),
                (office.merge, about["child"], other["child"]),
                (office.hand_over, about["child"], self.some((1, 2))),
            )
        )
        with suppress(BadInput), self.hub.database.writing() as connection:
            act(connection, *arguments, by="admin")

    def retract_at_office(self, _):
        facts = facts_in(self.hub)
        target = self.retractable(facts)
        [child] = (c for c in history.read(facts) if any(entry.id == target["id"] for entry in c.story))
        with self.hub.database.writing() as connection:
            office.retract(connection, child.id, target["id"], by="admin")

    def hand_over_all(self, phone):
        [colleague] = (other for other in self.phones if other is not phone)
        with self.hub.database.writing() as connection:
            rows = (phones.by_worker(connection, side.invitation["worker"]) for side in (phone, colleague))
            workers.hand_over_all(connection, *rows, by="admin")

    def erase_at_office(self, _):
        child = self.a_visit(facts_in(self.hub))["child"]
        self.erased_on_purpose.add(child)
        erasure.erase_child(self.hub.database, child, by="admin")

    def back_up_hub(self, _):
        if self.hub_backup is None:
            self.hub_backup = self.folder / f"backup-{next(self.names)}"
            self.enrolled_at_backup = list(self.phones)
            backup.back_up(self.hub, Output(self.hub_backup), PASSWORD, by="test")

    def restore_hub(self, _):
        file, self.hub_backup = self.some(filter(None, [self.hub_backup])), None
        after = self.hub
        if self.rng.random() < 0.5 and self.phones == self.enrolled_at_backup and not self.has_handed_over():
            self.settle()  # What only the hub knew goes with it.
            after = backup.LostHub("admin", PASSWORD)
        backup.restore(
            file, folder := self.folder / f"hub-{next(self.names)}", PASSWORD, after=after, by="test"
        )
        self.hub = self.stack.enter_context(open_hub(folder))
        if isinstance(after, backup.LostHub):
            self.on_the_way = []
            self.settle()

    def has_handed_over(self):
        with self.hub.database.reading() as connection:
            return "handed_over" in connection.scalars(select(schema.notices.c.kind)).all()

    def step(self):
        self.time_s += 1
        weights = {
            **dict.fromkeys((self.see, self.hear, self.at_office), 10),
            **dict.fromkeys((self.sync, self.sync_one_page, self.lose_reply, self.import_file), 4),
            self.open_receipt: 6,
            **dict.fromkeys((self.call, self.rename, self.correct, self.retract, self.move, self.merge), 3),
            **dict.fromkeys((self.save_file, self.retract_at_office, self.set_clock, self.back_up_phone), 3),
            **dict.fromkeys(
                (self.erase, self.erase_at_office, self.restore_phone, self.see_without_consent), 2
            ),
            **dict.fromkeys((self.lose_phone, self.back_up_hub, self.restore_hub, self.hand_over_all), 1),
        }
        [act] = self.rng.choices(list(weights), list(weights.values()))
        try:
            act(self.rng.choice(self.phones))
        except LookupError as error:
            if type(error) is not LookupError:  # Otherwise there was nothing to act on.
                raise
        at_hub = facts_in(self.hub)
        self.reached_hub.update(fact["id"] for fact in at_hub)
        for facts in (at_hub, *(phone.facts.values() for phone in self.phones)):
            self.written |= {fact["id"]: fact for fact in facts}

    def settle(self):
        for _ in range(3):
            for phone in self.phones:
                self.sync(phone)


def check(world):
    at_hub = {fact["id"]: fact for fact in facts_in(world.hub)}
    with world.hub.database.reading() as connection:
        records = connection.execute(select(schema.children)).all()
        erased_visits = set(connection.scalars(select(schema.erased_visits)))
        summaries = {row.id: row for row in connection.execute(select(schema.visits))}
        numbers = [phones.by_worker(connection, phone.invitation["worker"]).id for phone in world.phones]
    owners, erased = {row.id: row.phone_id for row in records}, {row.id for row in records if row.erased}
    private, replaced = set(), history.facts.replaced_ids(at_hub.values())

    def that_count(facts):
        """A withdrawn merge into an erased record is two IDs that change nothing. Either side may keep it."""
        return {id_: f for id_, f in facts.items() if not (id_ in replaced and f.get("into") in erased)}

    # Each phone holds exactly its own worker's facts, and those without consent.
    for number, phone in zip(numbers, world.phones, strict=True):
        kept_back = phone.private() - at_hub.keys()
        hers = {id_: fact for id_, fact in at_hub.items() if owners[fact["child"]] == number}
        shared = {id_: fact for id_, fact in phone.facts.items() if id_ not in kept_back}
        staying = {id_: fact for id_, fact in shared.items() if fact["child"] not in phone.leaving}
        assert that_count(staying) == that_count(hers)
        private |= kept_back
    assert not any(fact["record"]["consent"] is False for fact in at_hub.values() if fact["kind"] == "visit")

    # Every fact is there, or belongs to a child whom somebody erased.
    ever = list(world.written.values())
    doomed = set(world.erased_on_purpose)
    for _ in ever:  # The records that were ever joined to hers.
        linked = ({fact["child"], fact.get("into"), fact.get("to")} - {None} for fact in ever)
        if (more := doomed.union(*(records for records in linked if records & doomed))) == doomed:
            break
        doomed = more
    assert erased <= doomed
    private_visits = {f["visit"] for f in ever if f["kind"] == "visit" and not f["record"]["consent"]}
    # Details given under the wrong child count for nobody and never leave the phone, which deletes them
    # with the child to whom it moved the visit, even if the office has since moved it on.
    moved_to_erased = {fact["visit"] for fact in ever if fact.get("to") in erased}
    misplaced = {f["id"] for f in ever if f["kind"] == "details" and f.get("visit") in moved_to_erased}
    private |= misplaced - world.reached_hub
    for fact in ever:
        if fact["id"] not in at_hub.keys() | private and fact.get("visit") not in private_visits:
            is_private = not any(
                f["kind"] == "visit" and f["record"]["consent"] and f["child"] == fact["child"] for f in ever
            )
            assert fact["child"] in doomed or is_private, fact
            assert (
                fact.get("visit") in erased_visits or {fact["child"], fact.get("into")} & erased or is_private
            ), fact
    assert not {fact.get("visit") for fact in at_hub.values()} & erased_visits

    # No death or admission is lost, and the dashboard's rows say the same as the facts.
    present = {visit.id: visit for child in history.read(at_hub.values()) for visit in child.visits}
    assert {id_: (row.died, row.admission, row.follow_up) for id_, row in summaries.items()} == {
        id_: (visit.labels.died, visit.labels.admission, visit.follow_up) for id_, visit in present.items()
    }
    for fact in at_hub.values():
        if fact["kind"] == "news" and fact["id"] not in replaced:
            says, row = fact["news"], summaries[fact["visit"]]
            assert row.died or not says.get("died")
            assert row.admission or not (says.get("stayed_over_24h") or says.get("admission_refused"))


@pytest.mark.parametrize(
    ("database_url", "seed"),
    [("postgresql" if seed % 3 == 2 else "sqlite", seed) for seed in range(RUNS)],
    indirect=["database_url"],
)
def test_once_all_have_synced_they_agree_and_nothing_is_lost(hub, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(intake, "MAX_REPLY_BYTES", 20_000)
    monkeypatch.setattr(backup_file, "_cipher", lambda *_: AESGCM(bytes(32)))  # Argon2 is slow on purpose.
    history_phone.visit_record()  # Cached, so only the first seed would spend IDs on it.
    ids = random.Random(seed)
    monkeypatch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=ids.getrandbits(128), version=4))
    with ExitStack() as stack:
        world = World(hub, tmp_path, stack, seed, monkeypatch)
        for _ in range(STEPS):
            world.step()
        world.settle()
        check(world)
