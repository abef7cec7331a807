"""A light source that replays a real recording."""

import numpy as np
from numpy.typing import ArrayLike

from oxitriage_sim.child import FINGER_IR, Light
from oxitriage_sim.waveforms import Floats


class Replay:
    """Plays raw red and infrared counts of any scale to a virtual chip.

    The counts become shares of the LEDs' light. A change of LED current then multiplies a channel by a
    constant, which leaves the ratio of ratios as recorded. After its end the recording plays backwards and
    then forwards again, so that there is no discontinuity.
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
        position_s = self.duration_s - np.abs(t_s % (2 * self.duration_s) - self.duration_s)
        fraction, whole = np.modf(position_s * self._rate_hz)
        neighbours = (self._shares[whole.astype(np.intp) + step] for step in range(4))
        shares = np.maximum(_catmull_rom(fraction[..., None], *neighbours), 0)
        return Light(red=shares[..., 0], ir=shares[..., 1], room_na=np.zeros_like(t_s))


def _catmull_rom(fraction: Floats, before: Floats, start: Floats, end: Floats, after: Floats) -> Floats:
    """Cubic interpolation from `start` to `end`. Linear would add corners at a low sampling rate."""
    cubed = 3 * (start - end) + after - before
    squared = 2 * before - 5 * start + 4 * end - after
    return start + fraction * (end - before + fraction * (squared + fraction * cubed)) / 2
