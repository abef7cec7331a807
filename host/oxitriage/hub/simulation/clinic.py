"""Simulated visits, as a phone would send them, for the demo, the tests and the benchmark.

The children are drawn from invented distributions. Their decisions and readings come from the real code.
"""

import hashlib
import random
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from oxitriage.history.labels import CALL_DAY
from oxitriage.links.device import PROBE, RED_AND_IR, Device
from oxitriage.links.events import FULL_SCALE, RATE_HZ, Samples
from oxitriage.measuring.meter import Meter
from oxitriage.measuring.oximetry import Oximetry
from oxitriage.measuring.recording_format import Encoder
from oxitriage_models import Pack, consult, default_pack
from oxitriage_signal import CURVES
from oxitriage_sim.child import FINGER_IR, State, VirtualChild

_COUNTS_PER_UNIT = 125_000 / FINGER_IR
_FAILURES = ("motion", "motion", "motion", "weak_pulse", "no_finger", "too_bright")
MAX_ATTEMPTS = 3


class Patient(NamedTuple):
    """What is already settled about a visit. The clinic draws the rest."""

    illness: float
    """From 0 to 1."""
    findings: Mapping[str, Any]
    failed_attempts: int = 0


@dataclass(frozen=True)
class SimulatedWorker:
    """A simulated worker and her probe."""

    probe: str = "SIM-0001"
    failure_rate: float = 0.12
    """The share of her oximetry attempts that give no reading."""
    loss_rate: float = 0.15
    """The share of her children who are lost to follow-up."""

    @property
    def device(self) -> Device:
        curve = CURVES["an6845"]
        return Device(PROBE, RATE_HZ, RED_AND_IR, self.probe, "0.1.0", FULL_SCALE, curve, simulated=True)


def record(
    device: Device, state: State, started: datetime, *, seconds: int = 20
) -> tuple[bytes, dict[str, Any]]:
    """Simulate a recording. Returns its bytes and the oximetry attempt read from it."""
    seed = round(started.timestamp())
    light = VirtualChild(state, seed=seed).light(np.arange(seconds * RATE_HZ) / RATE_HZ)
    noise = np.random.default_rng(seed).normal(0, 8, (2, len(light.ir)))
    red, ir = (np.stack([light.red, light.ir]) * _COUNTS_PER_UNIT + noise).round().astype(int).tolist()
    events, meter = [Samples(0, tuple(red), tuple(ir))], Meter(device)
    meter.feed(events)
    encoder = Encoder(device, started=started.isoformat(timespec="seconds"))
    data = encoder.begin() + encoder.feed(events) + encoder.end()
    return data, meter.result().as_json() | {"recording": hashlib.sha256(data).hexdigest()}


