"""Screens the candidate predictors, with a reason for each one that is excluded."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

import numpy as np

from oxitriage_study.errors import StudyError
from oxitriage_study.patients.checks import fault_in_own_rows, faults, require_events_for
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.columns import Columns
from oxitriage_study.patients.design import Design, columns_read, values_for
from oxitriage_study.patients.predictors import Predictor, read_predictors
from oxitriage_study.results import FittedModel
from oxitriage_study.statistics.arrays import is_text, missing_mask
from oxitriage_study.statistics.fitting import fit_regression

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


def _without(
    predictors: list[Predictor], problems: Sequence[str | None], reasons: list[str]
) -> tuple[list[Predictor], list[str]]:
    """The predictors that have no problem, and the exclusion reasons so far."""
    remaining = [predictor for predictor, problem in zip(predictors, problems, strict=True) if not problem]
    reasons = [*reasons, *filter(None, problems)]
    if not remaining:
        raise StudyError(" ".join(["No candidate predictor is left.", *reasons[:5]]))
    return remaining, reasons


def without_faults(
    cohort: Cohort, predictors: list[Predictor], reasons: list[str], trusted: Collection[str]
) -> tuple[list[Predictor], list[str]]:
    """Check each candidate on its own rows. Imputation would hide a fault, and complete cases invent one."""
    predictors, reasons = _without(
        predictors, [_unusable(predictor, cohort) for predictor in predictors], reasons
    )
    return _without(
        predictors, [fault_in_own_rows(predictor, cohort, trusted) for predictor in predictors], reasons
    )


def _most_gaps(cohort: Cohort, predictors: list[Predictor]) -> str:
    gaps = Counter(
        {name: int(missing_mask(column).sum()) for name, column in values_for(predictors, cohort).items()}
    )
    return ", ".join(f"{name} ({count:,})" for name, count in gaps.most_common(3) if count)


def screen_candidates(
    cohort: Cohort, predictors: list[Predictor], reasons: list[str], trusted: Collection[str]
) -> tuple[Cohort, Design, tuple[str, ...]]:
    """The complete cases, the design of the usable candidates, and all exclusion reasons."""
    predictors, reasons = without_faults(cohort, predictors, reasons, trusted)
    complete = cohort.complete(columns_read(predictors)).require_events()
    problems = [_unusable(predictor, complete) for predictor in predictors]
    positions = [position for position, problem in enumerate(problems) if not problem]
    if positions:
        for position, message in faults(
            Design.of((predictors[at] for at in positions), complete), complete, trusted
        ):
            problems[positions[position]] = message
    if len(complete) < len(cohort):
        scope = (
            f"Among the {len(complete):,} of {len(cohort):,} rows that have every candidate (most gaps "
            f"are in {_most_gaps(cohort, predictors)}), "
        )
        problems = [problem and scope + problem[0].lower() + problem[1:] for problem in problems]
    predictors, reasons = _without(predictors, problems, reasons)
    return complete, Design.of(predictors, complete), tuple(reasons)


def fit_chosen(chosen: Design, selection: Cohort, cohort: Cohort) -> tuple[Cohort, FittedModel, list[str]]:
    """Fit on every row that has the chosen predictors. Gives those rows, the fit, and warnings."""

    def fit(rows: Cohort) -> FittedModel:
        design = Design.of(chosen.predictors, rows)
        require_events_for(len(design.matrix), rows)
        regression = fit_regression(design.matrix, rows.outcome, design.terms)
        return FittedModel(design, values_for(design.predictors, rows), regression)

    if len(rows := cohort.complete(columns_read(chosen.predictors))) == len(selection):
        return rows, fit(rows), []
    chosen_on = f"The predictors were chosen on the {len(selection):,} rows that have every candidate"
    try:
        return (
            rows,
            fit(rows),
            [
                f"{chosen_on}, and fitted on all {len(rows):,} that have them. To choose on more rows, "
                "--exclude the candidates with many gaps, or use `derive colubri`."
            ],
        )
    except StudyError as error:
        return (
            selection,
            fit(selection),
            [f"{chosen_on}, and cannot be fitted on all {len(rows):,} that have them. {error}"],
        )
