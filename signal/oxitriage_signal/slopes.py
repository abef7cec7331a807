"""Samples at any rate become the wave's slope at 50 Hz, one whole second at a time.

Everything later works on slopes. A slope has no baseline to remove, and a gap or a change of LED current
spoils only the slopes that touch it: those are left out, so neither can look like a beat. For raw light the
wave is minus the logarithm, which makes the pulse point up and turns AC/DC into plain amplitude.
"""

import math
from dataclasses import dataclass

import numpy as np

from oxitriage_signal.arrays import Flags, Floats, Indices

RATE_HZ = 50
DARK_COUNTS = 100

# No pulse moves the light this fast: 20%, the largest perfusion index, within 50 ms.
_JOLT_PER_S = 4.0
_SMALLEST_JOLT = 0.05  # At high sampling rates, noise alone would pass the limit above.
_LARGEST_SAMPLE = 1e15  # Beyond it a value is a sentinel, and counts as missing.


@dataclass(frozen=True)
class Seconds:
    """Consecutive whole seconds. The first channel is infrared or the pleth; the second, if any, is red."""

    slope: Floats  # (seconds, channels, RATE_HZ), per second; 0 where unknown
    known: Floats  # (seconds, RATE_HZ): 1 where the slope is known, 0 where it is not
    level: Floats  # (seconds, channels): the mean sample
    missing: Floats  # the share of samples that were lost
    clipped: Flags
    dimming: (
        Floats  # (seconds, channels): the fall in the logarithm of light, apart from changes of LED current
    )


class SlopeSampler:
    """Collects samples, and hands over the seconds that they complete."""

    def __init__(self, *, rate_hz: float, channels: int, raw: bool, full_scale: float | None = None) -> None:
        self._rate_hz, self._raw, self._full_scale = rate_hz, raw, full_scale
        # A Hann kernel, in samples each side. 40 ms passes a fast pulse's third harmonic, and shares each
        # sample evenly among the outputs; a slow device needs it wider, to reach between its samples.
        self._reach = max(0.04 * rate_hz, 1.5)
        self._taps = np.arange(math.ceil(2 * self._reach))
        self._history = len(self._taps) + 3
        self._samples: Floats = np.full((channels, self._history), np.nan)
        self._stepped: Flags = np.zeros(self._history, bool)
        self._start = -self._history
        self.elapsed_s = 0
        self.delay_s = (self._reach + 1) / rate_hz
        """Slope number j, from 0, is that of the time (j + 1) / RATE_HZ - delay_s."""

    def feed(self, samples: Floats, stepped: Flags) -> Seconds | None:
        """Take (channels, n) samples, and which of them follow a change of LED current."""
        self._samples = np.concatenate([self._samples, samples], axis=1)
        self._stepped = np.concatenate([self._stepped, stepped])
        seen = self._start + len(self._stepped)
        ends_s = np.arange(self.elapsed_s, int(seen / self._rate_hz) + 2)
        edges = np.ceil(ends_s * self._rate_hz - 1e-6).astype(np.intp)
        edges = edges[edges <= seen] - self._start
        if len(edges) < 2:
            return None

        x, stepped = self._samples[:, : edges[-1]], self._stepped[: edges[-1]]
        present = np.asarray((abs(x) < _LARGEST_SAMPLE).all(axis=0))
        x = np.where(present, x, 0)
        lit = np.where(is_dead(x), x[::-1], x) if self._raw else x  # One LED alone still shows the pulse.
        wave = -np.log(np.maximum(lit, 1e-9)) if self._raw else x
        change = wave.copy()
        change[:, 1:] -= wave[:, :-1]
        known = present & ~stepped & _follows(present)
        dimming = change * known * self._raw
        clipped = np.zeros_like(known)
        if self._raw:
            clipped = self._clipped(lit, edges)
            usable = (lit > 0).all(axis=0) & ~clipped
            jolt = (abs(change) > max(_JOLT_PER_S / self._rate_hz, _SMALLEST_JOLT)).any(axis=0)
            known &= usable & _follows(usable) & ~jolt

        def per_second(values: Floats | Flags) -> Floats:
            sums: Floats = np.add.reduceat(values, edges[:-1], axis=-1, dtype=float)
            return sums

        resampled = self._resample(np.vstack([change * known * self._rate_hz, known]), len(edges) - 1)
        counted = per_second(present)
        seconds = Seconds(
            slope=resampled[:, :-1],
            known=resampled[:, -1],
            level=(per_second(x) / np.maximum(counted, 1)).T,
            missing=1 - counted / np.diff(edges),
            clipped=per_second(clipped) > 0,
            dimming=per_second(dimming).T,
        )
        used = int(edges[-1]) - self._history
        self._samples, self._stepped = self._samples[:, used:], self._stepped[used:]
        self._start += used
        self.elapsed_s += len(edges) - 1
        return seconds

    def _clipped(self, x: Floats, edges: Indices) -> Flags:
        if self._full_scale is not None:
            return np.asarray((x >= self._full_scale).any(axis=0))
        # A converter of unknown size shows its ceiling by sticking just under a power of two.
        stuck = np.zeros(x.shape, bool)
        stuck[:, 1:] = x[:, 1:] == x[:, :-1]
        stuck[stuck] = np.frexp(x[stuck])[0] > 0.999
        return np.asarray((stuck | _flat_topped(x, edges)).any(axis=0))

    def _resample(self, rows: Floats, seconds: int) -> Floats:
        number = np.arange(self.elapsed_s * RATE_HZ, (self.elapsed_s + seconds) * RATE_HZ)
        centre = ((number + 1) / RATE_HZ - self.delay_s) * self._rate_hz + 0.5
        first = np.ceil(centre - self._reach)
        phase = ((first - centre + self._taps[:, None]) / self._reach).astype(np.float32).clip(-1, 1)
        kernel = (1 + np.cos(np.float32(np.pi) * phase)) / np.float32(2 * self._reach)
        index = first.astype(np.intp) - self._start + self._taps[:, None]
        smooth: Floats = (rows.astype(np.float32).take(index, axis=1, mode="clip") * kernel).sum(axis=1)
        return smooth.reshape(len(rows), seconds, RATE_HZ).swapaxes(0, 1)


def is_dead(light: Floats) -> Flags:
    """For (channels, n) of raw light: where a channel is dark and the other is not."""
    return (light < DARK_COUNTS) & (light[::-1] > np.maximum(20 * light, 0))


def _flat_topped(x: Floats, edges: Indices) -> Flags:
    """Where one colour rests on its highest value of the second, for too long, while the other moves on."""
    starts, lengths = np.append(0, edges[:-1]), np.diff(edges, prepend=0)
    highest = np.maximum.reduceat(x, starts, axis=1)
    on_top = x == highest.repeat(lengths, axis=1)
    alone = on_top & ~on_top[::-1]
    resting = np.add.reduceat(alone, starts, axis=1, dtype=int) >= np.maximum(3, 0.07 * lengths)
    resting &= highest - np.minimum.reduceat(x, starts, axis=1) > 200  # Few counts can rest anywhere.
    resting[:, 0] = False  # What is left of the second before.
    flat: Flags = alone & resting.repeat(lengths, axis=1)
    return flat


def _follows(flags: Flags) -> Flags:
    return np.concatenate([[False], flags[:-1]])
