"""Commissioning: the checks that let a probe give SpO2, and the settings that record them."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from oxitriage.errors import BadInput, Fault, reporting_state
from oxitriage.files.output import Output
from oxitriage.links.events import Condition
from oxitriage.links.probe import Probe
from oxitriage.technician import health
from oxitriage.technician.label import label_svg
from oxitriage_probe.settings import Settings
from oxitriage_signal import Curve

_RATE_S = 10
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
    try:
        Settings(serial, "000000", "0", curve_name, "1,1")
    except ValueError as error:
        raise BadInput(str(error)) from None


def commission(
    probe: Probe, order: Order, *, ask: Callable[[str], bool], report: Callable[[str], None]
) -> None:
    """Nothing is stored unless every check passes."""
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

    report(f"Measuring the sample rate for {_RATE_S} s.")
    for check in [health.check_sensor(probe), *health.check_rates(probe, _RATE_S)]:
        if not check.passed:
            raise Fault(f"Not commissioned. {check.name}: {check.found.rstrip('.')}.")
        report(f"{check.name}: {check.found}.")

    passkey = None
    if order.label:
        passkey = secrets.randbelow(1_000_000)
        # Write the label first: a passkey stored only on the probe would lock out every phone.
        made = datetime.now()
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
