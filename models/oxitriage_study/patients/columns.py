"""A table's columns, as the statistics read them."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from oxitriage_models import Field
from oxitriage_models.cell_words import BLANKS, YES_NO
from oxitriage_models.fields import names_a_number
from oxitriage_study.errors import StudyError
from oxitriage_study.statistics.arrays import Flags, Floats, Labels, Times, Values, as_labels, is_text

# After the first "=": another, a quote, the word `missing`, or a second comparison.
_EXPRESSION_VALUE = r"""(?i)^\s*([='"`]|missing\s*$)|\s(and|or)\s(not\s|.*([=<>]|\sin\b))"""


def _is_missing(cell: object) -> bool:
    return cell is None or str(cell).strip().lower() in BLANKS


def matches(values: Values, wanted: str, name: str) -> Flags:
    """Which rows of the column `name` hold this value, in any letter case."""
    if is_text(values):
        found: Flags = np.char.lower(values.astype(str)) == wanted.strip().lower()
        return found
    try:
        return np.asarray(values == float(YES_NO.get(wanted.strip().lower(), wanted)))
    except ValueError:
        raise StudyError(f"The column {name} holds numbers (yes is 1), so it cannot be {wanted!r}.") from None


def equality_in(columns: "Columns", condition: str) -> tuple[str, str] | None:
    """The column and value of a plain COLUMN=VALUE, whose value needs no quotes."""
    name, is_named, wanted = condition.partition("=")
    is_expression = re.search(r"[<>!`]\s*$", name) or re.search(_EXPRESSION_VALUE, wanted)
    return (name, wanted) if is_named and not is_expression and columns.find(name) is not None else None


class Columns:
    """Columns in memory: a pandas or polars frame, or a mapping from names to arrays.

    A reader of files overrides how columns are found and read.
    """

    name = "the cohort"

    def __init__(self, data: Any) -> None:
        self._data = {str(name): np.asarray(data[name]) for name in getattr(data, "columns", data)}
        if len({column.shape for column in self._data.values()}) != 1:
            raise StudyError("A cohort needs columns, all of one length.")
        self.names = tuple(self._data)
        self.rows = len(self._data[self.names[0]])

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for name in self.names:
            column = self.values(name)
            digest.update(name.encode() + b"\0")
            digest.update("\0".join(column.tolist()).encode() if is_text(column) else column.tobytes())
        return digest.hexdigest()

    def find(self, name: str) -> str | None:
        return name if name in self._data else None

    def require(self, name: str) -> str:
        if (column := self.find(name)) is None:
            shown = ", ".join(self.names[:12]) + ", ..." * (len(self.names) > 12)
            raise StudyError(f"The cohort has no column called {name!r}; it has {shown}.")
        return column

    def meeting(self, condition: str) -> tuple[Flags, str]:
        """The rows that meet COLUMN=VALUE, and the reason for leaving out the others."""
        if not (equality := equality_in(self, condition)):
            raise StudyError(f"Rows are chosen by COLUMN=VALUE with one of the columns, not {condition!r}.")
        name, wanted = equality
        label = "" if _is_missing(wanted) else wanted
        return matches(self.labels(name), label, name), f"{name} is not {wanted}"

    def _numbers_or_text(self, name: str) -> Values:
        column = self._data[self.require(name)]
        if column.dtype.kind not in "biuf":
            cells = ["" if _is_missing(cell) else cell for cell in column.tolist()]
            try:
                column = np.array([cell if cell != "" else np.nan for cell in cells], dtype=float)
            except (TypeError, ValueError):
                return np.array([str(cell).strip() for cell in cells], dtype=str)
        if np.isinf(column).any():
            raise StudyError(f"The column {name} has an infinite value.")
        return column.astype(float)

    def values(self, name: str) -> Values:
        """Numbers where all cells are, with yes as 1 and no as 0; otherwise text."""
        if not is_text(values := self._numbers_or_text(name)):
            return values
        texts, inverse = np.unique(values, return_inverse=True)
        answers = [YES_NO.get(text.lower()) if text else np.nan for text in texts.tolist()]
        return values if None in answers else np.array(answers, dtype=float)[inverse]

    def labels(self, name: str) -> Labels:
        """As names of groups, whatever the cells hold."""
        return as_labels(self._numbers_or_text(name))

    def times(self, name: str) -> Times:
        column = self._data[self.require(name)]
        if column.dtype.kind != "M" and not is_text(column := self.values(name)):
            return column
        try:
            return column.astype("datetime64").astype("datetime64[D]")
        except ValueError:
            raise StudyError(f"The column {name} must hold dates such as 2027-01-31.") from None

    def inputs(self, fields: Mapping[str, Field]) -> dict[str, Floats]:
        """Those of a model's inputs that have a column, in the model's units. A choice is its position."""
        return {name: self._input(field) for name, field in fields.items() if self.find(name) is not None}

    def _input(self, field: Field) -> Floats:
        values = self.values(field.name) if field.kind == "yes_no" else self._numbers_or_text(field.name)
        # Numbers are a choice's positions, unless it was made from a column of numbers.
        if not is_text(values) and not all(map(names_a_number, field.choices or [""])):
            return values.astype(float)
        texts, inverse = np.unique(as_labels(values), return_inverse=True)
        positions = {text: field.position_of(text) if text else np.nan for text in texts.tolist()}
        if unknown := [text for text, position in positions.items() if position is None]:
            raise StudyError(f"The column {field.name} has {unknown[0]!r}, which the model cannot read.")
        return np.array(list(positions.values()), dtype=float)[inverse]
