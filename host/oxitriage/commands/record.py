import json
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.sources import (
    BoardOption,
    KeepOption,
    LinkOption,
    OximeterOption,
    PortOption,
    SimulateOption,
)
from oxitriage.errors import BadInput, Fault
from oxitriage.files.output import Output
from oxitriage.links.source import Source

app = typer.Typer()

_LONGEST_S = 24 * 3600


@app.command()
def record(
    file: Annotated[
        Path | None, typer.Argument(help="Where to save. The default is named by the time.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(help="Stop after this long, instead of at Ctrl-C.")] = None,
    port: PortOption = None,
    link: LinkOption = None,
    simulate: SimulateOption = None,
    oximeter: OximeterOption = None,
    keep: KeepOption = None,
    board: BoardOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the live waveform, coloured by quality, and save it as it comes."""
    from oxitriage.files.recordings import SUFFIX
    from oxitriage.measuring.display import describe
    from oxitriage.measuring.meter import Meter
    from oxitriage.terminal.session import follow
    from oxitriage.terminal.sources import open_feed

    if seconds is not None and not 0 < seconds <= _LONGEST_S:
        raise BadInput(f"--seconds must be above 0 and at most {_LONGEST_S} (a day).")
    file = file or Path(f"{datetime.now():%Y-%m-%d-%H%M%S}{SUFFIX}")
    if file.suffix.lower() != SUFFIX:
        raise BadInput(f"A recording's name must end in {SUFFIX}. For CSV, follow it with analyze --samples.")
    Output(file)  # Validate the output path before connecting to the probe.
    # Run the simulator at full speed only if there is a time limit and no live view.
    speed = None if seconds and not sys.stderr.isatty() else 1
    with open_feed(Source(port, link, simulate, oximeter, keep, board)) as feed:
        meter = Meter(feed.device)
        try:
            with suppress(KeyboardInterrupt):
                follow(feed, meter, limit_s=seconds or _LONGEST_S, save_to=file, speed=speed)
        except Fault:
            if file.exists():
                print(f"Saved {len(meter.readings)} s in {file} before the fault.", file=sys.stderr)
            raise
    print(f"Saved {len(meter.readings)} s in {file}.", file=sys.stderr)
    result = meter.result()
    print(json.dumps(result.as_json() | {"file": str(file)}) if as_json else "\n".join(describe(result)))
