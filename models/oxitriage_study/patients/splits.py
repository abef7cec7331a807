"""Ways to divide a cohort: into earlier and later patients, by site, and into subgroups."""

import re
from itertools import pairwise

import numpy as np

from oxitriage_study.errors import StudyError
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.statistics.arrays import Flags, Times, is_text, missing_mask

MAX_GROUPS = 200
_WEEK = "week"
_MAX_LEVELS = 12  # A column of numbers with more is cut at its quartiles.


def format_time(time: Times) -> str:
    return str(time) if time.dtype.kind == "M" else f"{time:.15g}"


def time_column(cohort: Cohort) -> str:
    """The time column: `date`, or the hub's `week` (each visit's Monday). Week numbers are not accepted."""
    has_weeks_alone = cohort.columns.find(_WEEK) and not cohort.columns.find("date")
    return _WEEK if has_weeks_alone and cohort.times(_WEEK).dtype.kind == "M" else "date"


def later_patients(cohort: Cohort, column: str, *, start: str | None, share: float) -> tuple[Flags, str]:
    """A mask of the patients from `start` on, or else of the last `share` of them, and its start time."""
    times = cohort.times(column)
    if start is None:
        first = np.sort(times)[int((1 - share) * len(times))]
    else:
        try:
            is_date = times.dtype.kind == "M"
            if is_date and not re.fullmatch(r"\d{4}-\d\d-\d\d", start):
                raise ValueError
            first = np.datetime64(start, "D") if is_date else np.float64(start)
        except ValueError:
            raise StudyError(f"{start!r} is not a time like {format_time(times[0])} in {column}.") from None
        if is_date and column == _WEEK and (times - first).astype(int)[0] % 7:
            raise StudyError(f"{start} falls inside a week: start from a day that the column {column} holds.")
    later: Flags = times >= first
    if later.all() or not later.any():
        span = f"{format_time(times.min())} to {format_time(times.max())}"
        raise StudyError(
            f"The column {column} runs from {span}, so it cannot be split at {format_time(first)}."
        )
    return later, format_time(first)


def require_events(cohort: Cohort, rows: Flags, fewest: int, *, which: str, purpose: str) -> None:
    events, others = int(cohort.outcome[rows].sum()), int((~cohort.outcome[rows]).sum())
    if min(events, others) < fewest:
        raise StudyError(
            f"Too few events: {which}, {events:,} patients have {cohort.outcome_name} and {others:,} do not, "
            f"and {purpose} needs {fewest} of each."
        )


def by_label(cohort: Cohort, column: str) -> dict[str, Flags]:
    labels = cohort.labels(column)
    levels = sorted(
        np.unique(labels).tolist(), key=lambda level: (not level, level.zfill(20 * level.isdigit()))
    )
    if len(levels) > MAX_GROUPS:
        raise StudyError(f"The column {column} makes {len(levels):,} groups, and the limit is {MAX_GROUPS}.")
    return {f"{column} {level or 'unknown'}": labels == level for level in levels}


def subgroups(cohort: Cohort, word: str) -> dict[str, Flags]:
    """By a column's values, or by bands of it, as in "age_months:12,24"."""
    column, _, cuts = (word, "", "") if word in cohort.columns.names else word.partition(":")
    values = cohort.values(column)
    if not cuts and (is_text(values) or len(np.unique(values)) <= _MAX_LEVELS):
        return by_label(cohort, column)
    try:
        numbers = values.astype(float)
        quartiles = np.nanquantile(numbers, (0.25, 0.5, 0.75), method="lower") if not cuts else ()
        edges = sorted({float(f"{edge:.4g}") for edge in quartiles} or set(map(float, cuts.split(","))))
    except ValueError:
        raise StudyError(
            f"{word!r} must be a column of numbers and its cuts, as in age_months:12,24."
        ) from None
    names = [
        f"under {edges[0]:g}",
        *(f"{a:g} to under {b:g}" for a, b in pairwise(edges)),
        f"{edges[-1]:g} or more",
    ]
    bins = np.where(missing_mask(numbers), len(names), np.searchsorted(edges, numbers, side="right"))
    groups = {f"{column} {name}": bins == index for index, name in enumerate([*names, "unknown"])}
    return {name: rows for name, rows in groups.items() if rows.any()}
