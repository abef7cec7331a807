"""Commissioning: the checks that let a probe give SpO2, and the settings that record them."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from oxitriage.errors import BadInput, Fault, reporting_state
from oxitriage.files.output import Output
from oxitriage.files.probe_list import ListedProbe
from oxitriage.links.device import Device
from oxitriage.links.events import Condition, Identity, Samples
from oxitriage.links.probe import Probe, require_valid_settings
from oxitriage.measuring.meter import Meter
from oxitriage.technician import health
from oxitriage.technician.health import Check
from oxitriage.technician.label import label_svg
from oxitriage_probe.settings import MAX_EMPTY_COUNTS
from oxitriage_signal import Curve

_RATE_S = 10
_FINGER_WITHIN_S = 60
_FRESH_STATUS_S = 1.5


@dataclass(frozen=True)
class Order:
    serial: str
    curve: Curve
    label: Path | None  # where the new passkey goes; None keeps the probe's own, and its paired phones
    simulated: bool = False

    def __post_init__(self) -> None:
        require_storable(serial=self.serial, curve_name=self.curve.name)


def require_storable(*, serial: str = "A", curve_name: str) -> None:
    """Validate with the firmware's rules now, rather than have the probe refuse at the end."""
    require_valid_settings(serial, "000000", "0", curve_name, "1,1")


def commission(
    probe: Probe,
    order: Order,
    *,
    ask: Callable[[str], bool],
    report: Callable[[str], None],
    ask_for_finger: Callable[[], None] | None,
) -> ListedProbe:
    """The settings are stored only if every check passes. The sensor must be empty at the start."""

    def require(check: Check) -> None:
        found = f"{check.name}: {check.found.rstrip('.')}."
        if not check.passed:
            raise Fault(f"Not commissioned. {found}")
        report(found)

    if order.label is None and not probe.identity.commissioned:
        raise BadInput("This probe has no passkey to keep: drop --keep-passkey.")
    if not (sensor := health.check_sensor(probe)).passed:
        raise Fault(sensor.found)
    swapped = leds_are_swapped(probe, ask)
    report(
        "Red and infrared are swapped on this board; the probe will put that right."
        if swapped
        else "The LEDs are in order."
    )

    report(f"Leave the sensor empty, facing nothing. Measuring the sample rate for {_RATE_S} s.")
    for check in [health.check_sensor(probe), *health.check_rates(probe, _RATE_S)]:
        require(check)
    light = health.measure_light(probe)
    empty = (light.red_at_default, light.ir_at_default) if light else None
    require(_check_empty_level(empty))
    assert empty
    probe.store_empty_level(*empty)
    if ask_for_finger:
        ask_for_finger()
        require(_check_finger(probe, order, swapped))
    empty_red, empty_ir = empty if swapped == probe.identity.swapped else empty[::-1]

    passkey, made = None, datetime.now().astimezone()
    if order.label:
        passkey = secrets.randbelow(1_000_000)
        # Write the label first: a passkey stored only on the probe would lock out every phone.
        svg = label_svg(
            serial=order.serial,
            passkey=passkey,
            curve_name=order.curve.name,
            made=made,
            simulated=order.simulated,
        )
        with reporting_state(lambda: "the probe's settings are unchanged"):
            Output(order.label, private=True).write(svg)
    try:
        probe.commission(
            serial=order.serial,
            passkey=passkey,
            swapped=swapped,
            curve_name=order.curve.name,
            coefficients=order.curve.coefficients,
        )
    except Fault as fault:
        raise Fault(
            f"{fault} Commission it again, and do not use this label." if order.label else str(fault)
        ) from None
    return ListedProbe(
        serial=order.serial,
        commissioned=made.isoformat(timespec="seconds"),
        firmware=probe.identity.firmware,
        curve=order.curve.name,
        leds_swapped="yes" if swapped else "no",
        empty_red=str(empty_red),
        empty_ir=str(empty_ir),
        finger_checked="yes" if ask_for_finger else "no",
        simulated="yes" if order.simulated else "no",
    )


def _check_empty_level(empty: tuple[int, int] | None) -> Check:
    if empty is None:
        return Check("Empty sensor", False, "no samples: shade it from bright light")
    passed = max(empty) <= MAX_EMPTY_COUNTS
    found = f"{max(empty):,} counts at {health.DEFAULT_MA:g} mA; must be at most {MAX_EMPTY_COUNTS:,}"
    advice = "" if passed else ". Take everything off it, or fit a cover that reflects less"
    return Check("Empty sensor", passed, found + advice)


def _check_finger(probe: Probe, order: Order, swapped: bool) -> Check:
    """Read a finger as the probe would once it has these settings."""
    identity = Identity(
        probe.identity.firmware, order.serial, swapped, order.curve.name, order.curve.coefficients
    )
    meter, start_s = Meter(Device.of_probe(identity)), probe.now_s()
    exchange = swapped != probe.identity.swapped
    while not meter.done and probe.now_s() - start_s < _FINGER_WITHIN_S:
        meter.feed(
            [
                Samples(event.index, event.ir, event.red)
                if exchange and isinstance(event, Samples)
                else event
                for event in probe.events(1)
                if not isinstance(event, Identity)
            ]
        )
    check = health.check_finger(meter.result())
    if not check.passed and meter.result().pulse_bpm:
        return replace(check, found=f"{check.found} Was the answer about the red glow right? Look again")
    return check


def leds_are_swapped(probe: Probe, ask: Callable[[str], bool]) -> bool:
    """Ask the technician to look, since infrared is invisible.

    By signal alone, a swapped 67% looks like 89%.
    """
    probe.red_check(True)
    first_is_red = ask("One LED is lit. Look at the bare sensor: does it glow bright red?")
    # The check ends by itself after two minutes, or if the board restarts, and then both LEDs are lit.
    list(probe.events(_FRESH_STATUS_S))
    ended = probe.status.condition is not Condition.red_check
    probe.red_check(False)
    if ended:
        raise Fault("The LED check had ended before that answer: start again, and answer within two minutes.")
    if first_is_red:
        return False
    health.settle(probe)
    if not ask("Both LEDs are lit. Does it glow red now?"):
        raise Fault("Neither LED glows red: check the board's supply, or replace it.")
    return True
