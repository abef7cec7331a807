"""The heart's ratio and rate, each with an interval, from the network's mixture of candidate rhythms.

Where two candidates are both likely the interval spans them both, so doubt about which is the heart needs no
rule of its own.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from oxitriage_signal.arrays import TINY, Flags, Floats
from oxitriage_signal.colours import ColourHistory, Colours
from oxitriage_signal.networks import load_weights
from oxitriage_signal.rhythm_network import NONE_OF_THEM, weigh_rhythms
from oxitriage_signal.windows import Windows

SHIPPED_RHYTHM_WEIGHTS = Path(__file__).with_name("rhythm_weights.npz")

NARROW_MARGIN = 0.0625
"""Of `Heart.ratio_margin`: 2 points of SpO2 on a usual curve."""

_CONFIRMED_S = 4
_SAME_OCTAVES = 0.08
CHANCES = np.array([0.5, 0.025, 0.975, 0.995], np.float32)
_GRID = np.array([-12, -7, -4.6, -3.5, -2.8, -2, -1, 0, 1, 2, 2.8, 3.5, 4.6, 7, 12], np.float32)  # In scales.
_ANY_RATIO, _ANY_LOG_RATE = (0.85, 0.3), (np.log(130), 0.35)  # Centres and scales.
_RIVAL_CHANCE, _RIVAL_RATE = 0.03, 0.03  # A second rhythm matters from this chance, if this regular.


@dataclass(frozen=True)
class Heart:
    """One row a second. An interval is a row of its two ends, and holds the truth 95 times in 100."""

    presence: Floats  # the chance that there is a pulse at all
    ratio: Floats
    ratio_interval: Floats
    highest_ratio: Floats  # passed once in 200
    rate_bpm: Floats
    rate_interval_bpm: Floats
    has_rival: Flags  # a second rhythm might be the heart's

    @cached_property
    def ratio_margin(self) -> Floats:
        """Half the width of the interval."""
        return (self.ratio_interval[:, 1] - self.ratio_interval[:, 0]) / 2


class HeartFinder:
    def __init__(self) -> None:
        self._history = ColourHistory()
        self._lowest_ratios = np.full(_CONFIRMED_S - 1, np.inf, np.float32)

    def find(self, windows: Windows) -> Heart:
        """A wide interval is stretched to the lowest ratio of the last seconds' intervals.

        A minute has sixty chances of one stray interval under 90, and that would be kept as the result.
        """
        heart = _judged(self._history.update(windows))
        lowest, highest = heart.ratio_interval.T
        lately = np.concatenate([self._lowest_ratios, np.where(windows.is_short, np.inf, lowest)])
        self._lowest_ratios = lately[len(lowest) :]
        confirmed = np.min([lately[start : start + len(lowest)] for start in range(_CONFIRMED_S)], axis=0)
        lowest = np.where(heart.ratio_margin > NARROW_MARGIN, np.minimum(confirmed, lowest), lowest)
        return replace(heart, ratio_interval=np.stack([lowest, highest], axis=1))


def _judged(colours: Colours) -> Heart:
    weights = load_weights(SHIPPED_RHYTHM_WEIGHTS)
    mixture = weigh_rhythms(weights, colours.by_band, colours.clearest, colours.overall)
    log_odds = _and_any(mixture.log_odds, NONE_OF_THEM)
    chances = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    centres = np.array([_and_any(mixture.ratio, _ANY_RATIO[0]), _and_any(mixture.log_rate, _ANY_LOG_RATE[0])])
    scales = np.array(
        [_and_any(mixture.ratio_error, _ANY_RATIO[1]), _and_any(mixture.log_rate_error, _ANY_LOG_RATE[1])]
    )
    ratios, log_rates = quantiles(chances, centres, scales)
    rates_bpm = np.exp(log_rates)
    # A candidate at half or double the rate is the same rhythm, counted another way.
    octaves = (mixture.log_rate - log_rates[:, :1]) / np.log(2)
    rivals = (chances[:, :-1] > _RIVAL_CHANCE) & (mixture.log_rate_error < _RIVAL_RATE)
    rivals &= abs(octaves - octaves.round()) > _SAME_OCTAVES
    return Heart(
        presence=(1 + np.tanh(mixture.presence.astype(float) / 2)) / 2,
        ratio=ratios[:, 0],
        ratio_interval=ratios[:, 1:3],
        highest_ratio=ratios[:, 3],
        rate_bpm=rates_bpm[:, 0],
        rate_interval_bpm=rates_bpm[:, 1:3],
        has_rival=rivals.any(axis=1),
    )


def _and_any(candidates: Floats, value: float) -> Floats:
    """With one more component, for a heart that is none of the candidates."""
    return np.concatenate([candidates, np.full((len(candidates), 1), value, np.float32)], axis=1)


def quantiles(chances: Floats, centres: Floats, scales: Floats) -> Floats:
    """Of mixtures of Student's t with four degrees of freedom, by interpolating the distribution function."""
    grid = np.sort((centres[..., None] + scales[..., None] * _GRID).reshape(*centres.shape[:2], -1))
    t = (grid[..., None] - centres[:, :, None]) / scales[:, :, None]
    bounded = t / np.sqrt(1 + t * t / 4)
    below = np.vecdot(0.5 + 0.375 * bounded * (1 - bounded * bounded / 12), chances[:, None])
    # Each step of the grid adds as much of its length as lies under the quantile.
    covered = (CHANCES[:, None] - below[:, :, None, :-1]) / (abs(np.diff(below))[:, :, None] + TINY)
    found: Floats = grid[..., :1] + np.vecdot(covered.clip(0, 1), np.diff(grid)[:, :, None])
    return found
