"""Periodic lookup tables, which make seeded noise a pure function of time."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Waveform:
    """One period of evenly spaced samples, repeated for ever and interpolated linearly."""

    def __init__(self, samples: Floats, *, samples_per_unit: float) -> None:
        self._samples = np.append(samples, samples[0])
        self._samples_per_unit = samples_per_unit
        self.period = len(samples) / samples_per_unit

    def __call__(self, at: Floats) -> Floats:
        position = at * self._samples_per_unit
        whole = np.floor(position)
        index = whole.astype(np.int64) % (len(self._samples) - 1)
        before = self._samples[index]
        return np.asarray(before + (self._samples[index + 1] - before) * (position - whole))


def band_limited_noise(
    rng: np.random.Generator, band: tuple[float, float], *, samples_per_unit: float, samples: int
) -> Floats:
    """Gaussian noise with an RMS of 1 and a flat spectrum in `band`, which is in cycles per unit."""
    frequency = np.fft.rfftfreq(samples, 1 / samples_per_unit)
    in_band = (frequency >= band[0]) & (frequency <= band[1])
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=samples)) * in_band)
    return np.asarray(noise / noise.std())


def noise_in_time(rng: np.random.Generator, band_hz: tuple[float, float]) -> Waveform:
    """Band-limited noise as a function of seconds. It repeats after 5.5 minutes."""
    noise = band_limited_noise(rng, band_hz, samples_per_unit=200, samples=1 << 16)
    return Waveform(noise, samples_per_unit=200)


def phase_jitter(rng: np.random.Generator, *, longest_cycles: float) -> Waveform:
    """A phase offset as a function of a rhythm's cycles. From one cycle to the next it changes by 1 (RMS).

    A few hundredths of it, added to the phase, vary each cycle's length by that fraction. The offset is
    bounded, so the mean rate is unchanged. Its slowest component has a period of `longest_cycles`.
    """
    per_cycle, band = 8, (1 / longest_cycles, 0.4)
    offset = np.cumsum(band_limited_noise(rng, band, samples_per_unit=per_cycle, samples=1 << 13))
    offset -= offset.mean()
    return Waveform(offset / (offset - np.roll(offset, per_cycle)).std(), samples_per_unit=per_cycle)


def smoothstep(x: Floats) -> Floats:
    """0 up to x = 0, 1 from x = 1, and an S-shaped ramp between."""
    x = np.clip(x, 0, 1)
    return np.asarray(x * x * (3 - 2 * x))
