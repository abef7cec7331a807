"""A virtual child's parameters, and the schedule on which they change."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import astuple, dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from oxitriage_sim.waveforms import Floats


@dataclass(frozen=True)
class State:
    """A child and a room at one moment. A "multiple of the pulse" compares RMS values, unless noted."""

    spo2_pct: float = 98
    pulse_bpm: float = 110
    irregularity: float = 0  # arrhythmia: at 1, a beat lasts from 0.6 to 1.4 times the mean
    perfusion_pct: float = 2  # perfusion index: the infrared pulse, peak to peak, over the DC level
    breaths_per_min: float = 30
    breathing_swing: float = 0.1  # venous blood moved by breathing, as a multiple of the pulse (peak to peak)
    motion: float = 0  # noise of 1-5 Hz from venous blood alone, as a multiple of the pulse
    slip_pct: float = 0  # noise of 1-5 Hz from probe contact alone, the same in both channels (RMS)
    venous_drop_pct: float = 20  # how much less saturated venous blood is
    transmission: float = 1  # as a multiple of a typical finger's
    finger: bool = True
    room_na: float = 2000
    flicker: float = 0.3  # modulation depth of the room light, at twice the mains frequency
    mains_hz: float = 50

    beat_variation_pct: float = 2  # heart rate variability: standard deviation of a beat's length
    damping: float = 0  # at 1 the pulse is nearly a sine, as in a cold finger

    # Motion from three sources at once (see `motion.py`). Sizes are multiples of the pulse.
    restlessness: float = 0  # noise of 0.5-5 Hz
    swinging: float = 0  # a limb's rhythm
    swings_per_min: float = 100
    patting: float = 0  # a sawtooth
    pats_per_min: float = 120
    pat_rise: float = 0.15  # the share of a pat in which absorption rises: 0.85 makes the other edge sharp
    moving_share: float = 1  # the share of 3 s spans in which these three act; below 1 they come in bursts

    slips_per_min: float = 0  # sudden shifts of the probe, each a step in both DC levels
    crying: float = 0  # the venous surge of each cry, as a multiple of the pulse (peak to peak)

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"A virtual child's {name} must be from {low} to {high}.")


_RANGES = {
    "spo2_pct": (20, 100),
    "pulse_bpm": (30, 250),
    "irregularity": (0, 1),
    "perfusion_pct": (0, 20),
    "breaths_per_min": (0, 140),
    "venous_drop_pct": (-40, 40),
    "flicker": (0, 1),
    "beat_variation_pct": (0, 10),
    "damping": (0, 1),
    "restlessness": (0, 100),
    "swinging": (0, 100),
    "swings_per_min": (0, 300),
    "patting": (0, 100),
    "pats_per_min": (0, 300),
    "pat_rise": (0.05, 0.95),
    "moving_share": (0, 1),
    "slips_per_min": (0, 30),
    "crying": (0, 100),
}
_ROWS = {field.name: row for row, field in enumerate(fields(State))}


class Schedule:
    """The state as a piecewise linear function of time."""

    def __init__(self, initial: State) -> None:
        self.initial = initial
        self._times_s = [0.0]
        self._states = [initial]
        self._tabulate()

    def add_change(self, at_s: float, over_s: float, changed: dict[str, float]) -> None:
        if at_s < self._times_s[-1] or over_s < 0:
            raise ValueError("A virtual child's changes must come in order of time, and not overlap.")
        before = self._states[-1]
        self._states += [before, replace(before, **changed)]  # type: ignore[arg-type]
        self._times_s += [at_s, at_s + over_s]
        self._tabulate()

    def state_at(self, t_s: float) -> State:
        knot = max(bisect_right(self._times_s, t_s) - 1, 0)
        values = self._values[:, knot] + self._slopes[:, knot] * (t_s - self._times_s[knot])
        named = dict(zip(_ROWS, values.tolist(), strict=True))
        return State(**named | {"finger": named["finger"] == 1})

    def sample(self, t_s: Floats) -> SampledState:
        knot = np.maximum(np.searchsorted(self._knots_s, t_s, side="right") - 1, 0)
        if knot.size and knot.min() == knot.max():
            knot = knot.flat[0]  # The usual case. Constant fields then stay scalars, which is faster.
        return SampledState(t_s, t_s - self._knots_s[knot], knot, self._values, self._slopes, self._integrals)

    def _tabulate(self) -> None:
        """Compute each field's value, slope and running integral at every knot."""
        self._knots_s = np.array(self._times_s)
        self._values = np.array([astuple(state) for state in self._states], dtype=float).T
        spans_s, rises = np.diff(self._knots_s), np.diff(self._values)
        self._slopes = np.zeros_like(self._values)
        np.divide(rises, spans_s, out=self._slopes[:, :-1], where=spans_s > 0)
        self._integrals = np.zeros_like(self._values)
        self._integrals[:, 1:] = np.cumsum((self._values[:, :-1] + rises / 2) * spans_s, axis=1)


@dataclass(frozen=True)
class SampledState:
    """The state's fields at an array of times, by name. The tables are indexed [field, knot]."""

    t_s: Floats
    since_knot_s: Floats
    knot: NDArray[np.intp]
    values: Floats
    slopes: Floats
    integrals: Floats

    def __getitem__(self, name: str) -> Floats:
        cell = _ROWS[name], self.knot
        value, slope = self.values[cell], self.slopes[cell]
        return np.asarray(value + slope * self.since_knot_s if slope.any() else value)

    def cycles(self, rate_per_min: str) -> Floats:
        """Integrate a rate from time zero, so that the phase stays continuous when the rate changes."""
        cell = _ROWS[rate_per_min], self.knot
        mean_rate = self.values[cell] + self.slopes[cell] * self.since_knot_s / 2
        return np.asarray((self.integrals[cell] + mean_rate * self.since_knot_s) / 60)
