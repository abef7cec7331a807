"""Rubin's rules, which combine the results from several imputed copies of a cohort."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np

from oxitriage_study.statistics.arrays import Floats
from oxitriage_study.statistics.fitting import Coefficient, Regression
from oxitriage_study.statistics.intervals import Z_95, Interval

Result = TypeVar("Result")


@dataclass(frozen=True)
class Pooled:
    estimate: Interval
    standard_error: float
    p: float
    missing_information: float
    """The fraction of missing information: the share of the variance that is due to imputation."""


def pool(estimates: Floats, standard_errors: Floats) -> Pooled:
    """Rubin's rules, with his degrees of freedom."""
    from scipy.special import stdtr, stdtrit  # Complete cases are validated without scipy.

    count, mean = len(estimates), float(estimates.mean())
    between = (1 + 1 / count) * float(estimates.var(ddof=1)) if count > 1 else 0.0
    variance = float(np.mean(standard_errors**2)) + between
    if not variance:
        return Pooled(Interval(mean, mean, mean), 0.0, float(mean == 0), 0.0)
    share, error = between / variance, math.sqrt(variance)
    degrees_of_freedom = max(1, count - 1) / max(share, 1e-6) ** 2
    half_width = float(stdtrit(degrees_of_freedom, 0.975)) * error
    return Pooled(
        Interval(mean, mean - half_width, mean + half_width),
        error,
        float(2 * stdtr(degrees_of_freedom, -abs(mean) / error)),
        share,
    )


def pool_intervals(intervals: Sequence[Interval]) -> Interval:
    """Rubin's rules for each end by itself, so that a skewed interval such as Wilson's stays skewed."""
    values, lows, highs = np.array(
        [(interval.value, interval.low, interval.high) for interval in intervals]
    ).T
    below, above = (pool(values, (ends - values) / Z_95).estimate for ends in (lows, highs))
    return Interval(below.value, below.low, above.high)


def pool_figures(results: Sequence[Result]) -> Result:
    """Pools results of one shape: intervals by Rubin's rules, and other figures by their mean.

    Names, counts and arrays are those of the first.
    """
    copies: Sequence[Any] = results
    pooled = first = copies[0]
    if len(copies) == 1:
        return results[0]
    if isinstance(first, Interval):
        pooled = pool_intervals(copies)
    elif is_dataclass(first) and not isinstance(first, type):
        names = (member.name for member in fields(first))
        pooled = replace(
            first, **{name: pool_figures([getattr(copy, name) for copy in copies]) for name in names}
        )
    elif isinstance(first, tuple):
        pooled = tuple(pool_figures(items) for items in zip(*copies, strict=True))
    elif isinstance(first, float) and np.ptp(copies) != 0:
        pooled = float(np.mean(copies))
    result: Result = pooled
    return result


def pool_terms(regressions: Sequence[Regression]) -> dict[str, Pooled]:
    return {
        copies[0].term: pool(*np.array([(copy.value, copy.standard_error) for copy in copies]).T)
        for copies in zip(*(regression.terms for regression in regressions), strict=True)
    }


def pool_regressions(regressions: Sequence[Regression]) -> Regression:
    """The deviance, AIC and BIC are means over the copies."""
    if (count := len(regressions)) == 1:
        return regressions[0]
    between = np.cov([regression.weights for regression in regressions], rowvar=False)
    within = np.mean([regression.covariance for regression in regressions], axis=0)
    terms = (
        Coefficient(term, pooled.estimate.value, pooled.standard_error, pooled.estimate.exp(), pooled.p)
        for term, pooled in pool_terms(regressions).items()
    )
    means = pool_figures([replace(regression, terms=()) for regression in regressions])
    return replace(means, terms=tuple(terms), covariance=within + (1 + 1 / count) * between)
