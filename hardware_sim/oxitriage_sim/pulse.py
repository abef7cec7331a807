"""The arterial pulse: its shape, damping, heart rate variability and arrhythmia."""

import numpy as np
from numpy.typing import NDArray

from oxitriage_sim.state import SampledState
from oxitriage_sim.waveforms import Floats, phase_jitter

_RHYTHM_BEATS = 4096  # an irregular rhythm repeats after this many
_DAMPING_CORNER = 1.4  # as a multiple of the pulse rate: 3.5 Hz at 150 beats/min
_PHASE = np.linspace(0, 1, 513)


def _normal_shape() -> Floats:
    """Blood volume through one beat: a fast systolic rise, a slow fall, and a dicrotic wave."""
    volume = (_PHASE / 0.18) ** 2.6 * np.exp(2.6 * (1 - _PHASE / 0.18))
    volume += 0.36 * np.exp(-(((_PHASE - 0.58) / 0.15) ** 2))
    volume -= volume[0] + (volume[-1] - volume[0]) * _PHASE  # Both ends at 0, so beats of any size join.
    return np.asarray(volume / volume.max())


def _damped_shape(volume: Floats) -> Floats:
    """Low-pass the shape with a third-order Butterworth gain, and start it at its new trough."""
    harmonics = np.fft.rfft(volume[:-1])
    damped = np.fft.irfft(harmonics / np.sqrt(1 + (np.arange(len(harmonics)) / _DAMPING_CORNER) ** 6))
    damped = np.roll(damped - damped.min(), -damped.argmin())
    return np.asarray(np.append(damped, 0) / damped.max())


_NORMAL = _normal_shape()
_DAMPED = _damped_shape(_NORMAL)
PULSE_RMS = float(_NORMAL.std())


class Pulse:
    """One child's seeded sequence of beats."""

    def __init__(self, rng: np.random.Generator, *, start_phase: float) -> None:
        self._start_phase = start_phase
        # Each beat's delay at full irregularity. The extra lengths sum to zero, which keeps the mean rate.
        extra = rng.uniform(-0.4, 0.4, _RHYTHM_BEATS)
        self._delays = np.concatenate([[0], np.cumsum(extra - extra.mean())])
        self._jitter = phase_jitter(rng.spawn(1)[0], longest_cycles=40)

    def volume(self, state: SampledState) -> Floats:
        """Arterial blood volume: 0 at a trough, and about 1 at a peak."""
        beats = state.cycles("pulse_bpm") + self._start_phase
        beats = beats + state["beat_variation_pct"] / 100 * self._jitter(beats)
        if (irregularity := state["irregularity"]).any():
            phase, amplitude = self._irregular_beats(beats % _RHYTHM_BEATS, irregularity)
        else:
            phase, amplitude = beats % 1, np.ones(())
        volume = np.interp(phase, _PHASE, _NORMAL)
        if (damping := state["damping"]).any():
            volume = volume + damping * (np.interp(phase, _PHASE, _DAMPED) - volume)
        return np.asarray(amplitude * volume)

    def _irregular_beats(self, beats: Floats, irregularity: Floats) -> tuple[Floats, Floats]:
        """Each sample's phase within its beat, and that beat's amplitude."""

        def onset(beat: NDArray[np.int64]) -> Floats:
            return np.asarray(beat + irregularity * self._delays[beat % _RHYTHM_BEATS])

        # Binary search for each sample's beat, since the irregularity may differ from sample to sample.
        step = 1 << int(np.abs(self._delays).max() + 2).bit_length()
        beat = beats.astype(np.int64) - step
        while step:
            beat += step * (onset(beat + step) <= beats)
            step //= 2
        start = onset(beat)
        filling_time = start - onset(beat - 1)  # The heart fills less before an early beat, which is weaker.
        return (beats - start) / (onset(beat + 1) - start), filling_time
