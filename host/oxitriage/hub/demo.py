"""Fills a throwaway hub with a simulated programme, through the same intake as real phones use."""

import json
import random
import secrets
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from sqlalchemy import update

from oxitriage.hub.access import phones, sites
from oxitriage.hub.formats.keys import from_base64
from oxitriage.hub.formats.messages import Message, MessageHeader, PhoneState
from oxitriage.hub.patients import intake, recordings
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage.hub.simulation import SimulatedWorker
from oxitriage.hub.simulation.caseload import Caseload
from oxitriage.hub.simulation.programme import PlantedFault, Programme, Site, simulate
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.programme import Hub
from oxitriage_models import Pack

_AUDIT_USER = "demo"
_DAYS = 120
_SEED = 6
_WAVEFORMS_EACH = 2
# The visits, with revisits, that the sites below make in `_DAYS`.
_USUAL_COUNT = 2700

_SITES = Site("North", 5, 7), Site("South", 4, 7), Site("Highland", 4, 7, altitude_m=2800)
_ARRIVAL_RATES = 0.85, 0.75, 0.5
# The programme's pack, and then each site's own changes.
_CHANGES = {
    None: PackChange(settings={"malaria.positivity": 0.3}, hospital="District Hospital"),
    "South": PackChange(settings={"malaria.positivity": 0.15}),
    "Highland": PackChange(
        limits={"hypoxaemia": 87, "low_oxygen": 91},
        settings={"malaria.malaria_area": False},
        hospital="Highland Hospital",
    ),
}
_FAULTS = (
    PlantedFault("miscounts", "North", 70, 0.72, worker=1),
    PlantedFault("failures", "North", 70, 15, worker=2),
    PlantedFault("stock_out", "South", 90, worker=0),
    PlantedFault("diarrhoea", "South", 100, 4),
    PlantedFault("probe_offset", "Highland", 65, 4, worker=0),
    PlantedFault("hypoxaemia", "Highland", 100, 30),
)


class _Habits(NamedTuple):
    loss_rate: float = 0.12
    silent_days: int = 0
    clock_error_h: float = 0


# By worker's letter, further problems: children lost to follow-up, a wrong clock and a silent phone.
_HABITS = {"D": _Habits(0.4, silent_days=2), "E": _Habits(clock_error_h=-7), "G": _Habits(silent_days=23)}


def _programme(count: int) -> Programme:
    scaled = [replace(site, visits_a_week=site.visits_a_week * count / _USUAL_COUNT) for site in _SITES]
    return simulate(scaled, _DAYS, _FAULTS, seed=_SEED)


def _caseload(
    programme: Programme, number: int, habits: _Habits, pack: Pack, arrival_rate: float
) -> Caseload:
    """Day `_DAYS` is today, so that the programme is the same whenever it is made."""
    midnight = datetime.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    worker, rng = SimulatedWorker(f"SIM-{number + 1:04}", loss_rate=habits.loss_rate), random.Random(number)
    until = midnight - timedelta(habits.silent_days)
    caseload = Caseload(worker, pack, until=until, arrival_rate=arrival_rate, seed=number)
    rows = np.flatnonzero(
        (programme.worker == number) & (programme.day < _DAYS - habits.silent_days)
    ).tolist()
    for row in rows:
        started = midnight + timedelta(
            int(programme.day[row]) - _DAYS, minutes=rng.randrange(8 * 60, 16 * 60)
        )
        caseload.see(programme.patient(row), started, with_signal=row in rows[::-1][:_WAVEFORMS_EACH])
    return caseload


def _sync(hub: Hub, name: str, site: str, habits: _Habits, caseload: Caseload, pack_version: int) -> None:
    credential, link = secrets.token_urlsafe(32), phones.invite(hub, name, site=site, by=_AUDIT_USER)
    code = json.loads(from_base64(link.partition("#enrol=")[2]))["code"]
    state = PhoneState(
        clock=datetime.now().astimezone() + timedelta(hours=habits.clock_error_h),
        app_version="0.1.0",
        pack_version=pack_version if habits.silent_days < 7 else 0,
        unsent=0,
    )
    header = MessageHeader(format="oxitriage-sync", format_version=2, code=code, phone=state)
    intake.receive(hub, credential, Message(header, caseload.facts))
    recordings.save(hub.database, credential, [recordings.Recording(*pair) for pair in caseload.recordings])
    with hub.database.writing() as connection:
        earlier = {"contact_s": schema.phones.c.contact_s - habits.silent_days * 86400}
        connection.execute(update(schema.phones).where(schema.phones.c.worker == name).values(earlier))


def fill(hub: Hub, count: int) -> None:
    with hub.database.writing() as connection:
        for site in _SITES:
            sites.named(connection, site.name, by=_AUDIT_USER)
    for name, change in _CHANGES.items():
        packs.publish(hub, change, site=name, note=change.describe(), confirmed=True, by=_AUDIT_USER)
    programme, letters = _programme(count), enumerate(ascii_uppercase)
    for site, arrival_rate in zip(_SITES, _ARRIVAL_RATES, strict=True):
        with hub.database.reading() as connection:
            pack = packs.newest(connection, site.name)
        for number, letter in islice(letters, site.workers):
            habits = _HABITS.get(letter, _Habits())
            caseload = _caseload(programme, number, habits, pack, arrival_rate)
            _sync(hub, f"Worker {letter}", site.name, habits, caseload, pack.version)
