"""Streams a table through a model: every row comes out, with a risk or with the reason for none."""

import io
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np
import polars as pl

from oxitriage.files.formulas import column_as_text
from oxitriage.files.plain_text import for_terminal
from oxitriage.files.tables import Table, key
from oxitriage.study.cohorts.agreement import disagreeing
from oxitriage.study.cohorts.cells import read_cells
from oxitriage.study.cohorts.columns import DATE, Binding
from oxitriage.study.cohorts.reasons import contradicted, out_of_range, reasons, unreadable, unscored
from oxitriage_models import Model
from oxitriage_models.cohort import Column, score_columns
from oxitriage_models.post_test_odds import VISIT_DAY

_DECIMALS = 6


@dataclass
class Tally:
    rows: int = 0
    scored: int = 0
    problems: Counter[str] = field(default_factory=Counter)
    """Rows without a risk, by cause. A row can have several."""


def _rounded(risk: Column, model: Model) -> Column:
    """Round the risks, but never up across a threshold."""
    rounded = risk.round(_DECIMALS)
    for threshold in model.thresholds:
        rounded[(risk < threshold.at_least) & (rounded >= threshold.at_least)] -= 10**-_DECIMALS
    return rounded


def _header(columns: Sequence[str], added: Sequence[str]) -> list[str]:
    """The output header. An input column that clashes with an added one is renamed, as "input_risk"."""
    names, taken = [], {*columns, *added}
    for name in columns:
        if key(name) in added:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names.append(name)
    return [*column_as_text(pl.Series(names)), *added]


class _Scorer:
    def __init__(self, table: Table, model: Model, bindings: Sequence[Binding]) -> None:
        self.table, self.model, self.bindings = table, model, bindings
        self.tally = Tally()
        # Add a `fit` column if rows can be scored by different fits, or the risk is not specific to the row.
        is_dated = any(binding.field is DATE for binding in bindings)
        self.reports_fit = is_dated or len(model.engine.needs) > 1 or not model.engine.predictors

    def scored(self, cells: pl.DataFrame) -> list[pl.Series]:
        columns, unread, problems = {}, {}, []
        for binding in self.bindings:
            name, column_cells = binding.field.name, cells[binding.column]
            columns[VISIT_DAY if binding.field is DATE else name], failed = read_cells(
                self.table, binding, column_cells
            )
            if failed is not None and failed.any():
                unread[name] = failed.to_numpy()
        scores = score_columns(self.model, columns, rows=cells.height)
        # Numeric and yes/no columns that parsed cleanly cannot hold a formula, so they need no escaping.
        formula_free = {
            binding.column for binding in self.bindings if binding.field.kind in ("number", "yes_no")
        }
        risk = _rounded(scores.risk, self.model)
        for binding in self.bindings:
            name, column_cells = binding.field.name, cells[binding.column]
            if name in unread:
                problems.append(unreadable(self.table, binding, column_cells, unread[name]))
                risk[unread[name]] = np.nan
            if name in scores.impossible:
                problems.append(out_of_range(binding, column_cells, scores.impossible[name]))
            if name in unread or name in scores.impossible:
                formula_free.discard(binding.column)
            for duplicate in binding.duplicates:
                rows = disagreeing(self.table, binding, duplicate, cells)
                problems.append(contradicted(binding, duplicate, cells, rows))
                risk[rows] = np.nan
        problems = [found for found in (*problems, *unscored(self.model, scores, unread)) if found.rows.any()]
        is_empty = np.isnan(risk)
        added = [pl.Series(risk, nan_to_null=True), column_as_text(reasons(problems, is_empty))]
        if self.reports_fit:
            names = pl.Series([*self.model.engine.fits, None])
            added.append(names.gather(np.where(is_empty, len(names) - 1, scores.fit)))
        self.tally.rows += cells.height
        self.tally.scored += int((~is_empty).sum())
        self.tally.problems.update({problem.cause: int(problem.rows.sum()) for problem in problems})
        return [
            *(column if column.name in formula_free else column_as_text(column) for column in cells),
            *added,
        ]


def stream_table(
    table: Table, added: Sequence[str], extend: Callable[[pl.DataFrame], Sequence[pl.Series]], out: BinaryIO
) -> None:
    """Write the table as CSV. `extend` gives a batch's columns, escaped, and then the added ones."""

    def write(columns: Sequence[pl.Series]) -> None:
        rows = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
        # Through a buffer, so that a closed pipe or a full disk raises Python's own error.
        text = io.BytesIO()
        shown = for_terminal(rows) if out.isatty() else rows
        shown.write_csv(text, include_header=False, float_precision=_DECIMALS)
        out.write(text.getbuffer())

    # Work on one batch while writing the last and reading the next, so that memory stays constant.
    with ThreadPoolExecutor(max_workers=1) as worker:
        last: Future[Sequence[pl.Series]] = Future()
        last.set_result([pl.Series([name]) for name in _header(table.columns, added)])
        for batch in table.batches():
            current = worker.submit(extend, batch.cells)
            write(last.result())
            last = current
        write(last.result())


def score_table(table: Table, model: Model, bindings: Sequence[Binding], out: BinaryIO) -> Tally:
    """Write the table's own columns, then `risk` and `reason`, as CSV."""
    scorer = _Scorer(table, model, bindings)
    stream_table(table, ["risk", "reason", *["fit"] * scorer.reports_fit], scorer.scored, out)
    return scorer.tally
