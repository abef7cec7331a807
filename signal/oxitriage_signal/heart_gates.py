"""Whether the heart's ratio and rate, as found from two colours, are known closely enough to be shown."""

from dataclasses import dataclass

import numpy as np

from oxitriage_signal.arrays import Flags, Floats
from oxitriage_signal.count_gates import is_counted, is_pulse_shaped
from oxitriage_signal.counting import Count
from oxitriage_signal.curves import HYPOXIC_PCT, WELL_PCT, Curve
from oxitriage_signal.rhythms import NARROW_MARGIN, Heart
from oxitriage_signal.windows import Windows

WIDEST_MARGIN = 2 * NARROW_MARGIN
"""Half the widest interval of a ratio that is shown: 4 points of SpO2 on a usual curve."""

_WIDEST_WITHOUT_CURVE = 0.2  # No decision rests on a bare ratio, and it comes with its interval.
_PRESENT, _PRESENT_IF_COUNTED = 0.995, 0.5
_RATE_MARGIN = 0.05


def is_ratio_known(heart: Heart, curve: Curve | None) -> Flags:
    if curve is None:
        return heart.ratio_margin < _WIDEST_WITHOUT_CURVE * np.maximum(heart.ratio, 1)
    narrow = heart.ratio_margin < WIDEST_MARGIN
    spo2_pct, highest_pct, lowest_pct = curve.spo2_pct(
        [heart.ratio, heart.ratio_interval[:, 0], heart.highest_ratio]
    )
    # A doubt never hides a low reading; and a child is shown as well only once hypoxia is ruled out.
    known: Flags = (highest_pct < WELL_PCT) | (narrow & ((spo2_pct < WELL_PCT) | (lowest_pct > HYPOXIC_PCT)))
    return known


@dataclass(frozen=True)
class Rate:
    beating: Flags  # there is a heart
    counted: Flags  # and the rate is that of its counted beats
    known: Flags  # within 5%
    bpm: Floats
    interval_bpm: Floats


def judge_rate(windows: Windows, heart: Heart, count: Count, *, lit: Flags, mixed: Flags) -> Rate:
    """Counting is more exact, and follows an uneven rhythm. Colour is better at telling limb from heart."""
    counted_bpm, (lowest_bpm, highest_bpm) = count.pulse.rate_bpm, heart.rate_interval_bpm.T
    agrees = (counted_bpm > lowest_bpm / (1 + _RATE_MARGIN)) & (
        counted_bpm < highest_bpm * (1 + _RATE_MARGIN)
    )
    counted = lit & is_counted(windows, count) & (~mixed | (agrees & ~heart.has_rival))
    beating = lit & (
        heart.presence > np.where(counted & is_pulse_shaped(count), _PRESENT_IF_COUNTED, _PRESENT)
    )
    counted &= beating

    # The interval takes in the counted rate, unless that is a guess made through motion.
    heard = counted | ~mixed | (count.pulse.belief > 0.5)
    other_bpm = np.where(heard, counted_bpm, heart.rate_bpm)
    interval_bpm = np.stack([np.minimum(lowest_bpm, other_bpm), np.maximum(highest_bpm, other_bpm)], axis=1)
    narrow = abs(interval_bpm / heart.rate_bpm[:, None] - 1).max(axis=1) < _RATE_MARGIN
    known = counted | (beating & narrow & ~windows.is_holed)
    return Rate(beating, counted, known, np.where(counted, counted_bpm, heart.rate_bpm), interval_bpm)
