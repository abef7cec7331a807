"""The hub on both databases: 200 phones at once, then each page and export at 10,000 and 100,000 visits.

The phones send 10,000 visits to an empty hub, and as many again once those have been copied to 90,000.
HUB_VISITS=5000 halves that, and HUB_DATABASES=SQLite runs one database. Clients, hub and database
share this machine. Memory is read from Linux's /proc.
"""

import hashlib
import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import httpx

from oxitriage import history
from oxitriage.hub.creation import create_hub
from oxitriage.hub.simulation import SimulatedClinic, SimulatedWorker
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.programme import Settings, open_hub
from tests.benchmarks.report import print_table
from tests.host.hub import postgres
from tests.host.hub.clients import PASSWORD, Supervisor, count, days_ago, serving, simulated_recording
from tests.host.hub.exports.redcap_stand_in import TOKEN, FakeRedcap
from tests.host.hub.history_phone import HistoryPhone

MILLISECOND = timedelta(milliseconds=1)
PHONES = 200
BATCH = 25
VISITS = int(os.environ.get("HUB_VISITS", "10000"))
DATABASES = os.environ.get("HUB_DATABASES", "SQLite,PostgreSQL").split(",")
WORKERS = {"SQLite": 1, "PostgreSQL": 2}

# The command line, with REDCap's pause taken out, which then prints its processor time and peak memory.
MEASURED = """
import atexit, re, sys, time
time.sleep = lambda seconds: None
peak_kb = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(time.process_time(), peak_kb()))
from oxitriage.cli import main
main(sys.argv[1:])
"""


@contextmanager
def new_hub(database):
    with tempfile.TemporaryDirectory() as scratch:
        url = postgres.new_database(durable=True) if database == "PostgreSQL" else None
        settings = Settings.new("Benchmark", url="http://localhost", database=url, demo=True)
        create_hub(Path(scratch, "hub"), settings, user="admin", password=PASSWORD)
        with open_hub(Path(scratch, "hub")) as hub:
            yield hub


def visit_templates():
    """A year of followed-up visits, as JSON templates with placeholder IDs. Each batch has one waveform."""
    clinic = SimulatedClinic()
    visits = [
        clinic.followed_up(clinic.visit(days_ago(5 + n % 365), SimulatedWorker("PROBE"))) for n in range(2000)
    ]
    texts = []
    for number, visit in enumerate(visits):
        visit["id"], visit["child"]["id"] = "VISIT", "CHILD"
        visit["oximetry"][-1] = visit["oximetry"][-1] if number % BATCH else simulated_recording()[1]
        facts = [
            fact | {"id": f"FACT{place:02x}"} for place, fact in enumerate(history.from_revisions([visit]))
        ]
        texts.append(json.dumps(facts)[1:-1])
    return [texts[start : start + BATCH] for start in range(0, len(texts), BATCH)]


def sync_at_once(url, fleet, batches, visits_each):
    """Every phone sends its visits on a connection of its own, and then their waveforms."""
    start, data = threading.Barrier(len(fleet)), simulated_recording()[0]

    def run(number):
        phone, waits_s, errors, with_signal = fleet[number], [], [], []

        def send(method, address, content):
            began = time.perf_counter()
            try:
                response = http.request(method, address, content=content)
                receipt = response.json() if response.content else {}
                if not response.is_success or receipt.get("refused"):
                    errors.append(f"HTTP {response.status_code}")
                phone.cursor = receipt.get("cursor", phone.cursor)
            except httpx.TransportError as error:
                errors.append(type(error).__name__)
            waits_s.append(time.perf_counter() - began)

        with httpx.Client(
            base_url=url, headers=phone.headers, verify=False, trust_env=False, timeout=300
        ) as http:
            start.wait()
            for sent in range(0, visits_each, BATCH):
                texts = next(batches)[: visits_each - sent]
                ids = [str(uuid.uuid4()) for _ in texts]
                filled = (
                    text.replace("VISIT", id_).replace("FACT", id_[:-2]).replace("CHILD", str(uuid.uuid4()))
                    for text, id_ in zip(texts, ids, strict=True)
                )
                visits = ",".join(filled).replace("PROBE", f"SIM-{number:04}")
                send(
                    "POST",
                    "/api/v1/sync",
                    json.dumps(phone.message(facts=["FACTS"])).replace('"FACTS"', visits),
                )
                phone.code = None
                with_signal.append(ids[0])
            for visit_id in with_signal:
                send("PUT", f"/api/v1/visits/{visit_id}/recordings/{hashlib.sha256(data).hexdigest()}", data)
        return waits_s, errors, with_signal[0]

    began = time.perf_counter()
    with ThreadPoolExecutor(len(fleet)) as pool:
        waits_s, errors, ids = zip(*pool.map(run, range(len(fleet))), strict=True)
    return (
        time.perf_counter() - began,
        [*itertools.chain(*waits_s)],
        Counter(itertools.chain(*errors)),
        ids[0],
    )


