"""Turns a derived regression into a model file, which the phone can ask for and score."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oxitriage_models import default_pack, load_model, units
from oxitriage_models.documents import Document
from oxitriage_models.fields import as_name, can_be_named
from oxitriage_models.messages import english
from oxitriage_models.model import SHIPPED
from oxitriage_study.errors import StudyError
from oxitriage_study.model_files import one_line
from oxitriage_study.patients.design import Design
from oxitriage_study.patients.predictors import (
    Category,
    Indicator,
    Logarithm,
    Predictor,
    Product,
    Shunt,
    Spline,
)
from oxitriage_study.results import Derivation, FittedModel
from oxitriage_study.statistics.arrays import Values, as_labels, is_text
from oxitriage_study.validation import Validation


def _is_yes_no(values: Values) -> bool:
    return not is_text(values) and bool(np.isin(values, (0, 1)).all())


@dataclass
class _Draft:
    values: dict[str, Values]
    inputs: dict[str, Any] = field(default_factory=dict)
    features: dict[str, Any] = field(default_factory=dict)
    wording: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)

    def _number(self, name: str, numbers: Values) -> Document:
        """A numeric input. Its range is that of the data, so that the model never extrapolates."""
        if _is_yes_no(numbers):
            return {"kind": "yes_no"}
        questions, (stem, _, unit) = default_pack().questions, name.rpartition("_")
        entry: dict[str, Any] = {
            "kind": "number",
            "unit": "",
            "range": [float(min(numbers)), float(max(numbers))],
        }
        entry["reference"] = float(np.median(numbers.astype(float)))
        if name in questions:
            return entry | {"unit": questions[name].unit}
        for question in questions.values():
            known = {as_name(unit_name): unit_name for unit_name in units.alternatives(question.unit)}
            if question.name.rpartition("_")[0] == stem and unit in known:
                return entry | {"unit": known[unit], "same_as": question.name}
        return entry | {"decimals": 0 if (numbers.astype(float) % 1 == 0).all() else 2}

    def input(self, column: str, *, is_choice: bool = False) -> str:
        name, values = as_name(column), self.values[column]
        if is_choice:
            levels = np.unique(as_labels(values)).tolist()
            if len(set(map(as_name, levels))) < len(levels) or not all(map(can_be_named, levels)):
                raise StudyError(
                    f"A model file tells the values of {column} apart by Latin letters, digits or signs."
                )
            entry: Document = {"kind": "choice", "choices": list(map(as_name, levels))}
            self.wording |= {f"choice.{name}.{as_name(level)}": one_line(level) for level in levels}
        else:
            entry = self._number(name, values)
        if self.names.setdefault(name, column) != column or self.inputs.setdefault(name, entry) != entry:
            raise StudyError(f"A model file cannot hold two different inputs called {name}.")
        if "same_as" not in entry:
            self.wording |= {f"label.{name}": one_line(column), f"question.{name}": f"{one_line(column)}?"}
        return name

    def _logarithm(self, column: str, kind: str, inside: list[float], outside: list[float]) -> str:
        name = self.input(column)
        self.features[f"{kind}_{name}"] = {"kind": "log10", "of": name, "inside": inside, "outside": outside}
        return f"{kind}_{name}"

    def sources(self, predictor: Predictor) -> list[str]:
        """The input or feature behind each of its terms."""
        match predictor:
            # Yes against no, however it was written, so that it can take the answer to the app's question.
            case Category(levels=("0", "1")) | Indicator(value="1") if _is_yes_no(
                self.values[predictor.column]
            ):
                pass
            case Category(column=column, levels=levels):
                return [f"{self.input(column, is_choice=True)}={as_name(level)}" for level in levels[1:]]
            case Indicator(column=column, value=value):
                level = value if is_text(self.values[column]) else f"{float(value):.15g}"
                return [f"{self.input(column, is_choice=True)}={as_name(level)}"]
            case Shunt(column=column):
                return [self._logarithm(column, "shunt", [104, -1], [-57, 70])]
            case Logarithm(column=column):
                return [self._logarithm(column, "log", [0, 1], [0, float(np.log(10))])]
            case Spline():
                raise StudyError(f"A model file cannot hold a product with the spline {predictor.name}.")
        return [self.input(predictor.column)]

    def terms(self, predictor: Predictor, weights: list[float]) -> Iterator[Document]:
        if isinstance(predictor, Spline):
            of = self.input(predictor.column)
            yield {"kind": "spline", "of": of, "knots": list(predictor.knots), "weights": weights}
        elif isinstance(predictor, Product):
            pairs = [[a, b] for a in self.sources(predictor.first) for b in self.sources(predictor.second)]
            yield from (
                {"kind": "product", "of": of, "weight": weight}
                for of, weight in zip(pairs, weights, strict=True)
            )
        else:
            sources = self.sources(predictor)
            yield from (
                {"kind": "linear", "of": of, "weight": weight}
                for of, weight in zip(sources, weights, strict=True)
            )


def _example(draft: _Draft, fitted: FittedModel, quantile: float) -> Document:
    """A worked example: a synthetic patient at this quantile of every column, scored by the study's fit."""
    patient = {
        column: np.sort(column_values)[[int(quantile * (len(column_values) - 1))]]
        for column, column_values in draft.values.items()
    }
    matrix = Design.from_values(fitted.design.predictors, patient).matrix
    given: dict[str, Any] = {}
    for name, column in draft.names.items():
        kind, column_values = draft.inputs[name]["kind"], patient[column]
        given[name] = (
            as_name(as_labels(column_values)[0])
            if kind == "choice"
            else (bool if kind == "yes_no" else float)(column_values[0])
        )
    return {
        "given": given,
        "risk": round(float(fitted.regression.risks(matrix)[0]), 6),
    }


