from oxitriage.study.blocks import Item, Report, Table, figure, interval, listed, risk
from oxitriage.study.reports import sections
from oxitriage_study.recalibration.draft import FEWEST_TO_FIT
from oxitriage_study.recalibration.held_out import FEWEST_TO_CHECK
from oxitriage_study.recalibration.update import UPDATED, Recalibration


def _add_update(report: Report, study: Recalibration) -> None:
    if study.intercept:
        times = f"{interval(study.slope)} times " if study.slope else ""
        line = f"The new log odds are {interval(study.intercept)} plus {times}the old."
        report.add(Item.SUMMARY, line)
        report.add(Item.UPDATING, line)
    rows = [
        row
        for change in study.thresholds
        for row in (
            (f"{change.name}, was {risk(change.before.threshold)}", change.before),
            (f"{change.name}, now {risk(change.after.threshold)}", change.after),
        )
    ]
    rationale = " ".join(
        f"The threshold {change.name} was set by {change.chosen_by}." for change in study.thresholds
    )
    report.add(
        Item.UPDATING,
        sections.threshold_table(
            "The thresholds, on held-out patients", rows, rationale, words=sections.flag_words(study.model)
        ),
        f"On held-out patients the Brier score changes by {interval(study.brier_change, '.4f')}; lower is "
        "better.",
    )
    report.add(Item.RISK_GROUPS, rationale)
    for fit, weights in study.coefficients.items():
        cells = [(term, figure(old, ".5g"), figure(new, ".5g")) for term, (old, new) in weights.items()]
        report.add(
            Item.SPECIFICATION,
            Table(f"The fit {fit}", ("Term", "Was", "Now"), cells, in_terminal=study.update == "all"),
        )


def build_report(study: Recalibration) -> Report:
    model, start = study.model, study.later_from
    report = sections.start_report(
        study,
        f"Updating the model {model.name} for “{study.flow.outcome}”",
        f"To refit {UPDATED[study.update]} of version {model.version} of {model.name} on this programme's "
        f"patients. Its source: {model.document['source']}.",
    )
    report.add(Item.OUTCOME, f"The model was made to predict: {model.document['outcome']}.")
    report.add(
        Item.PREDICTORS, f"The model reads {listed(variable.name for variable in study.participants)}."
    )
    if start:
        tested = f"On the {study.after.rows:,} patients from {start}"
        sizes = f"earlier patients of each outcome, and the check {FEWEST_TO_CHECK} later ones"
        method = f"The update and its thresholds use the patients before {start}, and the check the rest."
        report.add(Item.PERFORMANCE, sections.performance_table("On the earlier patients", [study.earlier]))
    else:
        tested, sizes = f"By {study.folds}-fold cross-validation", "patients of each outcome"
        method = (
            "The update and the thresholds come from all the patients. To check them, both are made anew "
            f"without each of {study.folds} stratified folds, and tried on that fold."
        )
        limit = "Random folds share one outcome rate and cannot show drift: check again on later patients."
        report.add(Item.LIMITATIONS, limit)
    report.add(Item.SAMPLE_SIZE, f"The update needs {FEWEST_TO_FIT[study.update]} {sizes}.")
    report.add(
        Item.ANALYSIS,
        f"{method} There is no new file if the held-out AUC is not clearly above 0.5, or the held-out Brier "
        "score is clearly worse.",
        sections.MEASURES,
    )
    report.add(Item.DIFFERENCES, f"The model was made on: {model.document['population']['description']}.")
    report.add(
        Item.DEVELOPMENT,
        f"The update used {study.earlier.rows:,} patients, {study.earlier.events:,} with the outcome.",
    )
    report.add(
        Item.PERFORMANCE,
        sections.performance_table(tested, [study.before, study.after]),
        *sections.curves([study.after, study.before], sections.flag_words(model)),
    )
    _add_update(report, study)
    report.add(
        Item.SUMMARY,
        f"{tested}, the updated model has an AUC of "
        f"{interval(study.after.auc)}. {sections.describe_calibration(study.after)}",
        *(
            (
                f"The threshold {change.name} goes from {risk(change.before.threshold)} to "
                f"{risk(change.after.threshold)}, where it flags {change.after.referred_per_100:.0f} "
                f"in 100 and finds {change.after.sensitivity.value:.0%} of the events."
            )
            for change in study.thresholds
        ),
        study.objection and f"The update is refused. {study.objection}",
    )
    report.add(Item.LIMITATIONS, "Where the score has guided referral, it has also shaped who was admitted.")
    return report
