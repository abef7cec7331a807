"""Derives a model as Raihana 2015 did: screening, stepwise selection, and a bootstrap that selects again."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from oxitriage_study.derivation.candidates import Named, listed, screened
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.columns import Columns
from oxitriage_study.patients.design import Design, values_for
from oxitriage_study.patients.participants import describe
from oxitriage_study.patients.predictors import Predictor, Shunt
from oxitriage_study.results import Derivation
from oxitriage_study.seeds import generator
from oxitriage_study.statistics import decisions
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.discrimination import AucDifference, auc, compare_aucs
from oxitriage_study.statistics.fitting import Coefficient, Regression, fit_regression, risks_from
from oxitriage_study.statistics.hosmer_lemeshow import HosmerLemeshow, hosmer_lemeshow
from oxitriage_study.statistics.newton import Standardised
from oxitriage_study.statistics.optimism import Optimism, bootstrap_optimism
from oxitriage_study.statistics.penalised import LASSO, fit_penalised
from oxitriage_study.statistics.performance import measure, usual_thresholds
from oxitriage_study.statistics.stepwise import Criterion, Stepwise
from oxitriage_workers.pool import ALL_CORES, Workers

SPO2 = "spo2_pct"
# The paper's limits for collinearity, its threshold, and its weights for a missed admission.
MOST_CORRELATION, MOST_INFLATION = 0.9, 10
THRESHOLD = 0.25
EVENT_WEIGHTS = (3, 5, 10)


@dataclass(frozen=True)
class Screening:
    """One candidate by itself."""

    predictor: str
    terms: tuple[Coefficient, ...]
    auc: float
    variance_inflation: float


@dataclass(frozen=True)
class Selection:
    method: str
    predictors: tuple[str, ...]
    auc: float


@dataclass(frozen=True)
class AddedValue:
    """The chosen model with one predictor, against the same model without it or with another in its place."""

    predictor: str
    instead_of: str | None
    aic_change: float
    auc: AucDifference
    reclassification: decisions.Reclassification


@dataclass(frozen=True, kw_only=True)
class Raihana(Derivation):
    criterion: Criterion
    auc: float
    auc_corrected: float | None
    screening: tuple[Screening, ...]
    selections: tuple[Selection, ...]
    regression: Regression
    optimism: Optimism | None
    selected_in_resamples: dict[str, float]
    hosmer_lemeshow: HosmerLemeshow
    added_values: tuple[AddedValue, ...]
    weighted_thresholds: dict[int, decisions.AtThreshold]
    """By how many right negatives a right positive is worth, the threshold with the best score."""


def stepwise_for(design: Design, criterion: Criterion) -> Stepwise:
    return Stepwise([places + 1 for places in design.places], criterion, design.needs())


def _fit(design: Design, outcome: Flags) -> Regression:
    return fit_regression(design.matrix.reshape(-1, len(outcome)), outcome, design.terms)


def _screen(design: Design, outcome: Flags) -> tuple[list[Screening], list[str]]:
    correlations = np.atleast_2d(np.corrcoef(design.matrix))
    inflations, found, said = np.diag(np.linalg.inv(correlations)), [], []
    for position, (predictor, places) in enumerate(zip(design.predictors, design.places, strict=True)):
        try:
            terms = _fit(design.only([position]), outcome).terms[1:]
        except StudyError as error:
            terms = ()
            said.append(str(error))
        alone = checks.own_auc(predictor, design.matrix[places], outcome)
        found.append(Screening(predictor.name, terms, alone, float(inflations[places].max())))
    # A spline's or a product's terms are collinear by their making.
    plain = [
        (own, places[0])
        for own, places in zip(design.predictors, design.places, strict=True)
        if len(places) == len(own.reads) == 1
    ]
    said += [
        (
            f"{a.name} and {b.name} are correlated at {correlations[i, j]:.2f}: keep the one that means more "
            "clinically."
        )
        for (a, i), (b, j) in combinations(plain, 2)
        if abs(correlations[i, j]) >= MOST_CORRELATION
    ]
    if inflated := [own.name for own, place in plain if inflations[place] >= MOST_INFLATION]:
        said.append(
            f"Other candidates nearly determine {', '.join(inflated)} (variance inflation of 10 or more)."
        )
    return found, said


def _selection(method: str, design: Design, coefficients: Floats, outcome: Flags) -> Selection:
    kept = (
        name
        for name, places in zip(design.names, design.places, strict=True)
        if coefficients[1 + places].any()
    )
    return Selection(method, tuple(kept), auc(risks_from(coefficients, design.matrix), outcome))


def _added_values(
    chosen: Sequence[Predictor], added: Predictor, cohort: Cohort, threshold: float
) -> Iterator[AddedValue]:
    def fitted(*extra: Predictor) -> tuple[float, Floats]:
        rest = [own for own in chosen if added.column not in own.reads]
        whole = Design.of([added, *rest, *(own for own in extra if own is not added)], cohort)
        design = whole.only(range(added not in extra, len(whole.predictors)))
        regression = _fit(design, cohort.outcome)
        return regression.aic, regression.risks(design.matrix)

    aic, risks = fitted(added)
    rivals: list[tuple[Predictor, ...]] = [()]
    rivals += [(Predictor(added.column, added.column),)] if isinstance(added, Shunt) else []
    for rival in rivals:
        other_aic, others = fitted(*rival)
        yield AddedValue(
            added.name,
            rival[0].name if rival else None,
            aic - other_aic,
            compare_aucs(risks, others, cohort.outcome),
            decisions.reclassification(risks, others, cohort.outcome, threshold),
        )


def _with_shunt(predictors: Sequence[Predictor], columns: Columns, spo2: str) -> list[Predictor]:
    column = columns.find(spo2)
    return [
        Shunt(f"shunt({own.name})", own.column)
        if type(own) is Predictor and columns.find(own.column) == column
        else own
        for own in predictors
    ]


def derive_raihana(
    cohort: Cohort,
    candidates: Named = None,
    *,
    exclude: Sequence[str] = (),
    criterion: Criterion = "bic",
    spo2: str = SPO2,
    added: str | None = None,
    threshold: float = THRESHOLD,
    trusted: Collection[str] = (),
    resamples: int = 200,
    seed: int = 0,
    workers: Workers = ALL_CORES,
) -> Raihana:
    """The candidate `spo2` enters as the virtual shunt.

    Reclassification at `threshold` is told for the candidate `added`: by default the shunt, or else the last
    predictor to enter.
    """
    decisions.require_threshold(threshold)
    predictors, said = listed(cohort, candidates, exclude)
    cohort, design, set_aside = screened(cohort, _with_shunt(predictors, cohort.columns, spo2), said, trusted)
    if added is not None and added not in design.names:
        raise StudyError(f"{added} is not among the usable candidates, so its added value cannot be told.")
    outcome, (x, to_own_units) = cohort.outcome, Standardised.of(design.matrix)
    criteria: tuple[Criterion, ...] = ("bic", "aic")
    choices = {own: stepwise_for(design, own).select(x, outcome, np.ones(len(cohort))) for own in criteria}
    if not (choice := choices[criterion]).predictors:
        raise StudyError(
            f"No candidate predicts {cohort.outcome_name} well enough to enter by {criterion.upper()}."
        )
    final = design.only(choice.predictors)
    checks.require_events_for(len(final.matrix), cohort)
    regression = _fit(final, outcome)
    risks = regression.risks(final.matrix)

    selections = [
        _selection(own.upper(), design, to_own_units @ choices[own].coefficients, outcome) for own in criteria
    ]
    lasso = fit_penalised(design.matrix, outcome, lasso_share=LASSO, random=generator(seed))
    selections.append(_selection("LASSO", design, lasso.coefficients, outcome))
    optimism, shares = None, {}
    if resamples:
        stepwise = stepwise_for(design, criterion)
        optimism = bootstrap_optimism(
            x,
            outcome,
            choice.coefficients,
            resamples=resamples,
            seed=seed,
            stepwise=stepwise,
            workers=workers,
        )
        shares = {name: optimism.kept[own[0]] for name, own in zip(design.names, design.places, strict=True)}

    asked = [own for own in design.predictors if (own.name == added if added else isinstance(own, Shunt))]
    screening, collinear = _screen(design, outcome)
    weighted = {weight: decisions.best_weighted_threshold(risks, outcome, weight) for weight in EVENT_WEIGHTS}
    performance = measure(", ".join(final.names), risks, outcome, [*usual_thresholds(outcome), threshold])
    return Raihana(
        flow=cohort.flow(),
        seed=seed,
        warnings=(*checks.cohort_cautions(cohort), *checks.cautions(design, cohort), *collinear),
        participants=describe(values_for(design.predictors, cohort), outcome),
        set_aside=set_aside,
        coefficients=regression.coefficients,
        knots=final.knots,
        performance=performance,
        design=final,
        values=values_for(final.predictors, cohort),
        criterion=criterion,
        auc=performance.auc.value,
        auc_corrected=optimism.auc.corrected if optimism else None,
        screening=tuple(screening),
        selections=tuple(selections),
        regression=regression,
        optimism=optimism,
        selected_in_resamples=shares,
        hosmer_lemeshow=hosmer_lemeshow(risks, outcome),
        added_values=tuple(
            _added_values(final.predictors, (asked or final.predictors)[-1], cohort, threshold)
        ),
        weighted_thresholds={
            weight: decisions.at_threshold(risks, outcome, at) for weight, at in weighted.items()
        },
    )
