"""Derives a model as Raihana 2015 did: screening, stepwise selection, and a bootstrap of the selection."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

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
from oxitriage_study.patients.columns import Columns
from oxitriage_study.patients.design import Design, values_for
from oxitriage_study.patients.effects import OddsRatio, effects_of
from oxitriage_study.patients.participants import describe
from oxitriage_study.patients.predictors import Predictor, Shunt
from oxitriage_study.results import Derivation, StudyKind
from oxitriage_study.seeds import generator
from oxitriage_study.statistics import decisions, sample_size
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.chi_square import ChiSquareTest
from oxitriage_study.statistics.discrimination import AucDifference, auc, compare_aucs
from oxitriage_study.statistics.fitting import Coefficient, Regression, fit_regression, predict_risks
from oxitriage_study.statistics.hosmer_lemeshow import hosmer_lemeshow
from oxitriage_study.statistics.newton import Standardised
from oxitriage_study.statistics.optimism import Optimism, bootstrap_optimism
from oxitriage_study.statistics.penalised import LASSO, fit_penalised
from oxitriage_study.statistics.performance import measure, usual_thresholds
from oxitriage_study.statistics.stepwise import Criterion, Stepwise
from oxitriage_workers.pool import ALL_CORES, Workers

SPO2 = "spo2_pct"
# The paper's limits for collinearity, its threshold, and its weights for a missed admission.
MAX_CORRELATION, MAX_VIF = 0.9, 10
THRESHOLD = 0.25
EVENT_WEIGHTS = (3, 5, 10)


@dataclass(frozen=True)
class Screening:
    """The univariable analysis of one candidate."""

    predictor: str
    terms: tuple[Coefficient, ...]
    odds_ratios: tuple[OddsRatio, ...]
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
    kind = StudyKind.RAIHANA
    criterion: Criterion
    screening: tuple[Screening, ...]
    selections: tuple[Selection, ...]
    regression: Regression
    optimism: Optimism | None
    """On the rows that have every candidate. `auc_corrected` is the final fit's AUC less this optimism."""
    selected_in_resamples: dict[str, float]
    hosmer_lemeshow: ChiSquareTest
    added_values: tuple[AddedValue, ...]
    weighted_thresholds: dict[int, decisions.AtThreshold]
    """The best threshold for each weight of a true positive against a true negative."""


def stepwise_for(design: Design, criterion: Criterion) -> Stepwise:
    return Stepwise([rows + 1 for rows in design.term_rows], criterion, design.needs())


def _fit(design: Design, outcome: Flags) -> Regression:
    return fit_regression(design.matrix.reshape(-1, len(outcome)), outcome, design.terms)


def _screen(design: Design, cohort: Cohort) -> tuple[list[Screening], list[str]]:
    outcome = cohort.outcome
    correlations = np.atleast_2d(np.corrcoef(design.matrix))
    inflations, screenings, warnings = np.diag(np.linalg.inv(correlations)), [], []
    for position, (predictor, rows) in enumerate(zip(design.predictors, design.term_rows, strict=True)):
        try:
            regression = _fit(alone := design.only([position]), outcome)
            terms = regression.terms[1:]
            ratios = effects_of(alone, values_for([predictor], cohort), regression)[0].odds_ratios
        except StudyError as error:
            terms, ratios = (), ()
            warnings.append(str(error))
        single_auc = checks.univariate_auc(predictor, design.matrix[rows], outcome)
        screenings.append(Screening(predictor.name, terms, ratios, single_auc, float(inflations[rows].max())))
    # Spline and interaction terms are collinear by construction, so check only single terms.
    single_terms = [
        (predictor, rows[0])
        for predictor, rows in zip(design.predictors, design.term_rows, strict=True)
        if len(rows) == len(predictor.source_columns) == 1
    ]
    warnings += [
        (
            f"{a.name} and {b.name} are correlated at {correlations[i, j]:.2f}: keep the one that means more "
            "clinically."
        )
        for (a, i), (b, j) in combinations(single_terms, 2)
        if abs(correlations[i, j]) >= MAX_CORRELATION
    ]
    if inflated := [predictor.name for predictor, row in single_terms if inflations[row] >= MAX_VIF]:
        warnings.append(
            f"Other candidates nearly determine {', '.join(inflated)} (variance inflation of 10 or more)."
        )
    return screenings, warnings


def _selection(method: str, design: Design, coefficients: Floats, outcome: Flags) -> Selection:
    kept = (
        name
        for name, rows in zip(design.names, design.term_rows, strict=True)
        if coefficients[1 + rows].any()
    )
    return Selection(method, tuple(kept), auc(predict_risks(coefficients, design.matrix), outcome))


