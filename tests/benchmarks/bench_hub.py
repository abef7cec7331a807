"""The hub on both databases: 200 phones at once, then each page and export, at 10,000 and 100,000 visits.

The phones send 10,000 visits to an empty hub, and as many again once those have been copied to 90,000.
HUB_VISITS=5000 halves that, and HUB_DATABASES=SQLite runs one database. The exports that write every visit
run at the first size only, unless HUB_EXPORTS=all; HUB_EXPORTS=none skips them all. Clients, hub and database
share this machine. Processor time and memory are read from Linux's /proc, and leave out PostgreSQL's own.
"""

import hashlib
import html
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
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
from sqlalchemy import select

from oxitriage import history
from oxitriage.hub.access import accounts
from oxitriage.hub.creation import create_hub
from oxitriage.hub.simulation import SimulatedClinic, SimulatedWorker
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.programme import Settings, open_hub
from oxitriage.hub.web.application import create_app
from tests.benchmarks.report import print_table
from tests.benchmarks.targets import at_least, at_most
from tests.host.hub import postgres
from tests.host.hub.access.test_access import routes_of
from tests.host.hub.clients import (
    PASSWORD,
    Supervisor,
    count,
    days_ago,
    publish_a_pack,
    serving,
    simulated_recording,
)
from tests.host.hub.exports.redcap_stand_in import TOKEN, FakeRedcap
from tests.host.hub.history_phone import HistoryPhone, new_id
from tests.host.hub.reports import dhis2_stand_in

PHONES = 200
BATCH = 25
VISITS = int(os.environ.get("HUB_VISITS", "10000"))
DATABASES = os.environ.get("HUB_DATABASES", "SQLite,PostgreSQL").split(",")
EXPORTS = os.environ.get("HUB_EXPORTS")
WORKERS = {"SQLite": 1, "PostgreSQL": 2}
VIEWS = 3
NOT_PAGES = re.compile("/(api|app|docs|healthz|language|login|openapi)")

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


def processor_s(pid):
    """What a process and its children have used so far."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK") + sum(map(processor_s, children))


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
        texts.append(json.dumps([fact | {"id": "FACT"} for fact in history.from_revisions([visit])])[1:-1])
    return [texts[start : start + BATCH] for start in range(0, len(texts), BATCH)]


def filled(templates, probe):
    """The first visit's ID, and all the facts. A fact's ID ends as its visit's does, for `multiply`."""
    ids, texts = [new_id() for _ in templates], []
    for visit_id, template in zip(ids, templates, strict=True):
        first, *rest = template.replace("VISIT", visit_id).replace("CHILD", new_id()).split("FACT")
        texts.append(first + "".join(new_id()[:8] + visit_id[8:] + part for part in rest))
    return ids[0], ",".join(texts).replace("PROBE", probe)


def send_facts(http, phone, facts):
    body = json.dumps(phone.message(facts=["FACTS"])).replace('"FACTS"', facts)
    response = http.post("/api/v1/sync", content=body, headers=phone.headers)
    if response.is_success:
        phone.code, phone.cursor = None, response.json()["cursor"]
    return response


def client(url):
    return httpx.Client(base_url=url, verify=False, trust_env=False, timeout=300)


def sync_at_once(url, fleet, batches, visits_each):
    """Every phone sends its visits on a connection of its own, and then their waveforms."""
    began, waits_s, errors, data = [], [], [], simulated_recording()[0]
    start = threading.Barrier(len(fleet), lambda: began.append(time.perf_counter()))
    outboxes = [
        [filled(next(batches)[: visits_each - sent], f"SIM-{n:04}") for sent in range(0, visits_each, BATCH)]
        for n in range(len(fleet))
    ]

    def timed(send, *args, **options):
        try:
            response = send(*args, **options)
        except httpx.TransportError as error:
            errors.append(type(error).__name__)
            return
        waits_s.append(response.elapsed.total_seconds())
        if not response.is_success or (response.content and response.json()["refused"]):
            errors.append(f"HTTP {response.status_code}")

    def run(phone, outbox):
        with client(url) as http:
            start.wait()
            for _, facts in outbox:
                timed(send_facts, http, phone, facts)
            for visit_id, _ in outbox:
                address = f"/api/v1/visits/{visit_id}/recordings/{hashlib.sha256(data).hexdigest()}"
                timed(http.put, address, content=data, headers=phone.headers)

    with ThreadPoolExecutor(len(fleet)) as pool:
        list(pool.map(run, fleet, outboxes))
    return time.perf_counter() - began[0], waits_s, Counter(errors), outboxes[0][0][0]


