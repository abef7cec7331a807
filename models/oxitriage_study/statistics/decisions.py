"""Threshold measures: sensitivity, specificity, net benefit and reclassification.

A patient is referred whose risk is at the threshold or above it, as in the product.
"""

import math
from dataclasses import dataclass

import numpy as np

from oxitriage_study.errors import StudyError
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.calibration import mean_interval
from oxitriage_study.statistics.discrimination import operating_points
from oxitriage_study.statistics.intervals import Interval


@dataclass(frozen=True)
class AtThreshold:
    threshold: float
    referred_per_100: float
    missed_per_100: float
    sensitivity: Interval
    specificity: Interval
    positive_predictive_value: Interval
    negative_predictive_value: Interval
    positive_likelihood_ratio: Interval
    negative_likelihood_ratio: Interval
    net_benefit: float
    net_benefit_of_referring_all: float


@dataclass(frozen=True)
class Reclassification:
    """Pencina's net reclassification (NRI) and integrated discrimination (IDI) improvements."""

    threshold: float
    events_gain: float
    """The share of those with the outcome who move up across the threshold, less those who move down."""
    others_gain: float
    nri: Interval
    idi: Interval


def net_benefit(
    true_positives: Floats | float, false_positives: Floats | float, threshold: Floats | float
) -> Floats:
    """Net benefit per patient. False positives are weighted by the threshold's odds."""
    return np.asarray(true_positives - false_positives * threshold / (1 - threshold), dtype=float)


def require_threshold(threshold: float) -> float:
    if not 0 < threshold < 1:
        raise StudyError(f"A threshold is a risk between 0 and 1, such as 0.25, and {threshold:g} is not.")
    return threshold


def at_threshold(risks: Floats, outcome: Flags, threshold: float) -> AtThreshold:
    return of_flagged(risks >= require_threshold(threshold), outcome, threshold)


def of_flagged(referred: Flags, outcome: Flags, threshold: float) -> AtThreshold:
    """For patients who were flagged in any way. `threshold` weighs the net benefit."""
    rows, events = len(outcome), int(outcome.sum())
    others, true_positives, false_positives = (
        rows - events,
        int((referred & outcome).sum()),
        int((referred & ~outcome).sum()),
    )
    false_negatives, true_negatives = events - true_positives, others - false_positives
    return AtThreshold(
        threshold=threshold,
        referred_per_100=100 * (true_positives + false_positives) / rows,
        missed_per_100=100 * false_negatives / rows,
        sensitivity=Interval.of_share(true_positives, events),
        specificity=Interval.of_share(true_negatives, others),
        positive_predictive_value=Interval.of_share(true_positives, true_positives + false_positives),
        negative_predictive_value=Interval.of_share(true_negatives, true_negatives + false_negatives),
        positive_likelihood_ratio=Interval.of_ratio(true_positives, events, false_positives, others),
        negative_likelihood_ratio=Interval.of_ratio(false_negatives, events, true_negatives, others),
        net_benefit=float(net_benefit(true_positives / rows, false_positives / rows, threshold)),
        net_benefit_of_referring_all=float(net_benefit(events / rows, others / rows, threshold)),
    )


def decision_curve(risks: Floats, outcome: Flags, thresholds: Floats) -> Floats:
    """The net benefit at each threshold."""
    true_positives, false_positives = (
        (kind.sum() - np.searchsorted(np.sort(risks[kind]), thresholds)) / len(risks)
        for kind in (outcome, ~outcome)
    )
    return net_benefit(true_positives, false_positives, thresholds)


def rounded_down(risk: float) -> float:
    """Round down to three significant figures, so that a threshold still flags the patient who set it."""
    decimals = 2 - math.floor(math.log10(max(risk, 1e-12)))
    return min(0.999, max(1e-12, math.floor(risk * 10**decimals) / 10**decimals))


def threshold_for_sensitivity(risks: Floats, outcome: Flags, sensitivity: float) -> float:
    """The highest threshold that reaches this sensitivity."""
    if not 0 < sensitivity <= 1:
        raise StudyError(f"A sensitivity is a share up to 1, such as 0.85, and {sensitivity:g} is not.")
    levels, sensitivities, _ = operating_points(risks, outcome)
    return rounded_down(levels[np.argmax(sensitivities >= sensitivity - 1e-12)])


def threshold_for_cost(missed_cost: float) -> float:
    """The cost-minimising threshold for calibrated risks, if a miss costs `missed_cost` false positives."""
    if not 0 < missed_cost < 1e6:
        raise StudyError(f"The cost of a miss is a number of needless referrals, and {missed_cost:g} is not.")
    return rounded_down(1 / (1 + missed_cost))


def best_weighted_threshold(risks: Floats, outcome: Flags, event_weight: float) -> float:
    """The threshold that maximises `event_weight` x true positives + true negatives."""
    levels, sensitivities, false_positive_rates = operating_points(risks, outcome)
    return rounded_down(
        levels[
            np.argmax(event_weight * sensitivities * outcome.sum() - false_positive_rates * (~outcome).sum())
        ]
    )


def _gain(changes: Floats, outcome: Flags) -> tuple[float, float, Interval]:
    up, down = mean_interval(changes[outcome]), mean_interval(-changes[~outcome])
    total, half_width = up.value + down.value, math.hypot(up.high - up.value, down.high - down.value)
    return up.value, down.value, Interval(total, total - half_width, total + half_width)


def reclassification(new: Floats, old: Floats, outcome: Flags, threshold: float) -> Reclassification:
    moves = (new >= require_threshold(threshold)).astype(float) - (old >= threshold)
    return Reclassification(threshold, *_gain(moves, outcome), idi=_gain(new - old, outcome)[2])
