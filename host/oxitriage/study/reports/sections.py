"""The text, tables and plots that most study reports share."""

from collections.abc import Iterable, Sequence
from functools import partial

from oxitriage.study import plots
from oxitriage.study.blocks import (
    FLAGGED,
    REFERRED,
    SPARED,
    FlagWords,
    Item,
    Plot,
    Report,
    Table,
    figure,
    interval,
    listed,
    risk,
)
from oxitriage_models import Model
from oxitriage_models.post_test_odds import PostTestOdds
from oxitriage_study.results import Study
from oxitriage_study.statistics.decisions import AtThreshold
from oxitriage_study.statistics.optimism import Optimism
from oxitriage_study.statistics.performance import Performance

MEASURES = (
    "Discrimination is the area under the ROC curve (AUC), with DeLong's interval and test. The "
    "calibration intercept is fitted with the log odds as an offset, and the slope with them as the only "
    "predictor. O/E is the observed events over the expected. The calibration curve is a logistic regression "
    "on a restricted cubic spline of the log odds. Shares have Wilson's interval. A patient is flagged whose "
    "risk is at the threshold or above it."
)
COMPLETE_CASES = (
    "A row that lacks the outcome or anything else that is needed is left out, and counted under item 20."
)
_NET_BENEFIT = (
    "Net benefit is the cases found in 100 patients, less the needless flags weighed by the odds of the "
    "threshold."
)


def flag_words(model: Model | None) -> FlagWords:
    if model and isinstance(model.engine, PostTestOdds):
        return SPARED
    return REFERRED if model and model.raises_action else FLAGGED


def _summarised(figures: Sequence[float]) -> str:
    if len(figures) == 3:
        return "{1:.4g} ({0:.4g} to {2:.4g})".format(*figures)
    return figure(figures[0] if figures else None, ".1%")


def start_report(
    study: Study, title: str, objective: str, *, set_aside: Sequence[str] = (), missing: str = COMPLETE_CASES
) -> Report:
    flow = study.flow
    report = Report(
        title, [*(f"Set aside: {reason[0].lower()}{reason[1:]}" for reason in set_aside), *study.warnings]
    )
    report.add(
        Item.SUMMARY,
        f"Of {flow.rows_read:,} rows in {flow.data}, {flow.rows:,} were analysed, and {flow.events:,} of "
        f"those ({flow.events / flow.rows:.1%}) had the outcome “{flow.outcome}”.",
    )
    report.add(Item.OBJECTIVES, objective)
    report.add(Item.SOURCE, f"The data is {flow.data}, whose SHA-256 is {flow.sha256}.")
    report.add(Item.ELIGIBILITY, "Each row is taken to be a different patient.")
    report.add(Item.OUTCOME, f"The outcome is “{flow.outcome}”.")
    report.add(
        Item.SAMPLE_SIZE,
        f"Every usable row was used: {flow.events:,} with the outcome, {flow.rows - flow.events:,} without.",
    )
    report.add(Item.MISSING, missing)
    report.add(Item.IMBALANCE, "No class was resampled or reweighted.")
    rows = [
        ("read", f"{flow.rows_read:,}"),
        *((f"left out: {dropped.reason}", f"{dropped.rows:,}") for dropped in flow.dropped),
        ("analysed", f"{flow.rows:,}"),
    ]
    report.add(
        Item.PARTICIPANTS,
        Table(
            "From the file to the analysis",
            ("", "Rows"),
            rows,
            "A row is counted once, under the first reason that it met."
            if flow.dropped
            else "No row was left out.",
            in_terminal=bool(flow.dropped),
        ),
        Table(
            "The patients analysed",
            (
                "",
                f"Without the outcome ({flow.rows - flow.events:,})",
                f"With it ({flow.events:,})",
                "Missing",
            ),
            [
                (
                    variable.name,
                    _summarised(variable.without_outcome),
                    _summarised(variable.with_outcome),
                    f"{variable.missing:,}",
                )
                for variable in study.participants
            ],
            "The share with a yes, or the median and quartiles. Missing counts the gaps in every chosen row "
            "that has an outcome, including those left out.",
            in_terminal=False,
        ),
    )
    report.add(
        Item.LIMITATIONS, *study.warnings, "The intervals are too narrow if one child has several rows."
    )
    seed = "Nothing was drawn at random." if study.seed is None else f"The seed was {study.seed}."
    report.add(Item.SUPPLEMENT, f"{seed} The same data, options and versions give the same figures.")
    return report


