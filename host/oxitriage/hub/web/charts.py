"""The geometry of the dashboard's plots, which its templates draw as SVG with no script."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

import numpy as np

from oxitriage.hub.languages import show_day
from oxitriage.hub.patients.tallies import Tally
from oxitriage.measuring.display import grades
from oxitriage.measuring.meter import Meter
from oxitriage.measuring.recording_format import Decoder
from oxitriage.measuring.waveform import detrended

_MAX_LABELS = 6
_STRIP_S = 15
_MAX_STRIPS = 8


@dataclass(frozen=True)
class Column:
    label: str
    is_labelled: bool
    tally: Tally


@dataclass(frozen=True)
class Timeline:
    period: str
    columns: Sequence[Column]

    @classmethod
    def of(cls, by_day: Mapping[date, Tally], first: date | None, last: date) -> "Timeline":
        first, last = first or min(by_day, default=last), max([last, *by_day])
        days = [min(first, last) + timedelta(offset) for offset in range(max(0, (last - first).days) + 1)]
        start: Callable[[date], date]
        if len(days) <= 45:
            period, start = "day", lambda day: day
        elif len(days) <= 400:
            # Weeks count back from today, so that the last is complete and does not look like a drop.
            period, start = "week", lambda day: max(days[0], day - timedelta(6 - (last - day).days % 7))
        else:
            period, start = "month", lambda day: day.replace(day=1)
        bins = [
            (key, sum((by_day.get(day, Counter()) for day in run), Counter[str]()))
            for key, run in groupby(days, start)
        ]
        every = math.ceil(len(bins) / _MAX_LABELS)
        return cls(
            period,
            [
                Column(show_day(key, "MMM y" if period == "month" else "d MMM"), index % every == 0, tally)
                for index, (key, tally) in enumerate(bins)
            ],
        )

    def ticks(self, kinds: Sequence[str]) -> range:
        """Round axis ticks, from 0 to at least the tallest stacked bar."""
        tallest = max(1, *(sum(column.tally[kind] for kind in kinds) for column in self.columns))
        steps = (factor * 10**power for power in range(12) for factor in (1, 2, 5))
        step = next(step for step in steps if tallest <= 5 * step)
        return range(0, tallest + step, step)


@dataclass(frozen=True)
class Strip:
    """A row of waveform, as on a monitor's paper. x is in seconds from its start, and y from 0 to 100."""

    start_s: int
    path: str
    grades: Sequence[str]


@dataclass(frozen=True)
class Trace:
    strips: Sequence[Strip]
    duration_s: float
    strip_s: int = _STRIP_S

    @classmethod
    def of(cls, data: bytes) -> "Trace | None":
        """The first two minutes, graded by today's signal code. None for a device with no waveform."""
        decoder = Decoder(data)
        meter, rate_hz = Meter(decoder.device), decoder.device.rate_hz
        shown = []
        for event in decoder.events():
            if getattr(event, "index", decoder.sample_count) < _STRIP_S * _MAX_STRIPS * rate_hz:
                shown.append(event)
        meter.feed(shown)
        if not len(meter.waveform):
            return None
        wave = detrended(meter.waveform.pulse_up[: round(_STRIP_S * _MAX_STRIPS * rate_hz)], rate_hz)
        known = np.abs(wave[np.isfinite(wave)])
        height = np.clip(wave / (1.4 * (np.percentile(known, 95) if len(known) else 0) or 1), -1, 1)
        graded = [grade.name.lower() for grade in grades(meter.readings)]
        return cls(list(_strips(50 - 46 * height, rate_hz, graded)), decoder.sample_count / rate_hz)


def _strips(y: np.ndarray, rate_hz: float, graded: Sequence[str]) -> Iterator[Strip]:
    for start_s in range(0, math.ceil(len(y) / rate_hz), _STRIP_S):
        part = y[round(start_s * rate_hz) : round((start_s + _STRIP_S) * rate_hz) + 1].tolist()
        steps, command = [], "M"
        for index, height in enumerate(part):
            if not math.isnan(height):
                steps.append(f"{command}{index / rate_hz:.3f} {height:.0f}")
            command = "M" if math.isnan(height) else "L"
        yield Strip(start_s, "".join(steps), graded[start_s : start_s + _STRIP_S])
