"""Commissioning at the keyboard: from the technician's order to the label and the list of probes."""

from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from oxitriage.errors import BadInput, reporting_state
from oxitriage.files.output import Output
from oxitriage.files.probe_list import ListedProbe, latest, probe_list_text, read_probe_list
from oxitriage.links.device import Device
from oxitriage.links.events import Identity
from oxitriage.links.probe import connect
from oxitriage.technician.commissioning import Order, commission
from oxitriage.technician.prompts import confirm, tell

if TYPE_CHECKING:
    from oxitriage_sim.probe import VirtualProbe


def default_label(serial: str) -> Path:
    return Path(f"label-{serial}-{datetime.now():%Y-%m-%d-%H%M%S}.svg")


def commission_and_list(
    order: Order,
    port: str | None,
    simulation: "AbstractContextManager[VirtualProbe | None]",
    *,
    keep_curve: bool,
    check_finger: bool,
    probe_list: Path | None,
) -> str:
    """Returns what was done. With `keep_curve`, the order's curve is only for a probe that has none."""
    if order.label:
        Output(order.label)  # Validate the output path before the checks.
    default_list = Path("simulated-probes.csv" if order.simulated else "probes.csv")
    listing = Output(probe_list or default_list, overwrite=True)
    _listed(listing.path)  # A file that is no such list is refused now, and never overwritten.

    with simulation as virtual, connect(port=port, simulated=virtual) as probe:
        _show_finger(virtual, finger=False)
        if keep_curve and (stored_curve := Device.of_probe(probe.identity).curve):
            order = replace(order, curve=stored_curve)  # A new label must not undo a calibration.
        if probe.identity.commissioned:
            _confirm_recommissioning(probe.identity, order)
        entry = commission(
            probe,
            order,
            ask=partial(_ask_about_glow, virtual),
            report=tell,
            ask_for_finger=partial(_ask_for_finger, virtual) if check_finger else None,
        )
    with reporting_state(lambda: f"{order.serial} is commissioned, but not listed"):
        listing.write(probe_list_text(latest([*_listed(listing.path), entry])))

    name = f"A simulated probe {order.serial}" if order.simulated else order.serial
    lines = [f"{name} is commissioned, with curve {order.curve.name}."]
    if order.label:
        lines += [f"Print {order.label} at 100% and fix it to the probe. It is the only copy of the passkey."]
    return "\n".join([*lines, f"It is listed in {listing.path}, for the hub."])


def _listed(path: Path) -> list[ListedProbe]:
    return read_probe_list(path) if path.exists() else []


def _confirm_recommissioning(identity: Identity, order: Order) -> None:
    this = f"This probe is {identity.serial}"
    if not order.label and identity.serial != order.serial:
        raise BadInput(f"{this}: another serial number needs a new label and passkey.")
    unpairs_phones = order.label and not order.simulated
    if unpairs_phones and not confirm(f"{this}. A new passkey unpairs every phone. Go on?"):
        raise typer.Abort


def _ask_about_glow(virtual: "VirtualProbe | None", question: str) -> bool:
    if virtual and virtual.glow in ("red", "both"):
        typer.secho("The simulated sensor: (*) a bright red glow", fg="red", bold=True, err=True)
    elif virtual:
        tell("The simulated sensor: ( ) dark")  # Infrared is invisible.
    return confirm(question)


def _ask_for_finger(virtual: "VirtualProbe | None") -> None:
    tell("Now rest your own finger on the sensor, and keep it still.")
    _show_finger(virtual, finger=True)


def _show_finger(virtual: "VirtualProbe | None", *, finger: bool) -> None:
    """The simulated technician is a healthy adult, whichever child was named."""
    if virtual:
        from oxitriage_sim.child import State, VirtualChild

        virtual.show(VirtualChild(State(finger=finger, pulse_bpm=72, breaths_per_min=14)))
