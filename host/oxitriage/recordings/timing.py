"""Estimates the sampling rate from a column of times, and each row's index among evenly spaced samples.

There are two kinds of timestamp. A device's clock ticks evenly, so a step of two periods is one lost row. A
computer stamps rows on arrival, in bursts and often rounded, so a loss is an unusually long pause that the
following rows do not make up.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_LONG_PAUSE = 1.75  # times the longest usual step
_NEAR_ROWS = 1000
_WINDOW_S = 10.0
_MAX_WINDOWS = 1_000_000
_STALLED_SHARE = 0.1  # the share of rows that may be off the fitted line, delayed by a busy computer


@dataclass(frozen=True)
class Spacing:
    period: float  # in the times' own unit
    indices: Floats  # each row's sample number
    usual_step: float  # the longest step that is not a loss


def spacing_of(times: Floats) -> Spacing:
    """The times must never fall, and must rise at least twice."""
    return _device_clock_spacing(np.diff(times)) or _arrival_time_spacing(times - times[0])


def _device_clock_spacing(steps: Floats) -> Spacing | None:
    usual = float(np.median(steps))
    single = (steps >= 0.7 * usual) & (steps <= 1.3 * usual)
    if usual == 0 or single.mean() < 0.8 or (steps < 0.5 * usual).mean() > 0.001:
        return None
    if (~single).sum() >= max(10, 0.01 * len(steps)) and steps.sum(where=~single) > steps.sum(where=single):
        return None  # bursts, with more time between them than within
    period = float(steps.mean(where=single))
    counts = np.append(0, steps)
    np.rint(np.divide(counts, period, out=counts), out=counts)  # in place, as there may be 50 million
    np.maximum(counts[1:], 1, out=counts[1:])
    # Rounded timestamps also skip a period now and then, but at regular intervals, unlike real losses.
    skip_intervals = np.diff(np.flatnonzero(counts > 1))
    if (
        len(skip_intervals) >= 10
        and counts.max() == 2
        and np.ptp(skip_intervals) <= 1
        and skip_intervals.max() < 100
    ):
        return None
    return Spacing(period, np.cumsum(counts, out=counts), period)


def _arrival_time_spacing(times: Floats) -> Spacing:
    steps = np.diff(times)
    distinct = np.flatnonzero(steps) + 1  # Of rows with equal times, only the first is accurate.
    usual = float(np.quantile(steps[distinct - 1], 0.99, method="lower"))
    lag = min(max(len(distinct) // 4, 1), _NEAR_ROWS)
    # Losses only lengthen a span, so estimate the period from the lower quartile.
    spans = (times[distinct[lag:]] - times[distinct[:-lag]]) / (distinct[lag:] - distinct[:-lag])
    rough_period = float(np.quantile(spans, 0.25))

    # After a stall the rows catch up. After a loss they stay late.
    late = times / rough_period - np.arange(len(times))
    lost, since = np.zeros(len(times)), 0
    for row in (np.flatnonzero(steps > _LONG_PAUSE * usual) + 1).tolist():
        near = int(min(2 * steps[row - 1] / rough_period, _NEAR_ROWS)) + 1
        behind = late[row : row + near].min() - late[max(row - near, since) : row].min()
        if behind >= max(usual / rough_period / 2, 0.5):
            lost[row], since = round(behind), row

    # Least squares with a common slope, and a separate intercept for each unbroken segment.
    segment = np.unique(np.cumsum(lost)[distinct], return_inverse=True)[1]
    rows = distinct - (np.bincount(segment, distinct) / np.bincount(segment))[segment]
    period = float(rows @ (times[distinct] - times[0]) / (rows @ rows)) if rows.any() else rough_period
    return Spacing(period, np.cumsum(lost + 1) - 1, max(usual, period))


def has_constant_rate(times: Floats, spacing: Spacing, rate_hz: float) -> bool:
    """Whether one rate fits the whole file. If not, the pulse rate would be wrong in part of it."""
    lag = min(round(_WINDOW_S * rate_hz), len(times) - 1)
    starts = np.arange(0, len(times) - lag, len(times) // _MAX_WINDOWS + 1)
    expected = (spacing.indices[starts + lag] - spacing.indices[starts]) * spacing.period
    is_off = (
        np.abs(times[starts + lag] - times[starts] - expected) > 0.02 * expected + 1.5 * spacing.usual_step
    )
    return bool(is_off.mean() <= _STALLED_SHARE)
