"""One result from a whole check, and whether a live check may stop.

With two colours each second already weighs all that came before it, so the result is one second's reading,
with its interval. Readings that have no interval, as from another oximeter, must hold steady instead.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from oxitriage_signal.arrays import Flags, Floats, median
from oxitriage_signal.breathing import breathing_rate
from oxitriage_signal.curves import HYPOXIC_PCT, WELL_PCT
from oxitriage_signal.heart_gates import WIDEST_MARGIN
from oxitriage_signal.readings import Readings
from oxitriage_signal.reasons import Reason
from oxitriage_signal.rhythms import NARROW_MARGIN
from oxitriage_signal.steadiness import STEADY_RATIO, in_runs, is_steady

# Half the interval of the ratio that ends a check: 2 points of SpO2 at first, and wider as it drags on.
_PATIENCE_S, _MARGINS = (10, 45), (NARROW_MARGIN, WIDEST_MARGIN)
_LAST_S, _SHOWN_OF_LAST_S = 8, 6
_FEWEST_SHOWN_S, _BEST_S = 3, 5
_WAIT_FOR_PULSE_S = 11  # After that, a rhythm too uneven to count does not hold up the SpO2.
_PULSE_MARGIN, _UNCOUNTED_PULSE_MARGIN = 0.1, 0.065
_CLEAR_SQI = 85
_SWAPPED_RATIO = 1.6  # Under 62%, while its inverse is a well child's.
_AS_GOOD_AS_IT_GETS = (None, Reason.NO_CURVE, Reason.ONE_CHANNEL)
_NO_FAULT = (*_AS_GOOD_AS_IT_GETS, Reason.STARTING)

Interval = tuple[float, float]


@dataclass(frozen=True)
class SpotCheck:
    reason: Reason | None
    """Why the pulse, or else SpO2, is missing."""
    pulse_bpm: float | None = None
    ratio: float | None = None
    spo2_pct: float | None = None
    sqi: float | None = None
    perfusion_pct: float | None = None
    breaths_per_min: float | None = None
    """From the pulse wave once `done`: for `needs_recount` only, never for a decision."""
    good_s: int = 0
    done: bool = False
    """The result is known closely enough, so a live check may stop."""
    spo2_interval_pct: Interval | None = None
    """Holds the truth 95 times in 100, if the curve is right. Like the next, it needs red and infrared."""
    pulse_interval_bpm: Interval | None = None
    pulse_at_s: float | None = None
    """The pulse is the mean of the 8 s before this time."""
    caution: Reason | None = None
    """A sign of a faulty device or file, beside a result."""


def is_done(readings: Readings) -> bool:
    """Whether a live check may stop. It is `spot_check(readings).done`, at a fraction of the cost."""
    if not len(readings.ratio_interval):
        return is_steady(
            readings, np.array([reason in _AS_GOOD_AS_IT_GETS for reason in readings.reason], bool)
        )
    return bool(np.isfinite(readings.ratio[-1]) and _settled(readings, _rough_pulse(readings))[-1])


def spot_check(readings: Readings) -> SpotCheck:
    """Pulse and SpO2 each stand on their own, so an irregular rhythm still has its SpO2."""
    # With no curve there is only the ratio, and from another oximeter only its SpO2.
    shown = np.isfinite(readings.ratio) | np.isfinite(readings.spo2_pct)
    if len(readings.ratio_interval):
        pulse_bpm = _rough_pulse(readings)
        settled = _settled(readings, pulse_bpm)
        done, finished = bool(settled[-1]), bool(settled.any())
        usable = settled if finished else _narrowest(readings, shown)
    else:
        pulse_bpm = np.where(in_runs(np.isfinite(readings.pulse_bpm)), readings.pulse_bpm, np.nan)
        done = finished = is_done(readings)
        usable = in_runs(shown)

    for_oxygen = _low_first(readings.spo2_pct, usable, finished=finished)
    oxygen_s = _typical(np.where(np.isfinite(readings.ratio), -readings.ratio, readings.spo2_pct), for_oxygen)
    for_pulse = for_oxygen & np.isfinite(pulse_bpm)
    for_pulse = for_pulse if for_pulse.any() else in_runs(np.isfinite(pulse_bpm))
    pulse_s = _typical(pulse_bpm, for_pulse)
    good = for_oxygen if for_oxygen.any() else for_pulse
    ratio = _at(readings.ratio, oxygen_s)
    beats = readings.beats_s, readings.beat_rise, readings.beat_drift
    return SpotCheck(
        reason=_reason(readings, has_pulse=pulse_s is not None, has_oxygen=oxygen_s is not None),
        pulse_bpm=_at(pulse_bpm, pulse_s),
        ratio=ratio,
        spo2_pct=_at(readings.spo2_pct, oxygen_s),
        sqi=_median(readings.sqi[good]),
        perfusion_pct=_median(readings.perfusion_pct[good]),
        breaths_per_min=breathing_rate(*beats) if done else None,
        good_s=int((shown if oxygen_s is not None else for_pulse).sum()),
        done=done,
        spo2_interval_pct=_interval_at(readings.spo2_interval_pct, oxygen_s),
        pulse_interval_bpm=_interval_at(readings.pulse_interval_bpm, pulse_s),
        pulse_at_s=_at(readings.t_s, pulse_s),
        caution=_caution(readings, ratio),
    )


def _rough_pulse(readings: Readings) -> Floats:
    """Each second's pulse, or else the middle of its interval, where that is close enough for a spot check.

    A large second hump could be a premature beat, and widens the interval to twice the rate. On a clear wave,
    a pulse that holds steady will then do.
    """
    lowest, highest = readings.pulse_interval_bpm.T
    shown = np.isfinite(readings.pulse_bpm)
    pulse_bpm = np.where(shown, readings.pulse_bpm, (lowest + highest) / 2)
    margin = np.maximum(highest - pulse_bpm, pulse_bpm - lowest) / pulse_bpm
    narrow = margin < np.where(shown, _PULSE_MARGIN, _UNCOUNTED_PULSE_MARGIN)
    steady = np.ptp(_lately(readings.pulse_bpm), axis=1) < _PULSE_MARGIN * pulse_bpm
    pulse_bpm = np.where(narrow | (steady & (readings.sqi > _CLEAR_SQI)), pulse_bpm, np.nan)
    confirmed = np.isfinite(_lately(pulse_bpm)).sum(axis=1) >= _FEWEST_SHOWN_S  # Not one stray second.
    return np.where(confirmed, pulse_bpm, np.nan)


def _settled(readings: Readings, pulse_bpm: Floats) -> Flags:
    """The seconds at which a live check could have stopped."""
    waited_s = np.isfinite(readings.sqi).cumsum()
    narrow = np.diff(readings.ratio_interval)[:, 0] / 2 < np.interp(waited_s, _PATIENCE_S, _MARGINS)
    ratios = _lately(readings.ratio)
    moving = np.fmax.reduce(ratios, axis=1) - np.fmin.reduce(ratios, axis=1) > STEADY_RATIO
    lasting = np.isfinite(ratios).sum(axis=1) >= _SHOWN_OF_LAST_S
    settled: Flags = narrow & lasting & ~moving & (np.isfinite(pulse_bpm) | (waited_s >= _WAIT_FOR_PULSE_S))
    return settled


def _lately(values: Floats) -> Floats:
    """For each second, its value and those just before it."""
    padded = np.concatenate([np.full(_LAST_S - 1, np.nan), values])
    return padded.take(np.arange(len(values))[:, None] + np.arange(_LAST_S))


def _low_first(spo2_pct: Floats, usable: Flags, *, finished: bool) -> Flags:
    """The seconds that the result comes from. Low ones that she has seen are not averaged or doubted away."""
    low, hypoxic = spo2_pct < WELL_PCT, spo2_pct <= HYPOXIC_PCT
    if (_median(spo2_pct[usable]) or WELL_PCT) < WELL_PCT:
        return usable
    if not finished and low.any():
        return low
    shown = hypoxic[np.isfinite(spo2_pct)]
    if len(shown) and (shown.mean() >= 0.25 or shown[-4:].all()):  # For a quarter of the time, or now.
        return hypoxic
    return usable


def _reason(readings: Readings, *, has_pulse: bool, has_oxygen: bool) -> Reason | None:
    if has_pulse and has_oxygen:
        return None if np.isfinite(readings.spo2_pct).any() else Reason.NO_CURVE
    if has_pulse and Reason.ONE_CHANNEL in readings.reason:
        return Reason.ONE_CHANNEL
    faults = Counter(reason for reason in readings.reason if reason and reason not in _NO_FAULT)
    return faults.most_common(1)[0][0] if faults else Reason.TOO_SHORT


def _caution(readings: Readings, ratio: float | None) -> Reason | None:
    if ratio is None:
        return None
    if Reason.OFFSET_STEP in readings.reason:
        return Reason.OFFSET_STEP
    return Reason.SWAPPED if ratio > _SWAPPED_RATIO else None


def _narrowest(readings: Readings, shown: Flags) -> Flags:
    """The best few seconds of a check that never finished, if enough were shown."""
    best = (
        np.diff(readings.ratio_interval)[:, 0].argsort(kind="stable").argsort() < _BEST_S
    )  # NaN sorts last.
    return np.asarray(best & shown & (shown.sum() >= _FEWEST_SHOWN_S))


def _typical(values: Floats, chosen: Flags) -> int | None:
    """The chosen second with the median value; of two, the lower."""
    seconds = np.flatnonzero(chosen)
    return (
        int(seconds[values[seconds].argsort(kind="stable")[(len(seconds) - 1) // 2]])
        if len(seconds)
        else None
    )


def _at(values: Floats, second: int | None) -> float | None:
    return None if second is None or np.isnan(values[second]) else float(values[second])


def _interval_at(intervals: Floats, second: int | None) -> Interval | None:
    if second is None or not len(intervals) or np.isnan(intervals[second, 0]):
        return None
    return float(intervals[second, 0]), float(intervals[second, 1])


def _median(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return float(median(known)) if len(known) else None