def _performance(study: Derivation | Validation) -> Iterator[str]:
    if study.auc_corrected is not None:
        yield f"AUC {study.auc_corrected:.3f} once corrected for optimism"
    uncorrected = ", with no correction for optimism" * (study.auc_corrected is None)
    yield f"Apparent AUC {study.auc:.3f} on the patients that it was fitted on{uncorrected}"
    if isinstance(study, Validation):
        held_out = {"on later patients": study.by_time, "with each site left out in turn": study.by_site}
        yield from (f"AUC {parts[-1].auc.value:.3f} {how}" for how, parts in held_out.items() if parts)


def model_file(study: Derivation | Validation, name: str) -> Document:
    """A model with no threshold: it reports a risk, and changes no action until a clinician adds one.

    A column that has the name of one of the product's questions, in any of its units, is not asked twice.
    """
    if name in SHIPPED or not re.fullmatch(r"[a-z][a-z0-9-]{0,47}", name):
        raise StudyError(
            f"A new model needs a name of its own, in lower-case letters, digits and hyphens: not {name!r}."
        )
    if not (fitted := study.fitted):
        raise StudyError("Nothing was fitted, so there is no new model: validate a list of predictors.")
    if isinstance(study, Validation):
        command, method = "validate", "Logistic regression with predictors chosen beforehand"
    else:
        command, method = "derive", f"The method of {type(study).__name__} et al."
    draft, flow = _Draft(dict(fitted.values)), study.flow
    intercept, *weights = fitted.regression.coefficients.values()
    terms = [
        term
        for predictor, rows in zip(fitted.design.predictors, fitted.design.term_rows, strict=True)
        for term in draft.terms(predictor, [weights[row] for row in rows])
    ]
    outcome = one_line(flow.outcome)
    wording = {f"model.{name}.title": name, f"model.{name}.risk": f"The risk of {outcome} is {{risk}}%."}
    document = {
        "format": "oxitriage-model",
        "format_version": 1,
        "name": name,
        "version": f"1+{flow.sha256[:8]}",
        "kind": "logistic",
        "source": f"{method}, on a programme's own patients",
        "outcome": outcome,
        "population": {"description": f"{flow.rows:,} patients, {flow.events:,} with the outcome"},
        "performance": list(_performance(study)),
        "limits": ["Not validated on any other patients"],
        "made": {"by": f"oxitriage study {command}", "cohort_sha256": flow.sha256},
        "inputs": draft.inputs,
        "features": draft.features,
        "fits": [{"name": "local", "intercept": intercept, "terms": terms}],
        "wording": wording | {key: text for key, text in draft.wording.items() if key not in english()},
        "examples": [_example(draft, fitted, quantile) for quantile in (0.25, 0.5, 0.9)],
    }
    model = load_model(document)
    default_pack().switched(on=[model])
    return model.document
