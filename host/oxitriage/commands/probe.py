import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.sources import BoardOption, KeepOption, LinkOption, PortOption, SimulateOption
from oxitriage.errors import BadInput
from oxitriage.links.source import Source

app = typer.Typer(name="probe", help="Flash, commission, inspect and calibrate probes.", no_args_is_help=True)

UsbPortOption = Annotated[str | None, typer.Option(help="The serial port. Found if there is one board.")]

SwappedOption = Annotated[
    bool,
    typer.Option("--swapped", help="Give a new simulated probe swapped LEDs, to practise the LED check."),
]

_FIRST_CURVE = "an6845"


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
    from oxitriage.technician.flashing import flash_and_check
    from oxitriage.technician.micropython_image import read_image
    from oxitriage.terminal.sources import simulate_probe

    source = Source(port=port, simulate=simulate, keep=keep, board=board)
    if image is None and (sha256 or (erase and simulate is None)):
        raise BadInput("--erase and --sha256 need a MicroPython image.")
    micropython = read_image(image, sha256) if image else None
    with simulate_probe(source, swapped=swapped) as virtual:
        summary = flash_and_check(port, virtual, micropython, erase=erase)
    print(summary)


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
    from oxitriage.recordings.curve_files import load_curve
    from oxitriage.technician.commissioning import Order
    from oxitriage.technician.commissioning_session import commission_and_list, default_label
    from oxitriage.terminal.sources import simulate_probe

    source = Source(port=port, simulate=simulate, keep=keep, board=board)
    serial = serial.strip().upper()
    order = Order(
        serial,
        load_curve(_FIRST_CURVE if curve is None else curve),
        None if keep_passkey else label or default_label(serial),
        simulated=simulate is not None,
    )
    simulation = simulate_probe(source, swapped=swapped)
    print(
        commission_and_list(
            order,
            port,
            simulation,
            keep_curve=curve is None,
            check_finger=not no_finger,
            probe_list=probe_list,
        )
    )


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
    from oxitriage.technician.info import ProbeInfo
    from oxitriage.terminal.sources import open_probe

    with open_probe(Source(port, link, simulate, keep=keep, board=board)) as probe:
        found = ProbeInfo.read(probe, simulated=simulate is not None)
    print(json.dumps(found.as_json()) if as_json else found.as_text())


@app.command()
def log(
    port: UsbPortOption = None,
    seconds: Annotated[int, typer.Option(min=1, max=600, help="How long to listen.")] = 5,
    simulate: SimulateOption = None,
    keep: KeepOption = None,
    board: BoardOption = None,
) -> None:
    """Show the board's own text over USB: boot messages, tracebacks, and the last fault that it kept."""
    from oxitriage.technician.info import board_log
    from oxitriage.terminal.sources import simulate_probe

    with simulate_probe(Source(port=port, simulate=simulate, keep=keep, board=board)) as virtual:
        text = board_log(port, virtual, seconds)
    print(text)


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
    from oxitriage.technician import calibration_report
    from oxitriage.technician.calibration_files import calibrate_to_files

    fitted, written = calibrate_to_files(pairs, out, name=name, by=by or (), degree=degree, rate_hz=rate)
    print(json.dumps(calibration_report.as_json(fitted)) if as_json else calibration_report.as_text(fitted))
    print(written, file=sys.stderr)
