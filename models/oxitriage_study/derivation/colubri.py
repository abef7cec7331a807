"""Derives a model as Colubri 2019 did: impute, choose by the elastic net, and pool unpenalised fits."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from oxitriage_study.derivation.candidates import Named, listed, require_some, usable
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.design import Design, columns_read, values_for
from oxitriage_study.patients.participants import describe
from oxitriage_study.patients.predictors import Predictor
from oxitriage_study.results import Derivation
from oxitriage_study.seeds import generator
from oxitriage_study.statistics.arrays import Flags, Floats, Values, gaps_in
from oxitriage_study.statistics.discrimination import delong
from oxitriage_study.statistics.fitting import INTERCEPT, Regression, fit_regression, risks_from
from oxitriage_study.statistics.imputation import Pooled, impute, pool
from oxitriage_study.statistics.intervals import Interval
from oxitriage_study.statistics.newton import Standardised
from oxitriage_study.statistics.optimism import MAX_RESAMPLES, resample_gaps
from oxitriage_study.statistics.penalised import ELASTIC_NET, fit_penalised
from oxitriage_study.statistics.performance import measure, usual_thresholds
from oxitriage_workers.pool import ALL_CORES, Workers

IMPUTATIONS = 100  # The paper's.
KEPT_FROM = 0.5
_MOST_IMPUTATIONS = 1000


@dataclass(frozen=True, kw_only=True)
class Colubri(Derivation):
    """`performance` is that of the pooled model on the first completed copy."""

    imputations: int
    resamples: int
    imputed_cells: int
    selected_in_imputations: dict[str, float]
    penalised_coefficients: dict[str, float]
    """The elastic net's, on every candidate, averaged over the imputations."""
    pooled: dict[str, Pooled]
    auc: float
    auc_interval: Interval
    auc_corrected: float | None
    slope_corrected: float | None
    mcfadden_r2: float


class _Fit(NamedTuple):
    regression: Regression
    auc: float
    auc_error: float
    gaps: Floats


@dataclass(frozen=True)
class _Copies:
    """The completed copies. A task makes its own from the seed, so that none need be stored or sent."""

    values: Mapping[str, Values]
    outcome: Flags
    seed: int

    def completed(self, number: int) -> dict[str, Values]:
        return impute(self.values, self.outcome, generator(self.seed, 0, number))

    def penalised(self, predictors: Sequence[Predictor], number: int) -> Floats:
        matrix, random = (
            Design.from_values(predictors, self.completed(number)).matrix,
            generator(self.seed, 1, number),
        )
        return fit_penalised(matrix, self.outcome, lasso_share=ELASTIC_NET, random=random).coefficients

    def unpenalised(self, predictors: Sequence[Predictor], resamples: int, number: int) -> _Fit:
        design = Design.from_values(predictors, self.completed(number))
        regression = fit_regression(design.matrix, self.outcome, design.terms)
        [auc], [[variance]] = delong(regression.risks(design.matrix)[None], self.outcome)
        x, random = Standardised.of(design.matrix).x, generator(self.seed, 2, number)
        gaps = resample_gaps(x, self.outcome, regression.standardised, resamples, random)
        return _Fit(regression, float(auc), math.sqrt(variance), gaps)


def _sound(
    predictors: Sequence[Predictor], cohort: Cohort, trusted: Collection[str]
) -> tuple[list[Predictor], list[str]]:
    """Each is judged on the rows that have it, since imputing would blur its fault."""
    sound, said = [], []
    for predictor in predictors:
        settled, own = predictor.settled(values_for([predictor], cohort)), cohort.complete(predictor.reads)
        try:
            design = Design.from_values([settled], values_for([predictor], own.require_events(2)))
            fault = next((fault.message for fault in checks.faults(design, own, trusted)), None)
        except StudyError as error:
            fault = f"The column {predictor.name} cannot be used. {error}"
        said += [fault] if fault else []
        sound += [] if fault else [settled]
    complete = cohort.complete(columns_read(sound))
    if sound and len(complete) >= 3 * sum(len(predictor.terms) for predictor in sound):
        repeats = dict(checks.repeats(Design.from_values(sound, values_for(sound, complete))))
        sound, said = (
            [own for place, own in enumerate(sound) if place not in repeats],
            [*said, *repeats.values()],
        )
    return require_some(sound, said), said


