"""The options that say how to read a table."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"


CohortArgument = Annotated[
    Path, typer.Argument(metavar="COHORT", help="A CSV, .xlsx, Parquet, Stata, SPSS, SAS or R file.")
]
MappingOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE.toml", help="The cohort's names, units and codes: see `oxitriage mapping`."),
]
WhereOption = Annotated[
    list[str] | None,
    typer.Option(metavar="CONDITION", help='Keep only these rows, as in site=Kilifi or "age_days >= 60".'),
]
DecimalOption = Annotated[Decimal | None, typer.Option(help="The decimal mark, where 1,234 is ambiguous.")]


def mark_of(decimal: Decimal | None) -> Literal[".", ","] | None:
    return None if decimal is None else "." if decimal is Decimal.POINT else ","
