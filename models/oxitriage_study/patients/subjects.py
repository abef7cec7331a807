"""What a validation can test: a model, a list of predictors, or a column of risks."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from oxitriage_models import Model
from oxitriage_models.cohort import score_columns
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks, scoring
from oxitriage_study.patients.cohort import Cohort, listed_values
from oxitriage_study.patients.design import Design, columns_read, values_for
from oxitriage_study.patients.predictors import Predictor
from oxitriage_study.seeds import generator
from oxitriage_study.statistics.arrays import Flags, Floats, Values, is_text, missing_mask
from oxitriage_study.statistics.fitting import Regression, fit_regression
from oxitriage_workers.pool import Workers

MAX_IMPUTATIONS = 1000


class RiskColumn(NamedTuple):
    """Risks that the cohort already holds, such as another tool's."""

    name: str
    in_percent: bool = False


ReadSubject = Model | RiskColumn | list[Predictor]


def read_values(subject: ReadSubject, cohort: Cohort) -> Mapping[str, Values]:
    """The columns that the subject reads."""
    if isinstance(subject, Model):
        return cohort.inputs(scoring.fields_of(subject))
    if isinstance(subject, RiskColumn):
        return {subject.name: cohort.values(subject.name)}
    return values_for(subject, cohort)


def usable_rows(subject: ReadSubject, cohort: Cohort, *, is_imputed: bool) -> Cohort:
    """The patients to whom the subject can give a risk. A column of risks is never imputed."""
    if isinstance(subject, RiskColumn):
        return cohort.complete([subject.name])
    imputed = _to_impute(subject, cohort) if is_imputed else {}
    if isinstance(subject, Model):
        cohort = scoring.scorable(subject, cohort, imputed=imputed)
    else:
        cohort = cohort.complete(name for name in columns_read(subject) if name not in imputed)
    gaps = [missing_mask(column) for name, column in read_values(subject, cohort).items() if name in imputed]
    return cohort.without(np.asarray(np.all(gaps, axis=0)), "every predictor is missing") if gaps else cohort


def _to_impute(subject: Model | list[Predictor], cohort: Cohort) -> dict[str, Values]:
    """The predictors that have any value to impute from."""
    return {
        name: column
        for name, column in read_values(subject, cohort).items()
        if not missing_mask(column).all() and (isinstance(subject, list) or name in subject.engine.predictors)
    }


def _imputed_copy(values: Mapping[str, Values], outcome: Flags, seed: int, number: int) -> dict[str, Values]:
    from oxitriage_study.statistics.imputation import impute  # It needs scipy.

    return impute(values, outcome, generator(seed, 0, number))


class Imputer(NamedTuple):
    imputations: int
    """0 for complete cases."""
    seed: int
    workers: Workers

    def copies(self, subject: Model | list[Predictor], cohort: Cohort) -> list[dict[str, Values]]:
        values = _to_impute(subject, cohort)
        if not self.imputations:
            return [values]
        task = partial(_imputed_copy, values, cohort.outcome, self.seed)
        return self.workers.repeat(task, self.imputations, label="Imputing")


@dataclass(frozen=True)
class Predictions:
    name: str
    risks: Floats
    """A row for each imputed copy of the cohort, or one row."""
    fits_used: dict[str, int] = field(default_factory=dict)
    predictors: Sequence[Predictor] = ()
    copies: Sequence[Mapping[str, Values]] = ()
    regressions: Sequence[Regression] = ()
    """For a list of predictors, the fit on each copy."""

    def designs(self) -> Iterator[Design]:
        return (Design.from_values(self.predictors, copy) for copy in self.copies)

    def without(self, held_out: Flags, cohort: Cohort, name: str) -> Floats:
        """Risks for all patients, from fits that leave out the `held_out` ones."""
        if not self.regressions:
            return self.risks
        try:
            training, risks = cohort.without(held_out, "they are held out").require_events(), []
            for design in self.designs():
                checks.require_events_for(len(design.matrix), training)
                regression = fit_regression(design.matrix[:, ~held_out], training.outcome, design.terms)
                risks.append(regression.risks(design.matrix))
        except StudyError as error:
            raise StudyError(f"No model can be fitted without {name}. {error}") from None
        return np.array(risks)


def _from_column(column: RiskColumn, cohort: Cohort) -> Floats:
    values, highest = cohort.values(column.name), 100 if column.in_percent else 1
    if cohort.columns.find(column.name) == cohort.outcome_column:
        raise StudyError(f"The column {column.name} gives away the outcome: it is the outcome.")
    if len(wrong := values if is_text(values) else values[(values < 0) | (values > highest)]):
        hint = " For percentages, add --percent." * (not column.in_percent and not is_text(values))
        raise StudyError(
            f"The column {column.name} must hold risks from 0 to {highest}, but has "
            f"{listed_values(wrong)}.{hint}"
        )
    return np.asarray(values / highest, dtype=float)


def _from_model(model: Model, cohort: Cohort, imputer: Imputer) -> Predictions:
    inputs = scoring.inputs_of(model, cohort)
    scores = [score_columns(model, inputs | copy, rows=len(cohort)) for copy in imputer.copies(model, cohort)]
    counts = np.bincount(scores[0].fit.astype(int))
    fits_used = {model.engine.fits[index]: int(count) for index, count in enumerate(counts) if count}
    return Predictions(model.name, np.array([score.risk for score in scores]), fits_used)


def _from_predictors(
    predictors: list[Predictor], cohort: Cohort, trusted: Collection[str], imputer: Imputer
) -> Predictions:
    if imputer.imputations:
        # Imputed values would blur a leak or a separation, so look first at the recorded ones.
        for predictor in predictors:
            if fault := checks.fault_in_own_rows(predictor, cohort, trusted):
                raise StudyError(fault)
    values, copies = values_for(predictors, cohort), imputer.copies(predictors, cohort)
    prepared, regressions, risks = (
        [predictor.prepared(values) for predictor in predictors],
        list[Regression](),
        [],
    )
    for copy in copies:
        design = Design.from_values(prepared, copy)
        if not regressions:
            checks.require_usable(design, cohort, trusted)
        regressions.append(fit_regression(design.matrix, cohort.outcome, design.terms))
        risks.append(regressions[-1].risks(design.matrix))
    name = ", ".join(predictor.name for predictor in predictors)
    return Predictions(name, np.array(risks), {}, prepared, copies, regressions)


def predict(subject: ReadSubject, cohort: Cohort, trusted: Collection[str], imputer: Imputer) -> Predictions:
    """The cohort must hold `usable_rows` alone."""
    if isinstance(subject, Model):
        return _from_model(subject, cohort, imputer)
    if isinstance(subject, RiskColumn):
        return Predictions(
            subject.name, np.tile(_from_column(subject, cohort), (imputer.imputations or 1, 1))
        )
    return _from_predictors(subject, cohort, trusted, imputer)