def _chosen(design: Design, shares: Mapping[str, float]) -> list[int]:
    """A product brings its factors with it."""
    kept = {position for position, name in enumerate(design.names) if shares[name] >= KEPT_FROM}
    return sorted(kept.union(*(design.needs()[position] for position in kept)))


def _guessed(pooled: Mapping[str, Pooled]) -> Iterator[str]:
    if terms := [term for term, own in pooled.items() if own.missing_information > 0.5 and term != INTERCEPT]:
        yield (
            f"Most of the doubt about {', '.join(terms)} comes from gaps, and imputed values flatter the AUC."
        )


def derive_colubri(
    cohort: Cohort,
    candidates: Named = None,
    *,
    exclude: Sequence[str] = (),
    imputations: int = IMPUTATIONS,
    select: bool = True,
    trusted: Collection[str] = (),
    resamples: int = 200,
    seed: int = 0,
    workers: Workers = ALL_CORES,
) -> Colubri:
    """Keeps the candidates that the elastic net uses in half the imputations, or all if not `select`.

    The resamples are shared among the imputations. They repeat neither the imputing nor the choosing.
    """
    if not (2 <= imputations <= _MOST_IMPUTATIONS and 0 <= resamples <= MAX_RESAMPLES):
        raise StudyError(
            f"Take from 2 to {_MOST_IMPUTATIONS:,} imputations, and up to {MAX_RESAMPLES:,} resamples."
        )
    predictors, unusable = usable(cohort, *listed(cohort, candidates, exclude))
    predictors, faulty = _sound(predictors, cohort, trusted)
    is_blank = np.all([gaps_in(own) for own in values_for(predictors, cohort).values()], axis=0)
    cohort = cohort.without(is_blank, "every candidate is missing").require_events()
    values, outcome = values_for(predictors, cohort), cohort.outcome
    copies = _Copies(values, outcome, seed)
    design = Design.from_values(predictors, first := copies.completed(0))

    nets = np.array(
        workers.repeat(partial(copies.penalised, predictors), imputations, doing="Penalised fits")
    )
    shares = {
        name: float(nets[:, 1 + places].any(axis=1).mean())
        for name, places in zip(design.names, design.places, strict=True)
    }
    final = design.only(_chosen(design, shares)) if select else design
    if not final.predictors:
        raise StudyError(
            f"The elastic net keeps no candidate for {cohort.outcome_name} in half of the imputations."
        )
    checks.require_events_for(len(final.matrix), cohort)
    each = math.ceil(resamples / imputations)
    fits = workers.repeat(partial(copies.unpenalised, final.predictors, each), imputations, doing="Pooling")

    pooled = {
        own[0].term: pool(np.array([c.value for c in own]), np.array([c.standard_error for c in own]))
        for own in zip(*(fit.regression.terms for fit in fits), strict=True)
    }
    coefficients = {term: own.estimate.value for term, own in pooled.items()}
    auc = pool(
        np.array([fit.auc for fit in fits]), np.array([fit.auc_error for fit in fits])
    ).estimate.within(0, 1)
    gaps = np.vstack([fit.gaps for fit in fits]).mean(axis=0).tolist() if each else None
    empty = fit_regression(final.matrix[:0], outcome, []).deviance
    risks = risks_from(list(coefficients.values()), final.matrix)
    return Colubri(
        flow=cohort.flow(),
        seed=seed,
        warnings=(*checks.cohort_cautions(cohort), *checks.cautions(final, cohort), *_guessed(pooled)),
        participants=describe(values, outcome),
        set_aside=(*unusable, *faulty),
        coefficients=coefficients,
        knots=final.knots,
        performance=measure(", ".join(final.names), risks, outcome, usual_thresholds(outcome)),
        design=final,
        values={name: first[name] for name in columns_read(final.predictors)},
        imputations=imputations,
        resamples=each * imputations,
        imputed_cells=sum(int(gaps_in(own).sum()) for own in values.values()),
        selected_in_imputations=shares,
        penalised_coefficients=dict(zip([INTERCEPT, *design.terms], nets.mean(axis=0).tolist(), strict=True)),
        pooled=pooled,
        auc=auc.value,
        auc_interval=auc,
        auc_corrected=auc.value - gaps[0] if gaps else None,
        slope_corrected=1 - gaps[3] if gaps else None,
        mcfadden_r2=1 - float(np.mean([fit.regression.deviance for fit in fits])) / empty,
    )
