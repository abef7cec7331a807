"""A model's risks for a cohort, by the product's own engine."""

from collections.abc import Collection, Mapping

import numpy as np

from oxitriage_models import Field, Model
from oxitriage_models.cohort import columns_used, score_columns
from oxitriage_models.post_test_odds import VISIT_DAY, PostTestOdds
from oxitriage_study.errors import StudyError
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.statistics.arrays import Flags, Floats


def fields_of(model: Model) -> dict[str, Field]:
    return {field.name: field for field in columns_used(model)}


def days_since_1970(cohort: Cohort, column: str) -> Floats:
    if cohort.columns.find(column) is None:
        raise StudyError(
            f"A site's history needs each visit's day, and there is no column {column!r} "
            "(the hub exports it with --dates)."
        )
    times = cohort.times(column)
    if times.dtype.kind != "M":
        raise StudyError(f"The column {column} must hold dates such as 2027-01-31.")
    return np.where(np.isnat(times), np.nan, times.astype(float))


def inputs_of(model: Model, cohort: Cohort) -> dict[str, Floats]:
    inputs = cohort.inputs(fields_of(model))
    if lacking := model.lacking(dict.fromkeys(inputs, 0)):
        raise StudyError(
            f"The model {model.name} needs a column for {', '.join(lacking)}: "
            f"name one with --column {lacking[0]}=COLUMN."
        )
    if isinstance(model.engine, PostTestOdds) and model.engine.site:
        inputs[VISIT_DAY] = days_since_1970(cohort, "date")
    return inputs


def out_of_range(inputs: Mapping[str, Floats], fields: Mapping[str, Field]) -> dict[str, Flags]:
    """For each exclusion reason, the rows whose value is out of range."""
    return {
        "{} is outside {lowest} to {highest}".format(name, **fields[name].span()): fields[name].is_impossible(
            column
        )
        for name, column in inputs.items()
        if name in fields
    }


def scorable(model: Model, cohort: Cohort, *, imputed: Collection[str] = ()) -> Cohort:
    """The patients to whom the model gives a risk, if the `imputed` inputs had no gaps."""
    inputs = inputs_of(model, cohort)
    inputs |= {name: np.nan_to_num(inputs[name], nan=model.inputs[name].range[0]) for name in imputed}
    scores = score_columns(model, inputs, rows=len(cohort))
    reasons = {
        f"{model.name} does not apply": scores.not_applicable,
        **out_of_range(inputs, model.inputs),
        **{f"{name} is missing": rows for name, rows in scores.lacking.items()},
        f"{model.name} gives no risk": np.isnan(scores.risk),
    }
    return cohort.without_each(reasons)


def model_risks(model: Model, cohort: Cohort) -> Floats:
    return score_columns(model, inputs_of(model, cohort), rows=len(cohort)).risk
