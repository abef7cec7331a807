"""Parses numbers in several locales: 1234.5, 1234,5, 1,234.5, 1.234,5 and 1 234,5.

Only a cell like 1,234 or 1.234 is ambiguous. The file's other numbers usually show the decimal mark; if they
do not, the cell is left unread.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from string import digits
from typing import Literal

import polars as pl

DecimalMark = Literal[".", ","]

_BENGALI_DIGITS = "".join(map(chr, range(0x9E6, 0x9F0)))
_TO_PLAIN = str.maketrans(_BENGALI_DIGITS, digits)
_AMBIGUOUS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_OTHER: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}


def plain_digits(cells: pl.Series) -> pl.Series:
    """Bengali digits as 0 to 9. A cell with both kinds stays unreadable: the Bengali 4 looks like an 8."""
    plain = cells.str.replace_many(list(_BENGALI_DIGITS), list(digits))
    return cells.zip_with(cells.str.contains("[0-9]"), plain)


def _number_pattern(mark: DecimalMark) -> str:
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:[{_OTHER[mark]} '\u2019][0-9]{{3}})+"
    return rf"^[-+]?(?:{whole})(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?$"


def marks_shown(cells: Iterable[str]) -> set[DecimalMark]:
    """The decimal marks that these cells use unambiguously."""
    point, comma = re.compile(_number_pattern(".")), re.compile(_number_pattern(","))
    plain = (cell.translate(_TO_PLAIN) for cell in cells if cell.strip(".,"))
    readable = {(bool(point.match(cell)), bool(comma.match(cell))) for cell in plain}
    shown: dict[DecimalMark, bool] = {".": (True, False) in readable, ",": (False, True) in readable}
    return {mark for mark in shown if shown[mark]}


@dataclass(frozen=True)
class Notation:
    """How one file writes its numbers."""

    mark: DecimalMark | None  # None where the file does not show it
    point_is_decimal: bool = False  # the default if `mark` is None, as in comma-separated files and workbooks

    @property
    def _reads_points(self) -> bool:
        return self.mark == "." or (self.mark is None and self.point_is_decimal)

    def read(self, cells: pl.Series) -> pl.Series:
        """The cells' values; null where a cell is blank, not a finite number, or ambiguous."""
        if self._reads_points:
            usual = cells
        elif (integers := cells.cast(pl.Int32, strict=False)).null_count() == cells.null_count():
            usual = integers
        else:
            # Fast path for decimal commas, if the file uses them. A point forces the slow path.
            usual = cells.str.replace(".", "!", literal=True)
            if self.mark == ",":
                usual = usual.str.replace(",", ".", literal=True)
        values = usual.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count():
            unusual = (values.is_null() & cells.is_not_null()).arg_true()
            values = values.scatter(unusual, self._read_unusual(cells.gather(unusual)))
        finite = values.is_finite()
        return values if finite.all() else values.set(~finite.fill_null(True), None)

    def _read_unusual(self, cells: pl.Series) -> pl.Series:
        text = pl.col("cell")

        def read_with(mark: DecimalMark) -> pl.Expr:
            bare = text.str.replace_all(f"[{_OTHER[mark]} '\u2019]", "").str.replace(",", ".", literal=True)
            return pl.when(text.str.contains(_number_pattern(mark))).then(bare.cast(pl.Float64, strict=False))

        first = self.mark or "."
        value = pl.coalesce(read_with(first), read_with(_OTHER[first]))
        if self.mark is None:
            value = pl.when(~text.str.contains(_AMBIGUOUS)).then(value)
        # Normalising turns no-break spaces and full-width digits into plain ones.
        plain = cells.str.normalize("NFKC").str.strip_chars().str.replace("\u2212", "-", literal=True)
        return plain_digits(plain).to_frame("cell").select(value).to_series()

    def write(self, values: pl.Series) -> pl.Series:
        """The values as cells that `read` gives back."""
        cells = values.cast(pl.String).str.strip_suffix(".0")
        # 2.351 could be read as 2351, but 2.3510 cannot.
        return cells if self._reads_points else cells.str.replace(_AMBIGUOUS, "${0}0")

    def why_unread(self, text: str) -> str:
        """Why a filled cell was not read, to follow the cell's text in a sentence."""
        if self.mark is None and re.match(_AMBIGUOUS, text := text.translate(_TO_PLAIN)):
            whole, part = re.split("[.,]", text)
            return f"could mean {whole}{part} or {whole}.{part}0: save the file without thousands marks"
        return "is not a number"
