"""Repeatedly kills a hub in mid-upload, and checks each time that nothing acknowledged is missing."""

import multiprocessing
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
from sqlalchemy import func, select

from oxitriage.cli import main
from oxitriage.hub.storage import schema
from tests.host.hub.clients import attempt, free_port, simulated_recording, wait_for
from tests.host.hub.history_phone import HistoryPhone


class Sender:
    """A phone that repeats only what was not acknowledged, as the real one does."""

    def __init__(self, phone):
        self.phone, self.unsent, self.unsent_recordings = phone, [], []
        self.sent, self.sent_recordings = set(), set()
        self.data, reading = simulated_recording()
        self.record = {"oximetry": [attempt(reason="motion"), reading]}

    def new_visit(self):
        visit = self.phone.see(record=self.record)
        self.phone.hear(visit, died=True)
        return {"id": visit["visit"]}

    def flush(self):
        if self.unsent:
            assert self.phone.sync()["refused"] == []
            self.sent |= {visit["id"] for visit in self.unsent}
            self.unsent, self.unsent_recordings, self.phone.facts = [], self.unsent[:2], {}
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


def assert_nothing_lost(hub, senders):
    """Each visit has its four facts, its death and its two attempts, or is not there at all."""
    with hub.database.reading() as connection:
        dead = select(schema.visits.c.id).where(schema.visits.c.died.is_(True))
        of_facts = select(schema.visits.c.id).join(
            schema.facts, schema.facts.c.child_id == schema.visits.c.child_id
        )
        queries = dead, of_facts, select(schema.attempts.c.visit_id), select(schema.recordings.c.visit_id)
        visits, facts, attempts, recordings = (Counter(connection.scalars(query).all()) for query in queries)
        stored = [
            connection.scalar(select(func.count()).select_from(t)) for t in (schema.facts, schema.visits)
        ]
        numbered = connection.scalar(select(func.sum(schema.phones.c.last_number)))
    sent = set().union(*(sender.sent for sender in senders))
    assert sent <= set(visits)
    assert set().union(*(sender.sent_recordings for sender in senders)) <= set(recordings)
    assert (facts, attempts) == (dict.fromkeys(visits, 4), dict.fromkeys(visits, 2))
    assert [*stored, numbered] == [4 * len(visits), len(visits), 4 * len(visits)]
    return visits, recordings, sent


@contextmanager
def serving(folder):
    """`hub serve`, forked from a process that has done its imports, since those take most of a round."""
    context, port = multiprocessing.get_context("forkserver"), free_port()
    context.set_forkserver_preload(
        [__name__, "oxitriage.hub.web.server", "oxitriage.commands.hub", "psycopg"]
    )
    process = context.Process(
        target=main, args=(["hub", "serve", str(folder), "--no-app", "--port", str(port)],)
    )
    process.start()
    try:
        wait_for(url := f"http://127.0.0.1:{port}", process.is_alive)
        yield process, url
    finally:
        process.kill()
        process.join()


def kill_loop(hub, kills):
    """Counts of what happened. Raises if anything was lost, doubled or half stored."""
    senders = [Sender(HistoryPhone.invited(hub, worker=f"Worker {number}")) for number in range(4)]
    rng, tally = random.Random(0), Counter()
    for round_ in range(kills + 1):
        with (
            ThreadPoolExecutor(len(senders)) as pool,
            serving(hub.folder) as (process, url),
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
