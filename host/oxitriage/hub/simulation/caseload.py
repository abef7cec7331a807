"""What follows a simulated worker's visits: medicines, revisits, referrals and outcomes, up to a moment."""

import random
from datetime import datetime, timedelta
from typing import Any

from oxitriage import history
from oxitriage.history import Fact
from oxitriage.history.labels import CALL_DAY, WEEK_DAYS
from oxitriage.history.released import converted
from oxitriage.hub.simulation.clinic import Patient, SimulatedClinic, SimulatedWorker
from oxitriage_models import Pack

_COURSES = {
    "amoxicillin": "taking_amoxicillin",
    "artemether_lumefantrine": "taking_antimalarial",
    "zinc": "taking_zinc",
}
_ADMITTED = "Admitted and treated. Discharged well.", "Visit at home, and check her breathing and feeding."
_SENT_HOME = "Treated as an outpatient.", "Check that she takes the whole course."


class Caseload:
    """One worker's children. Nothing is dated after `until`."""

    def __init__(
        self, worker: SimulatedWorker, pack: Pack, *, until: datetime, arrival_rate: float, seed: int
    ) -> None:
        self._worker, self._pack, self._until, self._arrival_rate = worker, pack, until, arrival_rate
        self._clinic, self._random = SimulatedClinic(seed), random.Random(f"caseload {seed}")
        self._revisions: list[dict[str, Any]] = []
        self._further_facts: list[Fact] = []

    @property
    def facts(self) -> list[Fact]:
        return history.from_revisions(self._revisions) + self._further_facts

    @property
    def recordings(self) -> list[tuple[str, bytes]]:
        return self._clinic.recordings

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def see(self, patient: Patient, started: datetime, *, with_signal: bool = False) -> None:
        visit = self._visit(patient, started, with_signal=with_signal)
        outcome = self._call(visit, started)
        days = visit["decision"]["revisit_days"]
        if visit["decision"]["action"] == "refer":
            self._refer(visit, started, was_admitted=outcome.get("admitted") == "at_once")
        elif days and outcome.get("admitted") != "later" and self._chance(0.8 - self._worker.loss_rate):
            self._revisit(visit, patient, started, days + self._random.choice((0, 0, 0, 1)))

    def _visit(
        self, patient: Patient, started: datetime, *, with_signal: bool = False, **parts: Any
    ) -> dict[str, Any]:
        visit = self._clinic.visit(
            started, self._worker, pack=self._pack, with_signal=with_signal, patient=patient
        )
        cards = []
        for treatment in visit["decision"]["treatments"]:
            card = {"medicine": treatment["medicine"], "at": visit["finished_at"], "treatment": treatment}
            cards.append(
                card | ({"given": True} if self._chance(0.96) else {"given": False, "why_not": "refused"})
            )
        self._revisions.append(visit | parts | {"given": cards})
        return self._revisions[-1]

    def _call(self, visit: dict[str, Any], started: datetime) -> dict[str, Any]:
        """The outcome, if the family was called and reached."""
        days = (self._until - started).days
        if days < CALL_DAY or not self._chance(0.97 if days > WEEK_DAYS else 0.4):
            return {}
        self._revisions.append(self._clinic.followed_up(visit, self._worker))
        return dict(self._revisions[-1].get("outcome", {}))

    def _revisit(self, first: dict[str, Any], patient: Patient, started: datetime, days: int) -> None:
        if started + timedelta(days) > self._until:
            return
        progress = self._random.choices(("better", "same", "worse"), (85, 10, 5))[0]
        findings = {
            **{name: value for name, value in first["answers"].items() if name != "malaria_test"},
            **{
                _COURSES[card["medicine"]]: card["given"]
                for card in first["given"]
                if card["medicine"] in _COURSES
            },
            **{name: patient.findings[name] for name in ("spo2_pct", "pulse_bpm")},
            "age_days": first["answers"]["age_days"] + days,
            "revisit": True,
            "days_treated": days,
            "progress": progress,
        }
        if progress == "better":
            findings |= {"fever": False, "fever_days": None, "temp_c": 36.8}
            findings["breaths_per_min"] = round(0.85 * findings["breaths_per_min"])
        started += timedelta(days)
        patient = patient._replace(findings=findings, failed_attempts=0)
        self._call(self._visit(patient, started, child=first["child"], revisit_of=first["id"]), started)

    def _refer(self, visit: dict[str, Any], started: datetime, *, was_admitted: bool) -> None:
        """Some children arrive, some do not, and of some nothing is heard. The hospital replies for some."""

        def add(kind: str, days: int, role: str = "worker", **content: Any) -> Fact | None:
            if (at := started + timedelta(days)) > self._until:
                return None
            envelope = {
                "child": visit["child"]["id"],
                "visit": visit["id"],
                "author": {"role": role, "name": "demo" if role == "office" else ""},
                "at": at.isoformat(),
                "order": round(at.timestamp() * 1000),
            }
            self._further_facts.append(converted(kind, envelope, **content))
            return self._further_facts[-1]

        delay = 0 if was_admitted else self._random.choice((0, 0, 0, 1, 1, 2))
        has_arrived = was_admitted or self._chance(self._arrival_rate)
        arrival = {"arrived_on": str(started.date() + timedelta(delay))} if has_arrived else {}
        if not self._chance(self._worker.loss_rate):
            add("arrival", max(delay, 1), arrived=has_arrived, **arrival)
        has_died = self._revisions[-1].get("outcome", {}).get("died")
        if has_arrived and not has_died and self._chance(0.5):
            result, instructions = _ADMITTED if was_admitted else _SENT_HOME
            reply = add("counter_referral", CALL_DAY, "office", result=result, instructions=instructions)
            if reply and self._chance(1 - self._worker.loss_rate / 2):
                add("done", CALL_DAY + 2, of=reply["id"])
