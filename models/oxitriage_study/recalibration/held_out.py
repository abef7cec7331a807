"""Tests an update on patients whom it was not fitted on: the later ones, or each fold in turn."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oxitriage_models import Model, load_model
from oxitriage_models.documents import Document
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import scoring, splits
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.recalibration.draft import FEWEST_TO_FIT, Draft, Update, draft_update
from oxitriage_study.recalibration.thresholds import MovedThreshold, Targets, moved_thresholds
from oxitriage_study.seeds import generator
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.folds import stratified_folds

FEWEST_TO_CHECK = 20  # Our minimum for each outcome class.
FOLDS, MAX_FOLDS = 10, 20
_LATER_SHARE = 0.3


class Updated(NamedTuple):
    draft: Draft
    thresholds: list[MovedThreshold]
    risks: Floats
    """For the whole cohort. NaN for a patient who needed a fit that was left out."""

    @property
    def flags(self) -> Flags:
        """For each threshold, the patients who reach it."""
        return self.risks >= np.array([moved.new["at_least"] for moved in self.thresholds])[:, None]


class Check(NamedTuple):
    """The update to be written, and its test. Each array has a column for each patient of `cohort`."""

    cohort: Cohort
    updated: Updated
    is_fitted_on: Flags
    is_tested: Flags
    risks: Floats
    flags: Flags
    later_from: str | None


@dataclass(frozen=True)
class Updater:
    model: Model
    update: Update
    targets: Targets
    scales: Mapping[str, Document]

    def _fit(self, cohort: Cohort, held_out: Flags) -> Updated:
        draft = draft_update(
            self.model, cohort.without(held_out, "they are held out"), self.update, self.scales
        )
        old, new = (
            scoring.model_risks(version, cohort) for version in (self.model, load_model(draft.document))
        )
        rows = ~held_out & ~np.isnan(new)
        thresholds = moved_thresholds(
            self.model, draft.line, self.targets, (old[rows], new[rows]), cohort.outcome[rows]
        )
        return Updated(draft, thresholds, new)

    def on_later_patients(self, cohort: Cohort, time: str, later_from: str | None) -> Check:
        """There is no final refit, so the file is the model that was tested."""
        if cohort.columns.find(time) is None:
            raise StudyError(
                f"The check on later patients needs their dates, and there is no column {time!r} (--time)."
            )
        cohort = cohort.dated(time).require_events()
        later, start = splits.later_patients(cohort, time, start=later_from, share=_LATER_SHARE)
        splits.require_events(
            cohort, ~later, FEWEST_TO_FIT[self.update], which=f"before {start}", purpose="this update"
        )
        updated = self._fit(cohort, later)
        check = _with_risks(Check(cohort, updated, ~later, later, updated.risks, updated.flags, start))
        splits.require_events(
            check.cohort, check.is_tested, FEWEST_TO_CHECK, which=f"from {start}", purpose="the check"
        )
        return check

    def by_cross_validation(self, cohort: Cohort, folds: int, seed: int) -> Check:
        """The update and its thresholds are made anew without each fold. The file is fitted on everyone."""
        if not 2 <= folds <= MAX_FOLDS:
            raise StudyError(f"Cross-validation takes from 2 to {MAX_FOLDS} folds, not {folds}.")
        everyone = np.ones(len(cohort.require_events()), dtype=bool)
        splits.require_events(
            cohort, everyone, FEWEST_TO_FIT[self.update], which="in all", purpose="this update"
        )
        updated, fold_numbers = (
            self._fit(cohort, ~everyone),
            stratified_folds(cohort.outcome, folds, generator(seed)),
        )
        risks, flags = np.empty_like(updated.risks), np.empty_like(updated.flags)
        for fold in range(folds):
            try:
                without_fold = self._fit(cohort, rows := fold_numbers == fold)
            except StudyError as error:
                raise StudyError(
                    f"The update cannot be made without one of the {folds} folds. {error}"
                ) from None
            risks[rows], flags[:, rows] = without_fold.risks[rows], without_fold.flags[:, rows]
        return _with_risks(Check(cohort, updated, everyone, everyone, risks, flags, None))


def _with_risks(check: Check) -> Check:
    """Where a fit was left out, the patients who needed it have no new risk."""
    rows = ~np.isnan(check.risks)
    return check._replace(
        cohort=check.cohort.without(~rows, "the updated model gives no risk"),
        is_fitted_on=check.is_fitted_on[rows],
        is_tested=check.is_tested[rows],
        risks=check.risks[rows],
        flags=check.flags[:, rows],
    )
