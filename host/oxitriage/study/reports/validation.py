from collections.abc import Sequence
from functools import partial

from oxitriage.study import plots
from oxitriage.study.blocks import Item, Plot, Report, Table, figure, interval, listed, p_value, risk
from oxitriage.study.reports import fitted_model, sections
from oxitriage_models import Model
from oxitriage_study.statistics.performance import Performance
from oxitriage_study.validation import Validation


def _start(study: Validation, title: str, objective: str) -> Report:
    imputed = (
        f"Missing predictors were imputed {study.imputations} times, by predictive mean matching on the "
        "other predictors and the outcome. Every figure is pooled by Rubin's rules. No outcome is imputed."
    )
    report = sections.start_report(
        study, title, objective, missing=imputed if study.imputations else sections.COMPLETE_CASES
    )
    if study.imputations:
        report.add(Item.SUMMARY, f"The figures are pooled over {study.imputations} imputations.")
        report.add(
            Item.LIMITATIONS,
            "Imputation assumes that whatever explains a gap was recorded. It shows how the model would do "
            "if every predictor were measured: the app itself never imputes. It is done once, before any "
            "resampling or splitting.",
        )
    return report


def _start_as_it_stands(study: Validation, subject: str, objective: str, *, other_data: str) -> Report:
    outcome = study.flow.outcome
    title = (
        f"Performance of {subject} for “{outcome}”, on the data that it was fitted on"
        if study.is_training_data
        else f"{other_data} of {subject} for “{outcome}”"
    )
    report = _start(study, title, objective)
    report.add(
        Item.SUMMARY,
        f"The AUC is {interval(study.performance.auc)}. {sections.describe_calibration(study.performance)}",
    )
    return report


def _begin_with_column(study: Validation) -> Report:
    name = study.performance.name
    report = _start_as_it_stands(
        study, f"the column {name}", f"To see how the risks in {name} do here.", other_data="Validation"
    )
    report.add(Item.ANALYSIS, "The risks were read from the file. Nothing was fitted.")
    report.add(
        Item.LIMITATIONS, "The validation is external only if these patients had no part in making the risks."
    )
    return report


def _begin_with_model(study: Validation, model: Model) -> Report:
    document = model.document
    report = _start_as_it_stands(
        study,
        f"the model {model.name}",
        f"To see how version {model.version} of {model.name} does here, as it stands. Its source: "
        f"{document['source']}.",
        other_data="External validation",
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
    report = _start(
        study,
        f"Development and internal validation of a model for “{study.flow.outcome}”",
        "To fit a logistic regression on predictors that were chosen beforehand, and to see how it would "
        "do on new patients.",
    )
    corrected = f", and {study.auc_corrected:.3f} once corrected for optimism" if study.optimism else ""
    report.add(Item.SUMMARY, f"The AUC is {interval(study.performance.auc)} on these patients{corrected}.")
    report.add(Item.PREDICTORS, f"The predictors are {study.performance.name}.")
    report.add(Item.DEVELOPMENT, "Every predictor was kept, and the fit used every row analysed.")
    report.add(Item.ANALYSIS, "The regression is fitted by maximum likelihood.")
    if study.optimism:
        report.add(
            Item.ANALYSIS,
            f"It is fitted again on each of {study.optimism.resamples:,} bootstrap resamples. Optimism is "
            "how much better those fits do on their own resample than on the cohort.",
        )
    if study.regression:
        report.add(Item.SPECIFICATION, fitted_model.regression_table(study.regression, study.knots))
    fitted_model.add_effects(report, study.effects)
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
    is_fitted = study.fitted is not None
    if study.model:
        report = _begin_with_model(study, study.model)
    else:
        report = _begin_with_predictors(study) if is_fitted else _begin_with_column(study)
    fitted_model.add_sample_size(report, study.sample_size, study.flow.rows)
    report.add(Item.ANALYSIS, sections.MEASURES)
    sections.add_performance(
        report,
        "Apparent performance" if study.is_training_data else "Performance",
        study.performance,
        *(comparison.other for comparison in study.comparisons),
        note="On its own patients a fit always has an intercept of 0 and a slope of 1." * is_fitted,
        words=sections.flag_words(study.model),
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
    if study.subgroups:
        report.add(Item.FAIRNESS, "Item 23 gives the performance in each subgroup.")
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
