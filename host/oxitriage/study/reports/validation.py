from collections.abc import Sequence
from functools import partial

from oxitriage.study import plots
from oxitriage.study.blocks import Item, Plot, Report, Table, figure, interval, listed, p_value, risk
from oxitriage.study.reports import sections
from oxitriage_models import Model
from oxitriage_study.statistics.performance import Performance
from oxitriage_study.validation import Validation


def _begin_with_model(study: Validation, model: Model) -> Report:
    document = model.document
    report = sections.start_report(
        study,
        f"External validation of the model {model.name} for “{study.flow.outcome}”",
        f"To see how version {model.version} of {model.name} does here, as it stands. Its source: "
        f"{document['source']}.",
    )
    report.add(
        Item.SUMMARY,
        f"The AUC is {interval(study.performance.auc)}. {sections.describe_calibration(study.performance)}",
    )
    report.add(Item.OUTCOME, f"The model was made to predict: {document['outcome']}.")
    report.add(
        Item.PREDICTORS, f"The model reads {listed(variable.name for variable in study.participants)}."
    )
    report.add(Item.ANALYSIS, "The risks come from the engine that the phone runs. Nothing was refitted.")
    report.add(
        Item.DIFFERENCES,
        f"The model was made on: {document['population']['description']}.",
        *(f"Reported for it: {line}." for line in document.get("performance", ())),
    )
    used = listed(f"{name} ({count:,} patients)" for name, count in study.fits_used.items())
    report.add(Item.SPECIFICATION, f"The model's file holds its coefficients. The fits used were: {used}.")
    report.add(Item.LIMITATIONS, *(f"{limit}." for limit in document.get("limits", ())))
    return report


def _begin_with_predictors(study: Validation) -> Report:
    report = sections.start_report(
        study,
        f"Development and internal validation of a model for “{study.flow.outcome}”",
        "To fit a logistic regression on predictors that were chosen beforehand, and to see how it would "
        "do on new patients.",
    )
    corrected = f", and {study.auc_corrected:.3f} once corrected for optimism" if study.optimism else ""
    report.add(Item.SUMMARY, f"The AUC is {interval(study.performance.auc)} on these patients{corrected}.")
    report.add(Item.PREDICTORS, f"The predictors are {study.performance.name}.")
    report.add(Item.SAMPLE_SIZE, sections.events_per_term(study, len(study.coefficients or ()) - 1))
    report.add(Item.DEVELOPMENT, "Every predictor was kept, and the fit used every row analysed.")
    report.add(Item.ANALYSIS, "The regression is fitted by maximum likelihood.")
    if study.optimism:
        report.add(
            Item.ANALYSIS,
            f"It is fitted again on each of {study.optimism.resamples:,} bootstrap resamples. Optimism is "
            "how much better those fits do on their own resample than on the cohort.",
        )
    if study.regression:
        report.add(Item.SPECIFICATION, sections.regression_table(study.regression, study.knots))
    report.add(
        Item.LIMITATIONS,
        "The correction does not cover any choosing of predictors that was done on these patients.",
    )
    return report


def _add_parts(report: Report, title: str, parts: Sequence[Performance], note: str) -> None:
    if not parts:
        return
    report.add(Item.ANALYSIS, note and f"{title}: {note[0].lower()}{note[1:]}")
    sensitivities = Table(
        f"{title}: sensitivity / specificity at each threshold",
        ("", *(risk(at_threshold.threshold) for at_threshold in parts[0].thresholds)),
        [
            (
                part.name,
                *(
                    f"{figure(at_threshold.sensitivity.value, '.0%')} / "
                    f"{figure(at_threshold.specificity.value, '.0%')}"
                    for at_threshold in part.thresholds
                ),
            )
            for part in parts
        ],
        in_terminal=False,
    )
    plot = Plot(f"{title}, with 95% intervals.", partial(plots.by_group, parts), (9, 0.9 + 0.26 * len(parts)))
    report.add(
        Item.PERFORMANCE,
        sections.performance_table(title, parts, note),
        plot if len(parts) > 2 else None,
        sensitivities,
    )


def build_report(study: Validation) -> Report:
    report = _begin_with_model(study, study.model) if study.model else _begin_with_predictors(study)
    report.add(Item.ANALYSIS, sections.MEASURES)
    is_fitted = study.model is None
    sections.add_performance(
        report,
        "Apparent performance" if is_fitted else "Performance",
        study.performance,
        *(comparison.other for comparison in study.comparisons),
        note="On its own patients a fit always has an intercept of 0 and a slope of 1." * is_fitted,
    )
    report.add(
        Item.PERFORMANCE,
        sections.optimism_table(study.optimism) if study.optimism else None,
        Table(
            "Against others, by DeLong's test",
            ("Other", "Its AUC", "Ours less its", "p"),
            [
                (
                    comparison.other.name,
                    figure(comparison.other.auc.value),
                    interval(comparison.test.difference),
                    p_value(comparison.test.p),
                )
                for comparison in study.comparisons
            ],
            "A list of predictors is fitted on these same patients, which flatters it.",
        ),
    )
    _add_parts(report, "Subgroups", study.subgroups, "")
    _add_parts(
        report, "By time", study.by_time, "The model was fitted on the earlier patients alone." * is_fitted
    )
    _add_parts(
        report, "By site", study.by_site, "Each site's risks come from a fit on the other sites." * is_fitted
    )
    if study.by_time:
        later = study.by_time[-1]
        report.add(
            Item.SUMMARY,
            f"On the patients {later.name} the AUC is {interval(later.auc)}. "
            f"{sections.describe_calibration(later)}",
        )
    if study.by_site:
        *sites, together = study.by_site
        aucs = [site.auc.value for site in sites if site.auc.value == site.auc.value] or [together.auc.value]
        off = sum(site.calibration_intercept.low > 0 or site.calibration_intercept.high < 0 for site in sites)
        report.add(
            Item.SUMMARY,
            f"From site to site the AUC runs from {min(aucs):.2f} to {max(aucs):.2f}, and the risks are "
            f"clearly too high or too low at {off} of the {len(sites)}.",
        )
    return report
