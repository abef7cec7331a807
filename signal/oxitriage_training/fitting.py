"""Fits the beat network, then the rate network on its beats, then the confidence network on their rates."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import jax
import jax.numpy as jnp
import numpy as np
import optax

from oxitriage_signal import confidence, networks
from oxitriage_signal.beats import find_beats
from oxitriage_signal.evidence import BY_RATE, OVERALL, RATES_BPM, gather_evidence
from oxitriage_signal.networks import Tensor, Weights
from oxitriage_signal.pulse import DRIFT, PulseTracker
from oxitriage_signal.shape import average_beat
from oxitriage_training.clips import TrainingClip
from oxitriage_training.pulses import Random

_BEAT_CHANNELS = 32
_RATE_CHANNELS = (32, 16)
_CONFIDENCE_CHANNELS = 16


@dataclass(frozen=True)
class Examples:
    """Arrays with one row for each example, and the fold that each came from."""

    columns: list[Tensor]
    folds: Tensor

    def batches(self, random: Random, size: int, *, without: int | None) -> Iterator[list[Tensor]]:
        allowed = np.flatnonzero([without is None or fold != without for fold in self.folds])
        while True:
            chosen = random.choice(allowed, size)
            yield [np.array([column[row] for row in chosen], np.float32) for column in self.columns]


def beat_examples(clips: Iterable[TrainingClip]) -> Examples:
    """Every sixth window of each clip."""
    rows = [
        (
            *(part[second].astype(np.float16) for part in (clip.wave, clip.windows.known, clip.beats)),
            clip.fold,
        )
        for number, clip in enumerate(clips)
        for second in range(2 + number % 6, len(clip.wave), 6)
    ]
    *columns, folds = zip(*rows, strict=True)
    return Examples(columns, folds)


def rate_examples(clips: Iterable[TrainingClip], beat_weights: Mapping[int | None, Weights]) -> Examples:
    """The evidence in whole clips, each from the beat network that did not see its fold.

    A network is surer of people that it has seen, and the rate network must not learn to count on that.
    """
    rows = []
    for clip in clips:
        beats = find_beats(beat_weights[clip.fold], clip.wave, clip.windows.known)
        parts = (*gather_evidence(clip.wave, clip.windows.known, beats), clip.rate_bpm)
        rows.append((*(part.astype(np.float16) for part in parts), clip.fold))
    *columns, folds = zip(*rows, strict=True)
    return Examples(columns, folds)


def confidence_examples(clips: Iterable[TrainingClip], weights: Mapping[int | None, Weights]) -> Examples:
    """Each second's features and whether its rate is right, from the networks that did not see its fold."""
    rows = []
    for clip in clips:
        known = clip.windows.known
        beats = find_beats(weights[clip.fold], clip.wave, known)
        pulse = PulseTracker(weights[clip.fold]).track(clip.wave, known, beats)
        shape = average_beat(clip.wave, known, beats, pulse.rate_bpm)
        is_right = (clip.rate_bpm > 0) & (
            abs(pulse.rate_bpm - clip.rate_bpm) <= np.maximum(5, 0.05 * clip.rate_bpm)
        )
        # A number where there is no pulse is the worst mistake.
        cost = np.isfinite(clip.rate_bpm) * (clip.windows.filled_s > 3) * np.where(clip.rate_bpm == 0, 4, 1)
        parts = confidence.confidence_features(clip.windows, pulse, shape), is_right, cost
        rows.append((*(part.astype(np.float16) for part in parts), clip.fold))
    *columns, folds = zip(*rows, strict=True)
    return Examples(columns, folds)


def fit_beats(examples: Examples, without: int | None, *, steps: int) -> Weights:
    random = np.random.default_rng(0)
    width = _BEAT_CHANNELS
    weights = new_layer(random, "beats_in", (networks.PATCH_FRAMES + 1) * networks.FRAME, width)
    for layer in range(len(networks.DILATIONS)):
        weights |= new_layer(random, f"beats_{layer}", 3 * width, width, gain=0.4)
    weights |= new_layer(random, "beats_out", width, networks.FRAME, gain=0.1, bias=-3)

    def loss(weights: Weights, wave: Tensor, known: Tensor, beats: Tensor) -> Tensor:
        logits = networks.beat_logits(weights, wave, known, jnp)
        return 10 * (optax.sigmoid_binary_cross_entropy(logits, jnp.nan_to_num(beats)) * (beats >= 0)).mean()

    return descend(weights, loss, examples.batches(random, 32, without=without), steps)


