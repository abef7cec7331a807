"""A device's events, as the arrays that the signal code takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from oxitriage.links.device import Event, Pleth
from oxitriage.links.events import Gap, LedStep, Samples


@dataclass(frozen=True, eq=False)
class Waveform:
    """Evenly spaced samples (NaN where missing), and the indices at which the LED current changed."""

    channels: dict[str, NDArray[np.float64]]
    steps: tuple[int, ...] = ()

    def __len__(self) -> int:
        return max(map(len, self.channels.values()), default=0)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        starts = accumulate(map(len, parts), initial=0)
        return cls(
            {name: np.concatenate([part.channels[name] for part in parts]) for name in parts[0].channels},
            tuple(start + step for part, start in zip(parts, starts, strict=False) for step in part.steps),
        )

    @property
    def missing(self) -> int:
        return max((int(np.isnan(values).sum()) for values in self.channels.values()), default=0)

    @property
    def arguments(self) -> dict[str, Any]:
        """For `analyze` and `Monitor.feed`."""
        return {**self.channels, "steps": self.steps}

    @property
    def pulse_up(self) -> NDArray[np.float64]:
        """The channel to draw, the way up that clinicians expect."""
        if "pleth" in self.channels:
            return self.channels["pleth"]
        return -self.channels["ir" if "ir" in self.channels else "red"]


def waveform_of(events: Iterable[Event], names: Sequence[str]) -> Waveform:
    columns: list[list[float]] = [[] for _ in names]
    steps = []
    for event in events if names else ():
        added: Sequence[Sequence[float]]
        if isinstance(event, Samples):
            added = event.red, event.ir
        elif isinstance(event, Pleth):
            added = (event.values,)
        elif isinstance(event, Gap):
            added = [[np.nan] * event.count] * len(names)
        else:
            if isinstance(event, LedStep):
                steps.append(len(columns[0]))
            continue
        for column, values in zip(columns, added, strict=True):
            column.extend(values)
    channels = {name: np.array(column, dtype=float) for name, column in zip(names, columns, strict=True)}
    return Waveform(channels, tuple(steps))


def detrended(wave: NDArray[np.float64], rate_hz: float) -> NDArray[np.float64]:
    """Detrend for display: subtract a centred 1.5 s moving average, computed within each run between gaps."""
    known = np.isfinite(wave)
    index, half_width = np.arange(len(wave)), round(0.75 * rate_hz)
    run_start = np.maximum.accumulate(np.where(known, 0, index + 1))
    run_stop = np.minimum.accumulate(np.where(known, len(wave), index)[::-1])[::-1]
    start, stop = np.maximum(index - half_width, run_start), np.minimum(index + half_width + 1, run_stop)
    sums = np.concatenate([[0], np.cumsum(np.where(known, wave, 0))])
    return np.asarray(wave - (sums[stop] - sums[start]) / np.maximum(stop - start, 1))