def multiply(hub):
    """Add eight copies of every visit, with IDs made by replacing the UUID's version digit.

    The copied facts have the number 0, as if each phone had fetched them long ago.
    """
    with hub.database.writing() as connection:
        for digit in "56789abc":

            def renamed(column, digit=digit):
                return f"substr({column}, 1, 14) || '{digit}' || substr({column}, 16)"

            changed = {name: renamed(name) for name in ("id", "visit_id", "child_id")}
            # A fact's ID starts as its visit's does.
            copied = f"replace(document, substr(id, 1, 15), substr(id, 1, 14) || '{digit}')"
            changed["document"] = f"replace({copied}, child_id, {changed['child_id']})"
            changed |= dict.fromkeys(("telephone_key", "home_key"), f"{changed['id']}")
            for table in (
                schema.children,
                schema.visits,
                schema.facts,
                schema.attempts,
                schema.recordings,
            ):
                names, changed["number"] = table.c.keys(), "0" if table is schema.facts else "number"
                connection.exec_driver_sql(
                    f"INSERT INTO {table} ({', '.join(names)}) "
                    f"SELECT {', '.join(changed.get(name, name) for name in names)} FROM {table} "
                    f"WHERE substr({names[0]}, 15, 1) = '4'"
                )


def page_times(url, visit_id, size):
    """The median of five views of each page, over all time, in milliseconds."""
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
        supervisor = Supervisor(http)
        supervisor.log_in()
        addresses = {
            "overview": "/?days=0",
            "follow-up": "/follow-up?days=0",
            "failed readings": "/readings?days=0",
            "calls": "/calls?days=0&kind=lost",
            "visits": "/visits",
            "visits, last page": f"/visits?page={size // 50 - 1}",
            "one worker's lost children": "/visits?phone=7&kind=lost",
            "one visit, with its waveform": f"/visits/{visit_id}",
            "a child's story": re.search(r"/children/[\w-]+", supervisor.page(f"/visits/{visit_id}"))[0],
            "conflicts and duplicates": "/settle",
            "phones": "/phones",
            "packs": "/packs",
            "log": "/audit",
        }
        views = {name: lambda address=address: http.get(address) for name, address in addresses.items()}
        views["search by name"] = lambda: supervisor.post("/visits", words="child 0a")
        return {
            name: round(statistics.median(view().raise_for_status().elapsed for _ in range(5)) / MILLISECOND)
            for name, view in views.items()
        }


class DiscardingRedcap(FakeRedcap):
    def reply(self, form):
        return 200, [record["visit"] for record in json.loads(form["data"])]


def export_costs(hub):
    out, costs = hub.folder.parent / "out", {}
    environment = os.environ | {
        "REDCAP_TOKEN": TOKEN,
        "OXITRIAGE_BACKUP_PASSPHRASE": PASSWORD,
        "NO_PROXY": "127.0.0.1",
    }
    with DiscardingRedcap("").serving() as url:
        for name, args in {
            "cohort": ["export", "cohort", hub.folder, out / "cohort.csv"],
            "FHIR": ["export", "fhir", hub.folder, out / "fhir"],
            "REDCap, without its pauses": ["export", "redcap", hub.folder, url],
            "waveforms, CSV": ["export", "waveforms", hub.folder, out / "csv"],
            "waveforms, WFDB": ["export", "waveforms", hub.folder, out / "wfdb", "--format", "wfdb"],
            "backup": ["hub", "backup", hub.folder, out / "backup"],
        }.items():
            out.mkdir()
            printed = subprocess.check_output([sys.executable, "-c", MEASURED, *args], env=environment)
            used_s, peak_kb = map(float, printed.split()[-2:])
            costs[name] = f"{used_s:.0f} s, {peak_kb / 1000:.0f} MB"
            shutil.rmtree(out)
    return costs


def main():
    batches, syncs, pages, exports = itertools.cycle(visit_templates()), [], {}, {}
    for database in DATABASES:
        with (
            new_hub(database) as hub,
            serving("serve", hub.folder, "--no-app", "--workers", WORKERS[database]) as (_, url),
        ):
            fleet = [HistoryPhone.invited(hub, worker=f"Worker {number}") for number in range(PHONES)]
            for size in (VISITS, 10 * VISITS):
                if size > VISITS:
                    multiply(hub)
                taken_s, waits_s, errors, visit_id = sync_at_once(url, fleet, batches, VISITS // PHONES)
                assert errors or count(hub, "visits") == size
                column = f"{database}, {size:,}"
                waits = f"{statistics.median(waits_s):.1f} s", f"{max(waits_s):.1f} s"
                syncs.append([column, len(waits_s), dict(errors) or 0, f"{VISITS / taken_s:,.0f}", *waits])
                pages[column] = page_times(url, visit_id, size) | {"(load)": f"{os.getloadavg()[0]:.1f}"}
                print(syncs[-1], pages[column], file=sys.stderr)
                exports[column] = export_costs(hub)
                print(exports[column], file=sys.stderr)
    header = ["Visits at the end", "Requests", "Errors", "Visits a second", "Median wait", "Longest wait"]
    print_table(f"{PHONES} phones syncing at once", header, syncs)
    for title, table in (
        ("Pages, in milliseconds", pages),
        ("Exports: processor time and peak memory", exports),
    ):
        rows = [[name, *(column[name] for column in table.values())] for name in next(iter(table.values()))]
        print_table(title, ["", *table], rows)
