"""Rhythms that are not the heart's: a limb that is rocked, patted, or jolted by each step."""

from dataclasses import replace

import numpy as np
from scipy import signal

from oxitriage_signal.arrays import Floats
from oxitriage_training.artefacts import cycles, filtered, unit
from oxitriage_training.pulses import TIME_S, Random, log_uniform, wander
from oxitriage_training.recordings import RATE_HZ, Recording


def limb_cycles(random: Random) -> Floats:
    """How many cycles of the rhythm have passed at each sample."""
    jitter = random.choice([0, 0.02, 0.06]) * wander(random, 0.8)
    phase: Floats = cycles(random, random.triangular(0.6, 1.9, 3.9), log_uniform(random, 0.002, 0.06))
    return np.asarray(phase + jitter)


def limb_wave(random: Random, phase: Floats) -> Floats:
    """One way in which that rhythm shows in the light, of unit size."""
    maker = (_swinging, _patting, _jolting)[random.choice(3, p=(0.45, 0.35, 0.2))]
    swell = np.exp(random.choice([0, 0.1, 0.3]) * wander(random, log_uniform(random, 0.6, 6)))
    return unit(swell * unit(maker(random, phase + random.random())))


def jolted(random: Random, clip: Recording) -> Recording:
    """A clip of unit size, under footsteps that are there from the start and may be the stronger."""
    phase = cycles(random, log_uniform(random, 0.7, 3), log_uniform(random, 0.003, 0.04))
    steps = unit(_jolting(random, phase)) + random.random() ** 2 * unit(_swinging(random, phase))
    return replace(clip, pleth=clip.pleth + log_uniform(random, 1, 10) * steps)


def _swinging(random: Random, phase: Floats) -> Floats:
    """A few harmonics, with an arm's swing at half the rate of the steps."""
    multiples = np.array([1, 0.5, 1.5, 2, 3, 4])[: random.integers(1, 7), None]
    sizes = random.random(multiples.shape) ** 2 / np.maximum(multiples, 1)
    sizes[0] += 0.2
    angles = 2 * np.pi * (multiples * phase + random.random(multiples.shape))
    return np.asarray((sizes * np.sin(angles.astype(np.float32))).sum(axis=0))


def _patting(random: Random, phase: Floats) -> Floats:
    edge = random.choice([0, random.uniform(0, 0.3)])
    wave: Floats = random.choice([-1, 1]) * signal.sawtooth(2 * np.pi * phase, edge)
    return filtered(wave, 0.05, log_uniform(random, 5, 30)) if random.random() < 0.5 else wave


def _jolting(random: Random, phase: Floats) -> Floats:
    """Each impact sets the tissue ringing. The two feet may land unalike."""
    landed = np.diff(np.floor(phase), prepend=np.floor(phase[0])) > 0
    force = 1 + random.uniform(0, 0.35) * random.normal(size=len(TIME_S))
    force *= 1 - random.choice([0, random.random()]) * (np.floor(phase) % 2)
    t_s = TIME_S[: RATE_HZ + RATE_HZ // 2]
    ringing = np.sin(2 * np.pi * log_uniform(random, 2, 8) * t_s + random.uniform(-1, 1))
    ringing *= np.exp(-t_s / log_uniform(random, 0.08, 0.4)) * (t_s / log_uniform(random, 0.02, 0.2)).clip(
        0, 1
    )
    return np.asarray(random.choice([-1, 1]) * np.convolve(landed * force, ringing)[: len(TIME_S)])
