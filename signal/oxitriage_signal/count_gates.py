"""Whether a counted pulse rate may be shown.

The learned confidence only vetoes. Alone it loses to these rules on real irregular rhythms. Their thresholds
were chosen on the recordings of the `pulse` benchmark.
"""

import numpy as np

from oxitriage_signal.arrays import Flags, Floats
from oxitriage_signal.counting import Count
from oxitriage_signal.windows import RECENT, Windows

_SHORTEST_S, SETTLED_S = 3.5, 6
_LEAST_CONFIDENCE = 0.42

# The belief that a rate needs. With few beats to go on, a second hump can pass for a beat.
_SURE_EARLY, _SURE, _SURE_IF_CONFIRMED = 0.95, 0.9, 0.78
_STEADY_RATE = 0.02  # As `Pulse.change`.
_FASTEST_BREATHING_PER_MIN = 66

# Of `Shape`: how well the beats match, how skewed the slope is, and the two together in the last seconds.
_UNLIKE, _ALIKE, _VERY_ALIKE = 0.8, 0.85, 0.9
_SKEWED, CLEARLY_SKEWED, _SPIKY = 0.2, 0.5, 2
_LIKE_A_PULSE, _SURELY_A_PULSE = 0.35, 0.95
_POSSIBLE_BEAT = 0.3  # As `Beats.chance`.


def is_counted(windows: Windows, count: Count) -> Flags:
    pulse, shape = count.pulse, count.shape
    confirmed = (pulse.change < _STEADY_RATE) | (shape.match > _VERY_ALIKE)
    needed = np.where(
        windows.filled_s < SETTLED_S, _SURE_EARLY, np.where(confirmed, _SURE_IF_CONFIRMED, _SURE)
    )
    _, last_beat = count.beats.span(count.beats.chance > _POSSIBLE_BEAT)
    rejections = {
        "too little signal": (windows.filled_s < _SHORTEST_S) | windows.is_holed,
        "unsure": (pulse.belief <= needed) | (count.confidence < _LEAST_CONFIDENCE),
        "half or double the beats found": (pulse.counted_share > 1.4)
        | (abs(pulse.counted_share - 0.5) < 0.08),
        "a spiky slope that matches the template poorly": (shape.skew > _SPIKY) & (shape.match < _UNLIKE),
        "laboured breathing, which is as regular as a slow pulse": (
            (shape.skew < CLEARLY_SKEWED)
            & (shape.match < _ALIKE)
            & (pulse.rate_bpm < _FASTEST_BREATHING_PER_MIN)
        ),
        "no recent beat": last_beat < int(RECENT.start),
        "recent beats unlike the rest": _likeness(count) <= _LIKE_A_PULSE,
    }
    return ~np.asarray(np.any(list(rejections.values()), axis=0))


def is_pulse_shaped(count: Count) -> Flags:
    """By shape alone, this is a finger and not a lamp: the beats are alike, and rise faster than they fall.

    Noise has a little skew, so beats that are less alike need more.
    """
    skewed = (count.shape.skew + count.shape.match >= 1 + _SKEWED) & (count.shape.recent_skew >= _SKEWED)
    return skewed & (_likeness(count) > _SURELY_A_PULSE)


def is_a_tone(count: Count) -> Flags:
    return (count.shape.match > _VERY_ALIKE) & (abs(count.shape.skew) < _SKEWED)


def _likeness(count: Count) -> Floats:
    likeness: Floats = count.shape.recent_match + count.shape.recent_skew.clip(0, 1.2) / 4
    return likeness
