"""Red and infrared light with a known ratio and rate, as varied as we can make it; and light with no pulse.

Sizes are standard deviations, as shares of the infrared light.
"""

from dataclasses import dataclass

import numpy as np

from oxitriage_signal.arrays import Floats
from oxitriage_training import artefacts
from oxitriage_training.artefacts import filtered, unit
from oxitriage_training.limbs import limb_cycles, limb_wave
from oxitriage_training.pulses import (
    CLIP_S,
    TIME_S,
    Random,
    drawn,
    log_uniform,
    replayed,
    rounded,
    unfiltered,
    wander,
)
from oxitriage_training.recordings import RATE_HZ, Recording

T_S = np.arange(1.0, CLIP_S + 1)


@dataclass(frozen=True)
class LightClip:
    counts: Floats  # (2, samples): infrared and red
    has_pulse: Floats  # for each second: 1 or 0, and NaN just after the finger has left
    ratio: Floats  # the mean over the last 8 s
    rate_bpm: Floats


def light_clip(random: Random, recordings: list[Recording]) -> LightClip:
    levels = log_uniform(random, 4e4, 2.4e5) * np.array([[1], [log_uniform(random, 0.5, 1.3)]])
    noise_counts = log_uniform(random, 3, 25)
    heart, ratio = _heart(random, recordings), _arterial_ratio(random)
    absorbed = _child(random, recordings, heart, ratio)
    has_pulse = np.ones(CLIP_S)
    if random.random() < 0.2:
        left_s = random.choice([-9, random.uniform(6, CLIP_S - 8)], p=(0.55, 0.45))
        absorbed = np.where(left_s > TIME_S, absorbed, _pulseless(random, levels))
        has_pulse = np.where(left_s + 2.8 < T_S, 0, np.where(left_s < T_S, np.nan, 1))

    if random.random() < 0.04:  # A small change of one LED's current that nobody marked.
        absorbed[random.integers(2)] += log_uniform(random, 1e-4, 1e-3) * artefacts.steps(random)
    # Motion scales the light, or adds light that went round the finger.
    share = np.exp(-absorbed) if random.random() < 0.5 else (1 - absorbed).clip(0.3)
    counts = np.round(random.normal(levels * share, noise_counts))
    if random.random() < 0.08:
        for start in random.integers(len(TIME_S), size=random.integers(1, 25)):
            counts[:, start : start + random.choice([1, 4, 4, 8, 16, 60])] = np.nan
    totals = np.append(0, np.cumsum(ratio))[::RATE_HZ]
    starts_s = (T_S - 8).clip(0).astype(int)
    return LightClip(
        counts,
        has_pulse,
        (totals[1:] - totals[starts_s]) / (T_S - starts_s) / RATE_HZ,
        heart.true_rate_bpm(T_S),
    )


def _heart(random: Random, recordings: list[Recording]) -> Recording:
    kind = random.random()
    if kind < 0.02:
        return rounded(random)
    if kind < 0.18:
        return drawn(random, steady=kind < 0.12)
    if kind < 0.46:
        return unfiltered(random)
    while True:  # Some recordings are flat, or all artefact, for a time.
        heart = replayed(random, recordings[random.integers(len(recordings))], child=random.random() < 0.72)
        slope = np.diff(heart.pleth).reshape(-1, 13 * 19)  # Spans of 3.3 s.
        if slope.std(axis=1).min() > 0.1 * slope.std() and (slope**3).mean() > 0.1 * slope.std() ** 3:
            return heart


def _arterial_ratio(random: Random) -> Floats:
    well, any_child, extreme = (
        random.uniform(0.28, 0.6),
        random.uniform(0.35, 1.3),
        log_uniform(random, 0.1, 4.2),
    )
    usual = random.choice([well, any_child, extreme], p=(0.2, 0.7, 0.1))
    ratio = usual * np.exp(random.choice([0, 0.01, 0.03], p=(0.6, 0.25, 0.15)) * wander(random, 12))
    if random.random() < 0.11:  # A desaturation, or a recovery.
        change = (TIME_S - random.uniform(5, CLIP_S - 8)) / log_uniform(random, 0.3, 25)
        ratio += random.uniform(-min(0.4, usual / 2), 0.5) * change.clip(0, 1)
    return np.asarray(ratio)


