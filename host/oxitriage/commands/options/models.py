"""The options that choose a pack, and map a table onto a model's inputs."""

import sys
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
SiteOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="One of the model's sites, whose fits --use can add.")
]
UseOption = Annotated[
    list[str] | None,
    typer.Option(metavar="history|season", help="Add this fit of the --site, by the column date."),
]
ScaleOption = Annotated[
    list[str] | None,
    typer.Option(metavar="INPUT=MEAN:SD", help="This site's mean and standard deviation, as in ct=26.05:6."),
]
AssumeNoOption = Annotated[
    bool, typer.Option("--assume-no", help='With the model "decision": a sign that has no column is "no".')
]

DECISION = "decision"
"""In place of a model's name: the whole decision of a pack."""


def site_settings(site: str | None, use: list[str] | None) -> dict[str, object]:
    if site and not use:
        print(
            "--site changes no risk without --use history or --use season. On external children both were "
            "less specific than the patient alone: see `oxitriage models diarrhoea-viral`.",
            file=sys.stderr,
        )
    return {"site": site, "use": list(use or ())}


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
