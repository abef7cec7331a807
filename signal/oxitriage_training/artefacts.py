"""What the field does to a clean clip: breathing, motion, rocking, noise, steps, gaps and slow devices."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from oxitriage_signal.arrays import Floats
from oxitriage_training.pulses import CLIP_S, NOTHING_UNSCORED, TIME_S, Random, log_uniform, wander
from oxitriage_training.recordings import RATE_HZ, Recording

_HZ = np.fft.rfftfreq(len(TIME_S), 1 / RATE_HZ)


def spoiled(random: Random, clip: Recording, *, rocked: bool) -> Recording:
    """The clip with a random few artefacts. Sizes are relative to the pulse's own standard deviation."""
    pleth = clip.pleth - clip.pleth.mean()
    pleth /= 1.4 * np.median(abs(pleth - gaussian_filter1d(pleth, RATE_HZ / 2))) + 1e-9
    rate_hz = max(len(clip.beats_s), 20) / CLIP_S

    def sometimes(chance: float) -> bool:
        return random.random() < chance

    if sometimes(0.3):  # The young have a larger second hump than the old in intensive care.
        echo = np.interp(TIME_S - random.uniform(0.25, 0.45) / rate_hz, TIME_S, pleth)
        pleth += random.uniform(0.15, 0.5) * (1 + 0.25 * wander(random, 1 / rate_hz)) * echo
    if sometimes(0.7 if rocked else 0.25):  # A slow sensor, or a site far from the heart, rounds the pulse.
        pleth = filtered(pleth, random.uniform(0.1, 0.6), max(rate_hz * 1.3, log_uniform(random, 2.5, 10)))
    if sometimes(0.5):
        breath = np.sin(2 * np.pi * cycles(random, min(random.uniform(0.2, 1.3), rate_hz / 2), 0.05))
        pleth = pleth * (1 + random.uniform(0, 0.3) * breath) + log_uniform(random, 0.2, 2.5) * breath
    if sometimes(0.3):
        pleth = pleth * np.exp(0.3 * wander(random, log_uniform(random, 1, 8))) + 2 * wander(random, 3)
    if sometimes(0.08):
        pleth += log_uniform(random, 1.5, 15) * heaving(random)
    if rocked:
        pleth += log_uniform(random, 0.4, 2.5) * rocking(random, rate_hz) * _onset(random)
        pleth += log_uniform(random, 0.08, 0.7) * shaking(random)
    elif sometimes(0.35):
        pleth += log_uniform(random, 0.2, 4) * shaking(random) * (bursts(random) if sometimes(0.6) else 1)
    if sometimes(0.35):  # Tremor, and the grain of a bare sensor.
        pleth += log_uniform(random, 0.03, 0.35) * band(random, random.uniform(1, 3), random.uniform(5, 12))
    if sometimes(0.5):
        pleth += log_uniform(random, 0.01, 0.5) * random.normal(size=len(pleth))
    if sometimes(0.1):
        pleth += steps(random)
    if sometimes(0.12):
        for start in random.integers(len(pleth), size=random.integers(1, 25)):
            pleth[start : start + random.choice([1, 4, 4, 4, 8, 16])] = np.nan
    return replace(clip, pleth=pleth)


def pulseless(random: Random) -> Recording:
    """Noise, drift, shaking and knocks, with no heart behind them."""
    pleth = log_uniform(random, 0.001, 1) * random.normal(size=len(TIME_S))
    if random.random() < 0.7:
        pleth += shaking(random) * (bursts(random) if random.random() < 0.3 else 1)
    if random.random() < 0.4:
        pleth += log_uniform(random, 0.3, 30) * wander(random, log_uniform(random, 0.7, 10))
    if random.random() < 0.2:
        pleth += steps(random)
    if random.random() < 0.1:
        pleth = np.round(pleth / log_uniform(random, 0.5, 5))
    return Recording("pulseless", pleth, np.empty(0), NOTHING_UNSCORED)


def taken_off(random: Random, clip: Recording) -> Recording:
    """The finger leaves, late in the clip, and something with no pulse takes its place."""
    ends_s = random.uniform(CLIP_S - 20, CLIP_S - 5)
    after = log_uniform(random, 0.02, 5) * unit(
        pulseless(random).pleth + 1e-6 * random.normal(size=len(TIME_S))
    )
    pleth = np.where(ends_s > TIME_S, unit(clip.pleth - clip.pleth.mean() + 1e-9 * after), after)
    return replace(clip, pleth=pleth, pulse_ends_s=ends_s)


def unit(wave: Floats) -> Floats:
    return wave / float(wave.std())


def filtered(wave: Floats, low_hz: float, high_hz: float, order: int = 4) -> Floats:
    gain = (_HZ / low_hz) ** order / (1 + (_HZ / low_hz) ** order) / (1 + (_HZ / high_hz) ** order)
    return np.fft.irfft(np.fft.rfft(wave) * gain, len(wave))


def shaking(random: Random) -> Floats:
    low_hz = log_uniform(random, 0.2, 2)
    return band(random, low_hz, low_hz * log_uniform(random, 2, 12))


def band(random: Random, low_hz: float, high_hz: float) -> Floats:
    noise = filtered(random.normal(size=len(TIME_S)), low_hz, high_hz, random.choice([2, 4, 8]))
    return unit(noise)


def cycles(random: Random, rate_hz: float, unsteadiness: float) -> Floats:
    phase: Floats = random.random() + np.cumsum(rate_hz * np.exp(unsteadiness * wander(random, 6))) / RATE_HZ
    return phase


def rocking(random: Random, pulse_hz: float) -> Floats:
    """A rhythm that is not the heart's: walking, rocking, patting or shivering."""
    close_hz = pulse_hz * log_uniform(random, 0.7, 1.5) / random.choice([1, 2])  # The hardest to tell apart.
    rate_hz = np.clip(random.choice([close_hz, log_uniform(random, 0.6, 3)]), 0.6, 3)
    phase = cycles(random, rate_hz, log_uniform(random, 0.003, 0.04))
    sizes = random.random(3) ** 2 * (1, 1, 0.3)
    wave = np.zeros(len(TIME_S))
    for multiple, size in enumerate(sizes, start=1):
        swell = 1 + random.uniform(0, 0.6) * wander(random, log_uniform(random, 1, 6))
        wave += size * swell * np.sin(2 * np.pi * (multiple * phase + random.random()))
    return unit(wave)


def heaving(random: Random) -> Floats:
    """Laboured breathing that drags the probe: slow, large, of any shape, and never twice the same."""
    phase = cycles(random, random.uniform(0.35, 1.1), 0.05) + random.uniform(0, 0.06) * wander(random, 1)
    wave = np.zeros(len(TIME_S))
    for multiple in range(1, 6):
        size = (1 + 0.3 * wander(random, 2)) * random.uniform(0.3, 1) / multiple ** random.uniform(1, 2)
        wave += size * np.sin(2 * np.pi * (multiple * phase + random.random()))
    return unit(wave)


def _onset(random: Random) -> Floats:
    return ((TIME_S - random.uniform(-4, 22)) / random.uniform(0.5, 6)).clip(0, 1)


def bursts(random: Random) -> Floats:
    return (4 * (wander(random, log_uniform(random, 0.7, 6)) - 0.3)).clip(0, 1)


def steps(random: Random) -> Floats:
    jumps = np.zeros(len(TIME_S))
    at = random.integers(len(jumps), size=random.integers(1, 6))
    jumps[at] = log_uniform(random, 2, 40) * random.normal(size=len(at))
    return np.cumsum(jumps)
