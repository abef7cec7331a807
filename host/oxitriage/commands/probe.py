import json
import sys
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.sources import BoardOption, KeepOption, LinkOption, PortOption, SimulateOption
from oxitriage.errors import BadInput, Fault, reporting_state
from oxitriage.files.output import Content, Output, write_together
from oxitriage.links.source import Source

if TYPE_CHECKING:
    from oxitriage_sim.probe import VirtualProbe

app = typer.Typer(name="probe", help="Flash, commission, inspect and calibrate probes.", no_args_is_help=True)

UsbPortOption = Annotated[str | None, typer.Option(help="The serial port. Found if there is one board.")]

SwappedOption = Annotated[
    bool,
    typer.Option("--swapped", help="Give a new simulated probe swapped LEDs, to practise the LED check."),
]

_FIRST_CURVE = "an6845"


def _print_status(text: str) -> None:
    print(text, file=sys.stderr)


@app.command()
def flash(
    image: Annotated[
        Path | None,
        typer.Argument(help="MicroPython's .bin for the chip. Without it, only our firmware is renewed."),
    ] = None,
    port: UsbPortOption = None,
    sha256: Annotated[str | None, typer.Option(help="Refuse an image that does not have this hash.")] = None,
    erase: Annotated[
        bool,
        typer.Option("--erase", help="Wipe the board first, its commissioning too. A new board needs this."),
    ] = False,
    simulate: SimulateOption = None,
    keep: KeepOption = None,
    board: BoardOption = None,
    swapped: SwappedOption = False,
) -> None:
    """Install MicroPython and the probe's firmware, offline, and read them back."""
    from oxitriage.links.probe import connect
    from oxitriage.technician import flashing
    from oxitriage.technician.health import check_sensor
    from oxitriage.technician.micropython_image import read_image
    from oxitriage.terminal.sources import simulate_probe
    from oxitriage_probe import VERSION

    def progress(path: str) -> None:
        _print_status(f"Copying {path}")

    source = Source(port=port, simulate=simulate, keep=keep, board=board)
    if image is None and (sha256 or (erase and simulate is None)):
        raise BadInput("--erase and --sha256 need a MicroPython image.")
    micropython = read_image(image, sha256) if image else None
    with simulate_probe(source, swapped=swapped) as virtual:
        if virtual:
            flashing.flash_simulated(virtual, micropython, erase=erase, progress=progress)
        else:
            port = flashing.flash(port, micropython, erase=erase, progress=progress)
        with connect(port=port, simulated=virtual) as probe:
            identity, sensor = probe.identity, check_sensor(probe)
    if identity.firmware != VERSION:
        raise Fault(
            f"The board runs firmware {identity.firmware}, not {VERSION}: flash it again with --erase."
        )
    print(
        f"Firmware {VERSION} is installed, read back and running{' on a simulated probe' if virtual else ''}."
    )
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
    no_finger: Annotated[
        bool, typer.Option("--no-finger", help="Leave out the reading of your own finger.")
    ] = False,
    probe_list: Annotated[
        Path | None,
        typer.Option("--list", help="The list of commissioned probes, to add to.", show_default="probes.csv"),
    ] = None,
    port: UsbPortOption = None,
    simulate: SimulateOption = None,
    keep: KeepOption = None,
    board: BoardOption = None,
    swapped: SwappedOption = False,
) -> None:
    """Check the LEDs, rate, empty sensor and your finger, store the settings, and make the label."""
    from oxitriage.files.probe_list import ListedProbe, latest, probe_list_text, read_probe_list
    from oxitriage.links.device import Device
    from oxitriage.links.probe import connect
    from oxitriage.recordings.curve_files import load_curve
    from oxitriage.technician import commissioning
    from oxitriage.terminal.sources import simulate_probe

    def confirm(question: str) -> bool:
        return typer.confirm(question, default=None, err=True)

    def ask(question: str) -> bool:
        if virtual:
            _show_glow(virtual)
        return confirm(question)

    def ask_for_finger() -> None:
        _print_status("Now rest your own finger on the sensor, and keep it still.")
        if virtual:
            _show_finger(virtual, finger=True)

    source = Source(port=port, simulate=simulate, keep=keep, board=board)
    serial = serial.strip().upper()
    label = None if keep_passkey else label or Path(f"label-{serial}-{datetime.now():%Y-%m-%d-%H%M%S}.svg")
    order = commissioning.Order(
        serial, load_curve(_FIRST_CURVE if curve is None else curve), label, simulated=simulate is not None
    )
    if label:
        Output(label)  # Validate the output path before the checks.
    listing = Output(
        probe_list or Path("probes.csv" if simulate is None else "simulated-probes.csv"), overwrite=True
    )

    def listed() -> list[ListedProbe]:
        return read_probe_list(listing.path) if listing.path.exists() else []

    listed()  # A file that is no such list is refused now, and never overwritten.
    with simulate_probe(source, swapped=swapped) as virtual, connect(port=port, simulated=virtual) as probe:
        if virtual:
            _show_finger(virtual, finger=False)
        before = probe.identity
        if curve is None and (stored_curve := Device.of_probe(before).curve):
            order = replace(order, curve=stored_curve)  # A new label must not undo a calibration.
        if before.commissioned and keep_passkey and before.serial != serial:
            raise BadInput(
                f"This probe is {before.serial}: another serial number needs a new label and passkey."
            )
        if before.commissioned and label and not simulate:
            question = f"This probe is {before.serial}. A new passkey unpairs every phone. Go on?"
            if not confirm(question):
                raise typer.Abort
        entry = commissioning.commission(
            probe, order, ask=ask, report=_print_status, ask_for_finger=None if no_finger else ask_for_finger
        )
    with reporting_state(lambda: f"{serial} is commissioned, but not listed"):
        listing.write(probe_list_text(latest([*listed(), entry])))
    print(
        f"{'A simulated probe ' if simulate else ''}{serial} is commissioned, with curve {order.curve.name}."
    )
    if label:
        print(f"Print {label} at 100% and fix it to the probe. It is the only copy of the passkey.")
    print(f"It is listed in {listing.path}, for the hub.")


