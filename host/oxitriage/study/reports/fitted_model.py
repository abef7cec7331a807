"""The tables and plots that describe a fitted regression, and its sample size."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from oxitriage.study import plots
from oxitriage.study.blocks import Item, Plot, Report, Table, figure, interval, listed, p_value
from oxitriage_study.patients.effects import Effect, OddsRatio
from oxitriage_study.results import Derivation
from oxitriage_study.statistics.fitting import Regression
from oxitriage_study.statistics.sample_size import SampleSize

_MAX_PANELS = 24


def formula_note(knots: Mapping[str, Sequence[float]]) -> str:
    splines = "".join(
        f" {name} is a restricted cubic spline, scaled as in R's rms, with knots at "
        + listed(f"{knot:g}" for knot in positions)
        + "."
        for name, positions in knots.items()
    )
    return (
        "The risk is 1 / (1 + exp(-z)), where z is the intercept plus each coefficient times its "
        f"term.{splines}"
    )


def regression_table(regression: Regression, knots: Mapping[str, Sequence[float]]) -> Table:
    rows = [
        (term.term, figure(term.value, ".5g"), figure(term.standard_error, ".3g"), p_value(term.p))
        for term in regression.terms
    ]
    note = f"AIC {regression.aic:.1f}, BIC {regression.bic:.1f}. {formula_note(knots)}"
    return Table("The model", ("Term", "Coefficient", "Standard error", "p"), rows, note)


def odds_ratio_cells(odds_ratio: OddsRatio) -> tuple[str, str, str]:
    """With decimals enough for two figures of the lower limit, and for the limits to differ."""
    ratio = odds_ratio.ratio
    smallest = max(1e-6, min(ratio.low, ratio.high - ratio.low))
    spec = ".3g" if ratio.high > 1e4 else f".{max(2, 1 - math.floor(math.log10(smallest)))}f"
    return odds_ratio.contrast, interval(ratio, spec), p_value(odds_ratio.p)


def _joint_tests(effects: Sequence[Effect]) -> Table:
    rows = [
        (effect.column, part, figure(test.chi_square, ".1f"), str(test.degrees_of_freedom), p_value(test.p))
        for effect in effects
        if effect.test.degrees_of_freedom > 1
        for part, test in (
            ("all terms", effect.test),
            ("nonlinear", effect.nonlinearity),
            ("products", effect.interaction),
        )
        if test
    ]
    note = "Wald's test that the terms are all zero. A single term of a spline or category says little."
    return Table("Joint tests", ("Predictor", "Terms", "Chi-square", "df", "p"), rows, note, text_columns=2)


def add_effects(report: Report, effects: Sequence[Effect]) -> None:
    held = listed(f"{effect.column} {effect.held_at}" for effect in effects)
    rows = [(effect.column, *odds_ratio_cells(ratio)) for effect in effects for ratio in effect.odds_ratios]
    note = "Each is adjusted for the others. A curved effect compares two values, by default the quartiles."
    if any(effect.interaction for effect in effects):
        note += f" In a product, the other factor is held at: {held}."
    panels = effects[:_MAX_PANELS]
    report.add(
        Item.SPECIFICATION,
        Table("Odds ratios", ("Predictor", "Comparison", "Odds ratio", "p"), rows, note, text_columns=2),
        _joint_tests(effects),
        Plot(
            f"The risk as one predictor varies, with its 95% interval. The others are held at: {held}.",
            partial(plots.effects, panels),
            (9, 0.2 + 2.6 * math.ceil(len(panels) / plots.EFFECTS_PER_ROW)),
        ),
    )


def sample_size_table(needed: SampleSize, *, in_terminal: bool = False) -> Table:
    rows = [
        (name, f"{count:,}", f"{math.ceil(count * needed.prevalence):,}")
        for name, count in needed.criteria.items()
    ]
    if needed.parameters:
        purpose, basis = (
            "develop",
            f"{needed.parameters} parameters and a Cox-Snell R² of {figure(needed.r2)}",
        )
    else:
        purpose, basis = "validate", f"an AUC of {figure(needed.auc, '.2f')}"
    note = f"For a prevalence of {needed.prevalence:.1%}, with {basis}."
    return Table(
        f"Riley's minimum to {purpose} the model",
        ("Criterion", "Patients", "Events"),
        rows,
        note,
        in_terminal,
    )


def add_sample_size(report: Report, needed: SampleSize | None, rows: int) -> None:
    if needed is None:
        report.add(
            Item.SAMPLE_SIZE,
            "Riley's criteria give no size here: they need a model that beats chance, and can be calibrated.",
        )
        return
    verdict = (
        f"Riley's criteria ask for {needed.rows:,} patients with {needed.events:,} events, "
        f"so these {rows:,} are {'enough' if rows >= needed.rows else 'too few'}."
    )
    report.add(Item.SUMMARY, verdict)
    report.add(
        Item.SAMPLE_SIZE,
        f"{verdict} This is worked out afterwards, from the cohort's own figures.",
        sample_size_table(needed),
    )


def add_derived_model(report: Report, study: Derivation, coefficients: Table | None = None) -> None:
    add_sample_size(report, study.sample_size, study.selection_rows)
    report.add(Item.SPECIFICATION, coefficients or regression_table(study.fitted.regression, study.knots))
    add_effects(report, study.effects)
    if study.selection_rows < study.flow.rows:
        report.add(
            Item.DEVELOPMENT,
            f"The selection and its correction used the {study.selection_rows:,} rows that have every "
            f"candidate. The final fit used all {study.flow.rows:,} that have the chosen predictors.",
        )