def sync_alone(url, phone, batches):
    """The median time and the reply's size, with nothing new and with one new visit."""
    costs = []
    with client(url) as http:
        for visits in (0, 1):
            sent = (filled(next(batches)[:1], "SIM-0000")[1] * visits for _ in range(15))
            replies = [send_facts(http, phone, facts).raise_for_status() for facts in sent]
            costs.append(f"{median_ms(replies)} ms, {len(replies[-1].content)} B")
    return costs


def median_ms(responses):
    return round(1000 * statistics.median(response.elapsed.total_seconds() for response in responses))


def multiply(hub):
    """Add eight copies of every visit, with IDs made by replacing the UUID's version digit.

    The copied facts have the number 0, as if each phone had fetched them long ago.
    """
    with hub.database.writing() as connection:
        for digit in "56789abc":

            def renamed(column, digit=digit):
                return f"substr({column}, 1, 14) || '{digit}' || substr({column}, 16)"

            changed = {name: renamed(name) for name in ("id", "visit_id", "child_id")}
            copied = f"replace(document, substr(id, 9), substr({changed['id']}, 9))"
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


def pages_of(hub, supervisor, visit_id):
    """An address for each of the dashboard's GET routes, over all time. Links give the routes' parameters."""
    routes = [path for method, path in routes_of(create_app(hub).routes) if method == "GET"]
    wanted = [route for route in routes if not NOT_PAGES.match(route)]
    links, found = [f"/visits/{visit_id}", *(route for route in wanted if "{" not in route)], {}
    for link in links:  # It grows meanwhile.
        path = link.partition("?")[0]
        matching = [route for route in wanted if re.fullmatch(re.sub("{.*?}", "[^/]+", route), path)]
        if (route := min(matching, key=lambda route: route.count("{"), default=None)) and route not in found:
            address = f"{link}{'&' if '?' in link else '?'}days=0"
            if (response := supervisor.http.get(address)).is_success:
                found[route] = address
                links += map(html.unescape, re.findall(r'href="(/[^"#]*)', response.text))
    return {route: found.get(route) for route in wanted}


def page_times(hub, server, url, visit_id, user="admin"):
    """For each page, the median view's milliseconds and the hub's processor time in it."""
    with client(url) as http:
        (supervisor := Supervisor(http)).log_in(user)
        addresses = pages_of(hub, supervisor, visit_id) | {
            "calls given up": "/calls?days=0&kind=lost",
            "visits, last page": f"/visits?page={count(hub, 'visits') // 50 - 1}",
            "one worker's lost children": "/visits?phone=7&kind=lost",
        }
        views = {name: partial(http.get, address) for name, address in addresses.items() if address}
        views["search by name"] = partial(supervisor.post, "/visits", words="child 0a")
        views["search that finds nobody"] = partial(supervisor.post, "/visits", words="nobody")
        views["a pack's preview"] = partial(supervisor.post, "/packs", score="advise")
        times = dict.fromkeys(addresses)
        for name, view in views.items():
            before_s = processor_s(server.pid)
            wall_ms = median_ms(view().raise_for_status() for _ in range(VIEWS))
            times[name] = wall_ms, round(1000 * (processor_s(server.pid) - before_s) / VIEWS)
        return times


class DiscardingRedcap(FakeRedcap):
    def reply(self, form):
        return 200, [record["visit"] for record in json.loads(form["data"])]


