"""Validates a model as it stands, a column of risks, or a list of predictors fitted on the cohort."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from oxitriage_models import Model
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks, splits, subjects
from oxitriage_study.patients.cohort import FEWEST_EVENTS, Cohort
from oxitriage_study.patients.effects import Effect, effects_of
from oxitriage_study.patients.participants import Characteristic, describe
from oxitriage_study.patients.predictors import read_predictors
from oxitriage_study.patients.subjects import MAX_IMPUTATIONS, Imputer, Predictions, RiskColumn
from oxitriage_study.results import FittedModel, Study, StudyKind
from oxitriage_study.seeds import library_seed
from oxitriage_study.statistics import sample_size
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.calibration_curve import CalibrationCurve
from oxitriage_study.statistics.decisions import require_threshold
from oxitriage_study.statistics.discrimination import AucDifference, compare_aucs
from oxitriage_study.statistics.fitting import Regression
from oxitriage_study.statistics.intervals import Z_95
from oxitriage_study.statistics.newton import Standardised, logit
from oxitriage_study.statistics.optimism import Optimism, bootstrap_optimism
from oxitriage_study.statistics.performance import Performance, measure, usual_thresholds
from oxitriage_study.statistics.pooling import pool, pool_figures, pool_regressions
from oxitriage_workers.pool import ALL_CORES, Workers

Subject = Model | RiskColumn | str | Sequence[str]
"""A loaded model, a column of risks, or predictors: a list, or one text with commas."""

RESAMPLES = 200
_LATER_SHARE = 0.2  # As in Brintz 2021.
_PRECISE_EVENTS = 100  # Our choice: with this many, a calibration intercept is known to about 0.2.
_EXACT_FIT = 1e-4


@dataclass(frozen=True)
class Comparison:
    other: Performance
    test: AucDifference
    """The subject's AUC less the other's."""


@dataclass(frozen=True, kw_only=True)
class Validation(Study):
    kind = StudyKind.VALIDATION
    coefficients: dict[str, float] | None
    auc: float
    auc_corrected: float | None
    """Corrected for optimism. None for a model that was not fitted here."""
    performance: Performance
    calibration_curve: CalibrationCurve | None
    is_training_data: bool
    """Whether the risks come from a fit to these patients, or to some of them."""
    sample_size: sample_size.SampleSize | None
    """To develop a model of these predictors, or to validate this one. None if no better than chance."""
    imputations: int
    regression: Regression | None
    effects: tuple[Effect, ...]
    knots: dict[str, tuple[float, ...]]
    optimism: Optimism | None
    fits_used: dict[str, int]
    comparisons: tuple[Comparison, ...]
    subgroups: tuple[Performance, ...]
    by_time: tuple[Performance, ...]
    """Earlier and later patients. Predictors are fitted on the earlier alone."""
    by_site: tuple[Performance, ...]
    """Each site, then all together. Predictors are fitted on the other sites."""
    model: Model | None = field(repr=False, compare=False)
    fitted: FittedModel | None = field(repr=False, compare=False)


def _by_time(
    predictions: Predictions, cohort: Cohort, column: str, start: str | None, thresholds: Sequence[float]
) -> Iterator[Performance]:
    later, start = splits.later_patients(cohort, column, start=start, share=_LATER_SHARE)
    risks = predictions.without(later, cohort, f"the patients from {start}")
    for name, rows in ((f"before {start}", ~later), (f"from {start}", later)):
        yield measure(name, risks[:, rows], cohort.outcome[rows], thresholds)


def _by_site(
    predictions: Predictions, cohort: Cohort, column: str, thresholds: Sequence[float]
) -> Iterator[Performance]:
    sites, risks = splits.by_label(cohort, column), np.empty_like(predictions.risks)
    if len(sites) < 2:
        raise StudyError(f"The column {column} has one site only, so none can be left out.")
    for name, rows in sites.items():
        risks[:, rows] = predictions.without(rows, cohort, name)[:, rows]
        yield measure(name, risks[:, rows], cohort.outcome[rows], thresholds)
    yield measure("all sites", risks, cohort.outcome, thresholds)


def _compare(risks: Floats, others: Floats, outcome: Flags) -> AucDifference:
    tests = [compare_aucs(*pair, outcome) for pair in zip(risks, others, strict=True)]
    if len(tests) == 1:
        return tests[0]
    values, highs = np.array([(test.difference.value, test.difference.high) for test in tests]).T
    pooled = pool(values, (highs - values) / Z_95)
    z = pooled.estimate.value / pooled.standard_error if pooled.standard_error else 0.0
    return AucDifference(pooled.estimate, z, pooled.p)


def _optimism(
    predictions: Predictions, outcome: Flags, resamples: int, seed: int, workers: Workers
) -> Optimism:
    """The resamples are shared among the imputed copies."""
    copies = len(predictions.regressions)
    results = [
        bootstrap_optimism(
            Standardised.of(design.matrix).x,
            outcome,
            regression.standardised,
            resamples=math.ceil(resamples / copies),
            seed=library_seed(seed, 1, number) if number else seed,
            workers=workers,
        )
        for number, (design, regression) in enumerate(
            zip(predictions.designs(), predictions.regressions, strict=True)
        )
    ]
    pooled = pool_figures(results)
    figures = {
        name: replace(figure, monte_carlo_error=figure.monte_carlo_error / math.sqrt(copies))
        for name, figure in vars(pooled).items()
        if hasattr(figure, "monte_carlo_error")
    }
    separated = tuple(np.sum([result.separated for result in results], axis=0).tolist())
    return replace(pooled, **figures, resamples=copies * pooled.resamples, separated=separated)


def _is_training_data(model: Model | None, performance: Performance, sha256: str) -> bool:
    """A model records its cohort's hash. A resaved cohort shows by a fit's exact calibration."""
    offsets = performance.calibration_intercept.value, performance.calibration_slope.value - 1
    hashes = model.document.get("made", {}).values() if model else ()
    return sha256 in hashes or all(abs(offset) < _EXACT_FIT for offset in offsets)


def _sample_size(performance: Performance, regression: Regression | None) -> sample_size.SampleSize | None:
    if regression:
        return sample_size.for_fit(regression, performance, parameters=len(regression.terms) - 1)
    intercept, slope = performance.calibration_intercept.value, performance.calibration_slope.value
    if math.isnan(intercept + slope) or performance.auc.value <= 0.5:
        return None
    # The criteria take the risks to average out at the prevalence.
    log_odds = logit(performance.risks) + intercept
    prevalence = performance.events / performance.rows
    return sample_size.to_validate(prevalence=prevalence, auc=performance.auc.value, log_odds=log_odds)


def _warnings(
    predictions: Predictions, cohort: Cohort, optimism: Optimism | None, parts: Sequence[Performance]
) -> Iterator[str]:
    yield from checks.cohort_warnings(cohort)
    design, risks = next(predictions.designs(), None), predictions.risks[0]
    if design:
        yield from checks.design_warnings(design, cohort)
    elif not np.ptp(risks):
        yield f"{predictions.name} gives every patient the same risk, so it cannot tell them apart."
    elif (events := int(cohort.outcome.sum())) < _PRECISE_EVENTS:
        yield f"Few events: with {events} rows that have {cohort.outcome_name}, the intervals are wide."
    if certain := int((risks == ~cohort.outcome).sum()):
        yield (
            f"{certain:,} patients have a risk of exactly 0 or 1 and the opposite outcome, which distorts "
            "the calibration intercept and slope. Use unrounded risks."
        )
    if design and optimism:
        for term, count in zip(design.terms, optimism.separated, strict=True):
            if count:
                yield (
                    f"{term} separates the outcome in {count} of {optimism.resamples} resamples: it rests on "
                    "few patients, and the corrected slope is rough."
                )
    if small := [part.name for part in parts if min(part.events, part.rows - part.events) < FEWEST_EVENTS]:
        yield f"With under {FEWEST_EVENTS} of one outcome, the figures say little for: {', '.join(small)}."


def _imputation_warnings(participants: Sequence[Characteristic], rows: int) -> Iterator[str]:
    if names := [variable.name for variable in participants if variable.missing > rows / 2]:
        yield f"Over half the values of {', '.join(names)} are missing, so imputation weighs heavily."


def _usual_and_published(model: Model | None, fits: Collection[str], outcome: Flags) -> list[float]:
    published = (
        entry.at_least for entry in (model.thresholds if model else ()) if entry.for_fit in (None, *fits)
    )
    return [*usual_thresholds(outcome), *(limit for limit in published if 0 < limit < 1)]


def validate(
    cohort: Cohort,
    subject: Subject,
    *,
    against: Sequence[Subject] = (),
    thresholds: Sequence[float] = (),
    subgroups: Sequence[str] = (),
    time: str | None = None,
    later_from: str | None = None,
    site: str | None = None,
    trusted: Collection[str] = (),
    imputations: int = 0,
    resamples: int = RESAMPLES,
    seed: int = 0,
    workers: Workers = ALL_CORES,
) -> Validation:
    """Everything is measured on the rows that the subject and all of `against` can score.

    `time` and `site` name the columns to split by. With no resamples there is no correction for optimism.
    With `imputations`, missing predictors are imputed so many times, and every figure is pooled.
    """
    if imputations and not 2 <= imputations <= MAX_IMPUTATIONS:
        raise StudyError(f"Take from 2 to {MAX_IMPUTATIONS:,} imputations, or 0 for complete cases.")
    listed = [
        item if isinstance(item, Model | RiskColumn) else read_predictors(item, cohort.columns)
        for item in (subject, *against)
    ]
    thresholds = [require_threshold(threshold) for threshold in thresholds]
    for item in listed:
        cohort = subjects.usable_rows(item, cohort, is_imputed=imputations > 0)
    time = time or (splits.time_column(cohort) if later_from else None)
    cohort = cohort.dated(time) if time else cohort
    cohort = cohort.without(cohort.labels(site) == "", f"{site} is missing") if site else cohort
    outcome, flow = cohort.require_events().outcome, cohort.flow()
    imputer = Imputer(imputations, seed, workers)
    predictions, *others = (subjects.predict(item, cohort, trusted, imputer) for item in listed)

    model, risks = subject if isinstance(subject, Model) else None, predictions.risks
    thresholds = thresholds or _usual_and_published(model, predictions.fits_used, outcome)
    groups = {name: rows for word in subgroups for name, rows in splits.subgroups(cohort, word).items()}
    by_group = tuple(
        measure(name, risks[:, rows], outcome[rows], thresholds) for name, rows in groups.items()
    )
    by_time = tuple(_by_time(predictions, cohort, time, later_from, thresholds)) if time else ()
    by_site = tuple(_by_site(predictions, cohort, site, thresholds)) if site else ()
    performance = measure(predictions.name, risks, outcome, thresholds)
    optimism = fitted = None
    if design := next(predictions.designs(), None):
        optimism = _optimism(predictions, outcome, resamples, seed, workers) if resamples else None
        fitted = FittedModel(design, predictions.copies[0], pool_regressions(predictions.regressions))
    regression = fitted.regression if fitted else None

    participants = describe(cohort, partial(subjects.read_values, listed[0]))
    is_training_data = bool(fitted) or _is_training_data(model, performance, flow.sha256)
    warnings = [
        *_warnings(predictions, cohort, optimism, [*by_group, *by_time, *by_site]),
        *_imputation_warnings(participants if imputations else (), len(cohort.eligible)),
    ]
    if is_training_data and not fitted:
        warnings.append(
            f"{predictions.name} was fitted on this data, so this is no external validation: any rows that "
            "the fit used flatter it."
        )
    return Validation(
        flow=flow,
        seed=seed if optimism or imputations else None,
        warnings=tuple(warnings),
        participants=participants,
        coefficients=regression.coefficients if regression else None,
        auc=performance.auc.value,
        auc_corrected=optimism.auc.corrected if optimism else None,
        performance=performance,
        calibration_curve=performance.calibration_curve,
        is_training_data=is_training_data,
        sample_size=_sample_size(performance, regression),
        imputations=imputations,
        regression=regression,
        effects=effects_of(*fitted) if fitted else (),
        knots=design.knots if design else {},
        optimism=optimism,
        fits_used=predictions.fits_used,
        comparisons=tuple(
            Comparison(
                measure(other.name, other.risks, outcome, thresholds), _compare(risks, other.risks, outcome)
            )
            for other in others
        ),
        subgroups=by_group,
        by_time=by_time,
        by_site=by_site,
        model=model,
        fitted=fitted,
    )
