"""Fills a throwaway hub with a simulated programme, through the same intake as real phones use."""

import json
import random
import secrets
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import update

from oxitriage.hub.access import phones
from oxitriage.hub.formats.keys import from_base64
from oxitriage.hub.formats.messages import Heading, Message, PhoneState
from oxitriage.hub.patients import intake, recordings
from oxitriage.hub.patients.outcomes import CALL_DAY
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage.hub.simulation import Clinic, Hands
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.programme import Hub

_BY = "demo"
_DAYS = 120
_WAVEFORMS_EACH = 8


class _Worker(NamedTuple):
    hands: Hands
    share: float
    silent_days: int = 0
    clock_error_h: float = 0


# Each has a trouble for the supervisor to find: a bad probe, lost children, a silent phone, a wrong clock.
_WORKERS = (
    _Worker(Hands("SIM-0001", 0.08, 0.08), 0.18),
    _Worker(Hands("SIM-0002", 0.12, 0.12), 0.16),
    _Worker(Hands("SIM-0003", 0.48, 0.15), 0.14),
    _Worker(Hands("SIM-0004", 0.10, 0.40), 0.13, silent_days=2),
    _Worker(Hands("SIM-0005", 0.15, 0.15), 0.12, clock_error_h=-7),
    _Worker(Hands("SIM-0006", 0.10, 0.18), 0.11, silent_days=1),
    _Worker(Hands("SIM-0007", 0.22, 0.20), 0.09, silent_days=23),
    _Worker(Hands("SIM-0008", 0.11, 0.10), 0.07),
)


def _visits(
    clinic: Clinic, worker: _Worker, count: int, now: datetime, draw: random.Random
) -> list[dict[str, Any]]:
    heard = now - timedelta(worker.silent_days)
    days_ago = sorted(draw.randrange(_DAYS - worker.silent_days) for _ in range(count))
    documents = []
    for number, ago in enumerate(days_ago):
        started = (heard - timedelta(ago)).replace(hour=draw.randint(8, 15), minute=draw.randrange(60))
        started -= timedelta(started > heard)
        documents.append(clinic.visit(started, worker.hands, with_signal=number < _WAVEFORMS_EACH))
        if ago >= CALL_DAY and draw.random() < (0.97 if ago > 7 else 0.4):
            documents.append(clinic.followed_up(documents[-1], worker.hands))
    return documents


def fill(hub: Hub, count: int) -> None:
    now, draw = datetime.now().astimezone().replace(microsecond=0), random.Random(0)
    change = PackChange(settings={"malaria.positivity": 0.3})
    version = packs.publish(hub, change, note=change.describe(), by=_BY)
    for number, worker in enumerate(_WORKERS):
        name, credential, clinic = f"Worker {'ABCDEFGH'[number]}", secrets.token_urlsafe(32), Clinic(number)
        link = phones.invite(hub, name, site=("North", "South")[number % 2], by=_BY)
        code = json.loads(from_base64(link.partition("#enrol=")[2]))["code"]
        documents = _visits(clinic, worker, round(count * worker.share), now, draw)
        state = PhoneState(
            clock=datetime.now().astimezone() + timedelta(hours=worker.clock_error_h),
            app_version="0.1.0",
            pack_version=version if worker.silent_days < 7 else 0,
            unsent=0,
        )
        heading = Heading(format="oxitriage-sync", format_version=1, code=code, phone=state)
        intake.receive(hub, credential, Message(heading, documents, []))
        recordings.save(hub.database, credential, [recordings.Recording(*one) for one in clinic.recordings])
        with hub.database.writing() as connection:
            earlier = {"contact_s": schema.phones.c.contact_s - worker.silent_days * 86400}
            connection.execute(update(schema.phones).where(schema.phones.c.worker == name).values(earlier))
