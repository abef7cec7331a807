"""Discrimination: the area under the ROC curve (AUC), with DeLong's variance and paired test."""

import math
from dataclasses import dataclass

import numpy as np

from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.intervals import Interval, two_sided_p

# Log odds closer than this are tied: the same answers can round differently in a matrix product.
_TIE_WIDTH = 2.0**-24


@dataclass(frozen=True)
class AucDifference:
    difference: Interval
    z: float
    p: float


def _share_below(scores: Floats, others: Floats) -> Floats:
    order, ranked = np.argsort(scores), np.sort(others)
    sorted_scores, shares = scores[order], np.empty(len(scores))
    shares[order] = np.searchsorted(ranked, sorted_scores, "left") + np.searchsorted(
        ranked, sorted_scores, "right"
    )
    return shares / (2 * len(others))


def auc(scores: Floats, outcome: Flags) -> float:
    if outcome.all() or not outcome.any():
        return math.nan
    return float(_share_below(scores[outcome], scores[~outcome]).mean())


def delong(scores: Floats, outcome: Flags) -> tuple[Floats, Floats]:
    """The AUC of each row of scores, and their covariance. It needs two patients of each kind."""
    events = np.array([_share_below(row[outcome], row[~outcome]) for row in scores])
    others = np.array([_share_below(row[~outcome], row[outcome]) for row in scores])
    covariance = np.cov(events) / events.shape[1] + np.cov(others) / others.shape[1]
    return events.mean(axis=1), np.atleast_2d(covariance)


def _has_two_of_each(outcome: Flags) -> bool:
    return bool(2 <= outcome.sum() <= len(outcome) - 2)


def auc_interval(scores: Floats, outcome: Flags) -> Interval:
    if not _has_two_of_each(outcome):
        return Interval(auc(scores, outcome))
    aucs, covariance = delong(scores[None], outcome)
    return Interval.around(aucs[0], math.sqrt(covariance[0, 0])).within(0, 1)


def compare_aucs(scores: Floats, other_scores: Floats, outcome: Flags) -> AucDifference:
    """DeLong's paired test of the first AUC less the second."""
    if not _has_two_of_each(outcome):
        return AucDifference(Interval(), math.nan, math.nan)
    (first, second), covariance = delong(np.array([scores, other_scores]), outcome)
    error = math.sqrt(max(0, covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1]))
    z = float(first - second) / error if error else 0.0 if first == second else math.nan
    return AucDifference(Interval.around(first - second, error), z, two_sided_p(z))


def weighted_aucs(log_odds: Floats, outcome: Flags, weights: Floats) -> tuple[float, float]:
    """The AUC in a bootstrap resample (given as row counts) and in the original rows, from one sort."""
    keys = np.rint(log_odds / _TIE_WIDTH)
    order = np.argsort(keys)
    keys, is_event, weights = keys[order], outcome[order], weights[order]
    events, others = np.flatnonzero(is_event), np.flatnonzero(~is_event)
    below, up_to = (np.searchsorted(keys[others], keys[events], side) for side in ("left", "right"))
    cumulative_weights = np.zeros(len(others) + 1)
    np.cumsum(weights[others], out=cumulative_weights[1:])
    event_weights = weights[events]
    in_resample = (
        event_weights
        @ (cumulative_weights[below] + cumulative_weights[up_to])
        / (2 * event_weights.sum() * cumulative_weights[-1])
    )
    return float(in_resample), float((below.sum() + up_to.sum()) / (2 * len(events) * len(others)))


def operating_points(scores: Floats, outcome: Flags) -> tuple[Floats, Floats, Floats]:
    """The ROC curve: each distinct score from the highest, with its true and false positive rates."""
    levels, inverse = np.unique(-scores, return_inverse=True)
    events, others = (
        np.bincount(inverse[kind], minlength=len(levels)).cumsum() for kind in (outcome, ~outcome)
    )
    return -levels, events / events[-1], others / others[-1]
