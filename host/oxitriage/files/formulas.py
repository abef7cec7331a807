"""Guards against CSV formula injection when a file is opened in a spreadsheet."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# A spreadsheet that expects semicolons or tabs starts a new cell at each, whatever we meant by them. It may
# also skip spaces and quotes, and read the full-width forms of = + - @ as the plain ones.
_FORMULA = '(^|[;\t\r\n])((?:[^\\S\t\r\n]|")*[=+@\\-\uff1d\uff0b\uff0d\uff20])'
_SIGNED_NUMBER = r"^(?:[-+]?[0-9.,]*[0-9](?:[eE][-+]?[0-9]+)?|[-+]+)$"


def as_text(cell: str) -> str:
    """Put an apostrophe before whatever would start a formula. For text, so "+880..." gets one too."""
    return re.sub(_FORMULA, r"\1'\2", cell)


def column_as_text(cells: "pl.Series") -> "pl.Series":
    """`as_text` for a column of a user's table. It may hold signed numbers, which stay as they are."""
    suspects = cells.str.contains(_FORMULA).arg_true()
    if suspects.is_empty():
        return cells
    formulas = suspects.filter(~cells.gather(suspects).str.contains(_SIGNED_NUMBER))
    return cells.clone().scatter(formulas, cells.gather(formulas).str.replace_all(_FORMULA, "${1}'${2}"))