def export_costs(hub, *, every_visit):
    out, costs = hub.folder.parent / "out", {}
    environment = os.environ | {
        "REDCAP_TOKEN": TOKEN,
        "DHIS2_TOKEN": dhis2_stand_in.TOKEN,
        "OXITRIAGE_BACKUP_PASSPHRASE": PASSWORD,
        "NO_PROXY": "127.0.0.1",
    }
    mapping = hub.folder.parent / "dhis2.toml"
    with hub.database.reading() as connection:
        sites = connection.scalars(select(schema.visits.c.site).distinct()).all()
    mapping.write_text(dhis2_stand_in.mapping_for(sites))
    with DiscardingRedcap("").serving() as url, dhis2_stand_in.FakeDhis2(43).serving() as dhis2_url:
        whole = {
            "cohort": ["export", "cohort", hub.folder, out / "cohort.csv"],
            "FHIR": ["export", "fhir", hub.folder, out / "fhir"],
            "REDCap, without its pauses": ["export", "redcap", hub.folder, url],
            "waveforms, CSV": ["export", "waveforms", hub.folder, out / "csv"],
            "waveforms, WFDB": ["export", "waveforms", hub.folder, out / "wfdb", "--format", "wfdb"],
            "backup": ["hub", "backup", hub.folder, out / "backup"],
        }
        counted = {
            "indicators": ["export", "indicators", hub.folder, out / "indicators.csv"],
            "DHIS2, without its pauses": ["export", "dhis2", hub.folder, dhis2_url, mapping],
        }
        for name, args in ((whole if every_visit else {}) | counted).items():
            out.mkdir()
            printed = subprocess.check_output([sys.executable, "-c", MEASURED, *args], env=environment)
            used_s, peak_kb = map(float, printed.split()[-2:])
            costs[name] = f"{used_s:.1f} s, {peak_kb / 1000:.0f} MB"
            shutil.rmtree(out)
    return costs


def print_columns(title, columns, cell=str):
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [
        [name, *(cell(column[name]) if name in column else "" for column in columns.values())]
        for name in names
    ]
    print_table(title, ["", *columns], rows)


def main():
    batches, syncs, pages, exports, figures = itertools.cycle(visit_templates()), {}, {}, {}, []
    for database in DATABASES:
        with (
            new_hub(database) as hub,
            serving("serve", hub.folder, "--no-app", "--workers", WORKERS[database]) as (server, url),
        ):
            fleet = [
                HistoryPhone.invited(hub, worker=f"Worker {n}", site=f"Site {n % 10}") for n in range(PHONES)
            ]
            publish_a_pack(hub)
            for size in (VISITS, 10 * VISITS):
                if size > VISITS:
                    multiply(hub)
                column, stored, before_s = (
                    f"{database}, {size:,}",
                    count(hub, "visits"),
                    processor_s(server.pid),
                )
                taken_s, waits_s, errors, visit_id = sync_at_once(url, fleet, batches, VISITS // PHONES)
                used_s, added = processor_s(server.pid) - before_s, count(hub, "visits") - stored
                idle, one_visit = sync_alone(url, fleet[0], batches)
                syncs[column] = {
                    "visits stored a second": f"{added / taken_s:,.0f}",
                    "the same, in the hub's processor time": f"{added / used_s:,.0f}",
                    "errors": dict(errors) or 0,
                    "median and longest wait": f"{statistics.median(waits_s):.1f} s, {max(waits_s):.1f} s",
                    "one phone, nothing new": idle,
                    "one phone, one new visit": one_visit,
                    "(load)": f"{os.getloadavg()[0]:.1f}",
                }
                pages[column] = page_times(hub, server, url, visit_id)
                if EXPORTS != "none":
                    exports[column] = export_costs(hub, every_visit=size == VISITS or EXPORTS == "all")
                print(column, syncs[column], file=sys.stderr)
                figures.append(
                    at_least(f"hub, {column}: visits a second", added / taken_s, "{:,.0f}", 800, 2000)
                )
            with hub.database.writing() as connection:
                accounts.add_supervisor(connection, "limited", PASSWORD, by="admin")
                accounts.set_sites(connection, "limited", ["Site 0", "Site 1", "Site 2"], by="admin")
            pages[f"{column}, three sites' login"] = page_times(hub, server, url, visit_id, "limited")
            timed = [item for name in list(pages)[-2:] for item in pages[name].items() if item[1]]
            slowest = dict(sorted(timed, key=lambda item: item[1]))
            for page, (wall_ms, _) in sorted(slowest.items(), key=lambda item: item[1])[-2:]:
                figures.append(at_most(f"hub, {column}: a slow page, {page}", wall_ms, "{:.0f} ms", 550, 200))
    print_columns(f"{PHONES} phones syncing at once, then one alone", syncs)
    print_columns(
        "Pages: milliseconds, and the hub's processor time",
        pages,
        lambda times: "{} ({})".format(*times) if times else "not reached",
    )
    print_columns("Exports: processor time and peak memory", exports)
    return figures
