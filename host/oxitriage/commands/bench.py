import json
from pathlib import Path
from typing import Annotated

import typer

from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.sources import BoardOption, KeepOption
from oxitriage.errors import BadInput
from oxitriage.files.output import Output
from oxitriage.links.source import Link
from oxitriage.technician.bench.breakage import Breakage

app = typer.Typer()


@app.command()
def bench(
    link: Annotated[Link, typer.Option(help="USB or Bluetooth.")] = Link.SERIAL,
    quick: Annotated[bool, typer.Option("--quick", help="The ends of each sweep only.")] = False,
    port: Annotated[
        str | None,
        typer.Option(
            help="A real probe's port or, over Bluetooth, its serial number. Else one is simulated."
        ),
    ] = None,
    no_finger: Annotated[
        bool, typer.Option("--no-finger", help="With --port: leave out the reading of your own finger.")
    ] = False,
    tester: Annotated[
        bool, typer.Option("--tester", help="With --port: step through an SpO2 tester's settings.")
    ] = False,
    fault: Annotated[
        Breakage | None, typer.Option(help="Break the simulated probe, to see the bench fail.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the simulator's noise and movements.")] = 0,
    out: Annotated[
        Path | None, typer.Option(help="The sheet. The default is named by probe and time.")
    ] = None,
    keep: KeepOption = None,
    board: BoardOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test the whole chain against known conditions, and write a pass or fail sheet. Exits 1 on a fail."""
    from oxitriage.technician.bench.session import bench_real, bench_simulated, write_sheet
    from oxitriage.technician.bench.sheet import scope

    if (port is None and (no_finger or tester)) or (port is not None and (fault or keep or board)):
        raise BadInput(
            "--no-finger and --tester are for a real probe, named with --port; "
            "--fault, --keep and --board for a simulated one."
        )
    if out:
        Output(out)  # Validate the output path before the run.
    if port is None:
        run = bench_simulated(link, quick=quick, fault=fault, seed=seed, keep=keep, board=board)
    else:
        run = bench_real(link, port, quick=quick, check_finger=not no_finger, tester=tester)
    out = write_sheet(run, out)
    summary = f"{run.verdict}. {scope(run)}\nThe sheet is {out}."
    print(json.dumps(run.as_json() | {"sheet": str(out)}) if as_json else summary)
    raise typer.Exit(0 if run.passed else 1)
