"""Derives a model as Colubri 2019 did: multiple imputation, elastic-net selection, and pooled refits."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from oxitriage_study.derivation.candidates import (
    CandidateNames,
    list_candidates,
    without_faults,
)
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.design import Design, columns_read, values_for
from oxitriage_study.patients.effects import effects_of
from oxitriage_study.patients.participants import describe
from oxitriage_study.patients.predictors import Predictor
from oxitriage_study.results import Derivation, FittedModel, StudyKind
from oxitriage_study.seeds import generator
from oxitriage_study.statistics import sample_size
from oxitriage_study.statistics.arrays import Flags, Floats, Values, missing_mask
from oxitriage_study.statistics.discrimination import delong
from oxitriage_study.statistics.fitting import INTERCEPT, Regression, fit_regression
from oxitriage_study.statistics.imputation import impute
from oxitriage_study.statistics.intervals import Interval
from oxitriage_study.statistics.newton import Standardised
from oxitriage_study.statistics.optimism import MAX_RESAMPLES, resample_optimisms
from oxitriage_study.statistics.penalised import ELASTIC_NET, fit_penalised
from oxitriage_study.statistics.performance import measure, usual_thresholds
from oxitriage_study.statistics.pooling import Pooled, pool, pool_regressions, pool_terms
from oxitriage_workers.pool import ALL_CORES, Workers

IMPUTATIONS = 100  # The paper's.
MIN_SELECTION_SHARE = 0.5
_MAX_IMPUTATIONS = 1000


@dataclass(frozen=True, kw_only=True)
class Colubri(Derivation):
    """`performance` is that of the pooled model on the first imputed data set."""

    kind = StudyKind.COLUBRI
    imputations: int
    resamples: int
    imputed_cells: int
    selected_in_imputations: dict[str, float]
    penalised_coefficients: dict[str, float]
    """The elastic net's, on every candidate, averaged over the imputations."""
    pooled: dict[str, Pooled]
    auc_interval: Interval
    slope_corrected: float | None
    mcfadden_r2: float


class _Fit(NamedTuple):
    regression: Regression
    auc: float
    auc_error: float
    optimisms: Floats


@dataclass(frozen=True)
class _Imputations:
    """The imputed data sets. A task regenerates its own from the seed, so none is stored or sent."""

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
        return fit_penalised(matrix, self.outcome, l1_ratio=ELASTIC_NET, random=random).coefficients

    def unpenalised(self, predictors: Sequence[Predictor], resamples: int, number: int) -> _Fit:
        design = Design.from_values(predictors, self.completed(number))
        regression = fit_regression(design.matrix, self.outcome, design.terms)
        [auc], [[variance]] = delong(regression.risks(design.matrix)[None], self.outcome)
        x, random = Standardised.of(design.matrix).x, generator(self.seed, 2, number)
        optimisms = resample_optimisms(x, self.outcome, regression.standardised, resamples, random)
        return _Fit(regression, float(auc), math.sqrt(variance), optimisms)


def _without_collinear(predictors: Sequence[Predictor], cohort: Cohort) -> tuple[list[Predictor], list[str]]:
    """The predictors, prepared, less those that duplicate others in the complete cases, and the reasons."""
    prepared = [predictor.prepared(values_for([predictor], cohort)) for predictor in predictors]
    complete = cohort.complete(columns_read(prepared))
    if len(complete) < 3 * sum(len(predictor.terms) for predictor in prepared):
        return prepared, []
    collinear = dict(checks.collinear(Design.from_values(prepared, values_for(prepared, complete))))
    return [predictor for index, predictor in enumerate(prepared) if index not in collinear], [
        *collinear.values()
    ]


def _chosen(design: Design, shares: Mapping[str, float]) -> list[int]:
    """The selected predictors, with the main effects of any selected interaction."""
    kept = {position for position, name in enumerate(design.names) if shares[name] >= MIN_SELECTION_SHARE}
    return sorted(kept.union(*(design.needs()[position] for position in kept)))


