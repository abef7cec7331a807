"""Streams a table through a pack: every row comes out, with its action, urgency and reasons."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import BinaryIO

import numpy as np
import polars as pl

from oxitriage.errors import BadInput
from oxitriage.files.formulas import column_as_text
from oxitriage.files.tables import Table
from oxitriage.study.cohorts.agreement import disagreeing
from oxitriage.study.cohorts.cells import read_cells
from oxitriage.study.cohorts.columns import Binding
from oxitriage.study.cohorts.reasons import Problem, contradicted, out_of_range, reasons, unreadable
from oxitriage.study.cohorts.scoring import Tally, stream_table
from oxitriage_models import Level, Pack
from oxitriage_models.cohort import Column, Mask
from oxitriage_models.cohort_decision import Decisions, decide_columns, decision_fields, reason_name

_ACTIONS = pl.Series([*(level.action.value for level in Level), None])
_URGENCIES = pl.Series([*(level.urgency and level.urgency.value for level in Level), None], dtype=pl.String)
_REFUSED = len(Level)


def assumptions(
    table: Table, pack: Pack, bindings: Sequence[Binding], assumed_no: Sequence[str]
) -> Iterator[str]:
    """Describe how the columns were read, and which are absent."""
    if not bindings:
        raise BadInput(
            f"No column of {table.name} is one of a child's fields: see `oxitriage mapping` "
            f"(it has {table.listing()})."
        )
    if renamed := [str(binding) for binding in bindings if binding.column != binding.field.name]:
        yield f"Reading {', '.join(renamed)}."
    if assumed_no:
        yield f'No column for {", ".join(assumed_no)}: assuming "no".'
    known = {*assumed_no, *(binding.field.name for binding in bindings)}
    if absent := [
        name for name, field in decision_fields(pack).items() if not field.optional and name not in known
    ]:
        yield f"No column for {', '.join(absent)}: not assessed, so a child who needs one is never sent home."


def _joined(parts: Sequence[tuple[Mask, str | pl.Series]], separator: str, rows: int) -> pl.Series:
    """For each row, the texts whose mask holds; null if none does."""
    if not parts:
        return pl.repeat(None, rows, dtype=pl.String, eager=True)
    texts = [pl.when(pl.Series(mask)).then(pl.lit(text)) for mask, text in parts]
    return (
        pl.select(pl.concat_str(texts, separator=separator, ignore_nulls=True)).to_series().replace("", None)
    )


def _reasons(decisions: Decisions, refusals: pl.Series) -> pl.Series:
    rows = len(refusals)
    missing = _joined([(mask, name) for name, mask in decisions.missing.items()], ", ", rows)
    parts: list[tuple[Mask, str | pl.Series]] = [
        (call.holds, "incomplete: " + missing if call.kind == "incomplete" else reason_name(call))
        for call in decisions.reasons
    ]
    return _joined([(refusals.is_not_null().to_numpy(), "refused: " + refusals), *parts], "; ", rows)


def _read(
    table: Table, bindings: Sequence[Binding], cells: pl.DataFrame
) -> tuple[dict[str, Column], list[Problem]]:
    columns, problems = {}, []
    for binding in bindings:
        column, is_unread = read_cells(table, binding, cells[binding.column])
        columns[binding.field.name] = column
        if is_unread is not None and is_unread.any():
            problems.append(unreadable(table, binding, cells[binding.column], is_unread.to_numpy()))
        for duplicate in binding.duplicates:
            problems.append(
                contradicted(binding, duplicate, cells, disagreeing(table, binding, duplicate, cells))
            )
    return columns, problems


def _decided(
    table: Table,
    pack: Pack,
    bindings: Sequence[Binding],
    assumed_no: Sequence[str],
    tally: Tally,
    cells: pl.DataFrame,
) -> list[pl.Series]:
    columns, problems = _read(table, bindings, cells)
    columns |= dict.fromkeys(assumed_no, np.zeros(cells.height))
    decisions = decide_columns(pack, columns, rows=cells.height)
    for binding in bindings:
        if (name := binding.field.name) in decisions.impossible:
            problems.append(out_of_range(binding, cells[binding.column], decisions.impossible[name]))
        if name in decisions.contradicted:
            message = f"{name} is above zero although the child does not have that symptom"
            problems.append(Problem(f"{name} contradicted", decisions.contradicted[name], message))
    problems = [problem for problem in problems if problem.rows.any()]
    has_problem = np.logical_or.reduce(
        [np.zeros(cells.height, bool), *(problem.rows for problem in problems)]
    )
    # As on the phone, an answer that cannot be right never hides another's referral.
    level = np.where(has_problem & (decisions.level < Level.TODAY), _REFUSED, decisions.level)
    tally.rows += cells.height
    tally.scored += int((level != _REFUSED).sum())
    tally.problems += Counter({problem.cause: int(problem.rows.sum()) for problem in problems})
    return [
        *map(column_as_text, cells),
        _ACTIONS.gather(level),
        _URGENCIES.gather(level),
        column_as_text(_reasons(decisions, reasons(problems, has_problem))),
    ]


def decide_table(
    table: Table, pack: Pack, bindings: Sequence[Binding], assumed_no: Sequence[str], out: BinaryIO
) -> Tally:
    """Write the table's own columns, then `action`, `urgency` and `reasons`, as CSV."""
    tally = Tally()
    decided = partial(_decided, table, pack, bindings, assumed_no, tally)
    stream_table(table, ["action", "urgency", "reasons"], decided, out)
    return tally
