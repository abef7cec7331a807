"""The pulse rate from one wave: find its beats, track their rate, and measure how far to trust it."""

from dataclasses import dataclass

from oxitriage_signal.arrays import Floats
from oxitriage_signal.beats import Beats, find_beats
from oxitriage_signal.confidence import rate_confidence
from oxitriage_signal.networks import Weights
from oxitriage_signal.pulse import Pulse, PulseTracker
from oxitriage_signal.shape import Shape, average_beat
from oxitriage_signal.windows import Windows


@dataclass(frozen=True)
class Count:
    beats: Beats
    pulse: Pulse
    shape: Shape
    confidence: Floats


class BeatCounter:
    def __init__(self, weights: Weights) -> None:
        self._weights, self._tracker = weights, PulseTracker(weights)

    def count(self, windows: Windows, wave: Floats) -> Count:
        """`wave` is a standardised slope."""
        beats = find_beats(self._weights, wave, windows.known)
        pulse = self._tracker.track(wave, windows.known, beats)
        shape = average_beat(wave, windows.known, beats, pulse.rate_bpm)
        return Count(beats, pulse, shape, rate_confidence(self._weights, windows, pulse, shape))