def _imputation_warnings(pooled: Mapping[str, Pooled]) -> Iterator[str]:
    if terms := [
        term for term, result in pooled.items() if result.missing_information > 0.5 and term != INTERCEPT
    ]:
        yield (
            f"Most of the doubt about {', '.join(terms)} comes from gaps, and imputed values flatter the AUC."
        )


def derive_colubri(
    cohort: Cohort,
    candidates: CandidateNames = None,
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
    if not (2 <= imputations <= _MAX_IMPUTATIONS and 0 <= resamples <= MAX_RESAMPLES):
        raise StudyError(
            f"Take from 2 to {_MAX_IMPUTATIONS:,} imputations, and up to {MAX_RESAMPLES:,} resamples."
        )
    predictors, unusable = without_faults(cohort, *list_candidates(cohort, candidates, exclude), trusted)
    predictors, faulty = _without_collinear(predictors, cohort)
    is_blank = np.all([missing_mask(column) for column in values_for(predictors, cohort).values()], axis=0)
    cohort = cohort.without(is_blank, "every candidate is missing").require_events()
    values, outcome = values_for(predictors, cohort), cohort.outcome
    imputed = _Imputations(values, outcome, seed)
    design = Design.from_values(predictors, first := imputed.completed(0))

    penalised_fits = np.array(
        workers.repeat(partial(imputed.penalised, predictors), imputations, label="Penalised fits")
    )
    shares = {
        name: float(penalised_fits[:, 1 + rows].any(axis=1).mean())
        for name, rows in zip(design.names, design.term_rows, strict=True)
    }
    final = design.only(_chosen(design, shares)) if select else design
    if not final.predictors:
        raise StudyError(
            f"The elastic net keeps no candidate for {cohort.outcome_name} in half of the imputations."
        )
    checks.require_events_for(len(final.matrix), cohort)
    resamples_per_imputation = math.ceil(resamples / imputations)
    fits = workers.repeat(
        partial(imputed.unpenalised, final.predictors, resamples_per_imputation), imputations, label="Pooling"
    )

    regressions = [fit.regression for fit in fits]
    pooled, regression = pool_terms(regressions), pool_regressions(regressions)
    auc = pool(
        np.array([fit.auc for fit in fits]), np.array([fit.auc_error for fit in fits])
    ).estimate.within(0, 1)
    optimisms = (
        np.vstack([fit.optimisms for fit in fits]).mean(axis=0).tolist() if resamples_per_imputation else None
    )
    null_deviance = fit_regression(final.matrix[:0], outcome, []).deviance
    performance = measure(
        ", ".join(final.names), regression.risks(final.matrix), outcome, usual_thresholds(outcome)
    )
    fitted = FittedModel(final, {name: first[name] for name in columns_read(final.predictors)}, regression)
    return Colubri(
        flow=cohort.flow(),
        seed=seed,
        warnings=(
            *checks.cohort_warnings(cohort),
            *checks.design_warnings(final, cohort),
            *_imputation_warnings(pooled),
        ),
        participants=describe(cohort, partial(values_for, predictors)),
        set_aside=(*unusable, *faulty),
        coefficients=regression.coefficients,
        knots=final.knots,
        performance=performance,
        effects=effects_of(*fitted),
        sample_size=sample_size.for_fit(regression, performance, parameters=len(design.matrix)),
        selection_rows=len(cohort),
        fitted=fitted,
        imputations=imputations,
        resamples=resamples_per_imputation * imputations,
        imputed_cells=sum(int(missing_mask(column).sum()) for column in values.values()),
        selected_in_imputations=shares,
        penalised_coefficients=dict(
            zip([INTERCEPT, *design.terms], penalised_fits.mean(axis=0).tolist(), strict=True)
        ),
        pooled=pooled,
        auc=auc.value,
        auc_interval=auc,
        auc_corrected=auc.value - optimisms[0] if optimisms else None,
        slope_corrected=1 - optimisms[3] if optimisms else None,
        mcfadden_r2=1 - regression.deviance / null_deviance,
    )
