"""Running the bench on a simulated probe or a real one."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from oxitriage.errors import Fault
from oxitriage.links.device import Device
from oxitriage.links.events import Gap, Samples, Status
from oxitriage.links.probe import Probe
from oxitriage.measuring.meter import Meter
from oxitriage.technician import health
from oxitriage.technician.bench.cases import Case
from oxitriage.technician.bench.scoring import Score, score
from oxitriage.technician.health import Check
from oxitriage_sim.child import VirtualChild

_RATE_S = 10
_EMPTY_S = 10
_FINGER_S = 20
_IN_FLIGHT_S = 0.5  # samples from before a change keep arriving for this long


@dataclass
class Run:
    """Everything that a sheet records."""

    device: Device
    link: str
    quick: bool
    fault: str | None = None  # a fault injected into a simulated probe
    chip: str | None = None  # a simulated probe's
    started: datetime = field(default_factory=lambda: datetime.now().astimezone())
    checks: list[Check] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks) and all(score.passed for score in self.scores)

    @property
    def verdict(self) -> str:
        return "PASS" if self.passed else "FAIL"

    def as_json(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "simulated": self.device.simulated,
            "board": self.chip,
            "link": self.link,
            "quick": self.quick,
            "started": self.started.isoformat(timespec="seconds"),
            "device": self.device.as_json(),
            "checks": [asdict(check) for check in self.checks],
            "cases": [score.as_json() for score in self.scores],
        }


@dataclass(frozen=True)
class Plan:
    cases: Sequence[Case]
    # returns once that child, or a tester set to match, is on the sensor
    present: Callable[[Case, VirtualChild], None]
    ask_for_finger: Callable[[], None] | None = None
    seed: int = 0


def run_bench(
    probe: Probe, run: Run, plan: Plan, progress: Callable[[Check | Score], None] = lambda _: None
) -> None:
    """Fill in the run. The sensor must be empty at the start. A probe that stops answering fails."""

    def record(*checks: Check) -> None:
        for check in checks:
            run.checks.append(check)
            progress(check)

    try:
        record(health.check_commissioned(probe.identity), sensor := health.check_sensor(probe))
        if not sensor.passed:
            return
        before = probe.status.counters
        record(*health.check_rates(probe, _RATE_S), _check_empty(probe, run.device))
        # Check losses before any prompt: the link is not read while waiting for input.
        if not run.device.simulated:
            record(health.check_losses(before, probe.status.counters))
        if plan.ask_for_finger:
            plan.ask_for_finger()
            record(health.check_finger(_measure(probe, run.device, _FINGER_S)[0].result()))
        for number, case in enumerate(plan.cases):
            child = case.child(plan.seed + number)
            plan.present(case, child)
            meter, began_s = _measure(probe, run.device, case.seconds)
            run.scores.append(score(case, child, meter.readings, meter.result(), began_s=began_s))
            progress(run.scores[-1])
        if run.device.simulated:
            record(health.check_losses(before, probe.status.counters))
        record(health.check_battery(probe.status))
    except Fault as fault:
        record(Check("Link", False, str(fault)))


def _measure(probe: Probe, device: Device, seconds: float) -> tuple[Meter, float]:
    """Run a fresh measurement. Returns its meter, and the delay before it began."""
    called_s, meter = probe.now_s(), Meter(device)
    list(probe.events(_IN_FLIGHT_S))
    if not device.simulated:
        _catch_up(probe)
    began_s = probe.now_s() - called_s
    meter.feed(list(probe.events(seconds)))
    return meter, began_s


def _catch_up(probe: Probe) -> None:
    """Skip the gap left by a prompt: the probe may have stopped sending or slept, which is no fault."""
    for awaited in (Status, (Samples, Gap)):  # The gap is known from the first samples after a status.
        next(event for event in probe.events() if isinstance(event, awaited))


def _check_empty(probe: Probe, device: Device) -> Check:
    readings = _measure(probe, device, _EMPTY_S)[0].readings
    shown_s = int(((readings.pulse_bpm > 0) | (readings.spo2_pct >= 0)).sum())
    found = (
        f"numbers for {shown_s} s: is something on the sensor?" if shown_s else f"no numbers in {_EMPTY_S} s"
    )
    return Check("Empty sensor", not shown_s, found)
