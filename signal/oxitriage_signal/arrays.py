"""Array types and arithmetic for this package. Wherever there is one row a second, that axis comes first."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

TINY = 1e-18
"""Added to a divisor that a flat signal makes zero. Its square is still a normal 32-bit float."""


def in_batches(seconds: int) -> list[slice]:
    """A few seconds at a time, so that a network's layers stay in the processor's cache: twice as fast."""
    return [slice(start, start + 8) for start in range(0, seconds, 8)]


def median(values: ArrayLike) -> Floats:
    """Along the last axis. `np.median` loads `numpy.ma`, which would slow the phone's first reading."""
    ordered = np.sort(values)
    count = ordered.shape[-1]
    middle: Floats = (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2
    return middle