def _added_values(
    chosen: Sequence[Predictor], added: Predictor, cohort: Cohort, threshold: float
) -> Iterator[AddedValue]:
    def fitted(*extra: Predictor) -> tuple[float, Floats]:
        rest = [predictor for predictor in chosen if added.column not in predictor.source_columns]
        whole = Design.of(
            [added, *rest, *(predictor for predictor in extra if predictor is not added)], cohort
        )
        design = whole.only(range(added not in extra, len(whole.predictors)))
        regression = _fit(design, cohort.outcome)
        return regression.aic, regression.risks(design.matrix)

    aic, risks = fitted(added)
    comparators: list[tuple[Predictor, ...]] = [()]
    comparators += [(Predictor(added.column, added.column),)] if isinstance(added, Shunt) else []
    for comparator in comparators:
        other_aic, others = fitted(*comparator)
        yield AddedValue(
            added.name,
            comparator[0].name if comparator else None,
            aic - other_aic,
            compare_aucs(risks, others, cohort.outcome),
            decisions.reclassification(risks, others, cohort.outcome, threshold),
        )


def _with_shunt(predictors: Sequence[Predictor], columns: Columns, spo2: str) -> list[Predictor]:
    column = columns.find(spo2)
    return [
        Shunt(f"shunt({predictor.name})", predictor.column)
        if type(predictor) is Predictor and columns.find(predictor.column) == column
        else predictor
        for predictor in predictors
    ]


def derive_raihana(
    cohort: Cohort,
    candidates: CandidateNames = None,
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

    NRI and IDI at `threshold` are reported for the candidate `added`: by default the shunt, or else the last
    predictor to enter.
    """
    decisions.require_threshold(threshold)
    predictors, reasons = list_candidates(cohort, candidates, exclude)
    selection, design, set_aside = screen_candidates(
        cohort, _with_shunt(predictors, cohort.columns, spo2), reasons, trusted
    )
    if added is not None and added not in design.names:
        raise StudyError(f"{added} is not among the usable candidates, so its added value cannot be told.")
    outcome, (x, to_original_units) = selection.outcome, Standardised.of(design.matrix)
    criteria: tuple[Criterion, ...] = ("bic", "aic")
    choices = {
        name: stepwise_for(design, name).select(x, outcome, np.ones(len(outcome))) for name in criteria
    }
    if not (choice := choices[criterion]).predictors:
        raise StudyError(
            f"No candidate predicts {cohort.outcome_name} well enough to enter by {criterion.upper()}."
        )
    chosen = design.only(choice.predictors)
    cohort, fitted, refit_warnings = fit_chosen(chosen, selection, cohort)
    final, regression = fitted.design, fitted.regression
    risks = regression.risks(final.matrix)

    selections = [
        _selection(name.upper(), design, to_original_units @ choices[name].coefficients, outcome)
        for name in criteria
    ]
    lasso = fit_penalised(design.matrix, outcome, l1_ratio=LASSO, random=generator(seed))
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
        shares = {
            name: optimism.kept[rows[0]] for name, rows in zip(design.names, design.term_rows, strict=True)
        }

    asked = [
        predictor
        for predictor in design.predictors
        if (predictor.name == added if added else isinstance(predictor, Shunt))
    ]
    screening, collinear = _screen(design, selection)
    outcome = cohort.outcome
    weighted = {weight: decisions.best_weighted_threshold(risks, outcome, weight) for weight in EVENT_WEIGHTS}
    performance = measure(", ".join(final.names), risks, outcome, [*usual_thresholds(outcome), threshold])
    return Raihana(
        flow=cohort.flow(),
        seed=seed,
        warnings=(
            *checks.cohort_warnings(cohort),
            *refit_warnings,
            *checks.design_warnings(design, selection),
            *collinear,
        ),
        participants=describe(cohort, partial(values_for, design.predictors)),
        set_aside=set_aside,
        coefficients=regression.coefficients,
        knots=final.knots,
        performance=performance,
        effects=effects_of(*fitted),
        sample_size=sample_size.for_fit(regression, performance, parameters=len(design.matrix)),
        selection_rows=len(selection),
        fitted=fitted,
        criterion=criterion,
        auc=performance.auc.value,
        auc_corrected=performance.auc.value - optimism.auc.optimism if optimism else None,
        screening=tuple(screening),
        selections=tuple(selections),
        regression=regression,
        optimism=optimism,
        selected_in_resamples=shares,
        hosmer_lemeshow=hosmer_lemeshow(risks, outcome),
        added_values=tuple(
            _added_values(chosen.predictors, (asked or chosen.predictors)[-1], selection, threshold)
        ),
        weighted_thresholds={
            weight: decisions.at_threshold(risks, outcome, at) for weight, at in weighted.items()
        },
    )
