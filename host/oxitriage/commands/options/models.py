"""The options that choose a pack, and map a table onto a model's inputs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from oxitriage.errors import BadInput

PackOption = Annotated[
    Path | None,
    typer.Option("--pack", help="A programme's pack, in place of the default one.", show_default=False),
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="INPUT=COLUMN[:UNIT]", help="Take a model's input from this column, as in muac_mm=arm:cm."
    ),
]
ScaleOption = Annotated[
    list[str] | None,
    typer.Option(metavar="INPUT=MEAN:SD", help="This site's mean and standard deviation, as in ct=26.05:6."),
]


def read_scales(arguments: list[str]) -> dict[str, Any]:
    scales = {}
    for argument in arguments:
        name, _, numbers = argument.partition("=")
        try:
            centre, per = map(float, numbers.split(":"))
        except ValueError:
            raise BadInput(f"--scale {argument!r} must be INPUT=MEAN:SD, such as ct=26.05:6.") from None
        scales[name] = {"centre": centre, "per": per}
    return scales