def performance_table(title: str, performances: Iterable[Performance], note: str = "") -> Table:
    header = (
        "",
        "Rows",
        "Observed",
        "Predicted",
        "O/E",
        "AUC",
        "Brier",
        "Calibration intercept",
        "Calibration slope",
    )
    rows = [
        (
            performance.name[:27] + "..."
            if len(performance.name) > 30 and ", " in performance.name[:27]
            else performance.name,
            f"{performance.rows:,}",
            f"{performance.events / performance.rows:.1%}",
            f"{performance.mean_risk:.1%}",
            interval(performance.observed_to_expected, ".2f"),
            interval(performance.auc),
            figure(performance.brier.value),
            interval(performance.calibration_intercept, ".2f"),
            interval(performance.calibration_slope, ".2f"),
        )
        for performance in performances
    ]
    return Table(title, header, rows, note)


def threshold_table(
    title: str, rows: Iterable[tuple[str, AtThreshold]], note: str = "", *, words: FlagWords = FLAGGED
) -> Table:
    header = ("", f"{words.flagged} per 100", f"{words.missed} per 100", "Sensitivity", "Specificity")
    cells = [
        (
            name,
            f"{at_threshold.referred_per_100:.1f}",
            f"{at_threshold.missed_per_100:.1f}",
            interval(at_threshold.sensitivity, ".1%"),
            interval(at_threshold.specificity, ".1%"),
        )
        for name, at_threshold in rows
    ]
    return Table(title, header, cells, note)


def _predictive_value_table(thresholds: Sequence[AtThreshold]) -> Table:
    header = (
        "",
        "Positive predictive value",
        "Negative predictive value",
        "Likelihood ratio, flagged",
        "Likelihood ratio, not",
        "Net benefit",
    )
    rows = [
        (
            risk(at_threshold.threshold),
            interval(at_threshold.positive_predictive_value, ".1%"),
            interval(at_threshold.negative_predictive_value, ".1%"),
            interval(at_threshold.positive_likelihood_ratio, ".2f"),
            interval(at_threshold.negative_likelihood_ratio, ".2f"),
            figure(100 * at_threshold.net_benefit, ".1f"),
        )
        for at_threshold in thresholds
    ]
    return Table("What a flag means, by threshold", header, rows, _NET_BENEFIT)


def _calibration_error(performance: Performance) -> str:
    if not (curve := performance.calibration_curve):
        return ""
    shape = f"has {curve.knots} knots" if curve.knots else "is a line"
    return (
        f" For “{performance.name}”, the curve {shape}, and "
        f"the risks are {100 * curve.mean_error:.1f} points from it on average (ICI), and within "
        f"{100 * curve.error_90th_percentile:.1f} for nine patients in ten."
    )


def curves(performances: Sequence[Performance], words: FlagWords = FLAGGED) -> tuple[Plot, Plot]:
    return (
        Plot(
            "Left: the further the curve bends to the top left, the better the risks tell the patients "
            "apart. Right: a smooth curve with its 95% band, and points for the tenths of risk. Above the "
            f"dashed line, the risks are too low.{_calibration_error(performances[0])}",
            partial(plots.discrimination_and_calibration, performances),
            (9, 4.2),
        ),
        Plot(
            "Left: a model is worth using at the thresholds where its curve is above both “"
            f"{words.everyone}” and “{words.no_one}”. Right: the risks given by “{performances[0].name}”.",
            partial(plots.decisions, performances, words),
        ),
    )


def add_performance(
    report: Report,
    title: str,
    first: Performance,
    *others: Performance,
    note: str = "",
    words: FlagWords = FLAGGED,
) -> None:
    thresholds = [(risk(at_threshold.threshold), at_threshold) for at_threshold in first.thresholds]
    report.add(
        Item.RISK_GROUPS,
        f"The output is a probability. The thresholds are {listed(name for name, _ in thresholds)}.",
    )
    report.add(
        Item.PERFORMANCE,
        performance_table(title, (first, *others), note),
        *curves((first, *others), words),
        threshold_table("By threshold", thresholds, words=words),
        _predictive_value_table(first.thresholds),
    )


def optimism_table(optimism: Optimism, note: str = "") -> Table:
    figures = {
        "AUC": optimism.auc,
        "Brier score": optimism.brier,
        "calibration intercept": optimism.intercept,
        "calibration slope": optimism.slope,
    }
    rows = [
        (
            name,
            *(
                figure(value, ".4f")
                for value in (metric.apparent, metric.optimism, metric.corrected, metric.monte_carlo_error)
            ),
        )
        for name, metric in figures.items()
    ]
    header = ("", "Apparent", "Optimism", "Corrected", "Monte Carlo error")
    return Table(f"Corrected by {optimism.resamples:,} bootstrap resamples", header, rows, note)


def describe_calibration(performance: Performance) -> str:
    intercept, slope = performance.calibration_intercept, performance.calibration_slope
    level = "too low" if intercept.low > 0 else "too high" if intercept.high < 0 else "not clearly off"
    spread = (
        ", and too extreme" if slope.high < 1 else ", and too close to the average" if slope.low > 1 else ""
    )
    return (
        f"The risks are {level} on average ({performance.mean_risk:.1%} against "
        f"{performance.events / performance.rows:.1%} observed){spread}."
    )
