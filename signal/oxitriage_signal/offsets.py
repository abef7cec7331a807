"""Notices when a device starts to take an offset off one channel, which spoils every later ratio.

A step in one channel alone is either a change of gain or an offset. Gain scales the pulse with the level, and
leaves the ratio as it was. An offset moves the level alone, so the ratio changes by the size of the step.
"""

import math

import numpy as np

from oxitriage_signal.arrays import Flags, Floats

_CANCELLED = 0.04  # A later step that leaves less than this has undone the offset.


class OffsetWatch:
    def __init__(self) -> None:
        self._last_ratio = math.nan
        self._unexplained = 0.0  # Steps since the last known ratio, in the logarithm of the ratio.
        self._offset = 0.0

    def spoiled(self, lone_steps: Floats, ratios: Floats) -> Flags:
        """For each second, whether an offset is in force. `ratios` is NaN where none is known."""
        offsets = []
        for step, ratio in zip(lone_steps.tolist(), ratios.tolist(), strict=True):
            self._unexplained += step
            if ratio > 0:
                change = math.log(ratio / self._last_ratio)
                if abs(change - self._unexplained) < abs(change):
                    self._offset += self._unexplained
                self._last_ratio, self._unexplained = ratio, 0
            offsets.append(self._offset)
        return np.asarray(np.abs(offsets) > _CANCELLED)