def _child(random: Random, recordings: list[Recording], heart: Recording, ratio: Floats) -> Floats:
    """What infrared and red lose to the pulse, to breathing and to motion."""
    rate_hz = max(len(heart.beats_s), 20) / CLIP_S
    cold = random.random() < 0.2
    top_hz = max(1.05 * rate_hz, log_uniform(random, 2.5, 5)) if cold else log_uniform(random, 10, 40)
    pulse = unit(
        filtered(
            heart.pleth, log_uniform(random, 0.1, 0.4) * min(rate_hz, 1), top_hz, random.choice([2, 4, 8])
        )
    )
    red_pulse = pulse
    if random.random() < 0.35:  # Red sees other vessels, so its wave is not quite infrared's.
        slope = unit(np.gradient(pulse))
        overtones = filtered(pulse, 1.5 * rate_hz, 30, 8)
        red_pulse = pulse + random.normal(0, 0.05) * slope + random.normal(0, 0.08) * overtones
    size = log_uniform(random, 1.2e-4, 3e-3) if cold else log_uniform(random, 2e-4, 2.5e-2)
    absorbed = np.stack([pulse, ratio * red_pulse])

    venous = float(ratio[0]) + random.uniform(0.1, 0.9)
    if random.random() < 0.8:
        breathing_hz = min(random.uniform(0.3, 1.3), rate_hz / 1.35)
        breath = np.sin(2 * np.pi * artefacts.cycles(random, breathing_hz, random.choice([0, 0.05])))
        absorbed *= 1 + random.choice([0, 0.2]) * random.random() * breath
        absorbed += log_uniform(random, 0.1, 1.6) * breath * np.array([[1], [venous]])
    if random.random() < 0.45:
        baseline = wander(random, log_uniform(random, 1, 6))
        absorbed += log_uniform(random, 0.3, 6) * _coloured(
            random, baseline, random.uniform(ratio[0] - 0.1, venous)
        )
    if random.random() < 0.2:  # Each channel's own pink noise, as a wrist sensor has.
        pink = [unit(filtered(artefacts.band(random, 0.3, 30), 0.01, 1.5, 1)) for _ in range(2)]
        absorbed += log_uniform(random, 0.05, 0.5) * np.array(pink)
    for _ in range(random.choice(3, p=(0.25, 0.66, 0.09))):
        absorbed += _motion(random, recordings, float(ratio[0]), venous)
    return np.asarray(min(size, 0.06 / absorbed[0].std()) * absorbed)


@dataclass(frozen=True)
class _Motion:
    share: float  # of all motion
    largest: float  # over the pulse
    steady_colour: float  # the chance that a source's colour does not drift


_MOTIONS = {
    "noise": _Motion(0.31, 4, 0.3),
    "thrashing": _Motion(0.05, 30, 0.5),
    "one limb": _Motion(0.25, 3.2, 0.04),
    "several limbs": _Motion(0.14, 3, 0.04),
    "rocking": _Motion(0.06, 8, 0.6),
    "another pulse": _Motion(0.07, 1.8, 0),
    "heaving": _Motion(0.05, 10, 0.25),
    "slips": _Motion(0.07, 25, 0.25),
}


