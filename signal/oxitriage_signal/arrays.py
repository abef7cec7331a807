"""Array types and arithmetic for this package. Wherever there is one row a second, that axis comes first."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Complexes = NDArray[np.complexfloating[Any, Any]]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

TINY = 1e-18
"""Added to a divisor that a flat signal makes zero. Its square is still a normal 32-bit float."""


def in_batches(seconds: int) -> list[slice]:
    """A few seconds at a time, so that a network's layers stay in the processor's cache."""
    return [slice(start, start + 16) for start in range(0, seconds, 16)]


def rfft(rows: Floats, size: int) -> Complexes:
    """`np.fft.rfft(rows, size)` in 32 bits, and eight times as fast.

    numpy transforms several rows at once only if they need no padding, and in 32 bits only if it scales them.
    """
    padded = np.zeros((*rows.shape[:-1], size), np.float32)
    padded[..., : rows.shape[-1]] = rows * size
    return np.fft.rfft(padded, norm="forward")


def median(values: ArrayLike) -> Floats:
    """Along the last axis. `np.median` loads `numpy.ma`, which would slow the phone's first reading."""
    ordered = np.sort(values)
    count = ordered.shape[-1]
    middle: Floats = (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2
    return middle
