from oxitriage.study.blocks import Item, Report, Table, figure, interval, listed, p_value
from oxitriage.study.reports import fitted_model, sections
from oxitriage_study.derivation.colubri import Colubri


def _pooled(study: Colubri) -> Table:
    rows = [
        (
            term,
            figure(pooled.estimate.value, ".5g"),
            figure(pooled.standard_error, ".3g"),
            p_value(pooled.p),
            f"{pooled.missing_information:.0%}",
        )
        for term, pooled in study.pooled.items()
    ]
    header = ("Term", "Coefficient", "Standard error", "p", "Variance from gaps")
    return Table("The pooled model", header, rows, fitted_model.formula_note(study.knots))


def build_report(study: Colubri) -> Report:
    report = sections.start_report(
        study,
        f"Development and internal validation of a model for “{study.flow.outcome}”, with multiple "
        "imputation",
        "To derive a model by the method of Colubri et al. 2019.",
        set_aside=study.set_aside,
        missing=(
            f"{study.imputed_cells:,} gaps in the candidates were each filled {study.imputations} times, by "
            "predictive mean matching on the other candidates and the outcome. An outcome is never imputed."
        ),
    )
    corrected = f", and {study.auc_corrected:.3f} once corrected for optimism" if study.resamples else ""
    report.add(
        Item.SUMMARY,
        f"The model has {study.performance.name}. Its pooled AUC is "
        f"{interval(study.auc_interval)}{corrected}.",
    )
    report.add(Item.PREDICTORS, f"The candidates are {listed(study.selected_in_imputations)}.")
    report.add(
        Item.ANALYSIS,
        "An elastic net, with its penalty from five-fold cross-validation, is fitted on each completed "
        "copy. The model is then fitted without a penalty on each copy, and pooled by Rubin's rules. "
        f"{study.resamples:,} bootstrap resamples are shared among the copies.",
        sections.MEASURES,
    )
    shares = [
        (name, f"{share:.0%}", "yes" if name in study.fitted.design.names else "no")
        for name, share in study.selected_in_imputations.items()
    ]
    shrunk = [(term, figure(value, ".4g")) for term, value in study.penalised_coefficients.items()]
    report.add(
        Item.DEVELOPMENT,
        Table("The elastic net's choice", ("Candidate", "Copies that use it", "In the model"), shares),
        Table("The elastic net's coefficients", ("Term", "Mean over the copies"), shrunk, in_terminal=False),
    )
    fitted_model.add_derived_model(report, study, _pooled(study))
    overall = [
        ("AUC", interval(study.auc_interval)),
        ("AUC, corrected", figure(study.auc_corrected)),
        ("calibration slope, corrected", figure(study.slope_corrected, ".2f")),
        ("McFadden's R2", figure(study.mcfadden_r2)),
    ]
    report.add(Item.PERFORMANCE, Table("Over all the copies", ("", "Pooled"), overall))
    sections.add_performance(report, "Apparent performance, on the first copy", study.performance)
    report.add(
        Item.LIMITATIONS,
        "Imputation assumes that whatever explains a gap was recorded.",
        "As in the paper, the bootstrap repeats neither the imputing nor the choosing, so some optimism "
        "remains.",
    )
    return report
