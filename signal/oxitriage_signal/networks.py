"""The pulse's three small networks: they mark beats, weigh each rate, and say how sure the best rate is.

They are written with operators and `xp` alone, so the training script differentiates these very lines.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from oxitriage_signal.errors import SignalError

Tensor = Any  # A numpy array here, and a JAX array in training.
Weights = Mapping[str, Tensor]

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.npz")
WEIGHTS_VERSION = 1
FRAME = 4  # Slopes to a frame: 80 ms, so that the fastest pulse still has three frames a beat.
PATCH_FRAMES = 5
DILATIONS = (1, 2, 4, 8, 16, 1)  # In frames: together they see 2.7 s each way.
_KEPT = np.array([[0], [14 / 15]], np.float32)


@cache
def load_weights(path: Path = SHIPPED_WEIGHTS) -> Weights:
    """Weights as `oxitriage_training` writes them; by default, the shipped ones."""
    with np.load(path) as stored:
        if stored["version"] != WEIGHTS_VERSION:
            raise SignalError(
                f"{path.name} holds weights of version {stored['version']}, not {WEIGHTS_VERSION}."
            )
        return {name: stored[name].astype(np.float32) for name in stored if name != "version"}


def dense(weights: Weights, name: str, x: Tensor) -> Tensor:
    # With a leading axis of seconds, each second gets a matrix product of its own, always of one shape.
    # That is why the result is the same to the last bit however many seconds come at once.
    y = x @ weights[name]
    y += weights[f"{name}_bias"]
    return y


def _neighbours(frames: Tensor, step: int, each_side: int, xp: ModuleType) -> list[Tensor]:
    seconds, count, width = frames.shape
    margin = xp.zeros((seconds, step * each_side, width), frames.dtype)
    padded = xp.concatenate([margin, frames, margin], axis=1)
    return [padded[:, i * step : i * step + count] for i in range(2 * each_side + 1)]


def beat_logits(weights: Weights, wave: Tensor, known: Tensor, xp: ModuleType = np) -> Tensor:
    """For each slope of each window, the log odds that a beat rises fastest there."""
    shape = (len(wave), -1, FRAME)
    patches = [*_neighbours(wave.reshape(shape), 1, PATCH_FRAMES // 2, xp), known.reshape(shape)]
    hidden = xp.maximum(dense(weights, "beats_in", xp.concatenate(patches, axis=2)), 0)
    for layer, step in enumerate(DILATIONS):
        around = xp.concatenate(_neighbours(hidden, step, 1, xp), axis=2)
        hidden += xp.maximum(dense(weights, f"beats_{layer}", around), 0)
    return dense(weights, "beats_out", hidden).reshape(wave.shape)


def rate_scores(weights: Weights, by_rate: Tensor, overall: Tensor, xp: ModuleType = np) -> Tensor:
    """For each second and rate: a log likelihood, and how far to trust each row of the memory."""
    hidden = by_rate @ weights["rates_in"]
    hidden += dense(weights, "rates_overall", overall[..., None, :])
    hidden = xp.maximum(dense(weights, "rates_hidden", xp.maximum(hidden, 0)), 0)
    scores = dense(weights, "rates_out", hidden)
    return 20 * xp.tanh(scores[..., 0] / 20), (1 + xp.tanh(scores[..., 1:].swapaxes(-1, -2))) / 2


def next_memory(memory: Tensor, score: Tensor, trust: Tensor, drift: Tensor, xp: ModuleType = np) -> Tensor:
    """One step of a Bayes filter over the rates.

    The memory's first row is the latest belief; what it lacks of 1 is the chance of no pulse. The second is
    the mean belief of the last 15 s or so, which finds the pulse again after an artefact has led it astray.
    """
    memory = memory @ drift
    odds = xp.exp(score[..., None, :] + (trust * xp.log(memory + 1e-3)).sum(axis=-2, keepdims=True))
    belief = odds / (odds.sum(axis=-1, keepdims=True) + 1)
    return memory * _KEPT + belief * (1 - _KEPT)


def confidence_logits(weights: Weights, features: Tensor, xp: ModuleType = np) -> Tensor:
    """For each second, the log odds that its rate is right."""
    hidden = xp.maximum(dense(weights, "confidence_in", features[:, None]), 0)
    hidden = xp.maximum(dense(weights, "confidence_hidden", hidden), 0)
    return dense(weights, "confidence_out", hidden)[:, 0, 0]
