"""Motion artefact: three sources at once, sudden slips of the probe, and crying.

A source's colour is the ratio of its red signal to its infrared one. Two channels can cancel one fixed
colour, so realistic motion needs several, each drifting. Sizes and rates are plausible choices, not
measurements.
"""

import numpy as np

from oxitriage_sim.state import SampledState
from oxitriage_sim.waveforms import (
    Floats,
    Waveform,
    band_limited_noise,
    noise_in_time,
    phase_jitter,
    smoothstep,
)

_NOISE_BAND_HZ = (0.5, 5.0)
_RHYTHM_JITTER = 0.03  # standard deviation of the length of a swing or a pat, as a fraction
_RHYTHM_MODULATION = 0.2  # standard deviation of the logarithm of its amplitude
_SWING_HARMONICS = np.array([1, 0.7, 0.3, 0.15])  # typical amplitudes; a limb has two jolts in each swing
_SPAN_S = 3
_SPANS_PER_MIN = 60 // _SPAN_S
_BURST_RAMP_S = 0.25


class _Source:
    """One source of artefact, with its own size, waveforms and colour drift."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.size = rng.uniform(0.4, 0.8)
        self.noise = noise_in_time(rng, _NOISE_BAND_HZ)
        count = len(_SWING_HARMONICS)
        harmonics = _SWING_HARMONICS * rng.uniform(0.5, 1.5, count) * np.exp(2j * np.pi * rng.random(count))
        swing = np.fft.irfft(np.append(0, harmonics), 256)
        self.swing = Waveform(swing / swing.std(), samples_per_unit=len(swing))
        self._pat_lag, self._pat_exponent = rng.uniform(0, 0.12), rng.uniform(1, 2.5)
        self._drift, self._drift_hz, self._drift_phase = rng.uniform((0.1, 0.03, 0), (0.25, 0.15, 1))

    def pat(self, pats: Floats, rise: Floats) -> Floats:
        """A sawtooth raised to this source's power, with a mean of 0 and an RMS of 1."""
        phase, power = (pats - self._pat_lag) % 1, self._pat_exponent
        sawtooth = np.minimum(phase / rise, (1 - phase) / (1 - rise))
        mean, mean_square = 1 / (power + 1), 1 / (2 * power + 1)
        return np.asarray((sawtooth**power - mean) / np.sqrt(mean_square - mean**2))

    def colour_drift(self, t_s: Floats) -> Floats:
        return np.asarray(self._drift * np.sin(2 * np.pi * (self._drift_hz * t_s + self._drift_phase)))


class _Rhythm:
    """A repeated movement whose cycles vary a little in length and in strength."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._start_phase = rng.random()
        self._jitter = phase_jitter(rng, longest_cycles=500)
        modulation = band_limited_noise(rng, (0.01, 0.25), samples_per_unit=8, samples=1 << 13)
        self._modulation = Waveform(modulation, samples_per_unit=8)

    def phase_and_amplitude(self, cycles: Floats) -> tuple[Floats, Floats]:
        phase = cycles + self._start_phase + _RHYTHM_JITTER * self._jitter(cycles)
        return phase, np.exp(_RHYTHM_MODULATION * self._modulation(cycles) - _RHYTHM_MODULATION**2)


class Motion:
    """Restlessness, swinging and patting, through venous blood, probe contact and the optical path."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._sources = [_Source(rng) for _ in ("venous", "contact", "path")]
        self._path_ratio = rng.uniform(0.4, 1.4)
        self._swings, self._pats = _Rhythm(rng), _Rhythm(rng)
        # A span moves if its rank is under `moving_share`. Shuffling by the minute gives each that share.
        ranks = (np.arange(_SPANS_PER_MIN) + 0.5) / _SPANS_PER_MIN
        self._span_ranks = np.concatenate([rng.permutation(ranks) for _ in range(16)])

    def absorption(self, state: SampledState, venous_ratio: Floats) -> tuple[Floats, Floats]:
        """The change in red and in infrared absorption, in multiples of the infrared pulse's RMS."""
        swings, swing_size = self._swings.phase_and_amplitude(state.cycles("swings_per_min"))
        pats, pat_size = self._pats.phase_and_amplitude(state.cycles("pats_per_min"))
        envelope = self._burst_envelope(state.t_s, state["moving_share"])
        red, ir = np.zeros((2, *state.t_s.shape))
        ratios: list[Floats | float] = [venous_ratio, 1, self._path_ratio]
        for source, ratio in zip(self._sources, ratios, strict=True):
            wave = (envelope * source.size) * (
                state["restlessness"] * source.noise(state.t_s)
                + state["swinging"] * swing_size * source.swing(swings)
                + state["patting"] * pat_size * source.pat(pats, state["pat_rise"])
            )
            red = red + (ratio + source.colour_drift(state.t_s)) * wave
            ir = ir + wave
        return red, ir

    def _burst_envelope(self, t_s: Floats, moving_share: Floats) -> Floats:
        """1 in a moving span and 0 in a quiet one, with a short ramp at the start of each."""
        span, into_s = np.divmod(t_s, _SPAN_S)
        before, now = (
            1.0 * (self._span_ranks.take(span.astype(np.int64) - back, mode="wrap") < moving_share)
            for back in (1, 0)
        )
        return np.asarray(before + (now - before) * smoothstep(into_s / _BURST_RAMP_S))


class Slips:
    """The probe sliding to a new place on the skin, where each LED's light is transmitted differently."""

    _COUNT = 256  # the places repeat after this many
    _DURATION = 0.02  # as a share of the mean time between slips: 0.2 s at 6 a minute

    def __init__(self, rng: np.random.Generator) -> None:
        self._onsets = rng.uniform(0.1, 0.9, self._COUNT)
        # Alternate the sign, so that no step is too small to matter and the level stays bounded.
        self._log_ir = rng.uniform(0.02, 0.12, self._COUNT) * np.resize(rng.permutation([1, -1]), self._COUNT)
        self._log_ir[0] = 0
        self._log_red = self._log_ir * rng.uniform(0.4, 1.4, self._COUNT)

    def gains(self, slips: Floats) -> tuple[Floats, Floats]:
        """The factors on red and on infrared light, after this many slips."""
        place = np.floor(slips).astype(np.int64) % self._COUNT
        progress = smoothstep((slips % 1 - self._onsets[place]) / self._DURATION)
        red, ir = (
            np.exp(level[place] + progress * (level.take(place + 1, mode="wrap") - level[place]))
            for level in (self._log_red, self._log_ir)
        )
        return red, ir


class Cries:
    """Crying is a long strained expiration and a quick gasp, once in each breath."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._jitter = phase_jitter(rng, longest_cycles=40)
        self._strengths = rng.uniform(0.5, 1.5, 256)

    def strain(self, breaths: Floats) -> Floats:
        """Pressure in the chest: 0 at a gasp, and about 1 at the end of a cry."""
        cry, phase = np.divmod(breaths + 0.1 * self._jitter(breaths), 1)
        shape = smoothstep(phase / 0.6) * smoothstep((1 - phase) / 0.2)
        return np.asarray(self._strengths.take(cry.astype(np.int64), mode="wrap") * shape)
