"""The pulse rate: a belief over all rates, carried from second to second by a Bayes filter."""

from dataclasses import dataclass

import numpy as np

from oxitriage_signal.arrays import TINY, Floats, in_batches
from oxitriage_signal.beats import Beats
from oxitriage_signal.evidence import HARMONICS, RATES_BPM, gather_evidence
from oxitriage_signal.networks import Weights, next_memory, rate_scores

_STEPS = np.subtract.outer(np.arange(len(RATES_BPM)), np.arange(len(RATES_BPM)))
_MOVES = np.exp(-0.5 * _STEPS**2) + 0.05 * np.exp(-abs(_STEPS) / 2.5)
DRIFT = (_MOVES / _MOVES.sum(axis=1).max()).astype(np.float32)
"""How a rate may move in a second: usually one step, now and then several."""


def closeness(rate_bpm: Floats) -> Floats:
    """For each of RATES_BPM as the truth, whether a reading is right: within 5 beats/min or 5%, blurred."""
    allowed = np.maximum(5, 0.05 * RATES_BPM)
    margin: Floats = (allowed - abs(rate_bpm[..., None] - RATES_BPM)) / (0.024 * RATES_BPM)
    return (0.5 + margin).clip(0, 1)


_CLOSE = closeness(RATES_BPM)
_COMPARED_S = 3


@dataclass(frozen=True)
class Pulse:
    rate_bpm: Floats
    belief: Floats  # that the rate is right
    lasting_belief: Floats  # the same, over the last 15 s
    presence: Floats  # the chance that there is a pulse at all
    change: Floats  # the share by which the rate differs, at most, from those of the three seconds before
    counted_share: Floats  # the rate of the beats that were found, over this one
    harmonics: Floats  # (seconds, HARMONICS): the spectrum at multiples of the rate


class PulseTracker:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._memory = np.zeros((2, len(RATES_BPM)), np.float32)
        self._last_bpm: Floats = np.zeros(_COMPARED_S, np.float32)

    def track(self, wave: Floats, known: Floats, beats: Beats) -> Pulse:
        by_rate, overall = gather_evidence(wave, known, beats)
        memories = np.empty((len(wave), *self._memory.shape), np.float32)
        for rows in in_batches(len(wave)):
            scores, trusts = rate_scores(self._weights, by_rate[rows], overall[rows])
            for second, (score, trust) in enumerate(zip(scores, trusts, strict=True), rows.start):
                memories[second] = self._memory = next_memory(self._memory, score, trust, DRIFT)

        beliefs = memories[:, 0]
        best = (beliefs[:, None] @ _CLOSE.T)[:, 0].argmax(axis=1)
        near_best = beliefs * _CLOSE[best]
        believed = np.vecdot(near_best, RATES_BPM) / (near_best.sum(axis=1) + TINY)
        # Counted beats are more exact than the steps of the belief, so their rate is given if it is as safe.
        counted = beats.rate_bpm
        chances = np.vecdot(closeness(np.stack([counted, believed], axis=1)), beliefs[:, None])
        is_counted = chances[:, 0] > chances[:, 1] - 0.02
        rate_bpm = np.where(is_counted, counted, believed)

        history = np.concatenate([self._last_bpm, rate_bpm])
        self._last_bpm = history[-_COMPARED_S:]
        earlier = np.array([history[start : start + len(best)] for start in range(_COMPARED_S)])
        return Pulse(
            rate_bpm=rate_bpm,
            belief=np.where(is_counted, chances[:, 0], chances[:, 1]),
            lasting_belief=np.vecdot(memories[:, 1], _CLOSE[best]),
            presence=beliefs.sum(axis=1),
            change=abs(earlier - rate_bpm).max(axis=0) / (rate_bpm + 1),
            counted_share=counted / (rate_bpm + 1e-3),
            harmonics=by_rate[np.arange(len(best)), best, :HARMONICS],
        )
