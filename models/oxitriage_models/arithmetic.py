"""The few operations that differ between one child's numbers and a cohort's columns.

Everything else in the engine is written once, with operators that take either. NaN stands for "not
assessed" throughout. numpy is imported only when a column turns up, which halves the time to assess one
child from the command line.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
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


def rounded(x: Number) -> Number:
    """To the nearest integer, for use as an index."""
    return round(x) if isinstance(x, float | int) else _numpy().rint(x).astype("int64")


def indexable(table: Sequence[float], index: Number) -> Any:
    """A table that this index, or column of indices, can be looked up in."""
    return table if isinstance(index, int) else _numpy().asarray(table)


def always(test: Number) -> bool:
    """Whether it holds for every child."""
    return test if isinstance(test, bool) else bool(test.all())


def in_batches(function: Callable[[Values], Number], values: Values, rows: int) -> Number:
    """Apply a function to one child, or to so many rows of the columns at a time."""
    lengths = {name: len(x) for name, x in values.items() if getattr(x, "ndim", 0)}
    if not (count := max(lengths.values(), default=0)):
        return function(values)
    result = _numpy().empty(count)
    for part in (slice(start, start + rows) for start in range(0, count, rows)):
        result[part] = function({name: x[part] if name in lengths else x for name, x in values.items()})
    return result


def step(x: Number, edges: Sequence[float], levels: Sequence[float]) -> Number:
    """Step function: the level of the last edge at or below x, and missing below the first edge."""
    padded = (MISSING, *levels)
    if isinstance(x, float | int):
        level = padded[bisect_right(edges, x)]
    else:
        level = _numpy().take(padded, _numpy().searchsorted(edges, x, side="right"))
    return where(is_known(x), level, MISSING)
