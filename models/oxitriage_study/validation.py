"""Validates a model as it stands, or a list of predictors fitted on the cohort."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from oxitriage_models import Model
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks, scoring, splits
from oxitriage_study.patients.cohort import FEWEST_EVENTS, Cohort
from oxitriage_study.patients.design import Design, columns_read, values_for
from oxitriage_study.patients.participants import describe
from oxitriage_study.patients.predictors import Predictor, read_predictors
from oxitriage_study.results import Study, StudyKind
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.decisions import require_threshold
from oxitriage_study.statistics.discrimination import AucDifference, compare_aucs
from oxitriage_study.statistics.fitting import Regression, fit_regression
from oxitriage_study.statistics.newton import Standardised
from oxitriage_study.statistics.optimism import Optimism, bootstrap_optimism
from oxitriage_study.statistics.performance import Performance, measure, usual_thresholds
from oxitriage_workers.pool import ALL_CORES, Workers

Subject = Model | str | Sequence[str]
"""A loaded model, or predictors: a list, or one text with commas."""

RESAMPLES = 200
_LATER_SHARE = 0.2  # As in Brintz 2021.
_PRECISE_EVENTS = 100  # Our choice: with this many, a calibration intercept is known to about 0.2.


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
    """Corrected for optimism. None for a model that was not fitted on these patients."""
    performance: Performance
    regression: Regression | None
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


@dataclass(frozen=True)
class _Risks:
    name: str
    risks: Floats
    design: Design | None = None
    regression: Regression | None = None

    @classmethod
    def of(cls, subject: Model | list[Predictor], cohort: Cohort, trusted: Collection[str]) -> "_Risks":
        if isinstance(subject, Model):
            return cls(subject.name, scoring.model_risks(subject, cohort))
        design = Design.of(subject, cohort)
        checks.require_usable(design, cohort, trusted)
        regression = fit_regression(design.matrix, cohort.outcome, design.terms)
        name = ", ".join(predictor.name for predictor in subject)
        return cls(name, regression.risks(design.matrix), design, regression)

    def without(self, held_out: Flags, cohort: Cohort, name: str) -> Floats:
        """Risks for all patients, from a fit that leaves out the `held_out` ones."""
        if self.design is None:
            return self.risks
        try:
            training = cohort.without(held_out, "they are held out").require_events()
            checks.require_events_for(len(self.design.matrix), training)
            regression = fit_regression(self.design.matrix[:, ~held_out], training.outcome, self.design.terms)
        except StudyError as error:
            raise StudyError(f"No model can be fitted without {name}. {error}") from None
        return regression.risks(self.design.matrix)


def _by_time(
    subject_risks: _Risks, cohort: Cohort, column: str, start: str | None, thresholds: Sequence[float]
) -> Iterator[Performance]:
    later, start = splits.later_patients(cohort, column, start=start, share=_LATER_SHARE)
    risks = subject_risks.without(later, cohort, f"the patients from {start}")
    for name, rows in ((f"before {start}", ~later), (f"from {start}", later)):
        yield measure(name, risks[rows], cohort.outcome[rows], thresholds)


def _by_site(
    subject_risks: _Risks, cohort: Cohort, column: str, thresholds: Sequence[float]
) -> Iterator[Performance]:
    sites, risks = splits.by_label(cohort, column), np.empty(len(cohort))
    if len(sites) < 2:
        raise StudyError(f"The column {column} has one site only, so none can be left out.")
    for name, rows in sites.items():
        risks[rows] = subject_risks.without(rows, cohort, name)[rows]
        yield measure(name, risks[rows], cohort.outcome[rows], thresholds)
    yield measure("all sites", risks, cohort.outcome, thresholds)


def _warnings(
    subject_risks: _Risks, cohort: Cohort, optimism: Optimism | None, parts: Sequence[Performance]
) -> Iterator[str]:
    yield from checks.cohort_warnings(cohort)
    if subject_risks.design:
        yield from checks.design_warnings(subject_risks.design, cohort)
    elif not np.ptp(subject_risks.risks):
        yield f"{subject_risks.name} gives every patient the same risk, so it cannot tell them apart."
    elif (events := int(cohort.outcome.sum())) < _PRECISE_EVENTS:
        yield f"Few events: with {events} rows that have {cohort.outcome_name}, the intervals are wide."
    if subject_risks.design and optimism:
        for term, count in zip(subject_risks.design.terms, optimism.separated, strict=True):
            if count:
                yield (
                    f"{term} separates the outcome in {count} of {optimism.resamples} resamples: it rests on "
                    "few patients, and the corrected slope is rough."
                )
    if small := [part.name for part in parts if min(part.events, part.rows - part.events) < FEWEST_EVENTS]:
        yield f"With under {FEWEST_EVENTS} of one outcome, the figures say little for: {', '.join(small)}."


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
    resamples: int = RESAMPLES,
    seed: int = 0,
    workers: Workers = ALL_CORES,
) -> Validation:
    """Everything is measured on the rows that the subject and all of `against` can score.

    `time` and `site` name the columns to split by. With no resamples there is no correction for optimism.
    """
    subjects = [
        item if isinstance(item, Model) else read_predictors(item, cohort.columns)
        for item in (subject, *against)
    ]
    thresholds = [require_threshold(threshold) for threshold in thresholds]
    for item in subjects:
        cohort = (
            scoring.scorable(item, cohort) if isinstance(item, Model) else cohort.complete(columns_read(item))
        )
    time = time or (splits.time_column(cohort) if later_from else None)
    cohort = cohort.dated(time) if time else cohort
    cohort = cohort.without(cohort.labels(site) == "", f"{site} is missing") if site else cohort
    outcome = cohort.require_events().outcome
    subject_risks, *others = (_Risks.of(item, cohort, trusted) for item in subjects)

    model = subject if isinstance(subject, Model) else None
    if not thresholds:
        fits = scoring.fits_used(model, cohort) if model else {}
        published = [
            threshold.at_least
            for threshold in (model.thresholds if model else ())
            if threshold.for_fit in (None, *fits)
        ]
        thresholds = [*usual_thresholds(outcome), *(limit for limit in published if 0 < limit < 1)]
    groups = {name: rows for word in subgroups for name, rows in splits.subgroups(cohort, word).items()}
    by_group = [
        measure(name, subject_risks.risks[rows], outcome[rows], thresholds) for name, rows in groups.items()
    ]
    by_time = tuple(_by_time(subject_risks, cohort, time, later_from, thresholds)) if time else ()
    by_site = tuple(_by_site(subject_risks, cohort, site, thresholds)) if site else ()
    optimism = None
    if subject_risks.design and subject_risks.regression and resamples:
        x, start = Standardised.of(subject_risks.design.matrix).x, subject_risks.regression.standardised
        optimism = bootstrap_optimism(x, outcome, start, resamples=resamples, seed=seed, workers=workers)

    performance = measure(subject_risks.name, subject_risks.risks, outcome, thresholds)
    values = values_for(subject_risks.design.predictors, cohort) if subject_risks.design else {}
    return Validation(
        flow=cohort.flow(),
        seed=seed if optimism else None,
        warnings=tuple(_warnings(subject_risks, cohort, optimism, [*by_group, *by_time, *by_site])),
        participants=describe(cohort.inputs(scoring.fields_of(model)) if model else values, outcome),
        coefficients=subject_risks.regression.coefficients if subject_risks.regression else None,
        auc=performance.auc.value,
        auc_corrected=optimism.auc.corrected if optimism else None,
        performance=performance,
        regression=subject_risks.regression,
        knots=subject_risks.design.knots if subject_risks.design else {},
        optimism=optimism,
        fits_used=scoring.fits_used(model, cohort) if model else {},
        comparisons=tuple(
            Comparison(
                measure(other.name, other.risks, outcome, thresholds),
                compare_aucs(subject_risks.risks, other.risks, outcome),
            )
            for other in others
        ),
        subgroups=tuple(by_group),
        by_time=by_time,
        by_site=by_site,
        model=model,
    )
