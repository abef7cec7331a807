"""The supervisor's list of commissioned probes."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from oxitriage.commands.hub.options import Folder, opened

app = typer.Typer()


@app.command()
def probes(
    folder: Folder,
    file: Annotated[Path | None, typer.Argument(help="A list from `probe commission`, to take in.")] = None,
) -> None:
    """Take in a technician's list of commissioned probes, and print all that the hub knows."""
    from oxitriage.files.probe_list import probe_list_text, read_probe_list
    from oxitriage.hub.probes import commissioned, take_in

    listed = read_probe_list(file) if file else []
    with opened(folder) as (hub, by), hub.database.writing() as connection:
        usable = [probe for probe in listed if probe.simulated == "no" or hub.settings.demo]
        changed = take_in(connection, usable, by=by)
        known = commissioned(connection)
    if file:
        left_out = f" Left out as simulated: {len(listed) - len(usable):,}." * (usable != listed)
        print(f"Probes that are new or commissioned again: {changed:,}.{left_out}", file=sys.stderr)
    print("\n".join(probe_list_text(known).splitlines()))
