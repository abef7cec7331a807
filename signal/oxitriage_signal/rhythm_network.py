"""The network that weighs each rhythm in the light: is it the heart's, and what are its colour and rate?

It is a mixture density network. It scores every rate from the bands at its harmonics, keeps the best few as
candidates, and gives each a probability, a ratio and a rate, with their errors. A candidate's ratio is a
weighted mean of measured colours: the network chooses only the weights.

Like `networks` it is written with operators and `xp` alone, so that training differentiates these very lines.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from oxitriage_signal.colours import LONGEST_VIEW, VIEWS
from oxitriage_signal.networks import Tensor, Weights, dense, relu
from oxitriage_signal.spectra import BANDS_HZ, BANDS_PER_OCTAVE

CANDIDATES = 4
NONE_OF_THEM = -3.0  # The log odds that the candidates' own are set against.
LOG_RATES = np.log(60 * BANDS_HZ[:62])  # 28 to 259 a minute.


def _bands_above(*multiples: float) -> Tensor:
    return np.rint(BANDS_PER_OCTAVE * np.log2(multiples)).astype(int)


# A half and one-and-a-half tell a rate from its double and its half; the neighbours tell a peak from a slope.
SCORED_SHIFTS = _bands_above(1, 2, 3, 4, 5, 0.5, 1.5, 0.96, 1.04).tolist()
HARMONIC_SHIFTS = _bands_above(1, 2, 3, 4, 5, 6)
_NEIGHBOURS = (np.arange(len(LOG_RATES))[:, None] + [-2, -1, 1, 2]).clip(0, len(LOG_RATES) - 1)
_LOG_100_BPM = float(np.log(100))


class Mixture(NamedTuple):
    """Each but the first two is (seconds, CANDIDATES). Errors are the scales of Student's t."""

    rate_scores: Tensor  # (seconds, rates): the first stage's log likelihoods
    presence: Tensor  # (seconds,): the log odds that there is a pulse
    log_odds: Tensor  # that the candidate is the heart, against its being none of them
    ratio: Tensor
    ratio_error: Tensor
    log_rate: Tensor
    log_rate_error: Tensor


def weigh_rhythms(
    weights: Weights, by_band: Tensor, clearest: Tensor, overall: Tensor, xp: ModuleType = np
) -> Mixture:
    """The arguments are the fields of `Colours`."""

    def layer(name: str, *inputs: Tensor) -> Tensor:
        return relu(dense(weights, name, xp.concatenate(inputs, axis=-1)), xp)

    def beside(values: Tensor, other: Tensor) -> Tensor:
        return values[:, None].repeat(other.shape[1], axis=1)

    seconds = len(by_band)
    rows = xp.arange(seconds)[:, None]
    bands = by_band.reshape(seconds, -1, len(BANDS_HZ)).swapaxes(1, 2)
    overall, log_balance = overall[:, :-1], overall[:, -1:]

    # First stage: a score for every rate.
    embedded = layer("bands", bands)
    context = xp.concatenate([overall, embedded.mean(axis=1), embedded.max(axis=1)], axis=1)[:, None]
    margin = xp.zeros_like(embedded[:, :BANDS_PER_OCTAVE])
    padded = xp.concatenate([margin, embedded, margin], axis=1)
    combs = xp.concatenate(
        [padded[:, BANDS_PER_OCTAVE + shift :][:, : len(LOG_RATES)] for shift in SCORED_SHIFTS], 2
    )
    rates = relu(combs @ weights["combs"] + dense(weights, "context", context) + weights["rate_bias"], xp)
    rates = layer("rates", rates)
    scores = dense(weights, "scores", rates)[..., 0]

    # The candidates are the highest peaks of that score.
    above_neighbours = scores[..., None] - scores[:, _NEIGHBOURS]
    chosen = xp.argsort(100 * (above_neighbours.min(axis=2) < 0) - scores, axis=1)[:, :CANDIDATES]
    harmonic_bands = chosen[..., None] + HARMONIC_SHIFTS
    in_range = (harmonic_bands < len(BANDS_HZ))[..., None]
    harmonics = bands[rows[..., None], harmonic_bands % len(BANDS_HZ)] * in_range
    log_rate = xp.asarray(LOG_RATES)[chosen]
    lead = scores[rows, chosen] - scores.max(axis=1, keepdims=True)

    # Second stage: each candidate's harmonics, set against their mean colour and against its rivals.
    colours = harmonics[..., : 2 * VIEWS]
    log_precision = xp.where(in_range, 4 * harmonics[..., 2 * VIEWS : 3 * VIEWS], -30)
    rough = _weighted_mean(colours[..., LONGEST_VIEW], log_precision[..., LONGEST_VIEW], xp)[..., None]
    colours = xp.concatenate([colours.reshape(*chosen.shape, -1), beside(clearest, chosen)], axis=2)
    offsets = xp.concatenate([colours, beside(rough[..., 0], chosen)], axis=2) - rough
    hidden = layer(
        "candidates",
        harmonics[..., 2 * VIEWS :].reshape(*chosen.shape, -1),
        xp.log(offsets * offsets + 1e-5) / 6 + 1,
        rates[rows, chosen],
        xp.tanh(above_neighbours[rows, chosen] / 4),
        xp.stack([rough[..., 0], log_rate - _LOG_100_BPM, lead / 4], axis=2),
        beside(context[:, 0], chosen),
    )
    likeliest = _weighted_mean(hidden.swapaxes(1, 2), lead[:, None], xp)
    hidden = hidden + layer("rivals", hidden, beside(likeliest, hidden), beside(hidden.max(axis=1), hidden))
    hidden = hidden + layer("verdicts", hidden)

    verdict = dense(weights, "mixture", hidden)
    log_odds = lead + verdict[..., 0]
    prior = xp.concatenate([log_precision, log_precision], axis=3).reshape(*chosen.shape, -1)
    ratio = _weighted_mean(
        colours, verdict[..., 4:] + xp.concatenate([prior, 0 * beside(clearest, hidden)], 2), xp
    )

    # A lamp adds the same counts to both colours, so its ratio is infrared's level over red's.
    like_a_lamp = 1 / (1 + ((ratio * xp.exp(log_balance) - 1) / 0.04) ** 2)
    present = layer("presence_in", hidden, 4 * like_a_lamp[..., None])
    presence = dense(
        weights, "presence", _weighted_mean(present.swapaxes(1, 2), log_odds[:, None], xp)[:, None]
    )
    return Mixture(
        rate_scores=scores,
        presence=presence[:, 0, 0],
        log_odds=log_odds,
        ratio=ratio,
        ratio_error=0.002 + 0.03 * xp.exp(verdict[..., 1].clip(-9, 5)),
        log_rate=log_rate + 0.03 * verdict[..., 2],
        log_rate_error=0.003 + 0.03 * xp.exp(verdict[..., 3].clip(-9, 5)),
    )


def _weighted_mean(values: Tensor, log_weights: Tensor, xp: ModuleType) -> Tensor:
    """Along the last axis."""
    weights = xp.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return (weights * values).sum(axis=-1) / weights.sum(axis=-1)
