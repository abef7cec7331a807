"""Derives a model as Ahmed 2023 did: random-forest ranking, then cross-validation to choose the size."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from oxitriage_study.derivation.candidates import (
    CandidateNames,
    fit_chosen,
    list_candidates,
    screen_candidates,
)
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.design import Design, values_for
from oxitriage_study.patients.effects import effects_of
from oxitriage_study.patients.participants import describe
from oxitriage_study.results import Derivation, StudyKind
from oxitriage_study.seeds import generator, library_seed
from oxitriage_study.statistics import forests, sample_size
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.calibration import calibration_intercept, calibration_slope
from oxitriage_study.statistics.discrimination import auc
from oxitriage_study.statistics.fitting import Regression, predict_risks
from oxitriage_study.statistics.folds import stratified_folds
from oxitriage_study.statistics.intervals import Interval
from oxitriage_study.statistics.newton import LOOSE_TOLERANCE, Likelihood, Standardised
from oxitriage_study.statistics.performance import measure, usual_thresholds
from oxitriage_workers.pool import ALL_CORES, Workers

# The paper's settings.
SIZES = (*range(1, 11), 15, 20, 30, 40, 50)
TREES, REPEATS, TEST_SHARE = 1000, 100, 0.2
# Our choices.
FOREST_REPEATS = 10
NEAR_BEST_AUC = 0.01
FEWEST_EVENTS = 25
_TREES_PER_TASK = 50
_MAX_COUNT = 10_000


@dataclass(frozen=True)
class BySize:
    """Means over the splits, on the held-out patients. An interval holds the middle 95% of the splits."""

    predictors: int
    auc: Interval
    calibration_intercept: Interval
    calibration_slope: Interval
    ranking_optimism: float
    """How much of `auc` is lost when the ranking, too, is made without the held-out patients."""
    forest_gain: float
    """A forest's AUC on the same predictors and splits, less the regression's."""


@dataclass(frozen=True, kw_only=True)
class Ahmed(Derivation):
    kind = StudyKind.AHMED
    importances: dict[str, float]
    """Permutation importances, the highest first."""
    by_size: tuple[BySize, ...]
    size: int
    auc_corrected: float
    """Cross-validated on the rows that have every candidate."""
    regression: Regression
    trees: int
    repeats: int
    forest_repeats: int


class _Split(NamedTuple):
    logistic: Floats
    """For each size: AUC, intercept and slope."""
    with_forests: Floats | None
    """For each size: the ranking's optimism and the forest's gain."""


def _importance_task(design: Design, outcome: Flags, sizes: Sequence[int], seed: int, task: int) -> Floats:
    importances = forests.importances(
        design.matrix, outcome, design.term_rows, trees=sizes[task], seed=library_seed(seed, 0, task)
    )
    return sizes[task] * importances


def _held_out_risks(ranked: Design, sizes: Sequence[int], outcome: Flags, is_test: Flags) -> list[Floats]:
    """Test-set risks for each size. A fit that a rare finding separates is kept, as it would be in R."""
    x, coefficients, risks = Standardised.of(ranked.only(range(sizes[-1])).matrix).x, np.zeros(1), []
    training, test = x[:, ~is_test], x[1:, is_test]
    for size in sizes:
        count = 2 + ranked.term_rows[size - 1][-1]
        start = np.pad(coefficients, (0, count - len(coefficients)))[None]
        likelihood = Likelihood(training[:count], outcome[~is_test])
        [coefficients] = likelihood.maximise(
            start, np.ones(training.shape[1]), tolerance=LOOSE_TOLERANCE
        ).coefficients
        risks.append(predict_risks(coefficients, test[: count - 1]))
    return risks


def _one_split(
    ranked: Design,
    sizes: Sequence[int],
    outcome: Flags,
    trees: int,
    forest_repeats: int,
    seed: int,
    repeat: int,
) -> _Split:
    is_test = stratified_folds(outcome, round(1 / TEST_SHARE), generator(seed, 1, repeat)) == 0
    seed = library_seed(seed, 2, repeat)
    test_outcome, training_outcome = outcome[is_test], outcome[~is_test]
    logistic = np.array(
        [
            [
                auc(risks, test_outcome),
                calibration_intercept(risks, test_outcome).value,
                calibration_slope(risks, test_outcome).value,
            ]
            for risks in _held_out_risks(ranked, sizes, outcome, is_test)
        ]
    )
    if repeat >= forest_repeats:
        return _Split(logistic, None)
    importances = forests.importances(
        ranked.matrix[:, ~is_test], training_outcome, ranked.term_rows, trees=trees, seed=seed
    )
    reranked = _held_out_risks(ranked.only(np.argsort(-importances, kind="stable")), sizes, outcome, is_test)
    matrices = (ranked.only(range(size)).matrix for size in sizes)
    forest_risks = (
        forests.grow(matrix[:, ~is_test], training_outcome, trees=trees, seed=seed).predict(
            matrix[:, is_test].T
        )
        for matrix in matrices
    )
    reranked_aucs, forest_aucs = (
        np.array([auc(risks, test_outcome) for risks in by_size]) for by_size in (reranked, forest_risks)
    )
    return _Split(logistic, np.column_stack([logistic[:, 0] - reranked_aucs, forest_aucs - logistic[:, 0]]))


def _percentile_interval(figures: Floats) -> Interval:
    if not len(known := figures[~np.isnan(figures)]):
        return Interval()
    return Interval(float(known.mean()), *np.quantile(known, (0.025, 0.975)).tolist())


def _by_size(sizes: Sequence[int], splits: Sequence[_Split]) -> list[BySize]:
    logistic = np.array([split.logistic for split in splits])
    extra = np.mean([split.with_forests for split in splits if split.with_forests is not None], axis=0)
    results = []
    for index, size in enumerate(sizes):
        aucs, intercepts, slopes = map(_percentile_interval, logistic[:, index].T)
        optimism, forest_gain = extra[index].tolist()
        # A ranking that saw the test patients cannot be at a disadvantage, so a negative optimism is noise.
        results.append(BySize(size, aucs, intercepts, slopes, max(optimism, 0.0), forest_gain))
    return results


def derive_ahmed(
    cohort: Cohort,
    candidates: CandidateNames = None,
    *,
    exclude: Sequence[str] = (),
    size: int | None = None,
    trees: int = TREES,
    repeats: int = REPEATS,
    forest_repeats: int = FOREST_REPEATS,
    trusted: Collection[str] = (),
    seed: int = 0,
    workers: Workers = ALL_CORES,
) -> Ahmed:
    """Keeps `size` predictors, or else the fewest that come within 0.01 of the best corrected AUC.

    The paper ranks once, on all patients, which biases the cross-validation upwards. To correct for that, the
    first `forest_repeats` splits rank again on their training patients alone, with a tenth of the trees.
    """
    if not all(1 <= count <= _MAX_COUNT for count in (trees, repeats, forest_repeats)):
        raise StudyError(f"The numbers of trees and of repeats must be from 1 to {_MAX_COUNT:,}.")
    selection, design, set_aside = screen_candidates(
        cohort, *list_candidates(cohort, candidates, exclude), trusted
    )
    outcome = selection.require_events(FEWEST_EVENTS).outcome
    if size is not None and not 1 <= size <= len(design.predictors):
        raise StudyError(f"There are {len(design.predictors)} usable candidates, so {size} cannot be kept.")
    parts = [min(_TREES_PER_TASK, trees - done) for done in range(0, trees, _TREES_PER_TASK)]
    rank = partial(_importance_task, design, outcome, parts, seed)
    importances = np.sum(workers.repeat(rank, len(parts), label="Ranking"), axis=0) / trees
    order = np.argsort(-importances, kind="stable")
    ranked = design.only(order)

    max_terms = min(outcome.sum(), (~outcome).sum()) * (1 - TEST_SHARE) / checks.FEWEST_EVENTS_PER_TERM
    max_size = max(1, sum(rows[-1] < max_terms for rows in ranked.term_rows))
    sizes = sorted({*(count for count in SIZES if count <= max_size), min(max_size, SIZES[-1]), size or 1})
    split = partial(_one_split, ranked, sizes, outcome, math.ceil(trees / 10), forest_repeats, seed)
    by_size = _by_size(sizes, workers.repeat(split, repeats, label="Cross-validating"))
    corrected = {result.predictors: result.auc.value - result.ranking_optimism for result in by_size}
    size = size or next(
        count for count in sizes if corrected[count] >= max(corrected.values()) - NEAR_BEST_AUC
    )

    cohort, fitted, refit_warnings = fit_chosen(ranked.only(range(size)), selection, cohort)
    final, regression, outcome = fitted.design, fitted.regression, cohort.outcome
    performance = measure(
        ", ".join(final.names), regression.risks(final.matrix), outcome, usual_thresholds(outcome)
    )
    return Ahmed(
        flow=cohort.flow(),
        seed=seed,
        warnings=(*checks.cohort_warnings(cohort), *refit_warnings, *checks.design_warnings(final, cohort)),
        participants=describe(cohort, partial(values_for, ranked.predictors[: sizes[-1]])),
        set_aside=set_aside,
        coefficients=regression.coefficients,
        knots=final.knots,
        performance=performance,
        effects=effects_of(*fitted),
        sample_size=sample_size.for_fit(regression, performance, parameters=len(design.matrix)),
        selection_rows=len(selection),
        fitted=fitted,
        importances=dict(zip(ranked.names, importances[order].tolist(), strict=True)),
        by_size=tuple(by_size),
        size=size,
        auc=performance.auc.value,
        auc_corrected=corrected[size],
        regression=regression,
        trees=trees,
        repeats=repeats,
        forest_repeats=min(forest_repeats, repeats),
    )
