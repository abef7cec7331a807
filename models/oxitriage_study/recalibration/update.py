"""Updates a logistic model on a programme's patients, and checks it on later ones or by cross-validation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from oxitriage_models import Model, load_model
from oxitriage_models.documents import Document
from oxitriage_models.outcomes import RECALIBRATE
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks, scoring, splits
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.participants import describe_inputs
from oxitriage_study.recalibration import weights
from oxitriage_study.recalibration.draft import Update
from oxitriage_study.recalibration.held_out import FOLDS, Updater
from oxitriage_study.recalibration.thresholds import ThresholdChange, require_thresholds
from oxitriage_study.refitted_outcome import RefittedOutcome
from oxitriage_study.results import Study, StudyKind
from oxitriage_study.statistics.calibration import mean_interval
from oxitriage_study.statistics.decisions import at_threshold, of_flagged
from oxitriage_study.statistics.intervals import Interval
from oxitriage_study.statistics.performance import Performance, measure

UPDATED: dict[Update, str] = {
    "intercept": "the intercept",
    "slope": "the intercept and slope",
    "all": "every term",
}

_NOTABLE_LOSS = 0.05  # Warn of a fall in sensitivity larger than this.
_REFITTED_BY = {"post_test_odds": "brintz", "malaria": "taneja"}


@dataclass(frozen=True, kw_only=True)
class Recalibration(Study):
    kind = StudyKind.RECALIBRATION
    update: Update
    intercept: Interval | None
    slope: Interval | None
    """The line from the old log odds to the new."""
    coefficients: dict[str, dict[str, tuple[float, float]]]
    """By fit and term, the old weight and the new."""
    later_from: str | None
    folds: int | None
    """Of the cross-validation, where the check is not on later patients."""
    earlier: Performance
    """Of the old model, on the patients that the update was fitted on."""
    before: Performance
    after: Performance
    """The old model and the new, on held-out patients."""
    brier_change: Interval
    thresholds: tuple[ThresholdChange, ...]
    objection: str | None
    """Why the update failed validation, if it did."""
    model: Model = field(repr=False, compare=False)
    document: Document | None = field(repr=False, compare=False)
    """The new model file. There is none where there is an objection."""


def _objection(after: Performance, brier_change: Interval) -> str | None:
    if not after.auc.low > 0.5:
        return (
            f"On held-out patients the model does no better than chance (AUC {after.auc.value:.2f}, from "
            f"{after.auc.low:.2f} to {after.auc.high:.2f})."
        )
    if brier_change.low > 0:
        return (
            "On held-out patients the update is worse than the model as it was (the Brier score rises by "
            f"{brier_change.value:.4f}, from {brier_change.low:.4f} to {brier_change.high:.4f})."
        )
    return None


def _model_card(old: Document, result: "Recalibration") -> dict[str, Any]:
    flow, after = result.flow, result.after
    if result.later_from:
        period, split = f" before {result.later_from}", {"later_from": result.later_from}
        checked = f"on {after.rows:,} later patients"
    else:
        period, split = "", {"folds": str(result.folds)}
        checked = f"by {result.folds}-fold cross-validation"
    fitted = f"{result.earlier.rows:,} local patients{period}, {result.earlier.events:,} with the outcome"
    # The earlier fits' cohorts are training data too.
    hashes = [value for key, value in old.get("made", {}).items() if key.endswith("_sha256")][-20:]
    return {
        "version": f"{old['version'].partition('+')[0][:20]}+{result.update}.{flow.sha256[:8]}",
        "population": {**old["population"], "description": f"Updated on {fitted}"},
        "performance": [
            f"Checked {checked}: AUC {after.auc.value:.2f} ({after.auc.low:.2f} to "
            f"{after.auc.high:.2f}), mean risk {after.mean_risk:.1%} against "
            f"{after.events / after.rows:.1%} observed",
            *(
                f"At {100 * point.threshold:.3g}%: sensitivity {point.sensitivity.value:.0%}, specificity "
                f"{point.specificity.value:.0%}, {point.referred_per_100:.0f} in 100 flagged"
                for point in (change.after for change in result.thresholds[:40])
            ),
        ],
        "limits": [
            f"The model with {UPDATED[result.update]} refitted for one programme, and checked only {checked}",
            *(f"Before the update: {limit}"[:1000] for limit in old.get("limits", ())[:40]),
        ],
        "made": {
            "by": RECALIBRATE,
            "from_version": old["version"],
            "update": result.update,
            **split,
            **{f"earlier_{number}_sha256": sha256 for number, sha256 in enumerate(hashes, start=1)},
            "cohort_sha256": flow.sha256,
        },
    }


def _warnings(after: Performance, changes: Sequence[ThresholdChange]) -> Iterator[str]:
    if after.calibration_intercept.low > 0 or after.calibration_intercept.high < 0:
        yield (
            f"The held-out patients' mean risk is {after.mean_risk:.1%}, but {after.events / after.rows:.1%} "
            "had the outcome: the rate is drifting."
        )
    if after.calibration_slope.low > 1 or after.calibration_slope.high < 1:
        yield (
            f"The calibration slope on held-out patients is {after.calibration_slope.value:.2f}, and not 1."
        )
    for change in changes:
        old, new = change.before.sensitivity.value, change.after.sensitivity.value
        if new < old - _NOTABLE_LOSS:
            yield f"The threshold {change.name} now finds {new:.0%} of the events, and not {old:.0%}."
    limits = {change.name: change.after.threshold for change in changes}
    if limits.get("review", 0) >= limits.get("refer", 1):
        yield "The threshold review is not below refer, so it will never be the one that decides."


def recalibrate(
    cohort: Cohort,
    model: Model,
    *,
    update: Update = "intercept",
    time: str | None = None,
    later_from: str | None = None,
    sensitivity: Mapping[str, float] | None = None,
    cost: Mapping[str, float] | None = None,
    threshold: Mapping[str, float] | None = None,
    scales: Mapping[str, Document] | None = None,
    same_outcome: bool = False,
    folds: int | None = None,
    seed: int = 0,
) -> Recalibration:
    """Fit on the earlier patients, and validate on the later ones (the last 30%). There is no final refit.

    With no dates, or with `folds`, fit on everyone and validate by cross-validation.

    `sensitivity`, `cost` (of a miss, in needless referrals) and `threshold` each set thresholds by name. Any
    other moves only as far as it must to flag the patients that it flagged before. `same_outcome` says
    that the cohort's outcome is the model's own, whatever its column is called.
    """
    if method := _REFITTED_BY.get(model.document["kind"]):
        raise StudyError(
            f"The model {model.name} is not one regression: refit it with `study derive {method}`."
        )
    targets = {"sensitivity": sensitivity or {}, "cost": cost or {}, "threshold": threshold or {}}
    require_thresholds(model, targets)
    if folds is not None and (time or later_from):
        raise StudyError("Check an update either by time or by --folds, and not both.")

    model = load_model(model.document, **({"scales": scales} if scales else {}))
    cohort, updater = scoring.scorable(model, cohort), Updater(model, update, targets, scales or {})
    if folds is None and (time or later_from or cohort.columns.find(splits.time_column(cohort))):
        check = updater.on_later_patients(cohort, time or splits.time_column(cohort), later_from)
    else:
        check = updater.by_cross_validation(cohort, folds := FOLDS if folds is None else folds, seed)
    cohort, draft, tested = check.cohort, check.updated.draft, check.is_tested
    old_risks = scoring.model_risks(model, cohort)
    old, new, outcome = old_risks[tested], check.risks[tested], cohort.outcome[tested]
    changes = [
        ThresholdChange(
            moved.old["name"],
            moved.chosen_by,
            at_threshold(old, outcome, moved.old["at_least"]),
            of_flagged(flags[tested], outcome, moved.new["at_least"]),
        )
        for moved, flags in zip(check.updated.thresholds, check.flags, strict=True)
        if moved.chosen_by
    ]
    after = measure("updated", new, outcome, [change.after.threshold for change in changes])
    brier_change = mean_interval((new - outcome) ** 2 - (old - outcome) ** 2)
    start = check.later_from
    fitted_to = RefittedOutcome.of(model.document, cohort.outcome_name, same_outcome=same_outcome)
    result = Recalibration(
        flow=cohort.flow(),
        seed=seed if folds else None,
        warnings=(
            *checks.cohort_warnings(cohort),
            *draft.warnings,
            *fitted_to.warnings,
            *_warnings(after, changes),
        ),
        participants=describe_inputs(cohort, scoring.fields_of(model)),
        update=update,
        intercept=draft.intercept,
        slope=draft.slope,
        coefficients=weights.compared(model.document, draft.document),
        later_from=start,
        folds=folds,
        earlier=measure(
            f"as it was, before {start}" if start else "as it was",
            old_risks[check.is_fitted_on],
            cohort.outcome[check.is_fitted_on],
        ),
        before=measure("as it was", old, outcome, [change.before.threshold for change in changes]),
        after=after,
        brier_change=brier_change,
        thresholds=tuple(changes),
        objection=_objection(after, brier_change),
        model=model,
        document=None,
    )
    if result.objection:
        return result
    document = {
        **draft.document,
        "thresholds": [moved.new for moved in check.updated.thresholds],
        **_model_card(model.document, result),
    }
    return replace(result, document=load_model(fitted_to.recorded_in(document)).document)
