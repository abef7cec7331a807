"""What the monitor says of each second."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import chain
from typing import Self

import numpy as np

from oxitriage_signal.arrays import Floats
from oxitriage_signal.reasons import Reason


def _none() -> Floats:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Readings:
    """One entry for each whole second, NaN where there is no reading; and one for each beat."""

    t_s: Floats = field(default_factory=_none)
    pulse_bpm: Floats = field(default_factory=_none)
    ratio: Floats = field(default_factory=_none)
    spo2_pct: Floats = field(default_factory=_none)
    sqi: Floats = field(default_factory=_none)
    perfusion_pct: Floats = field(default_factory=_none)
    """The infrared pulse from foot to peak, as a share of all the infrared light."""
    reason: tuple[Reason | None, ...] = ()
    """Why the pulse, or else SpO2, is missing. None where both are there."""

    ratio_interval: Floats = field(default_factory=_none)
    """Each second's two ends, which hold the truth 95 times in 100. Empty without red and infrared."""
    spo2_interval_pct: Floats = field(default_factory=_none)
    pulse_interval_bpm: Floats = field(default_factory=_none)
    """Given wherever a heart is found, also where it is too wide for `pulse_bpm`."""

    beats_s: Floats = field(default_factory=_none)
    """When each beat rose fastest. Only beats behind a reading are listed, up to a second late."""
    beat_rise: Floats = field(default_factory=_none)
    """How far the wave rose in each beat. Like `beat_drift` it is in the wave's own units."""
    beat_drift: Floats = field(default_factory=_none)
    """How far the wave's baseline moved since the beat before."""

    def __len__(self) -> int:
        return len(self.t_s)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The readings of consecutive chunks, as one."""
        parts = [part for part in parts if len(part)]
        if len(parts) < 2:  # As on most calls of a live stream.
            return parts[0] if parts else cls()
        names = [each.name for each in fields(cls) if each.name != "reason"]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(reason=tuple(chain.from_iterable(part.reason for part in parts)), **arrays)
