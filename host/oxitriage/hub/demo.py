"""Fills a throwaway hub with a simulated programme, through the same intake as real phones use."""

import json
import random
import secrets
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import update

from oxitriage import history
from oxitriage.history.labels import CALL_DAY
from oxitriage.hub.access import phones
from oxitriage.hub.formats.keys import from_base64
from oxitriage.hub.formats.messages import Message, MessageHeader, PhoneState
from oxitriage.hub.patients import intake, recordings
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage.hub.simulation import SimulatedClinic, SimulatedWorker
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.programme import Hub

_AUDIT_USER = "demo"
_DAYS = 120
_WAVEFORMS_EACH = 8


class _DemoWorker(NamedTuple):
    simulated: SimulatedWorker
    share: float
    silent_days: int = 0
    clock_error_h: float = 0


# Some workers have a problem for the supervisor to find: a bad probe, children lost to follow-up, a silent
# phone or a wrong clock.
_WORKERS = (
    _DemoWorker(SimulatedWorker("SIM-0001", 0.08, 0.08), 0.18),
    _DemoWorker(SimulatedWorker("SIM-0002", 0.12, 0.12), 0.16),
    _DemoWorker(SimulatedWorker("SIM-0003", 0.48, 0.15), 0.14),
    _DemoWorker(SimulatedWorker("SIM-0004", 0.10, 0.40), 0.13, silent_days=2),
    _DemoWorker(SimulatedWorker("SIM-0005", 0.15, 0.15), 0.12, clock_error_h=-7),
    _DemoWorker(SimulatedWorker("SIM-0006", 0.10, 0.18), 0.11, silent_days=1),
    _DemoWorker(SimulatedWorker("SIM-0007", 0.22, 0.20), 0.09, silent_days=23),
    _DemoWorker(SimulatedWorker("SIM-0008", 0.11, 0.10), 0.07),
)


def _visits(
    clinic: SimulatedClinic, worker: _DemoWorker, count: int, now: datetime, rng: random.Random
) -> list[dict[str, Any]]:
    last_contact = now - timedelta(worker.silent_days)
    days_ago = sorted(rng.randrange(_DAYS - worker.silent_days) for _ in range(count))
    documents = []
    for number, ago in enumerate(days_ago):
        started = (last_contact - timedelta(ago)).replace(hour=rng.randint(8, 15), minute=rng.randrange(60))
        started -= timedelta(started > last_contact)
        documents.append(clinic.visit(started, worker.simulated, with_signal=number < _WAVEFORMS_EACH))
        if ago >= CALL_DAY and rng.random() < (0.97 if ago > 7 else 0.4):
            documents.append(clinic.followed_up(documents[-1], worker.simulated))
    return documents


def fill(hub: Hub, count: int) -> None:
    now, rng = datetime.now().astimezone().replace(microsecond=0), random.Random(0)
    change = PackChange(settings={"malaria.positivity": 0.3})
    version = packs.publish(hub, change, note=change.describe(), by=_AUDIT_USER)
    for number, worker in enumerate(_WORKERS):
        name, credential, clinic = (
            f"Worker {'ABCDEFGH'[number]}",
            secrets.token_urlsafe(32),
            SimulatedClinic(number),
        )
        link = phones.invite(hub, name, site=("North", "South")[number % 2], by=_AUDIT_USER)
        code = json.loads(from_base64(link.partition("#enrol=")[2]))["code"]
        documents = _visits(clinic, worker, round(count * worker.share), now, rng)
        state = PhoneState(
            clock=datetime.now().astimezone() + timedelta(hours=worker.clock_error_h),
            app_version="0.1.0",
            pack_version=version if worker.silent_days < 7 else 0,
            unsent=0,
        )
        header = MessageHeader(format="oxitriage-sync", format_version=2, code=code, phone=state)
        intake.receive(hub, credential, Message(header, history.from_revisions(documents)))
        recordings.save(
            hub.database, credential, [recordings.Recording(*recording) for recording in clinic.recordings]
        )
        with hub.database.writing() as connection:
            earlier = {"contact_s": schema.phones.c.contact_s - worker.silent_days * 86400}
            connection.execute(update(schema.phones).where(schema.phones.c.worker == name).values(earlier))
