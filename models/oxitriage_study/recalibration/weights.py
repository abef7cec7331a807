"""Writes new coefficients into a logistic model's document."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from oxitriage_models import ModelError
from oxitriage_models.documents import Document
from oxitriage_models.fields import read_fields
from oxitriage_models.logistic import Logistic
from oxitriage_models.terms import read_features, restricted_cubic
from oxitriage_study.statistics.arrays import Floats


def _rounded(value: float) -> float:
    return float(f"{value:.10g}")


def weights_of(fit: Document) -> list[float]:
    """The intercept, then every term's weights."""
    return [
        fit["intercept"],
        *(weight for term in fit["terms"] for weight in term.get("weights") or [term["weight"]]),
    ]


def with_weights(fit: Document, weights: Sequence[float]) -> dict[str, Any]:
    remaining = map(_rounded, weights)
    intercept = next(remaining)
    terms = [
        term
        | (
            {"weights": [next(remaining) for _ in term["weights"]]}
            if "weights" in term
            else {"weight": next(remaining)}
        )
        for term in fit["terms"]
    ]
    return {**fit, "intercept": intercept, "terms": terms}


def recalibrated_fit(fit: Document, *, intercept: float, slope: float) -> dict[str, Any]:
    first, *rest = (slope * weight for weight in weights_of(fit))
    return with_weights(fit, [intercept + first, *rest])


def term_names(fit: Document) -> list[str]:
    """One for each weight after the intercept."""
    names = []
    for term in fit["terms"]:
        name = term["of"] if isinstance(term["of"], str) else ":".join(term["of"])
        names += [name + "'" * index for index in range(len(term.get("weights", [0])))]
    return names


def compared(old: Document, new: Document) -> dict[str, dict[str, tuple[float, float]]]:
    """By fit for the model's own outcome, and by term: the old weight and the new."""
    old_weights, changes = {fit["name"]: weights_of(fit) for fit in old["fits"]}, {}
    for fit in new["fits"]:
        if not fit.get("other_outcome"):
            pairs = zip(old_weights[fit["name"]], weights_of(fit), strict=True)
            changes[fit["name"]] = dict(zip(["intercept", *term_names(fit)], pairs, strict=True))
    return changes


def term_matrix(document: Document, fit: Document, inputs: Mapping[str, Floats], rows: int) -> Floats:
    """A row for each weight after the intercept, with NaN for a patient who lacks an input."""
    fields = read_fields(document["inputs"])
    features = read_features(document.get("features", {}), fields.values())
    values = {
        key: encoded
        for name, column in inputs.items()
        for key, encoded in fields[name].encode(column).items()
    }

    def columns(term: Document) -> Iterator[Floats]:
        if term["kind"] == "product":
            yield features[term["of"][0]].of(values) * features[term["of"][1]].of(values)
        elif term["kind"] == "spline":
            yield from restricted_cubic(features[term["of"]].of(values), tuple(term["knots"]))
        else:
            yield features[term["of"]].of(values)

    return np.array([np.broadcast_to(column, rows) for term in fit["terms"] for column in columns(term)])


def with_scales(document: Document, scales: Mapping[str, Document]) -> dict[str, Any]:
    """A copy that standardises inputs by a site's mean and standard deviation, not the published ones."""
    scaled = dict(copy.deepcopy(document))
    for feature in scaled.get("features", {}).values():
        if feature["kind"] == "scale" and feature["of"] in scales:
            feature |= scales[feature["of"]]
            scaled["inputs"][feature["of"]]["reference"] = feature["centre"]
    return scaled


def with_updated_examples(document: Document) -> dict[str, Any]:
    """Rescore the worked examples, dropping any that needs a fit or a setting that was removed."""
    fields, examples = read_fields(document["inputs"]), []
    for example in document["examples"]:
        try:
            engine = Logistic(document, fields, example.get("settings", {}))
        except ModelError:
            continue
        given = example["given"].items()
        values = {
            key: value
            for name, answer in given
            for key, value in fields[name].encode(fields[name].number(answer)).items()
        }
        if (risk := float(engine.estimate(values).risk)) == risk:
            examples.append({**example, "risk": round(risk, 6)})
    return {**document, "examples": examples}
