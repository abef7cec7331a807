"""Checks predictors for separation, outcome leakage and collinearity. The limits here are our choices."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from oxitriage_study.errors import StudyError
from oxitriage_study.patients.cohort import Cohort, listed_values
from oxitriage_study.patients.design import Design, values_for
from oxitriage_study.patients.predictors import Category, Predictor
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.discrimination import auc
from oxitriage_study.statistics.newton import Standardised

WANTED_EVENTS_PER_TERM = 10  # Raihana 2015's rule for the size of a study.
FEWEST_EVENTS_PER_TERM = 3
LEAK_AUC = 0.97
SUSPECT_AUC = 0.85  # Close to 0.89, the best AUC of the papers' whole models.
_LEAK_EXPECTED_EXCEPTIONS = 20  # If this many exceptions were expected and none occurs, call it leakage.
_MIN_RESIDUAL_VARIANCE = 1e-9
_OUTLIER_SPREADS = 20


class Fault(NamedTuple):
    predictor: int
    message: str


def _separation(term: str, row: Floats, cohort: Cohort) -> str | None:
    outcome, name = cohort.outcome, cohort.outcome_name
    for high in (outcome, ~outcome):
        if (top := row[~high].max()) <= (bottom := row[high].min()):
            rows, side = max(((row > top), f"over {top:g}"), ((row < bottom), f"under {bottom:g}"), key=_size)
            if np.isin(row, (0, 1)).all():
                side = f"{row[rows][0]:g}"
            has_it, count = outcome[rows][0], int(rows.sum())
            fact = f"{'all' if has_it else 'none'} of the {count:,} rows where it is {side} have it"
            if count * (outcome != has_it).mean() >= _LEAK_EXPECTED_EXCEPTIONS or top < bottom:
                return f"The column {term} gives away the outcome {name} (it separates it): {fact}."
            return f"The column {term} separates the outcome {name}, so it has no finite odds ratio: {fact}."
    return None


def _size(side: tuple[Flags, str]) -> int:
    return int(side[0].sum())


def univariate_auc(predictor: Predictor, rows: Floats, outcome: Flags) -> float:
    """The AUC of one predictor alone, in whichever direction is above 0.5."""
    scores = rows[0]
    if isinstance(predictor, Category):
        levels = np.vstack([1 - rows.sum(axis=0), rows])
        scores = (levels @ outcome / np.maximum(1, levels.sum(axis=1))) @ levels
    return 0.5 + abs(auc(scores, outcome) - 0.5)


def _single_predictor_fault(
    predictor: Predictor, rows: Floats, cohort: Cohort, trusted: Collection[str]
) -> str | None:
    if cohort.outcome_column in map(cohort.columns.find, predictor.source_columns):
        return f"The column {predictor.name} gives away the outcome: it is the outcome."
    for term, row in zip(predictor.terms, rows, strict=True):
        if np.ptp(row) <= 1e-12 * abs(row[0]):
            return f"The column {term} is constant: it is {row[0]:g} in all {len(row):,} rows."
        if message := _separation(term, row, cohort):
            return message
    is_trusted = any(
        cohort.columns.require(name) == cohort.columns.find(predictor.column) for name in trusted
    )
    if (area := univariate_auc(predictor, rows, cohort.outcome)) >= LEAK_AUC and not is_trusted:
        return (
            f"The column {predictor.name} gives away the outcome {cohort.outcome_name}: alone, its AUC is "
            f"{area:.3f}. If it really is known beforehand, name it as trusted (--trust)."
        )
    return None


def collinear(design: Design, skip: Collection[int] = ()) -> Iterator[Fault]:
    """The predictors that are linear combinations of earlier ones. Constant columns are checked elsewhere."""
    x, terms = Standardised.of(design.matrix).x[1:], design.terms
    correlations, independent = x @ x.T / x.shape[1], list[int]()
    for position, term_rows in enumerate(design.term_rows):
        earlier = list(independent)
        for row in [] if position in skip else term_rows[np.diag(correlations)[term_rows] > 0.5]:
            weights = np.linalg.solve(correlations[np.ix_(earlier, earlier)], correlations[earlier, row])
            if 1 - weights @ correlations[earlier, row] < _MIN_RESIDUAL_VARIANCE:
                sources = [terms[earlier[other]] for other in np.flatnonzero(abs(weights) > 1e-4)]
                how = "duplicates" if len(sources) == 1 else "duplicates a combination of"
                name = design.names[position] if terms[row] in sources else terms[row]
                yield Fault(position, f"The column {name} {how} {', '.join(sources)}, so it adds nothing.")
                break
            earlier.append(row)
        else:
            independent = earlier


def faults(design: Design, cohort: Cohort, trusted: Collection[str] = ()) -> list[Fault]:
    """At most one fault for each predictor. Of two collinear predictors, the later is at fault."""
    single_faults = [
        Fault(position, message)
        for position, (predictor, term_rows) in enumerate(
            zip(design.predictors, design.term_rows, strict=True)
        )
        if (message := _single_predictor_fault(predictor, design.matrix[term_rows], cohort, trusted))
    ]
    return sorted([*single_faults, *collinear(design, skip=dict(single_faults))])


def fault_in_own_rows(predictor: Predictor, cohort: Cohort, trusted: Collection[str]) -> str | None:
    """Check one predictor on all the rows that have it, whatever else they lack."""
    prepared, rows = (
        predictor.prepared(values_for([predictor], cohort)),
        cohort.complete(predictor.source_columns),
    )
    try:
        design = Design.from_values([prepared], values_for([predictor], rows.require_events(2)))
        return next((fault.message for fault in faults(design, rows, trusted)), None)
    except StudyError as error:
        return f"The column {predictor.name} cannot be used. {error}"


def require_usable(design: Design, cohort: Cohort, trusted: Collection[str] = ()) -> None:
    require_events_for(len(design.matrix), cohort)
    if messages := [fault.message for fault in faults(design, cohort, trusted)]:
        raise StudyError(
            " ".join(messages[:5]) + f" There are {len(messages) - 5} more." * (len(messages) > 5)
        )


def _rarer_count(cohort: Cohort) -> int:
    return int(min(cohort.outcome.sum(), (~cohort.outcome).sum()))


def require_events_for(terms: int, cohort: Cohort) -> None:
    if _rarer_count(cohort) < FEWEST_EVENTS_PER_TERM * terms:
        raise StudyError(
            f"Too few events: the rarer class of {cohort.outcome_name} has {_rarer_count(cohort)} rows, and "
            f"{terms} coefficients need at least {FEWEST_EVENTS_PER_TERM * terms}. Use fewer predictors."
        )


def design_warnings(design: Design, cohort: Cohort) -> Iterator[str]:
    """Warnings that do not stop a fit: few events per term, suspected leakage, and outliers."""
    if (rarer := _rarer_count(cohort)) < WANTED_EVENTS_PER_TERM * len(design.matrix):
        yield (
            f"Few events: the rarer class of {cohort.outcome_name} has {rarer} rows for {len(design.matrix)} "
            f"coefficients, which is under the customary {WANTED_EVENTS_PER_TERM} for each."
        )
    for predictor, term_rows in zip(design.predictors, design.term_rows, strict=True):
        if (area := univariate_auc(predictor, design.matrix[term_rows], cohort.outcome)) >= SUSPECT_AUC:
            yield (
                f"{predictor.name} alone has an AUC of {area:.2f}: make sure that it is known before the "
                "outcome."
            )
        row = np.sort(design.matrix[term_rows[0]])
        low, middle, high = (row[len(row) * tenth // 10] for tenth in (1, 5, 9))
        farthest = max(row[0], row[-1], key=lambda value: abs(value - middle))
        if high > low and abs(farthest - middle) > _OUTLIER_SPREADS * (high - low) / 2:
            yield (
                f"{predictor.name} has the value {farthest:g}, far from its median of {middle:g}: is it a "
                "code or a slip?"
            )


def cohort_warnings(cohort: Cohort) -> Iterator[str]:
    if len(np.unique(others := cohort.values(cohort.outcome_column)[~cohort.outcome])) > 1:
        yield f"All of {listed_values(others)} count as not having the outcome {cohort.outcome_name}."
    lost = sum(dropped.rows for dropped in cohort.dropped if dropped.reason.endswith(("missing", "unknown")))
    if lost > 0.1 * (lost + len(cohort)):
        yield (
            f"{lost / (lost + len(cohort)):.0%} of the rows have gaps and are left out, which can bias every "
            "figure."
        )
