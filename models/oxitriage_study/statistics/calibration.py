"""Calibration: how well predicted risks agree with observed frequencies."""

import math
from dataclasses import dataclass

import numpy as np

from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.intervals import Interval
from oxitriage_study.statistics.newton import SEPARATION_CHANGE, Likelihood, logit

GROUPS = 10


@dataclass(frozen=True)
class RiskGroup:
    rows: int
    events: int
    predicted: float
    observed: Interval


def brier(risks: Floats, outcome: Flags) -> Interval:
    return mean_interval((risks - outcome) ** 2).within(0, 1)


def mean_interval(values: Floats) -> Interval:
    return Interval.around(values.mean(), values.std() / math.sqrt(max(1, len(values) - 1)))


def _last_coefficient(x: Floats, outcome: Flags, offset: Floats | None) -> Interval:
    likelihood, weights = Likelihood(x, outcome), np.ones(1)
    solution = likelihood.maximise(np.zeros((1, len(x))), weights, offset=offset)
    if solution.last_max_change[0] > SEPARATION_CHANGE:
        return Interval()
    _, [information] = likelihood.derivatives(solution.log_odds, weights)
    return Interval.around(solution.coefficients[0, -1], math.sqrt(np.linalg.inv(information)[-1, -1]))


def calibration_intercept(risks: Floats, outcome: Flags) -> Interval:
    """Calibration-in-the-large. Above 0, the risks are too low."""
    return _last_coefficient(np.ones((1, len(risks))), outcome, logit(risks))


def observed_to_expected(risks: Floats, outcome: Flags) -> Interval:
    """Above 1, the risks are too low. The interval is on the log scale, as in Riley 2021."""
    events, expected = int(outcome.sum()), float(risks.sum())
    if not (events and expected):
        return Interval(0.0 if expected else math.nan)
    return Interval.around(math.log(events / expected), math.sqrt((1 - events / len(outcome)) / events)).exp()


def calibration_slope(risks: Floats, outcome: Flags) -> Interval:
    """Under 1, the risks are too extreme. NaN for constant risks, or under perfect separation."""
    log_odds = logit(risks)
    if np.ptp(log_odds) < 1e-9:
        return Interval()
    return _last_coefficient(np.array([np.ones(len(risks)), log_odds - log_odds.mean()]), outcome, None)


def risk_groups(
    risks: Floats, outcome: Flags, groups: int = GROUPS, *, copies: int = 1
) -> tuple[RiskGroup, ...]:
    """Deciles of risk. Tied risks stay together, so there may be fewer groups.

    Where the arrays hold several imputed `copies` end to end, each patient still counts once.
    """
    deciles = np.searchsorted(np.quantile(risks, np.arange(1, groups) / groups), risks)
    sums = zip(*(np.bincount(deciles, weights).tolist() for weights in (None, outcome, risks)), strict=True)
    return tuple(
        RiskGroup(
            round(rows / copies),
            round(events / copies),
            float(expected / rows),
            Interval.of_share(events / copies, rows / copies),
        )
        for rows, events, expected in sums
        if rows
    )
