"""A real recording, as the light that would have made it."""

import numpy as np
from numpy.typing import ArrayLike

from oxitriage_sim.child import FINGER_IR, Light
from oxitriage_sim.waveforms import Floats


class Replay:
    """Plays raw red and infrared counts of any scale to a virtual chip.

    The counts become shares of the LEDs' light, so the probe may steer its LEDs as it likes: each channel is
    only ever multiplied by a constant, which leaves the ratio as recorded. Past its end the recording plays
    backwards and then forwards again, so that there is never a jump.
    """

    def __init__(self, red: ArrayLike, ir: ArrayLike, *, rate_hz: float) -> None:
        counts = np.column_stack([red, ir]).astype(np.float64)
        if len(counts) < 2 or not np.isfinite(counts).all() or counts.min() < 0 or rate_hz <= 0:
            raise ValueError(
                "A replay needs a positive rate and at least two samples, none missing or negative."
            )
        self.duration_s = (len(counts) - 1) / rate_hz
        self._rate_hz = rate_hz
        shares = counts * FINGER_IR / (np.median(counts[:, 1]) or 1)
        self._shares = np.pad(shares, ((1, 2), (0, 0)), mode="reflect")

    def light(self, t_s: Floats) -> Light:
        place_s = self.duration_s - np.abs(t_s % (2 * self.duration_s) - self.duration_s)
        part, whole = np.modf(place_s * self._rate_hz)
        around = (self._shares[whole.astype(np.intp) + step] for step in range(4))
        shares = np.maximum(_cubic(part[..., None], *around), 0)
        return Light(red=shares[..., 0], ir=shares[..., 1], room_na=np.zeros_like(t_s))


def _cubic(part: Floats, before: Floats, start: Floats, end: Floats, after: Floats) -> Floats:
    """Catmull and Rom's curve from `start` to `end`. Straight lines would give a slow recording corners."""
    cubed = 3 * (start - end) + after - before
    squared = 2 * before - 5 * start + 4 * end - after
    return start + part * (end - before + part * (squared + part * cubed)) / 2
