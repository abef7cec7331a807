"""Fits the rhythm network by maximum likelihood, so that its errors are measured and not set by hand."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax

from oxitriage_signal.colours import FEATURES, OVERALL, VIEWS, ColourHistory
from oxitriage_signal.networks import Tensor, Weights
from oxitriage_signal.rhythm_network import (
    CANDIDATES,
    HARMONIC_SHIFTS,
    LOG_RATES,
    NONE_OF_THEM,
    SCORED_SHIFTS,
    weigh_rhythms,
)
from oxitriage_signal.slopes import SlopeSampler
from oxitriage_signal.windows import WindowSlider
from oxitriage_training.fitting import descend, new_layer
from oxitriage_training.light import T_S, light_clip
from oxitriage_training.pulses import Random
from oxitriage_training.recordings import RATE_HZ, Recording

SECONDS_PER_CLIP = 10
_BAND_WIDTH, _RATE_WIDTH, _CANDIDATE_WIDTH, _PRESENCE_WIDTH = 16, 32, 96, 32
_EARLY_FIRST = (T_S >= 3) / (T_S + 8)  # Most checks end early.
_BATCH = 192


def rhythm_examples(
    random: Random, recordings: list[Recording], scratch: Path, *, clips: int
) -> list[Tensor]:
    """Arrays with one row an example. They take 130 kB a clip, so they are kept in files."""
    examples: list[Tensor] = []
    for start in range(0, clips * SECONDS_PER_CLIP, SECONDS_PER_CLIP):
        parts = clip_examples(random, recordings)
        examples = examples or [
            np.memmap(
                scratch / str(number), np.float16, "w+", shape=(clips * SECONDS_PER_CLIP, *part.shape[1:])
            )
            for number, part in enumerate(parts)
        ]
        for column, part in zip(examples, parts, strict=True):
            column[start : start + SECONDS_PER_CLIP] = part
    return examples


def clip_examples(random: Random, recordings: list[Recording]) -> list[Tensor]:
    """The measured colours at a few seconds of a new clip, and the truth."""
    clip = light_clip(random, recordings)
    every = 3 if random.random() < 0.15 else 1  # Some devices sample at 25 Hz.
    counts = clip.counts[:, ::every]
    sampler = SlopeSampler(rate_hz=RATE_HZ / every, channels=2, raw=True, full_scale=np.inf)
    seconds = sampler.feed(counts, np.zeros(counts.shape[1], bool))
    assert seconds is not None
    windows = WindowSlider().slide(seconds)
    wanted = _EARLY_FIRST * ((windows.filled_s > 2.5) + 1e-6) * np.isfinite(clip.has_pulse)
    wanted *= 1 + 8 * ((clip.has_pulse == 0) & (np.roll(clip.has_pulse, 5) != 0))  # The finger has just left.
    chosen = random.choice(len(T_S), SECONDS_PER_CLIP, replace=False, p=wanted / wanted.sum())
    colours = ColourHistory().update(windows, chosen)
    truth = np.stack([clip.has_pulse, clip.ratio, clip.rate_bpm], axis=1)[chosen]
    return [part.astype(np.float16) for part in (colours.by_band, colours.clearest, colours.overall, truth)]


def fit_rhythms(examples: list[Tensor], *, steps: int) -> Weights:
    random = np.random.default_rng(0)
    batches = (
        [part[rows] for part in examples] for rows in random.integers(len(examples[0]), size=(steps, _BATCH))
    )
    return descend(_first_weights(random), loss, batches, steps)


def _first_weights(random: Random) -> Weights:
    harmonics, width = len(HARMONIC_SHIFTS), _CANDIDATE_WIDTH
    context, colours = OVERALL - 1 + 2 * _BAND_WIDTH, (2 * harmonics + 1) * VIEWS
    candidate = harmonics * (FEATURES - 2) * VIEWS + colours + CANDIDATES + _RATE_WIDTH + 4 + 3 + context
    return {
        "combs": new_layer(random, "combs", len(SCORED_SHIFTS) * _BAND_WIDTH, _RATE_WIDTH, gain=0.6)["combs"],
        "rate_bias": np.zeros((len(LOG_RATES), _RATE_WIDTH), np.float32),
        **new_layer(random, "bands", FEATURES * VIEWS, _BAND_WIDTH, gain=0.5, bias=0.3),
        **new_layer(random, "context", context, _RATE_WIDTH, gain=0.3),
        **new_layer(random, "rates", _RATE_WIDTH, _RATE_WIDTH),
        **new_layer(random, "scores", _RATE_WIDTH, 1, gain=0.3),
        **new_layer(random, "candidates", candidate, width, gain=0.5),
        **new_layer(random, "rivals", 3 * width, width, gain=0.4),
        **new_layer(random, "verdicts", width, width, gain=0.4),
        **new_layer(random, "mixture", width, 4 + colours, gain=0.05),
        **new_layer(random, "presence_in", width + 1, _PRESENCE_WIDTH),
        **new_layer(random, "presence", _PRESENCE_WIDTH, 1, gain=0.1),
    }


def _log_density(truth: Tensor, centre: Tensor, scale: Tensor) -> Tensor:
    """Of Student's t with four degrees of freedom."""
    return jnp.log(0.375 / scale) - 2.5 * jnp.log1p(((truth - centre) / scale) ** 2 / 4)


def loss(weights: Weights, *batch: Tensor) -> Tensor:
    by_band, clearest, overall, truth = (part.astype(jnp.float32) for part in batch)
    mixture = weigh_rhythms(weights, by_band, clearest, overall, jnp)
    has_pulse, ratio, rate_bpm = truth.T[..., None]
    has_rate, log_rate = jnp.isfinite(rate_bpm), jnp.log(jnp.nan_to_num(rate_bpm, nan=100))

    fit = _log_density(ratio, mixture.ratio, mixture.ratio_error)
    rate_fit = _log_density(log_rate, mixture.log_rate, mixture.log_rate_error) * has_rate
    # The last component is "none of them". Its density is 1, as if the truth were anywhere in a usual range.
    odds = jnp.pad(mixture.log_odds, ((0, 0), (0, 1)), constant_values=NONE_OF_THEM)
    log_chances = jax.nn.log_softmax(odds)

    def likelihood(densities: Tensor) -> Tensor:
        return jax.nn.logsumexp(log_chances + jnp.pad(densities, ((0, 0), (0, 1))), axis=1)

    nearness = -0.5 * ((log_rate - LOG_RATES) / 0.025) ** 2
    first_stage = jax.nn.logsumexp(jax.nn.log_softmax(mixture.rate_scores) + nearness.clip(-12), axis=1)
    of_pulse = likelihood(fit + rate_fit) + likelihood(fit) + first_stage * has_rate[:, 0]
    presence = optax.sigmoid_binary_cross_entropy(mixture.presence, has_pulse[:, 0])
    return (4 * presence - of_pulse * has_pulse[:, 0]).mean()
