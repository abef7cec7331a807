"""The options that choose the measuring device."""

from pathlib import Path
from typing import Annotated

import typer

from oxitriage.links.source import Chip, Link, Oximeter

PortOption = Annotated[
    str | None,
    typer.Option(
        help="The serial port or, over Bluetooth, the serial number on the label. Found if there is one.",
        show_default=False,
    ),
]
LinkOption = Annotated[Link | None, typer.Option(help="USB or Bluetooth.", show_default="serial")]
SimulateOption = Annotated[
    str | None,
    typer.Option(
        metavar="CHILD",
        help="Simulate a probe on a virtual child (well, pneumonia, wriggling, cold, restless, swung, "
        "patted, crying), a steady SpO2 such as 85, or a CSV of red and ir.",
        show_default=False,
    ),
]
OximeterOption = Annotated[
    Oximeter | None,
    typer.Option(
        help="Use another maker's oximeter: Nonin by serial port or Low Energy, BerryMed/BCI, "
        "or the Bluetooth Pulse Oximeter Service.",
        show_default=False,
    ),
]
KeepOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Keep the simulated probe's flash here, between commands.", show_default=False
    ),
]
BoardOption = Annotated[Chip | None, typer.Option(help="The simulated probe's chip.", show_default="esp32")]