def fit_rates(examples: Examples, without: int | None, *, steps: int) -> Weights:
    random = np.random.default_rng(0)
    wide, narrow = _RATE_CHANNELS
    weights = {"rates_in": new_layer(random, "rates_in", BY_RATE, wide, gain=0.7)["rates_in"]}
    weights |= new_layer(random, "rates_overall", OVERALL, wide, gain=0.5)
    weights |= new_layer(random, "rates_hidden", wide, narrow)
    weights |= new_layer(random, "rates_out", narrow, 3, gain=0.3)

    def loss(weights: Weights, by_rate: Tensor, overall: Tensor, rate_bpm: Tensor) -> Tensor:
        def step(memory: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
            memory = networks.next_memory(memory, scores[0], scores[1], DRIFT, jnp)
            return memory, memory[:, 0]

        scores = [part.swapaxes(0, 1) for part in networks.rate_scores(weights, by_rate, overall, jnp)]
        beliefs = jax.lax.scan(step, jnp.zeros_like(scores[1][0]), scores)[1].swapaxes(0, 1)
        truth = jnp.nan_to_num(rate_bpm)
        near = jnp.exp(-0.5 * (jnp.log((truth[..., None] + 1e-3) / RATES_BPM) / 0.018) ** 2)
        right = jnp.where(truth > 0, (beliefs * near).sum(axis=2), 1 - beliefs.sum(axis=2))
        # A number where there is no pulse is the worst mistake.
        return -(jnp.log(right + 1e-5) * (rate_bpm >= 0) * jnp.where(truth > 0, 1, 3)).mean()

    return descend(weights, loss, examples.batches(random, 5, without=without), steps)


def fit_confidence(examples: Examples, without: int | None, *, steps: int) -> Weights:
    random = np.random.default_rng(0)
    weights = new_layer(random, "confidence_in", confidence.FEATURES, _CONFIDENCE_CHANNELS, gain=0.7)
    weights |= new_layer(random, "confidence_hidden", _CONFIDENCE_CHANNELS, _CONFIDENCE_CHANNELS)
    weights |= new_layer(random, "confidence_out", _CONFIDENCE_CHANNELS, 1, gain=0.3)

    def loss(weights: Weights, features: Tensor, is_right: Tensor, cost: Tensor) -> Tensor:
        logits = networks.confidence_logits(weights, features.reshape(-1, confidence.FEATURES), jnp)
        return (optax.sigmoid_binary_cross_entropy(logits, is_right.ravel()) * cost.ravel()).mean()

    return descend(weights, loss, examples.batches(random, 32, without=without), steps)


def new_layer(
    random: Random, name: str, inputs: int, outputs: int, gain: float = 1, bias: float = 0
) -> dict[str, Tensor]:
    matrix = random.normal(size=(inputs, outputs)) * gain * np.sqrt(2 / inputs)
    return {name: matrix.astype(np.float32), f"{name}_bias": np.full(outputs, bias, np.float32)}


def descend(
    weights: Weights, loss: Callable[..., Tensor], batches: Iterator[list[Tensor]], steps: int
) -> Weights:
    schedule = optax.warmup_cosine_decay_schedule(0, 6e-3, steps // 20, steps)
    # Muon reaches AdamW's held-out loss here in half the steps.
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.contrib.muon(schedule, weight_decay=0.03))

    def improve(weights: Weights, state: Tensor, batch: list[Tensor]) -> tuple[Weights, Tensor, Tensor]:
        value, gradient = jax.value_and_grad(loss)(weights, *batch)
        change, state = optimiser.update(gradient, state, weights)
        return optax.apply_updates(weights, change), state, value

    compiled = jax.jit(improve)
    state, losses = optimiser.init(weights), []
    for step, batch in enumerate(islice(batches, steps), start=1):
        weights, state, value = compiled(weights, state, batch)
        losses.append(float(value))
        if step % (steps // 5) == 0:
            print(f"step {step} of {steps}: loss {np.mean(losses[-steps // 5 :]):.4f}", file=sys.stderr)
    return {name: np.asarray(array) for name, array in weights.items()}
