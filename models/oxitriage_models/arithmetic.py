"""The few operations that differ between one child's numbers and a cohort's columns.

Everything else in the engine is written once, with operators that take either. NaN stands for "not
assessed" throughout. numpy is imported only when a column turns up, which halves the time to assess one
child from the command line.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

Number: TypeAlias = Any
"""A float, or a numpy array with one for each child."""
Values: TypeAlias = Mapping[str, Number]

MISSING = math.nan


def _numpy() -> Any:
    import numpy

    return numpy


def is_missing(x: Number) -> Number:
    return x != x


def is_known(x: Number) -> Number:
    return x == x


def where(test: Number, then: Number, otherwise: Number) -> Number:
    if isinstance(test, bool):
        return then if test else otherwise
    return _numpy().where(test, then, otherwise)


def negate(test: Number) -> Number:
    return test ^ True


def positive_part(x: Number) -> Number:
    return (x + abs(x)) / 2


def clip(x: Number, lowest: float, highest: float) -> Number:
    return where(x < lowest, lowest, where(x > highest, highest, x))


def apply(function: str, x: Number) -> Number:
    """Call the function of this name from `math` for a scalar, or from numpy for an array."""
    return getattr(math if isinstance(x, float | int) else _numpy(), function)(x)


def log(x: Number) -> Number:
    return apply("log", where(x > 0, x, MISSING))


def logit(probability: Number) -> Number:
    return log(probability) - log(1 - probability)


def expit(log_odds: Number) -> Number:
    return 1 / (1 + apply("exp", -clip(log_odds, -700, 700)))


def step(x: Number, edges: Sequence[float], levels: Sequence[float]) -> Number:
    """Step function: the level of the last edge at or below x, and missing below the first edge."""
    padded = (MISSING, *levels)
    if isinstance(x, float | int):
        level = padded[bisect_right(edges, x)]
    else:
        level = _numpy().take(padded, _numpy().searchsorted(edges, x, side="right"))
    return where(is_known(x), level, MISSING)
