"""The hub on SQLite, with other children than its tests and its own benchmark use."""

import json
import os
import uuid
from contextlib import contextmanager
from datetime import date, timedelta
from functools import cache
from itertools import cycle, islice
from unittest import mock

from fastapi.testclient import TestClient

from oxitriage.files.output import Output
from oxitriage.hub.backup import back_up
from oxitriage.hub.creation import create_hub
from oxitriage.hub.patients import intake
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage.hub.simulation import SimulatedClinic, SimulatedWorker
from oxitriage.hub.storage.programme import Settings, open_hub
from oxitriage.hub.web.application import create_app
from tests.benchmarks.scale import Case, command
from tests.host.hub.clients import PASSWORD, Phone, Supervisor, days_ago, simulated_recording

PAGES = (
    "/?days=0",
    "/follow-up?days=0",
    "/readings?days=0",
    "/calls?kind=lost",
    "/visits",
    "/phones",
    "/settle",
    "/report",
    "/audit",
)
WORKERS = 10


@cache
def patterns():
    clinic, worker = SimulatedClinic(977), SimulatedWorker(failure_rate=0.3, loss_rate=0.25)
    return [clinic.followed_up(clinic.visit(days_ago(5 + 3 * n), worker), worker) for n in range(300)]


def made_visits(count, **parts):
    return [
        visit | {"id": str(uuid.uuid4()), "child": visit["child"] | {"id": str(uuid.uuid4())}} | parts
        for visit in islice(cycle(patterns()), count)
    ]


def with_waveforms(phone, count):
    data, reading = simulated_recording(91)
    visits = made_visits(count, oximetry=[reading])
    return phone.file(*visits, recordings=[(visit, data) for visit in visits])


@contextmanager
def hub_with(folder, visits=0):
    settings = Settings.new("Scale", url="http://localhost", demo=True)
    create_hub(folder / "hub", settings, user="admin", password=PASSWORD)
    secrets = dict.fromkeys(("OXITRIAGE_HUB_PASSWORD", "OXITRIAGE_BACKUP_PASSPHRASE"), PASSWORD)
    with open_hub(folder / "hub") as hub, mock.patch.dict(os.environ, secrets):
        for number in range(WORKERS if visits else 0):
            phone = Phone.invited(hub, worker=f"Worker {number}")
            intake.receive_file(hub, phone.file(*made_visits(visits // WORKERS)), by="scale")
        yield hub


@contextmanager
def dashboard(folder, visits=0):
    with hub_with(folder, visits) as hub, TestClient(create_app(hub)) as http:
        (supervisor := Supervisor(http)).log_in()
        yield hub, supervisor


@contextmanager
def syncing(folder, count):
    with dashboard(folder) as (hub, supervisor):
        phone, visits = Phone.invited(hub, supervisor.http), made_visits(count)
        bodies = [json.dumps(phone.message(*visits[at : at + 25])).encode() for at in range(0, count, 25)]
        yield lambda: [phone.post(body).raise_for_status() for body in bodies]


@contextmanager
def uploading(folder, count):
    with dashboard(folder) as (hub, supervisor):
        files = {"files": ("phone.age", with_waveforms(Phone.invited(hub), count))}
        yield lambda: supervisor.post("/files/import", files).raise_for_status()


@contextmanager
def importing(folder, count):
    with hub_with(folder) as hub:
        (folder / "phone.age").write_bytes(with_waveforms(Phone.invited(hub), count))
        yield command("hub", "import", hub.folder, folder / "phone.age")


@contextmanager
def viewing(folder, count):
    with dashboard(folder, count) as (_, supervisor):
        yield lambda: [supervisor.page(address) for address in PAGES]


@contextmanager
def downloading(folder, count):
    with dashboard(folder, count) as (_, supervisor):
        yield lambda: supervisor.post("/files/export").raise_for_status()


def writing(*args):
    @contextmanager
    def prepared(folder, count):
        with hub_with(folder, count) as hub:
            yield command(*args, hub.folder, folder / "out")

    return prepared


@contextmanager
def exporting_waveforms(folder, count):
    with hub_with(folder) as hub:
        intake.receive_file(hub, with_waveforms(Phone.invited(hub), count), by="scale")
        yield command("export", "waveforms", hub.folder, folder / "out")


@contextmanager
def exporting_after_packs(folder, count):
    with hub_with(folder, 100) as hub:
        for number in range(count):
            packs.publish(hub, PackChange(limits={"hypoxaemia": 87 + number % 3}), note="", by="scale")
        yield command("export", "cohort", hub.folder, folder / "out")


@contextmanager
def restoring(folder, count):
    with hub_with(folder, count) as hub:
        back_up(hub, Output(folder / "backup"), PASSWORD, by="scale")
        yield command("hub", "restore", folder / "backup", folder / "new", "--after", hub.folder)


@contextmanager
def publishing_weather(folder, days):
    rows = (f"{date(2016, 3, 9) + timedelta(n):%d.%m.%Y};{18 + n % 13},5;{n % 9}\n" for n in range(days))
    (folder / "weather.csv").write_text("Date;Temp_C;Rain_mm\n" + "".join(rows), encoding="utf-8")
    with hub_with(folder) as hub:
        yield command("hub", "publish", hub.folder, "--weather", folder / "weather.csv")


CASES = [
    Case("sync, 25 at a time", "hub", 200, "visits", syncing),
    Case("import a phone's file", "hub", 50, "visits with waveforms", uploading),
    Case("import a phone's file", "command line", 50, "visits with waveforms", importing),
    Case(f"{len(PAGES)} dashboard pages", "hub", 1000, "visits", viewing),
    Case("export the cohort", "hub", 1000, "visits", downloading),
    Case("export the cohort", "command line", 1000, "visits", writing("export", "cohort")),
    Case("export the cohort", "command line", 20, "packs", exporting_after_packs),
    Case("export the indicators", "command line", 1000, "visits", writing("export", "indicators")),
    Case("export FHIR", "command line", 1000, "visits", writing("export", "fhir")),
    Case("export waveforms", "command line", 50, "waveforms", exporting_waveforms),
    Case("back up", "command line", 1000, "visits", writing("hub", "backup")),
    Case("restore", "command line", 1000, "visits", restoring),
    Case("publish weather", "command line", 365, "days", publishing_weather),
]
