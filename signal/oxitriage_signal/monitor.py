"""Samples in, one reading a second out. A whole recording is the same stream, fed at once."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from oxitriage_signal.arrays import Floats
from oxitriage_signal.curves import Curve, find_curve
from oxitriage_signal.errors import SignalError
from oxitriage_signal.networks import Weights, load_weights
from oxitriage_signal.readers import OneChannelReader, TwoColourReader
from oxitriage_signal.readings import Readings
from oxitriage_signal.slopes import SlopeSampler
from oxitriage_signal.windows import WindowSlider

RATES_HZ = (19.5, 2000)  # 20 Hz and up, with room for a slow clock.
_BLOCK_S = 64  # Long enough to spread numpy's cost per call, and short enough to stay in the cache.
_CHANNEL_SETS = (("ir", "red"), ("ir",), ("red",), ("pleth",))


def analyze(
    *,
    rate_hz: float,
    red: ArrayLike | None = None,
    ir: ArrayLike | None = None,
    pleth: ArrayLike | None = None,
    curve: Curve | str | None = None,
    steps: Iterable[int] = (),
    full_scale: float | None = None,
) -> Readings:
    """Read a whole recording. The arguments are those of `Monitor` and its `feed`."""
    monitor = Monitor(rate_hz=rate_hz, curve=curve, full_scale=full_scale)
    return monitor.feed(red=red, ir=ir, pleth=pleth, steps=steps)


class Monitor:
    """Reads a stream. The reading at second t uses only samples before t, however they were chunked.

    `curve` is the device's, or the name of a published one; with none there is no SpO2. `full_scale` is the
    converter's top count, where that is known. `weights` replace the pulse networks', to score others.
    """

    def __init__(
        self,
        *,
        rate_hz: float,
        curve: Curve | str | None = None,
        full_scale: float | None = None,
        weights: Weights | None = None,
    ) -> None:
        if not (
            isinstance(rate_hz, float | int | np.number | np.ndarray)
            and RATES_HZ[0] <= rate_hz <= RATES_HZ[1]
        ):
            raise SignalError(f"The sampling rate must be from 20 to {RATES_HZ[1]} Hz, not {rate_hz}.")
        self._rate_hz, self._curve, self._full_scale = float(rate_hz), find_curve(curve), full_scale
        self._weights = weights or load_weights()
        self._names: tuple[str, ...] = ()
        self._slider = WindowSlider()

    def feed(
        self,
        *,
        red: ArrayLike | None = None,
        ir: ArrayLike | None = None,
        pleth: ArrayLike | None = None,
        steps: Iterable[int] = (),
    ) -> Readings:
        """Take the next samples, and return the seconds that they complete.

        `red` and `ir` are raw counts, in which the pulse points down; `pleth` is one processed channel, in
        which it points up. A lost sample is NaN. `steps` index the first sample at each new LED current.
        """
        channels = self._channels({"ir": ir, "red": red, "pleth": pleth})
        length, block = len(channels[0]), math.ceil(_BLOCK_S * self._rate_hz)
        stepped_at = np.fromiter(steps, np.intp)
        if ((stepped_at < 0) | (stepped_at >= length)).any():
            raise SignalError(f"Each step must be the index of one of these {length} samples.")
        parts = []
        for start in range(0, length, block):
            samples = np.array([channel[start : start + block] for channel in channels], float)
            stepped = np.zeros(samples.shape[1], bool)
            stepped[stepped_at[(stepped_at >= start) & (stepped_at < start + block)] - start] = True
            if seconds := self._sampler.feed(samples, stepped):
                t_s = np.arange(1.0 - len(seconds.slope), 1) + self._sampler.elapsed_s
                parts.append(self._reader.read(t_s, self._slider.slide(seconds)))
        return Readings.join(parts)

    def _channels(self, offered: dict[str, ArrayLike | None]) -> list[Floats]:
        given = {name: _samples(name, values) for name, values in offered.items() if values is not None}
        names = tuple(given)
        if names not in _CHANNEL_SETS:
            raise SignalError("Give red and ir, or one channel alone: pleth, ir or red.")
        if len({len(values) for values in given.values()}) > 1:
            raise SignalError(f"red has {len(given['red'])} samples and ir has {len(given['ir'])}.")
        if not self._names:
            self._begin(names)
        elif names != self._names:
            raise SignalError(
                f"This stream began with {' and '.join(self._names)}, and cannot change channels."
            )
        return list(given.values())

    def _begin(self, names: tuple[str, ...]) -> None:
        self._names, raw, full_scale = names, "pleth" not in names, self._full_scale
        self._sampler = SlopeSampler(
            rate_hz=self._rate_hz, channels=len(names), raw=raw, full_scale=full_scale
        )
        delay_s = self._sampler.delay_s
        self._reader = (
            TwoColourReader(self._weights, curve=self._curve, full_scale=full_scale, delay_s=delay_s)
            if len(names) == 2
            else OneChannelReader(self._weights, raw=raw, full_scale=full_scale, delay_s=delay_s)
        )


def _samples(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values)
        array = array if array.dtype.kind in "iuf" else array.astype(float)
    except (TypeError, ValueError):
        raise SignalError(f"{name} must hold numbers only.") from None
    if array.ndim != 1:
        raise SignalError(f"{name} must be one row of samples, not of shape {array.shape}.")
    return array
