"""Screens the candidate predictors, with a reason for each one that is excluded."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

import numpy as np

from oxitriage_study.errors import StudyError
from oxitriage_study.patients.checks import faults
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.columns import Columns
from oxitriage_study.patients.design import Design, columns_read, values_for
from oxitriage_study.patients.predictors import Predictor, read_predictors
from oxitriage_study.statistics.arrays import is_text, missing_mask

CandidateNames = str | Sequence[str] | None
"""The candidates, as a list or one text with commas. None stands for every other column."""

MAX_MISSING_SHARE = 0.5  # Colubri 2019's limit for a candidate.
_ID_NAME = re.compile(r"(\b|_)id$", re.IGNORECASE)


def _matches(predictor: Predictor, pattern: str, columns: Columns) -> bool:
    if "*" not in pattern and (column := columns.find(pattern)):
        return column in map(columns.find, predictor.source_columns)
    return any(
        fnmatchcase(name.lower(), pattern.lower()) for name in (predictor.name, *predictor.source_columns)
    )


def _after_the_decision(columns: Columns) -> Sequence[str]:
    """The columns that would leak the outcome: the hub's export ends with the decision and follow-up."""
    names = columns.names
    return names[names.index("action") :] if {"action", "final_action"} <= set(names) else ()


def _is_identifier(column: str, cohort: Cohort) -> bool:
    """Detect an ID column. It is a proxy for site and season, so it would not generalise."""
    try:
        values = cohort.values(column)
    except StudyError:
        return False
    if is_text(values) or (values % 1 != 0).any() or len(np.unique(values)) < len(values):
        return False
    return bool(_ID_NAME.search(column) or (np.diff(values) > 0).all())


def list_candidates(
    cohort: Cohort, named: CandidateNames, exclude: Sequence[str]
) -> tuple[list[Predictor], list[str]]:
    """The candidates less those that `exclude` matches, and the reasons for columns dropped automatically."""
    others = [name for name in cohort.columns.names if name != cohort.outcome_column]
    kept = read_predictors(others if named is None else named, cohort.require_events().columns)
    for pattern in exclude:
        if not any(_matches(predictor, pattern, cohort.columns) for predictor in kept):
            raise StudyError(f"No candidate is called {pattern!r}, so it cannot be excluded.")
        kept = [predictor for predictor in kept if not _matches(predictor, pattern, cohort.columns)]
    if named is not None:
        return kept, []
    afterwards = _after_the_decision(cohort.columns)
    late = [predictor.name for predictor in kept if predictor.name in afterwards]
    identifiers = [
        predictor.name
        for predictor in kept
        if predictor.name not in late and _is_identifier(predictor.column, cohort)
    ]
    reasons = [f"The column {name} only numbers the patients." for name in identifiers]
    reasons += [f"The columns from {late[0]} on are not known before the decision."] if late else []
    return [predictor for predictor in kept if predictor.name not in (*late, *identifiers)], reasons


def _unusable(predictor: Predictor, cohort: Cohort) -> str | None:
    try:
        values = values_for([predictor], cohort)
        for column, column_values in values.items():
            if (missing := missing_mask(column_values).mean()) > MAX_MISSING_SHARE:
                return f"The column {column} is missing in {missing:.0%} of the rows."
        predictor.prepared(values)
    except StudyError as error:
        return str(error)
    return None


def require_candidates(remaining: list[Predictor], reasons: list[str]) -> list[Predictor]:
    if not remaining:
        raise StudyError(" ".join(["No candidate predictor is left.", *reasons[:5]]))
    return remaining


def usable_candidates(
    cohort: Cohort, predictors: list[Predictor], reasons: list[str]
) -> tuple[list[Predictor], list[str]]:
    """The predictors that can be made into terms, and the exclusion reasons so far."""
    problems = [_unusable(predictor, cohort) for predictor in predictors]
    remaining = [predictor for predictor, problem in zip(predictors, problems, strict=True) if not problem]
    reasons = [*reasons, *filter(None, problems)]
    return require_candidates(remaining, reasons), reasons


def screen_candidates(
    cohort: Cohort, predictors: list[Predictor], reasons: list[str], trusted: Collection[str]
) -> tuple[Cohort, Design, tuple[str, ...]]:
    """The complete cases, the design of the usable candidates, and all exclusion reasons."""
    predictors, reasons = usable_candidates(cohort, predictors, reasons)
    cohort = cohort.complete(columns_read(predictors)).require_events()
    predictors, reasons = usable_candidates(cohort, predictors, reasons)
    design = Design.of(predictors, cohort)
    fault_messages = dict(faults(design, cohort, trusted))
    usable_design = design.only(
        position for position in range(len(predictors)) if position not in fault_messages
    )
    require_candidates(list(usable_design.predictors), list(fault_messages.values()))
    return cohort, usable_design, (*reasons, *fault_messages.values())
