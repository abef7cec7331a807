"""The patients of one analysis: an outcome for each, and a count of every row that was left out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oxitriage_models import Field
from oxitriage_study.errors import StudyError
from oxitriage_study.patients.columns import Columns, matches
from oxitriage_study.statistics.arrays import (
    Flags,
    Floats,
    Indices,
    Labels,
    Times,
    Values,
    is_text,
    missing_mask,
)

FEWEST_EVENTS = 10
"""Our minimum for each outcome class. With fewer, an AUC's interval is about 0.4 wide."""


@dataclass(frozen=True)
class Dropped:
    reason: str
    rows: int


@dataclass(frozen=True)
class Flow:
    """Participant flow. A dropped row is counted once, under the first reason that applies."""

    data: str
    sha256: str
    outcome: str
    rows_read: int
    dropped: tuple[Dropped, ...]
    rows: int
    events: int


def listed_values(values: Values) -> str:
    levels = np.unique(values[~missing_mask(values)]).tolist()
    shown = [repr(level[:20]) if isinstance(level, str) else f"{level:g}" for level in levels[:5]]
    return ", ".join(shown) + ", ..." * (len(levels) > 5)


def _read_outcome(columns: Columns, outcome: str) -> tuple[Flags, Flags]:
    """Who has the outcome, and for whom it is unknown."""
    name, is_named, event = (outcome, "", "") if columns.find(outcome) else outcome.partition("=")
    values = columns.values(name)
    unknown = missing_mask(values)
    if is_named:
        if not (events := matches(values, event, name)).any():
            raise StudyError(
                f"The outcome {name} is never {event!r}; it has {listed_values(values) or 'no values'}."
            )
        return events, unknown
    if is_text(values) or not np.isin(values[~unknown], (0, 1)).all():
        raise StudyError(
            f"The outcome {name} must be 0 or 1, or yes or no, but has {listed_values(values)}: "
            f"say which is the event, as in {name}=VALUE."
        )
    return np.asarray(values == 1), unknown


@dataclass(frozen=True)
class Cohort:
    columns: Columns
    outcome_name: str
    outcome: Flags
    kept: Indices
    dropped: tuple[Dropped, ...] = ()
    _eligible: "Cohort | None" = None

    @classmethod
    def of(cls, data: Any, *, outcome: str, where: Iterable[str] = ()) -> "Cohort":
        """From a data frame, a mapping of arrays, or `Columns`.

        `outcome` is a column of 0 and 1, or "COLUMN=VALUE". Each of `where` is "COLUMN=VALUE" too, and keeps
        only those rows.
        """
        columns = data if isinstance(data, Columns) else Columns(data)
        events, unknown = _read_outcome(columns, outcome)
        cohort = cls(columns, outcome, events, np.arange(columns.rows))
        for condition in where:
            is_met, reason = columns.meeting(condition)
            cohort = cohort.without(~is_met[cohort.kept], reason)
        cohort = cohort.without(unknown[cohort.kept], f"the outcome {outcome} is unknown")
        return replace(cohort, _eligible=cohort)

    @property
    def eligible(self) -> "Cohort":
        """The chosen rows that have an outcome, before any was left out for its predictors."""
        return self if self._eligible is None else self._eligible

    def __len__(self) -> int:
        return len(self.kept)

    @property
    def outcome_column(self) -> str:
        return self.columns.find(self.outcome_name) or self.columns.require(self.outcome_name.split("=")[0])

    def values(self, name: str) -> Values:
        return self.columns.values(name)[self.kept]

    def labels(self, name: str) -> Labels:
        return self.columns.labels(name)[self.kept]

    def times(self, name: str) -> Times:
        return self.columns.times(name)[self.kept]

    def inputs(self, fields: Mapping[str, Field]) -> dict[str, Floats]:
        return {name: column[self.kept] for name, column in self.columns.inputs(fields).items()}

    def without(self, rows: Flags, reason: str) -> "Cohort":
        if not rows.any():
            return self
        dropped = (*self.dropped, Dropped(reason, int(rows.sum())))
        return replace(self, outcome=self.outcome[~rows], kept=self.kept[~rows], dropped=dropped)

    def without_each(self, reasons: Mapping[str, Flags]) -> "Cohort":
        cohort, remaining = self, np.ones(len(self), dtype=bool)
        for reason, rows in reasons.items():
            cohort, remaining = cohort.without(rows[remaining], reason), remaining & ~rows
        return cohort

    def complete(self, names: Iterable[str]) -> "Cohort":
        return self.without_each({f"{name} is missing": missing_mask(self.values(name)) for name in names})

    def dated(self, name: str) -> "Cohort":
        return self.without(missing_mask(self.times(name)), f"{name} is missing")

    def require_events(self, fewest: int = FEWEST_EVENTS) -> "Cohort":
        """Refuse a cohort with fewer than this of either outcome."""
        events, rows, name = int(self.outcome.sum()), len(self), self.outcome_name
        if min(events, rows - events) >= fewest:
            return self
        worst = sorted(self.dropped, key=lambda dropped: -dropped.rows)[:3]
        lost = "; ".join(f"{dropped.rows:,} where {dropped.reason}" for dropped in worst)
        lost = f" (left out: {lost})" if lost else ""
        if not rows:
            raise StudyError(f"No row has the outcome {name} and all else that is needed{lost}.")
        if events in (0, rows):
            kind = "every one" if events else "none"
            raise StudyError(f"The outcome {name} has one class only: {kind} of {rows:,} rows has it{lost}.")
        raise StudyError(
            f"Too few events: {events:,} rows have {name} and {rows - events:,} do not{lost}, "
            f"and this needs {fewest} of each."
        )

    def flow(self) -> Flow:
        columns, events = self.columns, int(self.outcome.sum())
        return Flow(
            columns.name, columns.sha256(), self.outcome_name, columns.rows, self.dropped, len(self), events
        )
