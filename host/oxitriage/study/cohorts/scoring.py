"""Streams a table through a model: every row comes out, with a risk or with the reason for none."""

import io
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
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
    """Never up to a threshold that the risk does not reach."""
    rounded = risk.round(_DECIMALS)
    for threshold in model.thresholds:
        rounded[(risk < threshold.at_least) & (rounded >= threshold.at_least)] -= 10**-_DECIMALS
    return rounded


def _header(columns: Sequence[str], added: Sequence[str]) -> list[str]:
    """A column of the input that has one of our names is kept, as "input_risk"."""
    names, taken = [], {*columns, *added}
    for name in columns:
        if key(name) in added:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names.append(name)
    return [*column_as_text(pl.Series(names)), *added]


class _Scorer:
    def __init__(self, table: Table, model: Model, bindings: Sequence[Binding], out: BinaryIO) -> None:
        self.table, self.model, self.bindings, self.out = table, model, bindings, out
        self.tally = Tally()
        # Rows can differ in what gave their risk, or it is not a risk of their own.
        is_dated = any(binding.field is DATE for binding in bindings)
        self.tells_fit = is_dated or len(model.engine.needs) > 1 or not model.engine.predictors

    def write(self, columns: Sequence[pl.Series]) -> None:
        rows = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
        # Through a buffer, so that a closed pipe or a full disk raises Python's own error.
        text = io.BytesIO()
        shown = for_terminal(rows) if self.out.isatty() else rows
        shown.write_csv(text, include_header=False, float_precision=_DECIMALS)
        self.out.write(text.getbuffer())

    def write_scored(self, cells: pl.DataFrame) -> None:
        columns, unread, problems = {}, {}, []
        for binding in self.bindings:
            name, own = binding.field.name, cells[binding.column]
            columns[VISIT_DAY if binding.field is DATE else name], failed = read_cells(
                self.table, binding, own
            )
            if failed is not None and failed.any():
                unread[name] = failed.to_numpy()
        scores = score_columns(self.model, columns, rows=cells.height)
        # Numbers, or yes and no, that were read without fault can hide no formula.
        plain = {binding.column for binding in self.bindings if binding.field.kind in ("number", "yes_no")}
        risk = _rounded(scores.risk, self.model)
        for binding in self.bindings:
            name, own = binding.field.name, cells[binding.column]
            if name in unread:
                problems.append(unreadable(self.table, binding, own, unread[name]))
                risk[unread[name]] = np.nan
            if name in scores.impossible:
                problems.append(out_of_range(binding, own, scores.impossible[name]))
            if name in unread or name in scores.impossible:
                plain.discard(binding.column)
            for twin in binding.twins:
                rows = disagreeing(self.table, binding, twin, cells)
                problems.append(contradicted(binding, twin, cells, rows))
                risk[rows] = np.nan
        problems = [one for one in (*problems, *unscored(self.model, scores, unread)) if one.rows.any()]
        is_empty = np.isnan(risk)
        added = [pl.Series(risk, nan_to_null=True), column_as_text(reasons(problems, is_empty))]
        if self.tells_fit:
            names = pl.Series([*self.model.engine.fits, None])
            added.append(names.gather(np.where(is_empty, len(names) - 1, scores.fit)))
        self.write([*(own if own.name in plain else column_as_text(own) for own in cells), *added])
        self.tally.rows += cells.height
        self.tally.scored += int((~is_empty).sum())
        self.tally.problems.update({problem.cause: int(problem.rows.sum()) for problem in problems})


def score_table(table: Table, model: Model, bindings: Sequence[Binding], out: BinaryIO) -> Tally:
    """Write the table's own columns, then `risk` and `reason`, as CSV."""
    scorer = _Scorer(table, model, bindings, out)
    header = _header(table.columns, ["risk", "reason", *["fit"] * scorer.tells_fit])
    # One batch is scored while the next is read, and never more, so memory stays flat.
    with ThreadPoolExecutor(max_workers=1) as worker:
        writing = worker.submit(scorer.write, [pl.Series([name]) for name in header])
        for batch in table.batches():
            writing.result()
            writing = worker.submit(scorer.write_scored, batch.cells)
        writing.result()
    return scorer.tally