class SimulatedClinic:
    """A seeded source of visits."""

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self.recordings: list[tuple[str, bytes]] = []
        """Pairs of visit ID and recording bytes."""

    def new_id(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128), version=4))

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _findings(self, patient: Patient | None, pack: Pack) -> dict[str, Any]:
        rng, chance = self._random, self._chance
        illness, known, _ = patient or Patient(rng.betavariate(0.7, 4), {})
        age_days = known.get("age_days") or round(rng.triangular(50, 1800, 200))
        findings: dict[str, Any] = {
            "age_days": age_days,
            "sex": rng.choice(("female", "male")),
            "temp_c": round(rng.gauss(36.8 + 2.5 * illness, 0.4), 1),
            "muac_mm": round(rng.gauss(148 - 25 * illness, 9)),
            "weight_kg": round(rng.gauss(5.5 + age_days / 170, 0.6), 1),
            "breaths_per_min": round(rng.gauss((38 if age_days < 365 else 29) + 30 * illness, 3)),
            "spo2_pct": round(min(99.5, rng.gauss(98.5 - 22 * illness**1.6, 1)), 1),
            "pulse_bpm": round(rng.gauss(115 + 60 * illness, 10)),
            "chest_indrawing": chance(illness**2),
            "difficult_breathing": chance(illness / 2),
            "lethargic": chance(illness**3),
            "irritable": chance(illness / 3),
            **known,
        }
        for symptom, share in (
            ("cough", 0.5),
            ("diarrhoea", 0.14),
            ("fever", float(findings["temp_c"] >= 37.5)),
        ):
            findings.setdefault(symptom, chance(share))
            findings |= {f"{symptom}_days": rng.randint(1, 5)} if findings[symptom] else {}
        if findings["fever"] and pack.malaria.is_area:
            findings["malaria_test"] = "positive" if chance(0.3) else "negative"
        if findings["diarrhoea"]:
            findings |= {"breastfed": age_days < 600, "vomiting_3_a_day": chance(0.4)}
        return findings

    def _oximetry(
        self, worker: SimulatedWorker, findings: dict[str, Any], patient: Patient | None
    ) -> list[dict[str, Any]]:
        attempts: list[Oximetry] = []
        while len(attempts) < MAX_ATTEMPTS and (
            len(attempts) < patient.failed_attempts if patient else self._chance(worker.failure_rate)
        ):
            attempts.append(Oximetry(worker.device, reason=self._random.choice(_FAILURES)))
        if len(attempts) < MAX_ATTEMPTS:
            attempts.append(Oximetry(worker.device, findings["pulse_bpm"], findings["spo2_pct"], sqi=90))
        return [attempt.as_json() for attempt in attempts]

    def visit(
        self,
        started: datetime,
        worker: SimulatedWorker | None = None,
        *,
        pack: Pack | None = None,
        with_signal: bool = False,
        patient: Patient | None = None,
    ) -> dict[str, Any]:
        worker, pack = worker or SimulatedWorker(), pack or default_pack()
        visit_id, child_id, findings = self.new_id(), self.new_id(), self._findings(patient, pack)
        oximetry = self._oximetry(worker, findings, patient)
        if with_signal and oximetry[-1]["spo2_pct"]:
            state = State(
                findings["spo2_pct"], findings["pulse_bpm"], breaths_per_min=findings["breaths_per_min"]
            )
            data, oximetry[-1] = record(worker.device, replace(state, irregularity=0.05), started)
            self.recordings.append((visit_id, data))
        answers = pack.all_clear(
            **findings | {name: oximetry[-1][name] for name in ("spo2_pct", "pulse_bpm")}
        )
        decision = consult(answers, pack, on=started.date(), confirmed=tuple(answers))
        finished = (started + timedelta(minutes=3)).isoformat(timespec="seconds")
        return {
            "format": "oxitriage-visit",
            "format_version": 1,
            "id": visit_id,
            "revision": 1,
            "saved_at": finished,
            "started_at": started.isoformat(timespec="seconds"),
            "finished_at": finished,
            "simulated": True,
            "child": {
                "id": child_id,
                "name": f"Child {child_id[:4].upper()}",
                "sex": findings["sex"],
                "born_on": str(started.date() - timedelta(findings["age_days"])),
                "telephone": f"+999 {int(child_id[:5], 16):07}",  # No country has this code.
                "village": f"Village {self._random.randint(1, 30)}",
            },
            "consent": True,
            "answers": answers,
            "sources": {"spo2_pct": "probe", "pulse_bpm": "probe", "breaths_per_min": "taps"},
            "oximetry": oximetry,
            "tap_times_s": [round(tap * 60 / findings["breaths_per_min"], 3) for tap in range(5)],
            "decision": decision.to_json(keyed=True, with_hidden=True),
            "app_version": "0.1.0",
        }

    def followed_up(self, visit: dict[str, Any], worker: SimulatedWorker | None = None) -> dict[str, Any]:
        """The next revision, with an outcome.

        The true odds are half the model's, so recalibration has an effect.
        """
        started = datetime.fromisoformat(visit["started_at"])
        called = started + timedelta(CALL_DAY)
        revised = visit | {"revision": visit["revision"] + 1, "saved_at": called.isoformat()}
        if self._chance((worker or SimulatedWorker()).loss_rate):
            results = ("no_answer", "no_answer", "unreachable")
            return revised | {"calls": [{"at": called.isoformat(), "result": result} for result in results]}
        scores = visit["decision"]["models"] | visit["decision"]["hidden_models"]
        risk = scores.get("admission", {}).get("risk") or 0.08
        outcome: dict[str, Any] = {"known_on": str(called.date()), "admitted": "no", "died": False}
        if self._chance(risk / (2 - risk)):
            is_direct = visit["decision"]["action"] == "refer"
            outcome |= {
                "admitted": "at_once" if is_direct else "later",
                "admitted_on": str(started.date() + timedelta(0 if is_direct else 2)),
                "stayed_over_24h": True,
                "died": self._chance(0.04),
            }
        if visit["answers"]["diarrhoea"] and self._chance(0.5):
            outcome["stool_lab"] = "viral" if self._chance(0.3) else "other"
        return revised | {"calls": [{"at": called.isoformat(), "result": "reached"}], "outcome": outcome}
