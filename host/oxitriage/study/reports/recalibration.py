from oxitriage.study.blocks import Account, Item, Table, figure, interval, listed, risk
from oxitriage.study.reports import passages
from oxitriage_study.recalibration.draft import FEWEST_TO_FIT
from oxitriage_study.recalibration.update import FEWEST_TO_CHECK, UPDATED, Recalibration


def _add_update(account: Account, study: Recalibration) -> None:
    if study.intercept:
        times = f"{interval(study.slope)} times " if study.slope else ""
        line = f"The new log odds are {interval(study.intercept)} plus {times}the old."
        account.add(Item.SUMMARY, line)
        account.add(Item.UPDATING, line)
    rows = [
        row
        for own in study.thresholds
        for row in (
            (f"{own.name}, was {risk(own.before.threshold)}", own.before),
            (f"{own.name}, now {risk(own.after.threshold)}", own.after),
        )
    ]
    why = " ".join(f"The threshold {own.name} was set by {own.chosen_by}." for own in study.thresholds)
    account.add(
        Item.UPDATING,
        passages.threshold_table("The thresholds, on the later patients", rows, why),
        f"On the later patients the Brier score changes by {interval(study.brier_change, '.4f')}; lower is "
        "better.",
    )
    account.add(Item.RISK_GROUPS, why)
    for fit, weights in study.coefficients.items():
        cells = [(term, figure(old, ".5g"), figure(new, ".5g")) for term, (old, new) in weights.items()]
        account.add(
            Item.SPECIFICATION,
            Table(f"The fit {fit}", ("Term", "Was", "Now"), cells, in_terminal=study.update == "all"),
        )


def build_report(study: Recalibration) -> Account:
    model, start = study.model, study.later_from
    account = passages.begin(
        study,
        f"Updating the model {model.name} for “{study.flow.outcome}”",
        f"To refit {UPDATED[study.update]} of version {model.version} of {model.name} on this programme's "
        f"patients. Its source: {model.document['source']}.",
    )
    account.add(Item.OUTCOME, f"The model was made to predict: {model.document['outcome']}.")
    account.add(Item.PREDICTORS, f"The model reads {listed(own.name for own in study.participants)}.")
    account.add(
        Item.SAMPLE_SIZE,
        f"The update needs {FEWEST_TO_FIT[study.update]} earlier patients of each outcome, and the check "
        f"{FEWEST_TO_CHECK} later ones.",
    )
    account.add(
        Item.ANALYSIS,
        f"The update and the thresholds come from the patients before {start}, and are checked on the rest. "
        "There is no new file if the later AUC is not clearly above 0.5, or the later Brier score is "
        "clearly worse.",
        passages.MEASURES,
    )
    account.add(Item.DIFFERENCES, f"The model was made on: {model.document['population']['description']}.")
    account.add(
        Item.DEVELOPMENT,
        f"The update used {study.earlier.rows:,} patients, {study.earlier.events:,} with the outcome.",
    )
    account.add(
        Item.PERFORMANCE,
        passages.performance_table("On the earlier patients", [study.earlier]),
        passages.performance_table(f"On the patients from {start}", [study.before, study.after]),
        *passages.curves([study.after, study.before]),
    )
    _add_update(account, study)
    account.add(
        Item.SUMMARY,
        f"On the {study.after.rows:,} patients from {start}, the updated model has an AUC of "
        f"{interval(study.after.auc)}. {passages.calibration_in_words(study.after)}",
        *(
            (
                f"The threshold {own.name} goes from {risk(own.before.threshold)} to "
                f"{risk(own.after.threshold)}, where it flags {own.after.referred_per_100:.0f} in 100 and "
                f"finds {own.after.sensitivity.value:.0%} of the events."
            )
            for own in study.thresholds
        ),
        study.objection and f"The update is refused. {study.objection}",
    )
    account.add(Item.LIMITATIONS, "Where the score has guided referral, it has also shaped who was admitted.")
    return account
