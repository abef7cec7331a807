import json
import sys
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.sources import LinkOption, PortOption, SimulateOption
from oxitriage.errors import BadInput, Fault
from oxitriage.files.output import Content, Output, write_together
from oxitriage.links.source import Source

app = typer.Typer(name="probe", help="Flash, commission, inspect and calibrate probes.", no_args_is_help=True)

UsbPortOption = Annotated[str | None, typer.Option(help="The serial port. Found if there is one board.")]

_FIRST_CURVE = "an6845"


def _print_status(text: str) -> None:
    print(text, file=sys.stderr)


@app.command()
def flash(
    image: Annotated[
        Path | None,
        typer.Argument(help="MicroPython's ESP32_GENERIC .bin. Without it, only our firmware is renewed."),
    ] = None,
    port: UsbPortOption = None,
    sha256: Annotated[str | None, typer.Option(help="Refuse an image that does not have this hash.")] = None,
    erase: Annotated[
        bool,
        typer.Option("--erase", help="Wipe the board first, its commissioning too. A new board needs this."),
    ] = False,
) -> None:
    """Install MicroPython and the probe's firmware, offline, and read them back."""
    from oxitriage.links.probe import connect
    from oxitriage.links.usb import find_port
    from oxitriage.technician.firmware_files import build, install
    from oxitriage.technician.health import check_sensor
    from oxitriage.technician.micropython_image import read_image, write_image
    from oxitriage_probe import VERSION

    if image is None and (erase or sha256):
        raise BadInput("--erase and --sha256 need a MicroPython image.")
    micropython = read_image(image, sha256) if image else None
    firmware = build()
    port = port or find_port()
    if micropython:
        write_image(port, micropython, erase=erase)
    install(port, firmware, lambda path: _print_status(f"Copying {path}"))
    with connect(port=port) as probe:
        identity, sensor = probe.identity, check_sensor(probe)
    if identity.firmware != VERSION:
        raise Fault(
            f"The board runs firmware {identity.firmware}, not {VERSION}: flash it again with --erase."
        )
    print(f"Firmware {VERSION} is installed, read back and running.")
    if not sensor.passed:
        print(sensor.found)
    print(
        f"It is still commissioned as {identity.serial}."
        if identity.commissioned
        else "Next: oxitriage probe commission SERIAL"
    )


@app.command()
def commission(
    serial: Annotated[str, typer.Argument(help="For the label: up to 12 letters, digits and hyphens.")],
    curve: Annotated[
        str | None,
        typer.Option(
            help="A published curve's name, or a file from `probe calibrate`.",
            show_default=f"the probe's own, or {_FIRST_CURVE}",
        ),
    ] = None,
    label: Annotated[
        Path | None, typer.Option(help="The label, as SVG. The default is named by probe and time.")
    ] = None,
    keep_passkey: Annotated[
        bool, typer.Option("--keep-passkey", help="Keep the passkey, the label and the paired phones.")
    ] = False,
    port: UsbPortOption = None,
    simulate: SimulateOption = None,
) -> None:
    """Check the LEDs and the sample rate, store serial number, passkey and curve, and make the label."""
    from oxitriage.links.device import Device
    from oxitriage.recordings.curve_files import load_curve
    from oxitriage.technician import commissioning
    from oxitriage.terminal.sources import open_probe

    def ask(question: str) -> bool:
        return typer.confirm(question, default=None, err=True)

    serial = serial.strip().upper()
    label = None if keep_passkey else label or Path(f"label-{serial}-{datetime.now():%Y-%m-%d-%H%M%S}.svg")
    order = commissioning.Order(
        serial, load_curve(_FIRST_CURVE if curve is None else curve), label, simulated=simulate is not None
    )
    if label:
        Output(label)  # Validate the output path before the checks.
    with open_probe(Source(port=port, simulate=simulate)) as probe:
        before = probe.identity
        if curve is None and (stored_curve := Device.of_probe(before).curve):
            order = replace(order, curve=stored_curve)  # A new label must not undo a calibration.
        if before.commissioned and keep_passkey and before.serial != serial:
            raise BadInput(
                f"This probe is {before.serial}: another serial number needs a new label and passkey."
            )
        if before.commissioned and label and not simulate:
            question = f"This probe is {before.serial}. A new passkey unpairs every phone. Go on?"
            if not ask(question):
                raise typer.Abort
        commissioning.commission(probe, order, ask=ask, report=_print_status)
    print(
        f"{'A simulated probe ' if simulate else ''}{serial} is commissioned, with curve {order.curve.name}."
    )
    if label:
        print(f"Print {label} at 100% and fix it to the probe. It is the only copy of the passkey.")


@app.command()
def info(
    port: PortOption = None,
    link: LinkOption = None,
    simulate: SimulateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a probe's identity, battery and counters."""
    from oxitriage.technician.health import settle
    from oxitriage.technician.info import describe_probe
    from oxitriage.terminal.sources import open_probe

    with open_probe(Source(port, link, simulate)) as probe:
        status, identity = settle(probe), probe.identity
    simulated = simulate is not None
    fields = (
        asdict(identity) | {"commissioned": identity.commissioned, "simulated": simulated} | asdict(status)
    )
    print(json.dumps(fields) if as_json else describe_probe(identity, status, simulated=simulated))


@app.command()
def calibrate(
    pairs: Annotated[Path, typer.Argument(help="A table of subject, reference_pct, recording and time_s.")],
    name: Annotated[str, typer.Option(help="The curve's name. NAME.json and NAME.png are written.")],
    by: Annotated[
        list[str] | None, typer.Option(help="Report by this column too, such as skin_tone.")
    ] = None,
    degree: Annotated[int, typer.Option(min=1, max=3, help="Of the polynomial.")] = 2,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="For recordings that have no times.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path(),
    as_json: JsonOption = False,
) -> None:
    """Fit a probe design's SpO2 curve to reference saturations, and judge it on unseen subjects."""
    from oxitriage.recordings.curve_files import curve_text
    from oxitriage.technician import calibration, calibration_report
    from oxitriage.technician.commissioning import require_storable
    from oxitriage.technician.pairs import read_pairs
    from oxitriage_signal import CURVES

    require_storable(curve_name=name)
    if name.lower() in CURVES:
        raise BadInput(f"{name} is a published curve's name: choose another.")
    curve_file, picture = Output(out / f"{name}.json"), Output(out / f"{name}.png")
    fitted = calibration.calibrate(read_pairs(pairs, by=by or (), rate_hz=rate), name=name, degree=degree)
    contents: dict[Output, Content] = {picture: calibration_report.as_png(fitted)}
    if fitted.acceptable:
        contents[curve_file] = curve_text(fitted.curve, fitted.evidence())
        verdict = f"Wrote {curve_file.path} and {picture.path}."
    else:
        verdict = f"Arms is above {calibration.ARMS_LIMIT_PCT}, so no curve was written. See {picture.path}."
    write_together(contents)
    fields = asdict(fitted.curve) | fitted.evidence() | {"acceptable": fitted.acceptable}
    fields["cautions"] = calibration_report.cautions(fitted)
    print(json.dumps(fields) if as_json else calibration_report.as_text(fitted))
    _print_status(verdict)
