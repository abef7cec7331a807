from functools import partial

from oxitriage.study import plots
from oxitriage.study.blocks import Item, Plot, Report, Table, figure, interval, listed, p_value, risk
from oxitriage.study.reports import fitted_model, sections
from oxitriage_study.derivation.raihana import Raihana

_MAX_BARS = 25


def _screening(study: Raihana) -> Table:
    rows = [
        (
            candidate.predictor,
            *fitted_model.odds_ratio_cells(ratio),
            figure(candidate.auc),
            figure(candidate.variance_inflation, ".1f"),
            figure(study.selected_in_resamples.get(candidate.predictor), ".0%"),
        )
        for candidate in study.screening
        for ratio in candidate.odds_ratios
    ]
    header = (
        "Candidate",
        "Comparison",
        "Odds ratio",
        "p",
        "AUC",
        "Variance inflation",
        "Chosen in resamples",
    )
    return Table("Each candidate by itself", header, rows, in_terminal=len(rows) <= 40, text_columns=2)


def _added_values(study: Raihana) -> Table:
    rows = [
        (
            f"{added.predictor} against {added.instead_of or 'nothing'}",
            figure(added.aic_change, "+.1f"),
            figure(added.auc.difference.value, "+.3f"),
            figure(added.reclassification.events_gain, "+.1%"),
            figure(added.reclassification.others_gain, "+.1%"),
            interval(added.reclassification.nri),
            interval(added.reclassification.idi, ".4f"),
        )
        for added in study.added_values
    ]
    note = (
        "Beside the other chosen predictors. A lower AIC is better. Events and others are the net shares "
        f"that move to the right side of {risk(study.added_values[0].reclassification.threshold)}, and NRI "
        "is their sum."
    )
    return Table("What one predictor adds", ("", "AIC", "AUC", "Events", "Others", "NRI", "IDI"), rows, note)


def build_report(study: Raihana) -> Report:
    resamples = study.optimism.resamples if study.optimism else 0
    criterion, test = study.criterion.upper(), study.hosmer_lemeshow
    report = sections.start_report(
        study,
        f"Development and internal validation of a model for “{study.flow.outcome}”, by stepwise selection",
        "To derive a model by the method of Raihana et al. 2015.",
        set_aside=study.set_aside,
    )
    corrected = (
        f", and {study.auc_corrected:.3f} once corrected for the selection and the fit"
        if study.optimism
        else ""
    )
    report.add(
        Item.SUMMARY,
        f"{criterion} chose {study.performance.name}. The AUC is "
        f"{interval(study.performance.auc)}{corrected}.",
    )
    report.add(
        Item.PREDICTORS, f"The candidates are {listed(candidate.predictor for candidate in study.screening)}."
    )
    report.add(
        Item.ANALYSIS,
        "From the empty model, one predictor at a time is added or dropped while that lowers the "
        f"{criterion}. The LASSO, for comparison, has its penalty from five-fold cross-validation.",
        f"The whole selection is repeated in each of {resamples:,} bootstrap resamples."
        if resamples
        else None,
        sections.MEASURES,
    )
    selections = [
        (
            selection.method,
            listed(selection.predictors),
            str(len(selection.predictors)),
            figure(selection.auc),
        )
        for selection in study.selections
    ]
    report.add(
        Item.DEVELOPMENT,
        _screening(study),
        Table(
            "What each method chooses",
            ("", "Predictors", "Count", "Apparent AUC"),
            selections,
            text_columns=2,
        ),
    )
    if shares := sorted(study.selected_in_resamples.items(), key=lambda pair: -pair[1])[:_MAX_BARS]:
        draw = partial(
            plots.bars, {name: 100 * share for name, share in shares}, "Resamples in which it was chosen (%)"
        )
        report.add(
            Item.DEVELOPMENT,
            Plot(
                "A predictor that is seldom chosen again may be there by chance.",
                draw,
                (7, 0.8 + 0.24 * len(shares)),
            ),
        )
    fitted_model.add_derived_model(report, study)
    fit = (
        f"Hosmer-Lemeshow chi-square {test.chi_square:.1f} on {test.degrees_of_freedom} degrees of freedom, "
        f"p {p_value(test.p)}."
    )
    sections.add_performance(report, "Apparent performance", study.performance, note=fit)
    scope = (
        f"On the {study.selection_rows:,} rows that have every candidate. This optimism is taken from the "
        "final fit's AUC, which errs on the cautious side, as that fit has more rows."
    ) * (study.selection_rows < study.flow.rows)
    weighted = [
        (f"1:{weight}, at {risk(at_threshold.threshold)}", at_threshold)
        for weight, at_threshold in study.weighted_thresholds.items()
    ]
    report.add(
        Item.PERFORMANCE,
        sections.threshold_table("The best threshold when a found case outweighs a needless flag", weighted),
        _added_values(study),
        sections.optimism_table(study.optimism, scope) if study.optimism else None,
    )
    report.add(
        Item.LIMITATIONS,
        "The model's p values and intervals take no account of the selection, and so look too sure.",
    )
    return report