def _show_glow(virtual: "VirtualProbe") -> None:
    """Infrared is invisible."""
    if virtual.glow in ("red", "both"):
        typer.secho("The simulated sensor: (*) a bright red glow", fg="red", bold=True, err=True)
    else:
        typer.echo("The simulated sensor: ( ) dark", err=True)


def _show_finger(virtual: "VirtualProbe", *, finger: bool) -> None:
    """The simulated technician is a healthy adult, whichever child was named."""
    from oxitriage_sim.child import State, VirtualChild

    virtual.show(VirtualChild(State(finger=finger, pulse_bpm=72, breaths_per_min=14)))


@app.command()
def info(
    port: PortOption = None,
    link: LinkOption = None,
    simulate: SimulateOption = None,
    keep: KeepOption = None,
    board: BoardOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a probe's identity, light, battery and counters."""
    from oxitriage.technician.health import measure_light, settle
    from oxitriage.technician.info import describe_probe
    from oxitriage.terminal.sources import open_probe

    with open_probe(Source(port, link, simulate, keep=keep, board=board)) as probe:
        light = None if settle(probe).fault else measure_light(probe)
        status, identity = probe.status, probe.identity
    simulated = simulate is not None
    fields = (
        asdict(identity) | {"commissioned": identity.commissioned, "simulated": simulated} | asdict(status)
    ) | {"light": asdict(light) if light else None}
    print(json.dumps(fields) if as_json else describe_probe(identity, status, light, simulated=simulated))


@app.command()
def log(
    port: UsbPortOption = None,
    seconds: Annotated[int, typer.Option(min=1, max=600, help="How long to listen.")] = 5,
    simulate: SimulateOption = None,
    keep: KeepOption = None,
    board: BoardOption = None,
) -> None:
    """Show the board's own text over USB: boot messages, tracebacks, and the last fault that it kept."""
    from contextlib import closing

    from oxitriage.links.board_text import read_log
    from oxitriage.links.line import WallClock
    from oxitriage.links.probe import open_usb
    from oxitriage.terminal.sources import simulate_probe

    source = Source(port=port, simulate=simulate, keep=keep, board=board)
    with simulate_probe(source) as virtual, closing(open_usb(port, virtual)) as line:
        messages = read_log(line, virtual or WallClock(), seconds)
    if not messages:
        raise Fault(f"The board on {line.name} printed nothing: press its reset button while this listens.")
    print("\n".join(messages))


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
