"""Repeatedly kills a hub in mid-upload, and checks each time that nothing acknowledged is missing."""

import random
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
from sqlalchemy import select

from oxitriage.hub.storage import schema
from tests.host.hub.clients import Phone, attempt, make_visit, serving, simulated_recording


class Sender:
    """A phone that repeats only what was not acknowledged, as the real one does."""

    def __init__(self, phone):
        self.phone, self.unsent, self.unsent_recordings = phone, [], []
        self.sent, self.sent_recordings = set(), set()
        self.data, reading = simulated_recording()
        self.template = make_visit(oximetry=[attempt(reason="motion"), reading])

    def new_visit(self):
        return self.template | {
            "id": str(uuid.uuid4()),
            "child": {"id": str(uuid.uuid4()), "name": "Test Child"},
        }

    def flush(self):
        if self.unsent:
            self.sent |= {stored["id"] for stored in self.phone.sync(*self.unsent)["stored"]}
            self.unsent, self.unsent_recordings = [], self.unsent[:2]
        while self.unsent_recordings:
            assert self.phone.put(self.unsent_recordings[0], self.data).status_code == 204
            self.sent_recordings.add(self.unsent_recordings.pop(0)["id"])

    def send_until_cut(self, has_begun):
        """Send until the hub dies. Returns whether a request was in flight."""
        try:
            while True:
                self.flush()
                self.unsent = [self.new_visit() for _ in range(20)]
                self.flush()
                has_begun.set()
        except httpx.TransportError as error:
            return not isinstance(error, httpx.ConnectError)
        finally:
            has_begun.set()


def stored_ids(hub):
    with hub.database.reading() as connection:
        columns = (
            schema.visits.c.id,
            schema.revisions.c.visit_id,
            schema.attempts.c.visit_id,
            schema.recordings.c.visit_id,
        )
        return [Counter(connection.scalars(select(column))) for column in columns]


def assert_nothing_lost(hub, senders):
    visits, revisions, attempts, recordings = stored_ids(hub)
    sent = set().union(*(sender.sent for sender in senders))
    assert sent <= set(visits)
    assert set().union(*(sender.sent_recordings for sender in senders)) <= set(recordings)
    assert (revisions, attempts) == (visits, visits + visits)
    return visits, recordings, sent


def kill_loop(hub, kills):
    """Counts of what happened. Raises if anything was lost, doubled or half stored."""
    senders = [Sender(Phone.invited(hub, worker=f"Worker {number}")) for number in range(4)]
    rng, tally = random.Random(0), Counter()
    for round_ in range(kills + 1):
        with (
            ThreadPoolExecutor(len(senders)) as pool,
            serving("serve", hub.folder, "--no-app", quiet=True) as (process, url),
            httpx.Client(base_url=url, verify=False, trust_env=False, timeout=60) as http,
        ):
            visits, _, sent = assert_nothing_lost(hub, senders)
            tally["visits committed but unanswered"] += len(visits) - len(sent)
            hub.database.close()  # so that the hub alone has to recover what the kill leaves
            for sender in senders:
                sender.phone.http = http
            if round_ == kills:
                list(pool.map(Sender.flush, senders))
            else:
                has_begun = threading.Event()
                running = [pool.submit(sender.send_until_cut, has_begun) for sender in senders]
                has_begun.wait()
                time.sleep(rng.uniform(0, 0.15))
                process.kill()
                tally["kills in mid-request"] += max(future.result() for future in running)
    visits, recordings, sent = assert_nothing_lost(hub, senders)
    assert (set(visits), set(recordings.values())) == (sent, {1})
    return tally | Counter({"visits acknowledged": len(sent), "recordings acknowledged": len(recordings)})
