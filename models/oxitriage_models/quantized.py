"""Quantises the admission model for the fixed-point kernel, and bounds the error and the integer range."""

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from oxitriage_models import kernel
from oxitriage_models.arithmetic import MISSING, Number, Values, indexable, is_known, rounded, where
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Field
from oxitriage_models.terms import Fit

TOLERANCE = 0.0005
MAX_TABLE = 20_000

_ONE = 1 << kernel.LOGIT_BITS
_MAX_SUM = (
    (1 << 30) - 1 - 2 * kernel.MAX_LOG_ODDS * _ONE
)  # The largest small integer, less the kernel's offset.
_LOGISTIC_ERROR = 2e-5  # Interpolation (1.2e-5), the clamp and rounding.


@cache
def logistic_table() -> tuple[int, ...]:
    steps = 1 << kernel.STEP_BITS
    entries = range(-kernel.MAX_LOG_ODDS * steps, kernel.MAX_LOG_ODDS * steps + 1)
    return tuple(round(kernel.RISK_ONE / (1 + math.exp(-entry / steps))) for entry in entries)


def _tenths(field: Field, value: Number) -> Number:
    return rounded(10 * value) - round(10 * field.range[0])


class Quantized(NamedTuple):
    """The arguments of `kernel.log_odds`."""

    inputs: tuple[Field, ...]
    intercept: int
    weights: tuple[tuple[int, int], ...]
    tables: tuple[tuple[int, tuple[int, ...]], ...]

    def risk_range(self, values: Values) -> tuple[Number, Number]:
        """The lowest and highest risk while each missing input ranges over its usual values.

        With none missing the two are the same. Inputs must be within their ranges.
        """
        lowest, highest = [], []
        for position, field in enumerate(self.inputs):
            value = values.get(field.name, MISSING)
            is_given = is_known(value)
            tenths = _tenths(field, where(is_given, value, field.reference))
            best, worst = (tenths, tenths) if is_given is True else self._usual_extremes(position)
            lowest.append(where(is_given, tenths, best))
            highest.append(where(is_given, tenths, worst))
        return self._risk(lowest), self._risk(highest)

    def _usual_extremes(self, position: int) -> tuple[int, int]:
        """The usual values of an input, in tenths, that give the lowest and the highest risk."""
        field = self.inputs[position]
        low, high = (_tenths(field, end) for end in field.usual)
        if table := dict(self.tables).get(position):
            ordered = sorted(range(low, high + 1), key=table.__getitem__)
            return ordered[0], ordered[-1]
        return (high, low) if dict(self.weights)[position] < 0 else (low, high)

    def _risk(self, tenths: list[Number]) -> Number:
        tables = [(position, indexable(table, tenths[position])) for position, table in self.tables]
        total = kernel.log_odds(tenths, self.intercept, self.weights, tables)
        return kernel.risk(total, indexable(logistic_table(), total)) / kernel.RISK_ONE


def quantize(fit: Fit, inputs: Mapping[str, Field]) -> Quantized:
    """A linear input gets a weight, and any other a lookup table."""
    if any(len(term.inputs) > 1 for term in fit.terms):
        raise ModelError("The admission model cannot have a product of two inputs.")
    fields = tuple(inputs[name] for name in fit.inputs)
    intercept, error, max_sum = fit.intercept * _ONE, 0.5, 0
    weights, tables = [], []
    for position, field in enumerate(fields):
        terms = [term for term in fit.terms if term.inputs == (field.name,)]
        last = _tenths(field, field.range[1])
        is_linear = all(term.is_linear for term in terms)
        if not 0 < last <= (_MAX_SUM if is_linear else MAX_TABLE):
            raise ModelError(f"The range of {field.name} does not suit the admission model's tables.")
        start = round(10 * field.range[0])
        points = (
            field.encode((start + tenth) / 10) for tenth in ((0, last) if is_linear else range(last + 1))
        )
        exact = [fit.slope * _ONE * sum(term.of(point) for term in terms) for point in points]
        if not all(abs(added) < 1e15 for added in exact):
            raise ModelError(
                f"The admission model has no usable value somewhere in the range of {field.name}."
            )
        intercept += exact[0]
        if is_linear:
            weight = round((exact[1] - exact[0]) / last)
            weights.append((position, weight))
            error += abs(weight * last - (exact[1] - exact[0]))
            max_sum += abs(weight * last)
        else:
            table = tuple(round(added - exact[0]) for added in exact)
            tables.append((position, table))
            error += 0.5
            max_sum += max(map(abs, table))
    if abs(intercept) + max_sum >= _MAX_SUM:
        raise ModelError("The admission model's coefficients are too large for 31-bit integers.")
    # The logistic's slope is at most 1/4, which turns an error in log odds into one in risk.
    if error / _ONE / 4 + _LOGISTIC_ERROR > TOLERANCE:
        raise ModelError(f"The admission model cannot be held within {TOLERANCE} in integers.")
    return Quantized(fields, round(intercept), tuple(weights), tuple(tables))
