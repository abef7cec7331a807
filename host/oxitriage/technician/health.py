"""Health checks, for commissioning and for the bench."""

from dataclasses import dataclass
from statistics import fmean

from oxitriage.links.events import RATE_HZ, Condition, Counters, Identity, Samples, Status
from oxitriage.links.probe import Probe
from oxitriage.links.receiver import MA_PER_STEP
from oxitriage.measuring.display import show_pulse, show_spo2
from oxitriage.measuring.oximetry import Oximetry
from oxitriage.plurals import counted
from oxitriage_probe.wire import DEFAULT_CURRENT

CHIP_RATE_HZ = 100
CHIP_TOLERANCE = 0.03  # the datasheet's clock is good to 1.5%, and it gives two nominal values 2.3% apart
STREAM_TOLERANCE = 0.005  # 1 beat in 200
FINGER_CHECK = "A healthy finger"
DEFAULT_MA = DEFAULT_CURRENT * MA_PER_STEP
_HEALTHY_PCT = 92
_LIGHT_S = 2.5
_STARTS_WITHIN_S = 8
_LOSSES = {
    "chip_lost": ("sample", " lost in the sensor"),
    "bus_errors": ("I2C error", ""),
    "sensor_restarts": ("sensor restart", ""),
    "link_lost": ("sample", " lost on the link"),
    "restarts": ("probe restart", ""),
}


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    found: str


@dataclass(frozen=True)
class Light:
    """Mean counts, as they are and as they would be at the default LED current."""

    red: int
    ir: int
    red_at_default: int
    ir_at_default: int


def measure_light(probe: Probe) -> Light | None:
    """None if the sensor gives no samples. The LEDs get a moment to find their current."""
    blocks = [event for event in probe.events(_LIGHT_S) if isinstance(event, Samples)][-5:]
    if not blocks:
        return None
    red = fmean(count for block in blocks for count in block.red)
    ir = fmean(count for block in blocks for count in block.ir)
    status = probe.status
    return Light(*map(round, (red, ir, red * DEFAULT_MA / status.red_ma, ir * DEFAULT_MA / status.ir_ma)))


def check_finger(result: Oximetry) -> Check:
    """Swapped LEDs turn a healthy ratio of 0.5 into 2, which reads far too low or not at all."""
    found = f"SpO2 {show_spo2(result.spo2_pct)}, pulse {show_pulse(result.pulse_bpm)}"
    found += f"; SpO2 must be {_HEALTHY_PCT}% or more"
    return Check(
        FINGER_CHECK, (result.spo2_pct or 0) >= _HEALTHY_PCT, f"{found}. {result.advice or ''}".strip()
    )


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
    found = [counted(count, noun) + where for (noun, where), count in grown.items() if count > 0]
    return Check("Losses", not found, ", ".join(found) or "none")
