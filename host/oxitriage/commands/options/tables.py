"""The option that sets a table's decimal mark."""

from enum import StrEnum
from typing import Annotated, Literal

import typer


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"


DecimalOption = Annotated[Decimal | None, typer.Option(help="The decimal mark, where 1,234 is ambiguous.")]


def mark_of(decimal: Decimal | None) -> Literal[".", ","] | None:
    return None if decimal is None else "." if decimal is Decimal.POINT else ","
