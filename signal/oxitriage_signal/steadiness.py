"""How far to trust readings that come with no interval: a pulse from one channel, or another oximeter's."""

import numpy as np

from oxitriage_signal.arrays import Flags
from oxitriage_signal.readings import Readings

STEADY_SPO2_PCT, STEADY_RATIO = 3, 0.09  # About the same, on a usual curve.

_STEADY_S = 10
_WITHIN_S = 15  # Good seconds count only where they come together, not strewn over a bad minute.
_FEWEST_GOOD_S, _ENOUGH_GOOD_S = 4, 8
_STEADY_PULSE = 0.25


def in_runs(good: Flags) -> Flags:
    """The good seconds that lie in some 15 s with enough of them: eight, or half of a short recording."""
    if not good.any():
        return good
    stretch, enough = np.ones(_WITHIN_S), min(max(len(good) // 2, _FEWEST_GOOD_S), _ENOUGH_GOOD_S)
    return good & (np.convolve(np.convolve(good, stretch) >= enough, stretch, "valid") > 0)


def is_steady(readings: Readings, good: Flags) -> bool:
    """Whether the last second and nine more of the last 15 are good, and agree."""
    last = np.flatnonzero(good)[-_STEADY_S:]
    if len(last) < _STEADY_S or not good[-1] or len(good) - last[0] > _WITHIN_S:
        return False
    pulse_bpm = readings.pulse_bpm[last]
    spo2_varies = np.ptp(readings.spo2_pct[last]) > STEADY_SPO2_PCT  # NaN does not.
    return bool(np.ptp(pulse_bpm) <= _STEADY_PULSE * pulse_bpm.mean() and not spo2_varies)