def _motion(random: Random, recordings: list[Recording], arterial: float, venous: float) -> Floats:
    """One to three sources that come and go together, relative to the pulse."""
    kind = str(random.choice(list(_MOTIONS), p=[motion.share for motion in _MOTIONS.values()]))
    low_hz, high_hz = log_uniform(random, 0.2, 1.5), log_uniform(random, 2.5, 10)
    shared = limb_cycles(random)

    def wave() -> Floats:
        if kind == "slips":
            return unit(filtered(artefacts.steps(random), log_uniform(random, 0.03, 0.3), 2 * high_hz, 2))
        if kind == "heaving":
            return artefacts.heaving(random)
        if kind == "rocking":
            return np.asarray(np.sin(2 * np.pi * (shared + random.random())))
        shaking = artefacts.band(random, low_hz, high_hz)
        if kind in ("noise", "thrashing"):
            return shaking
        rhythm = limb_wave(random, shared if kind == "one limb" else limb_cycles(random))
        if kind == "another pulse":  # The hand that holds the probe has a pulse too.
            other = replayed(random, recordings[random.integers(len(recordings))], child=True).pleth
            rhythm = unit(
                1.5 * random.random() * rhythm + unit(filtered(other, 0.4, high_hz) + 1e-6 * shaking)
            )
        return unit(rhythm + random.choice([0, 1]) * random.random() * shaking)

    sources = random.choice([1, 1, 2] if kind == "rocking" else [1, 2, 3, 3, 3])
    colours = random.permutation([venous, 1, random.uniform(0.35, 1.5)])[:sources]
    # Artefact that looks like a well child is the most dangerous. Real fingers' is often near arterial.
    colours[0] = random.choice(
        [colours[0], random.uniform(0.35, 0.65), arterial + random.normal(0, 0.1)], p=(0.7, 0.18, 0.12)
    )
    motion = _MOTIONS[kind]
    total = sum(
        random.uniform(0.3, 0.9) * _coloured(random, wave(), colour, motion.steady_colour)
        for colour in colours
    )
    return np.asarray(log_uniform(random, motion.largest / 9, motion.largest) * total * _envelope(random))


def _coloured(random: Random, wave: Floats, colour: float, steady_chance: float = 0.2) -> Floats:
    drift = 0 if random.random() < steady_chance else log_uniform(random, 0.04, 0.25)
    return np.stack([wave, wave * (colour + drift * wander(random, log_uniform(random, 1.5, 15)))])


def _envelope(random: Random) -> Floats:
    kind = random.random()
    if kind < 0.58:
        return np.ones(len(TIME_S))
    if kind < 0.66:
        return np.asarray(np.exp(0.6 * wander(random, log_uniform(random, 0.5, 5))))
    bouts = random.uniform(2, 12) * (wander(random, log_uniform(random, 1, 14)) - random.uniform(-0.7, 0.5))
    return np.asarray(1.5 * bouts.clip(0, 1))


def _pulseless(random: Random, levels: Floats) -> Floats:
    """An object that lies still, drifts, is shaken or is lit by a lamp; or breathing with no pulse."""
    kind = random.choice(["still", "shaken", "lamp", "breathing"], p=(0.1, 0.47, 0.28, 0.15))
    size, absorbed = log_uniform(random, 2e-4, 3e-2), np.zeros((2, len(TIME_S)))
    if random.random() < 0.4:
        drift = np.cumsum(random.normal(size=len(TIME_S))) / 30 + 10 * random.random() * wander(random, 12)
        absorbed += log_uniform(random, 1e-4, 6e-3) * drift * np.array([[1], [random.uniform(0.4, 1.4)]])
    if kind == "shaken":
        envelope = _envelope(random)
        for _ in range(random.choice([1, 1, 1, 2, 3])):
            colour = random.choice([1, random.uniform(0.35, 1.5)])
            wave = size * envelope * artefacts.shaking(random)
            absorbed += _coloured(random, wave, colour) if random.random() < 0.3 else [wave, colour * wave]
    elif kind == "lamp":  # Its flicker is aliased to any frequency, and is nearly a pure tone.
        angle = 2 * np.pi * artefacts.cycles(random, log_uniform(random, 0.4, 12), random.choice([0, 0.003]))
        flicker = np.sin(angle) + random.choice([0, 0.2]) * random.random() * np.sin(
            2 * angle + 7 * random.random()
        )
        absorbed += 2 * size * flicker * levels[0] / levels
    elif kind == "breathing":
        breath = np.sin(
            2 * np.pi * artefacts.cycles(random, random.uniform(0.3, 1.15), log_uniform(random, 0.01, 0.1))
        )
        breath = (
            artefacts.heaving(random) if random.random() < 0.3 else breath * np.exp(0.25 * wander(random, 3))
        )
        absorbed += size * breath * np.array([[1], [random.uniform(0.7, 1.9)]])
    return absorbed
