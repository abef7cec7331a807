"""The options that choose the measuring device."""

from typing import Annotated

import typer

from oxitriage.links.source import Link, Oximeter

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
        help="Simulate a probe on a virtual child (well, pneumonia, wriggling), or on a CSV of red and ir.",
        show_default=False,
    ),
]
OximeterOption = Annotated[
    Oximeter | None,
    typer.Option(
        help="Use another maker's oximeter: Nonin, BerryMed/BCI, or the Bluetooth Pulse Oximeter Service.",
        show_default=False,
    ),
]
