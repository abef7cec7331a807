"""Where the beats are in each window, and what rates they add up to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oxitriage_signal.arrays import TINY, Flags, Floats, Indices, in_batches
from oxitriage_signal.networks import Weights, beat_logits
from oxitriage_signal.slopes import RATE_HZ
from oxitriage_signal.windows import WINDOW

LIKELY = 0.5
MOST_BEATS = 48  # In one window: 250 a minute are 34, and the rest is room for doubtful ones.

_FAINTEST = 0.12
_OLDEST = 20  # A pulse lags its heartbeat, so one in the first 0.4 s is of a beat from before the window.
_REACH = 3  # A beat's chance is the density within 60 ms of its peak.


@dataclass(frozen=True)
class Beats:
    """One row a window. Each row lists its possible beats in order, and is padded with a chance of 0."""

    density: Floats  # (seconds, WINDOW): sums to the expected number of beats
    position: Floats  # (seconds, MOST_BEATS), in slopes from the window's start
    chance: Floats

    @cached_property
    def likely(self) -> Flags:
        return self.chance > LIKELY

    def span(self, chosen: Flags) -> tuple[Floats, Floats]:
        """The positions of the first and the last chosen beat; 0 where there is none."""
        last = (self.position * chosen).max(axis=1)
        return np.where(chosen, self.position, last[:, None]).min(axis=1), last

    @cached_property
    def likely_span(self) -> tuple[Floats, Floats]:
        return self.span(self.likely)

    @cached_property
    def rate_bpm(self) -> Floats:
        return self.rate_above_bpm(LIKELY)

    def rate_above_bpm(self, least_chance: float) -> Floats:
        """60 over the mean gap between the beats above a chance; 0 with fewer than two."""
        chosen = self.chance > least_chance
        first, last = self.span(chosen)
        gaps = np.maximum(chosen.sum(axis=1, dtype=np.float32) - 1, 0)
        return _bpm(gaps, last - first)

    def expected_rate_bpm(self) -> Floats:
        """The same between the first and last likely beat, with each doubtful beat counted as a fraction."""
        first, last = self.likely_span
        slot = np.arange(WINDOW, dtype=np.float32)
        between = (slot > first[:, None] + _REACH + 1) & (slot < last[:, None] - _REACH - 1)
        gaps = ((self.density * between).sum(axis=1) + 1) * (last > first)
        return _bpm(gaps, last - first)

    def filled_rate_bpm(self) -> Floats:
        """The same, with each long gap taken to hide as many beats as would usually fit in it."""
        gaps = self.gaps
        middle = MOST_BEATS - 1 - (gaps > 0).sum(axis=1) // 2
        usual = np.sort(gaps, axis=1)[np.arange(len(gaps)), middle]
        fitted = np.maximum(np.floor(gaps / (usual[:, None] + 1e-3) + 0.45), gaps > 0)
        return _bpm(fitted.sum(axis=1), gaps.sum(axis=1))

    @cached_property
    def gaps(self) -> Floats:
        """For each likely beat but the first, the slopes since the likely beat before; else 0."""
        latest = np.maximum.accumulate(self.position * self.likely, axis=1)
        gaps = np.zeros_like(latest)
        gaps[:, 1:] = (latest[:, 1:] - latest[:, :-1]) * (latest[:, :-1] > 0)
        return gaps


def find_beats(weights: Weights, wave: Floats, known: Floats) -> Beats:
    """`wave` is a standardised slope."""
    logits = [beat_logits(weights, wave[rows], known[rows]) for rows in in_batches(len(wave))]
    density = (1 + np.tanh(np.concatenate(logits) / 2)) / 2
    row, peak = _peaks(density)
    offsets = np.arange(-_REACH, _REACH + 1)
    near = peak[:, None] + offsets
    mass = density[row[:, None], near.clip(0, WINDOW - 1)] * ((near >= 0) & (near < WINDOW))
    total = mass.sum(axis=1)
    keep = (total > _FAINTEST) & (peak >= _OLDEST)
    row, centre, total = row[keep], (mass * near).sum(axis=1)[keep] / total[keep], total[keep]

    column = np.minimum(np.arange(len(row)) - np.searchsorted(row, row), MOST_BEATS - 1)
    position, chance = np.zeros((2, len(wave), MOST_BEATS), np.float32)
    position[row, column], chance[row, column] = centre, np.minimum(total, 1)
    return Beats(density, position, chance)


def _bpm(gaps: Floats, slopes: Floats) -> Floats:
    return 60 * RATE_HZ * gaps / (slopes + TINY)


def _peaks(density: Floats) -> tuple[Indices, Indices]:
    """Rows and positions of the values that are highest within 140 ms; two beats are never that close."""
    margin = np.zeros((len(density), 7), np.float32)
    highest = np.concatenate([margin, density, margin], axis=1)
    for step in (1, 2, 3):
        highest = np.maximum(highest[:, :-step], highest[:, step:])
    row, peak = np.nonzero((density > highest[:, :WINDOW]) & (density >= highest[:, 8:]) & (density > 0.02))
    return row, peak
