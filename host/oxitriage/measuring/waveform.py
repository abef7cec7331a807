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
    """Evenly spaced samples, NaN where one is missing, and where in them the LEDs' drive changed."""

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
        return self.channels["pleth"] if "pleth" in self.channels else -self.channels["ir"]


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


def levelled(wave: NDArray[np.float64], rate_hz: float) -> NDArray[np.float64]:
    """For drawing only: the wave less its mean over the 1.5 s around, within each run between gaps."""
    known = np.isfinite(wave)
    place, reach = np.arange(len(wave)), round(0.75 * rate_hz)
    run_start = np.maximum.accumulate(np.where(known, 0, place + 1))
    run_stop = np.minimum.accumulate(np.where(known, len(wave), place)[::-1])[::-1]
    start, stop = np.maximum(place - reach, run_start), np.minimum(place + reach + 1, run_stop)
    sums = np.concatenate([[0], np.cumsum(np.where(known, wave, 0))])
    return np.asarray(wave - (sums[stop] - sums[start]) / np.maximum(stop - start, 1))
