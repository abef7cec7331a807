"""Why a row has no risk, in words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from oxitriage.files.tables import Table
from oxitriage.study.cohorts.cells import why_unread
from oxitriage.study.cohorts.columns import Binding
from oxitriage_models import Model
from oxitriage_models.cohort import Mask, Scores

_QUOTED_CHARS = 30


@dataclass(frozen=True)
class Problem:
    cause: str
    rows: Mask
    message: pl.Series | str
    """A message for each of those rows, or one for all."""


def unreadable(table: Table, binding: Binding, cells: pl.Series, rows: Mask) -> Problem:
    name, texts = binding.field.name, cells.filter(rows)
    message = f"{name} '" + texts.str.head(_QUOTED_CHARS) + "' " + why_unread(table, binding, texts)
    return Problem(f"{name} unreadable", rows, message)


def out_of_range(binding: Binding, cells: pl.Series, rows: Mask) -> Problem:
    field = binding.field
    unit = f" {binding.unit}" if binding.unit != field.unit else ""
    wanted = "a whole number " * field.whole + "from {lowest} to {highest}".format(**field.span())
    message = f"{field.name} " + cells.filter(rows).str.head(_QUOTED_CHARS) + f"{unit} is not {wanted}"
    return Problem(f"{field.name} out of range", rows, message)


def contradicted(binding: Binding, duplicate: Binding, cells: pl.DataFrame, rows: Mask) -> Problem:
    first, second = (
        f"{source.column!r} " + cells[source.column].filter(rows).str.head(_QUOTED_CHARS)
        for source in (binding, duplicate)
    )
    message = first + " and " + second + f" disagree: give {binding.field.name} in one column"
    return Problem(f"{binding.column!r} and {duplicate.column!r} disagree", rows, message)


def unscored(model: Model, scores: Scores, unread: dict[str, Mask]) -> Iterator[Problem]:
    for name, rows in scores.lacking.items():
        yield Problem(f"{name} missing", rows & ~unread.get(name, np.False_), f"{name} is missing")
    yield Problem("not applicable", scores.not_applicable, f"{model.name} does not apply to this patient")


def _nulls(count: int) -> pl.Series:
    return pl.Series([None], dtype=pl.String).new_from_index(0, count)


def reasons(problems: Iterable[Problem], is_empty: Mask) -> pl.Series:
    """Each row's problems, joined into one cell. Only rows without a risk are processed."""
    indices = np.flatnonzero(is_empty)
    if not len(indices):
        return _nulls(len(is_empty))
    parts = {"": _nulls(len(indices))}
    for problem in problems:
        parts[problem.cause] = _nulls(len(indices)).scatter(
            np.flatnonzero(problem.rows[indices]), problem.message
        )
    message = (
        pl.DataFrame(parts).select(pl.concat_str(pl.all(), separator=", ", ignore_nulls=True)).to_series()
    )
    return _nulls(len(is_empty)).scatter(indices, message.replace("", "the model rules out these answers"))
