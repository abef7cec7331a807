"""Each beat once, out of the eight windows that see it."""

import numpy as np

from oxitriage_signal.arrays import Flags, Floats
from oxitriage_signal.beats import Beats
from oxitriage_signal.slopes import RATE_HZ
from oxitriage_signal.windows import WINDOW, WINDOW_S

_SETTLED = WINDOW - RATE_HZ // 3  # A later beat is left to the next window, which sees more of it.
_SAME_BEAT_S = 0.12
_RISE = 4  # Slopes each side of the steepest, over which a beat's rise is taken.


class BeatLister:
    def __init__(self, delay_s: float) -> None:
        self._delay_s = delay_s
        self._listed_s = -np.inf

    def list_new(self, t_s: Floats, slope: Floats, beats: Beats, shown: Flags) -> dict[str, Floats]:
        """The fields of `Readings` that have one entry a beat."""
        time_s = (t_s - WINDOW_S - self._delay_s)[:, None] + (beats.position.astype(float) + 1) / RATE_HZ
        settled = beats.likely & (beats.position < _SETTLED) & shown[:, None]
        listed_s = np.maximum.accumulate([self._listed_s, *np.where(settled, time_s, -np.inf).max(axis=1)])
        self._listed_s = listed_s[-1]
        row, column = np.nonzero(settled & (time_s > listed_s[:-1, None] + _SAME_BEAT_S))

        wave = slope.cumsum(axis=1) / RATE_HZ
        now = beats.position[row, column]
        before = now - beats.gaps[row, column]

        def height(position: Floats) -> Floats:
            position = position.clip(0, WINDOW - 2)
            whole, part = position.astype(np.intp), position % 1
            between: Floats = wave[row, whole] * (1 - part) + wave[row, whole + 1] * part
            return between

        foot, top = height(now - _RISE), height(now + _RISE)
        drift = (foot + top - height(before - _RISE) - height(before + _RISE)) / 2
        return {"beats_s": time_s[row, column], "beat_rise": top - foot, "beat_drift": drift}
