"""The pieces of every logistic model: features derived from inputs, and terms that sum to the log odds."""

import math
from collections import ChainMap
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from oxitriage_models.arithmetic import MISSING, Number, Values, log, positive_part, step
from oxitriage_models.conditions import require_increasing
from oxitriage_models.documents import Document
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Field, field_of


class Feature(NamedTuple):
    """A number that terms use, as a function of one input."""

    input: str
    of: Callable[[Values], Number]
    is_linear: bool


class Term(NamedTuple):
    inputs: tuple[str, ...]
    of: Callable[[Values], Number]
    is_linear: bool = False
    """Whether it is linear in its single input."""


def restricted_cubic(x: Number, knots: tuple[float, ...]) -> list[Number]:
    """Restricted cubic spline basis, scaled as R's `rms::rcs`: x, then a column for all but two knots."""
    first, penultimate, last = knots[0], knots[-2], knots[-1]

    def cube(knot: float) -> Number:
        beyond = positive_part(x - knot)
        return beyond * beyond * beyond

    def column(knot: float) -> Number:
        tail = cube(last) * (penultimate - knot) - cube(penultimate) * (last - knot)
        return (cube(knot) + tail / (last - penultimate)) / (last - first) / (last - first)

    return [x, *map(column, knots[:-2])]


def _transform(document: Document) -> Callable[[Number], Number]:
    match document:
        case {"kind": "scale", "centre": centre, "per": per}:
            return lambda x: (x - centre) / per
        case {"kind": "log10", "inside": [offset, slope], "outside": [shift, scale]}:
            return lambda x: shift + scale * log(offset + slope * x) / math.log(10)
        case _:
            edges = require_increasing(tuple(document["edges"]), "A feature's edges")
            return lambda x: step(x, edges, edges)


def _find(name: str, features: Mapping[str, Feature]) -> Feature:
    if name not in features:
        raise ModelError(f"{name} is neither an input nor an earlier feature.")
    return features[name]


def _input(name: str) -> Feature:
    return Feature(field_of(name), lambda values: values.get(name, MISSING), name == field_of(name))


def _derived(source: Feature, document: Document) -> Feature:
    transform, is_linear = _transform(document), source.is_linear and document["kind"] == "scale"
    return Feature(source.input, lambda values: transform(source.of(values)), is_linear)


def read_features(documents: Document, inputs: Collection[Field]) -> dict[str, Feature]:
    """The inputs themselves, then the features that a model file derives from them."""
    features = {name: _input(name) for field in inputs for name in field.encode(MISSING)}
    for name, document in documents.items():
        if name in features:
            raise ModelError(f"The feature {name} has the name of an input.")
        features[name] = _derived(_find(document["of"], features), document)
    return features


def read_term(document: Document, features: Mapping[str, Feature]) -> Term:
    if document["kind"] == "product":
        a, b = (_find(name, features) for name in document["of"])
        inputs = tuple(dict.fromkeys((a.input, b.input)))
        return Term(inputs, lambda values: document["weight"] * a.of(values) * b.of(values))
    feature = _find(document["of"], features)
    if document["kind"] == "linear":
        return Term(
            (feature.input,), lambda values: document["weight"] * feature.of(values), feature.is_linear
        )
    knots, weights = require_increasing(tuple(document["knots"]), "A spline's knots"), document["weights"]
    if len(weights) != len(knots) - 1:
        raise ModelError(f"The spline of {document['of']} needs one weight fewer than it has knots.")

    def spline(values: Values) -> Number:
        basis = restricted_cubic(feature.of(values), knots)
        return sum(weight * column for weight, column in zip(weights, basis, strict=True))

    return Term((feature.input,), spline)


class Fit(NamedTuple):
    """One set of coefficients. `slope` is 1 until a recalibration changes it."""

    name: str
    intercept: float
    terms: tuple[Term, ...]
    slope: float = 1

    @classmethod
    def read(cls, document: Document, features: Mapping[str, Feature]) -> "Fit":
        terms = tuple(read_term(term, features) for term in document["terms"])
        return cls(document["name"], document["intercept"], terms)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for term in self.terms for name in term.inputs))

    def log_odds(self, values: Values) -> Number:
        """Missing wherever an input is."""
        return self.intercept + self.slope * sum(term.of(values) for term in self.terms)

    def recalibrated(self, *, intercept: float, slope: float) -> "Fit":
        return self._replace(intercept=intercept + slope * self.intercept, slope=slope * self.slope)

    def require_defined(self, inputs: Mapping[str, Field]) -> None:
        """Features are monotone, so a fit that is finite at the ends of each range is so between them."""
        usual = reference_values(inputs)
        for term in self.terms:
            for name, end in [
                (input_name, limit) for input_name in term.inputs for limit in inputs[input_name].range
            ]:
                if not math.isfinite(term.of(ChainMap(inputs[name].encode(end), usual))):
                    raise ModelError(f"The fit {self.name} has no value where {name} is {end:g}.")


def reference_values(inputs: Mapping[str, Field]) -> dict[str, float]:
    return {name: value for field in inputs.values() for name, value in field.encode(field.reference).items()}
