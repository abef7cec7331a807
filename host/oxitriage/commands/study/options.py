"""The options that the study commands share."""

from pathlib import Path
from typing import Annotated

import typer

OutcomeOption = Annotated[
    str,
    typer.Option(
        metavar="COLUMN[=VALUE]", help="A column of 1 and 0 or yes and no, or one value of a column."
    ),
]
SameOutcomeOption = Annotated[
    bool,
    typer.Option("--same-outcome", help="The column holds the model's own outcome, whatever it is called."),
]
TrustOption = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A near-perfect predictor that really is known before the outcome."),
]
LaterOption = Annotated[
    str | None,
    typer.Option("--later-from", metavar="YYYY-MM-DD", help="The first day of the later patients."),
]
TimeOption = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column of dates, if it is not called date.")
]
ResamplesOption = Annotated[int, typer.Option(min=0, help="Bootstrap resamples; 0 for none.")]
SeedOption = Annotated[
    int, typer.Option(min=0, help="The same seed gives the same result, wherever it runs.")
]
ReportOption = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a report with plots.")]
NameOption = Annotated[str, typer.Option(help="The name of the model in --out.")]
OutOption = Annotated[Path | None, typer.Option(metavar="MODEL.json", help="Write the new model file.")]
