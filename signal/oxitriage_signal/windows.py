"""The last eight seconds, as they stand at the end of each second."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from oxitriage_signal.arrays import TINY, Flags, Floats
from oxitriage_signal.slopes import RATE_HZ, Seconds

WINDOW_S = 8
WINDOW = WINDOW_S * RATE_HZ
RECENT = slice(WINDOW - 130, WINDOW)  # 2.6 s: longer than the slowest beat, yet old numbers clear within 3 s.

_LONGEST_GAP = RATE_HZ // 4  # A longer gap can hide a whole beat, so the window starts again after it.
_RESTART_LOG_STEP = (
    0.3  # So it does after the light changes by a third in a second: the finger has left or come.
)
_LONE_LOG_STEP = 0.05  # And after one colour alone changes this much, as its gain or offset has.
_SECOND_ENDS = RATE_HZ * np.arange(1, WINDOW_S + 1)
_POSITION = np.arange(WINDOW, dtype=np.int16)


@dataclass(frozen=True)
class Windows:
    """One row a second. Whatever came before the window last started is unknown, and its slope is 0."""

    slope: Floats  # (seconds, channels, WINDOW), less its mean
    known: Floats  # (seconds, WINDOW)
    filled_s: Floats  # the time since the window last started, up to WINDOW_S
    level: Floats  # (seconds, channels), in the last second
    missing: Floats  # (seconds, WINDOW_S), as in `Seconds`, like the next two
    clipped: Flags
    dimming: Floats
    lone_step: Floats  # in the last second
    loudness: Floats  # (seconds, WINDOW_S), of the first channel
    typical_loudness: Floats

    @cached_property
    def known_share(self) -> Floats:
        """Of the time since the window last started."""
        share: Floats = self.known.sum(axis=1) / (self.filled_s * RATE_HZ + TINY)
        return share

    @property
    def is_short(self) -> Flags:
        """Too short for any reading."""
        return self.filled_s < 2.9

    @property
    def is_holed(self) -> Flags:
        """Many small holes can hide or fake a beat."""
        return self.known_share < 0.88


class WindowSlider:
    def __init__(self) -> None:
        self._past: dict[str, Floats] = {}

    def slide(self, seconds: Seconds) -> Windows:
        count = len(seconds.slope)
        rows = np.arange(count)[:, None] + np.arange(WINDOW_S)
        recent = {}
        for name in (field.name for field in fields(seconds)):
            new = getattr(seconds, name)
            if name not in self._past:
                self._past[name] = np.zeros((WINDOW_S - 1, *new.shape[1:]), new.dtype)
            both = np.concatenate([self._past[name], new])
            self._past[name], recent[name] = both[count:], both[rows]

        known = recent["known"].reshape(count, WINDOW)
        last_known = np.maximum.accumulate(np.where(known > 0.5, _POSITION, np.int16(-1)), axis=1)
        in_long_gap = _POSITION - last_known > _LONGEST_GAP
        start = (in_long_gap * (_POSITION + 1)).max(axis=1)
        lone_steps = _lone_steps(recent["dimming"])
        jumped = (abs(recent["dimming"][..., 0]) > _RESTART_LOG_STEP) | (lone_steps != 0)
        start = np.maximum(start, (jumped * _SECOND_ENDS).max(axis=1))
        kept = start[:, None] <= _POSITION
        slope = recent["slope"].swapaxes(1, 2).reshape(count, -1, WINDOW) * kept[:, None]
        kept &= ~_knocks(slope)
        known = known * kept
        slope *= kept[:, None]
        slope -= known[:, None] * (slope.sum(axis=2) / (known.sum(axis=1)[:, None] + TINY))[..., None]
        each, typical = loudness(slope[:, 0], known)
        return Windows(
            slope=slope,
            known=known,
            filled_s=(WINDOW - start) / RATE_HZ,
            level=seconds.level,
            missing=recent["missing"],
            clipped=recent["clipped"],
            dimming=recent["dimming"],
            lone_step=lone_steps[:, -1],
            loudness=each,
            typical_loudness=typical,
        )


def _lone_steps(dimming: Floats) -> Floats:
    """Where one colour steps and the other hardly moves: the fall in the logarithm of red over infrared."""
    sizes = abs(dimming)
    larger = sizes.max(axis=-1)
    steps: Floats = (dimming[..., -1] - dimming[..., 0]) * (
        (larger > _LONE_LOG_STEP) & (sizes.min(axis=-1) < larger / 5)
    )
    return steps


def _knocks(slope: Floats) -> Flags:
    """Around slopes far steeper than any in the other seconds: a knock, or an unmarked change of gain."""
    steepness = abs(slope).max(axis=1)
    runner_up = np.sort(steepness.reshape(len(slope), WINDOW_S, RATE_HZ).max(axis=2), axis=1)[:, -2:-1]
    step: Flags = steepness > 4 * runner_up
    for _ in range(2):
        step[:, 1:] |= step[:, :-1]
        step[:, :-1] |= step[:, 1:]
    return step


def loudness(slope: Floats, known: Floats) -> tuple[Floats, Floats]:
    """The root mean square of each second of each window, and that of a typical second.

    The typical one is a geometric mean, which a burst of motion or a step moves only a little.
    """
    by_second = slope.reshape(len(slope), WINDOW_S, RATE_HZ)
    counted = known.reshape(by_second.shape).sum(axis=2)
    each = np.sqrt(np.vecdot(by_second, by_second) / (counted + 1))
    floor = 0.1 * each.mean(axis=1, keepdims=True) + TINY
    typical = np.exp(np.vecdot(np.log(each + floor), counted) / (counted.sum(axis=1) + TINY))
    return each, typical


def standardised(slope: Floats, typical_loudness: Floats) -> Floats:
    """The slope at a typical size of 1, with anything far larger squashed."""
    scaled = slope / typical_loudness[:, None]
    return scaled / (1 + abs(scaled) / 8)
