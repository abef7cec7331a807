"""Updates a logistic model on a programme's earlier patients, and checks it on the later ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from oxitriage_models import Model, load_model
from oxitriage_models.documents import Document
from oxitriage_models.outcomes import RECALIBRATE
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks, scoring, splits
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.participants import describe
from oxitriage_study.recalibration import weights
from oxitriage_study.recalibration.draft import FEWEST_TO_FIT, Update, draft_update
from oxitriage_study.recalibration.thresholds import ThresholdChange, moved_thresholds, require_thresholds
from oxitriage_study.refitted_outcome import RefittedOutcome
from oxitriage_study.results import Study, StudyKind
from oxitriage_study.statistics.calibration import mean_interval
from oxitriage_study.statistics.intervals import Interval
from oxitriage_study.statistics.performance import Performance, measure

UPDATED: dict[Update, str] = {
    "intercept": "the intercept",
    "slope": "the intercept and slope",
    "all": "every term",
}

FEWEST_TO_CHECK = 20  # Our minimum for each outcome class.
_LATER_SHARE = 0.3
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
    later_from: str
    earlier: Performance
    """Of the old model."""
    before: Performance
    after: Performance
    """The old model and the new, on the later patients."""
    brier_change: Interval
    thresholds: tuple[ThresholdChange, ...]
    objection: str | None
    """Why the update failed validation on the later patients, if it did."""
    model: Model = field(repr=False, compare=False)
    document: Document | None = field(repr=False, compare=False)
    """The new model file. There is none where there is an objection."""


def _objection(after: Performance, brier_change: Interval) -> str | None:
    if not after.auc.low > 0.5:
        return (
            f"On the later patients the model does no better than chance (AUC {after.auc.value:.2f}, from "
            f"{after.auc.low:.2f} to {after.auc.high:.2f})."
        )
    if brier_change.low > 0:
        return (
            "On the later patients the update is worse than the model as it was (the Brier score rises by "
            f"{brier_change.value:.4f}, from {brier_change.low:.4f} to {brier_change.high:.4f})."
        )
    return None


def _model_card(old: Document, result: "Recalibration") -> dict[str, Any]:
    flow, after = result.flow, result.after
    fitted = (
        f"{result.earlier.rows:,} local patients before {result.later_from}, {result.earlier.events:,} with "
        "the outcome"
    )
    return {
        "version": f"{old['version'].partition('+')[0][:20]}+{result.update}.{flow.sha256[:8]}",
        "population": {**old["population"], "description": f"Updated on {fitted}"},
        "performance": [
            f"On {after.rows:,} later patients: AUC {after.auc.value:.2f} ({after.auc.low:.2f} to "
            f"{after.auc.high:.2f}), mean risk {after.mean_risk:.1%} against "
            f"{after.events / after.rows:.1%} observed",
            *(
                f"At {100 * point.threshold:.3g}%: sensitivity {point.sensitivity.value:.0%}, specificity "
                f"{point.specificity.value:.0%}, {point.referred_per_100:.0f} in 100 flagged"
                for point in (change.after for change in result.thresholds[:40])
            ),
        ],
        "limits": [
            f"The model with {UPDATED[result.update]} refitted for one programme, and checked only on its "
            "later patients",
            *(f"Before the update: {limit}"[:1000] for limit in old.get("limits", ())[:40]),
        ],
        "made": {
            "by": RECALIBRATE,
            "from_version": old["version"],
            "update": result.update,
            "later_from": result.later_from,
            "cohort_sha256": flow.sha256,
        },
    }


def _warnings(after: Performance, changes: Sequence[ThresholdChange]) -> Iterator[str]:
    if after.calibration_intercept.low > 0 or after.calibration_intercept.high < 0:
        yield (
            f"The later patients' mean risk is {after.mean_risk:.1%}, but {after.events / after.rows:.1%} "
            "had the outcome: the rate is drifting."
        )
    if after.calibration_slope.low > 1 or after.calibration_slope.high < 1:
        yield (
            f"The calibration slope on the later patients is {after.calibration_slope.value:.2f}, and not 1."
        )
    for change in changes:
        old, new = change.before.sensitivity.value, change.after.sensitivity.value
        if new < old - _NOTABLE_LOSS:
            yield f"The threshold {change.name} now finds {new:.0%} of the later events, and not {old:.0%}."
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
) -> Recalibration:
    """Fit on the earlier patients, and validate on the later ones (the last 30%). There is no final refit.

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
    if cohort.columns.find(time := time or splits.time_column(cohort)) is None:
        raise StudyError(
            f"The check on later patients needs their dates, and there is no column {time!r} (--time)."
        )

    model = load_model(model.document, **({"scales": scales} if scales else {}))
    cohort = scoring.scorable(model, cohort).dated(time).require_events()
    later, start = splits.later_patients(cohort, time, start=later_from, share=_LATER_SHARE)
    splits.require_events(
        cohort, ~later, FEWEST_TO_FIT[update], which=f"before {start}", purpose="this update"
    )
    draft = draft_update(model, cohort.without(later, "they are later"), update, scales or {})
    updated = load_model(draft.document)

    # Where a fit was left out, the patients who needed it have no new risk.
    cohort = scoring.scorable(updated, cohort)
    later, _ = splits.later_patients(cohort, time, start=start, share=_LATER_SHARE)
    splits.require_events(cohort, later, FEWEST_TO_CHECK, which=f"from {start}", purpose="the check")
    old, new = (scoring.model_risks(version, cohort) for version in (model, updated))
    outcome = cohort.outcome
    entries, changes = moved_thresholds(model, draft.line, targets, (old, new), outcome, later)
    after = measure("updated", new[later], outcome[later], [change.after.threshold for change in changes])
    brier_change = mean_interval(((new - outcome) ** 2 - (old - outcome) ** 2)[later])
    fitted_to = RefittedOutcome.of(model.document, cohort.outcome_name, same_outcome=same_outcome)
    result = Recalibration(
        flow=cohort.flow(),
        seed=None,
        warnings=(
            *checks.cohort_warnings(cohort),
            *draft.warnings,
            *fitted_to.warnings,
            *_warnings(after, changes),
        ),
        participants=describe(cohort.inputs(scoring.fields_of(model)), outcome),
        update=update,
        intercept=draft.intercept,
        slope=draft.slope,
        coefficients=weights.compared(model.document, draft.document),
        later_from=start,
        earlier=measure(f"as it was, before {start}", old[~later], outcome[~later]),
        before=measure(
            "as it was", old[later], outcome[later], [change.before.threshold for change in changes]
        ),
        after=after,
        brier_change=brier_change,
        thresholds=tuple(changes),
        objection=_objection(after, brier_change),
        model=model,
        document=None,
    )
    if result.objection:
        return result
    document = {**draft.document, "thresholds": entries, **_model_card(model.document, result)}
    return replace(result, document=load_model(fitted_to.recorded_in(document)).document)
