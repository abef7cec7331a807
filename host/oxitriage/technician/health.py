"""Health checks that need no finger on the sensor, for commissioning and for the bench."""

from dataclasses import dataclass

from oxitriage.links.events import RATE_HZ, Condition, Counters, Identity, Status
from oxitriage.links.probe import Probe

CHIP_RATE_HZ = 100
CHIP_TOLERANCE = 0.03  # the datasheet's clock is good to 1.5%, and it gives two nominal values 2.3% apart
STREAM_TOLERANCE = 0.005  # 1 beat in 200
_STARTS_WITHIN_S = 8
_LOSSES = {
    "chip_lost": "samples lost in the sensor",
    "bus_errors": "I2C errors",
    "sensor_restarts": "sensor restarts",
    "link_lost": "samples lost on the link",
    "restarts": "probe restarts",
}


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    found: str


def settle(probe: Probe) -> Status:
    """The probe's status once its sensor has started, or has failed to."""
    for _ in probe.events(_STARTS_WITHIN_S):
        if probe.status.condition is Condition.ok or probe.status.fault:
            break
    return probe.status


def check_sensor(probe: Probe) -> Check:
    status = settle(probe)
    running = status.condition is Condition.ok
    return Check("Sensor", running, "running" if running else status.message or "It does not start.")


def check_rates(probe: Probe, seconds: float) -> list[Check]:
    rates = probe.measure_rate(seconds)

    def check(name: str, rate_hz: float | None, nominal_hz: float, tolerance: float, clock: str) -> Check:
        if rate_hz is None:
            return Check(name, False, "not measured: the sensor is not running")
        wanted = f"must be {nominal_hz} within {tolerance:.1%}"
        return Check(
            name, abs(rate_hz / nominal_hz - 1) <= tolerance, f"{rate_hz:.2f} Hz by {clock} clock; {wanted}"
        )

    return [
        check("Sensor's rate", rates.chip_hz, CHIP_RATE_HZ, CHIP_TOLERANCE, "the probe's"),
        check("Stream's rate", rates.stream_hz, RATE_HZ, STREAM_TOLERANCE, "this computer's"),
    ]


def check_commissioned(identity: Identity) -> Check:
    found = f"{identity.serial}, curve {identity.curve_name}" + (", LEDs swapped" if identity.swapped else "")
    return Check(
        "Commissioned", identity.commissioned, found if identity.commissioned else identity.note or "no"
    )


def check_battery(status: Status) -> Check:
    return Check("Battery", not status.battery_low, describe_battery(status))


def describe_battery(status: Status) -> str:
    if status.battery_pct is None:
        return "none fitted"
    return f"{status.battery_pct}%" + (", low: charge it" if status.battery_low else "")


def check_losses(before: Counters, after: Counters) -> Check:
    grown = {what: getattr(after, name) - getattr(before, name) for name, what in _LOSSES.items()}
    found = [f"{count} {what}" for what, count in grown.items() if count > 0]
    return Check("Losses", not found, ", ".join(found) or "none")
