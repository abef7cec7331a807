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
_RENEWED = 1 - _KEPT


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


def relu(x: Tensor, xp: ModuleType) -> Tensor:
    # numpy is faster against an array of zeros than against the number.
    return xp.maximum(x, xp.zeros(x.shape[1:], x.dtype))


def _neighbours(frames: Tensor, step: int, each_side: int, xp: ModuleType) -> list[Tensor]:
    """(seconds, channels, frames), shifted in time by each multiple of `step`, and padded with zeros."""
    seconds, channels, count = frames.shape
    margin = xp.zeros((seconds, channels, step * each_side), frames.dtype)
    padded = xp.concatenate([margin, frames, margin], axis=2)
    return [padded[..., i * step : i * step + count] for i in range(2 * each_side + 1)]


def _convolve(weights: Weights, name: str, taps: list[Tensor], xp: ModuleType) -> Tensor:
    """A convolution as one matrix product a second. A channel of ones carries the bias."""
    kernel = xp.concatenate([weights[name].T, weights[f"{name}_bias"][:, None]], axis=1)
    return kernel @ xp.concatenate([*taps, xp.ones_like(taps[0][:, :1])], axis=1)


def beat_logits(weights: Weights, wave: Tensor, known: Tensor, xp: ModuleType = np) -> Tensor:
    """For each slope of each window, the log odds that a beat rises fastest there."""
    frames, known = (slopes.reshape(len(wave), -1, FRAME).swapaxes(1, 2) for slopes in (wave, known))
    patches = [*_neighbours(frames, 1, PATCH_FRAMES // 2, xp), known]
    hidden = relu(_convolve(weights, "beats_in", patches, xp), xp)
    for layer, step in enumerate(DILATIONS):
        hidden += relu(_convolve(weights, f"beats_{layer}", _neighbours(hidden, step, 1, xp), xp), xp)
    return _convolve(weights, "beats_out", [hidden], xp).swapaxes(1, 2).reshape(wave.shape)


def rate_scores(weights: Weights, by_rate: Tensor, overall: Tensor, xp: ModuleType = np) -> Tensor:
    """For each second and rate: a log likelihood, and how far to trust each row of the memory."""
    hidden = by_rate @ weights["rates_in"]
    hidden += dense(weights, "rates_overall", overall[..., None, :])
    hidden = relu(dense(weights, "rates_hidden", relu(hidden, xp)), xp)
    scores = dense(weights, "rates_out", hidden)
    return 20 * xp.tanh(scores[..., 0] / 20), (1 + xp.tanh(scores[..., 1:].swapaxes(-1, -2))) / 2


def next_memory(memory: Tensor, score: Tensor, trust: Tensor, drift: Tensor, xp: ModuleType = np) -> Tensor:
    """One step of a Bayes filter over the rates.

    The memory's first row is the latest belief; what it lacks of 1 is the chance of no pulse. The second is
    the mean belief of the last 15 s or so, which finds the pulse again after an artefact has led it astray.
    """
    memory = memory @ drift
    odds = xp.exp(score + xp.vecdot(trust, xp.log(memory + 1e-3), axis=-2))[..., None, :]
    return memory * _KEPT + odds * (_RENEWED / (odds.sum(axis=-1, keepdims=True) + 1))


def confidence_logits(weights: Weights, features: Tensor, xp: ModuleType = np) -> Tensor:
    """For each second, the log odds that its rate is right."""
    hidden = relu(dense(weights, "confidence_in", features[:, None]), xp)
    hidden = relu(dense(weights, "confidence_hidden", hidden), xp)
    return dense(weights, "confidence_out", hidden)[:, 0, 0]
