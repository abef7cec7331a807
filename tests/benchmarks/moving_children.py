"""A minute of light from a child who is cold or does not keep still, with a known SpO2 and pulse.

Motion has three sources at once, each with its own waveform and a drifting colour. This shares no code with
the training light or the simulator.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy import signal

from oxitriage_training.recordings import RATE_HZ, Recording, read_set
from tests.benchmarks.known_ratios import band, light, ratio_for, real_pulse, replayed_heart
from tests.shared import shared

SECONDS = 60
TIME_S = np.arange(SECONDS * RATE_HZ) / RATE_HZ
HYPOXIC_PCT, WELL_PCT = (74, 87), (94, 99)


def _unit(wave):
    return (wave - wave.mean()) / wave.std()


def noise(random):
    return [_unit(band(random.normal(size=len(TIME_S)), 0.5, 5)) for _ in range(3)]


def bursts(random):
    """Noise in half of all 3 s spans."""
    moving = np.repeat(random.random(SECONDS // 3 + 1) < 0.5, 3 * RATE_HZ)
    moving = np.roll(moving, random.integers(3 * RATE_HZ))[: len(TIME_S)]
    return [wave * signal.convolve(moving, np.full(15, 1 / 15), "same") for wave in noise(random)]


@cache
def _limbs(folder):
    return [band(recording.pleth, 0.5, 12) for recording in read_set(shared(f"ppg/{folder}"))]


def limb(folder, random):
    """Three stretches of a real wrist in exercise, a quarter faster. They hold its owner's pulse too."""
    wave = _limbs(folder)[random.integers(len(_limbs(folder)))]
    starts_s = random.uniform(40, len(wave) / RATE_HZ - 1.25 * SECONDS, 3)
    return [_unit(np.interp((s + 1.25 * TIME_S) * RATE_HZ, np.arange(len(wave)), wave)) for s in starts_s]


def pats(random):
    """One hand's rhythm, a little uneven. Each source follows it with its own delay and sharp edge."""
    pats = np.cumsum(random.uniform(1.3, 2.8) * (1 + 0.03 * _slow(random))) / RATE_HZ
    widths = random.choice([0.1, 0.9], 3)
    return [_unit(signal.sawtooth(2 * np.pi * (pats + random.random()), width)) for width in widths]


def crying(random):
    """Each cry is a long strain and a gasp, in bouts, with the limb shaking during the strain."""
    cries = np.cumsum(random.uniform(0.5, 0.9) * (1 + 0.2 * _slow(random))) / RATE_HZ
    strain = signal.sawtooth(2 * np.pi * cries, 0.8) * (_slow(random) + 0.6).clip(0, 1)
    return [_unit(_unit(strain) + 0.7 * wave * (strain > 0)) for wave in noise(random)]


def slips(random):
    """The probe jumps on the skin every few seconds, and partly creeps back."""
    kicks = random.normal(size=(3, len(TIME_S))) * (random.random(len(TIME_S)) < 0.3 / RATE_HZ)
    jumps = signal.lfilter(np.hanning(11), [1, -np.exp(-1 / (2 * RATE_HZ))], kicks)
    return [_unit(wave + 1e-3 * random.normal(size=len(wave))) for wave in jumps]


@cache
def _finger_artefacts():
    """Infrared and red of real MAX30102 logs that were graded bad, as shares of the light, at our rate."""
    logs = []
    for path in sorted(shared("ppg/max30102_fingers").glob("*bad.npz")):
        with np.load(path) as stored:
            waves = -np.log(np.stack([stored["ir"], stored["red"]])[:, 50:].clip(1).astype(float))
        logs.append(band(signal.resample_poly(waves, 3, 1, axis=1, padtype="line"), 0.3, 11))
    return logs


def finger_artefact(random):
    """What is left of a real log once its owner's own pulse is cancelled by its colour."""
    waves = []
    for index in random.choice(len(_finger_artefacts()), 3, replace=False):
        ir, red = _finger_artefacts()[index]
        seconds = [np.reshape(x[: len(x) // RATE_HZ * RATE_HZ], (-1, RATE_HZ)) for x in np.diff([ir, red])]
        rest = red - np.median(np.vecdot(*seconds) / np.vecdot(seconds[0], seconds[0])) * ir
        there_and_back = np.roll(np.append(rest, rest[::-1]), random.integers(len(rest)))
        waves.append(_unit(np.resize(there_and_back, len(TIME_S))))
    return waves


def _slow(random):
    """A wander between -1 and 1, which turns every few seconds."""
    periods_s, phases = random.uniform(6, 30, (2, 1)), random.random((2, 1))
    return np.sin(2 * np.pi * (TIME_S / periods_s + phases)).mean(axis=0)


@dataclass(frozen=True)
class Child:
    spo2_pct: float
    heart: Recording  # for the true pulse
    counts: dict


@dataclass(frozen=True)
class Condition:
    motion: Callable | None = None
    size: float = 0  # the motion's standard deviation, over the pulse's
    perfusion: float = 0.01
    damped_above_hz: float | None = None

    def child(self, random, donor, spo2_range_pct):
        spo2_pct, pulse_bpm = random.uniform(*spo2_range_pct), random.uniform(120, 190)
        pulse = real_pulse(donor, pulse_bpm, SECONDS)
        if self.damped_above_hz:
            pulse = signal.sosfiltfilt(
                signal.butter(4, self.damped_above_hz, fs=RATE_HZ, output="sos"), pulse
            )
        pulse *= self.perfusion / np.subtract(*np.percentile(pulse, (98, 2)))
        venous = ratio_for(spo2_pct - 20)
        breath = 0.15 * self.perfusion * np.sin(2 * np.pi * random.uniform(24, 66) / 60 * TIME_S)
        sources = [(pulse, ratio_for(spo2_pct)), (breath, venous)]
        if self.motion:
            for wave, ratio in zip(self.motion(random), (venous, 1, random.uniform(0.4, 1.4)), strict=True):
                size = random.uniform(0.4, 0.8) * self.size * pulse.std()
                sources.append((size * wave, ratio + random.uniform(0.1, 0.25) * _slow(random)))
        return Child(spo2_pct, replayed_heart(donor, pulse_bpm, pulse), light(random, *sources))


CONDITIONS = {
    "still": Condition(),
    "cold": Condition(perfusion=0.003, damped_above_hz=3.5),
    "wriggling": Condition(bursts, 3),
    "restless": Condition(noise, 1.5),
    "swung": Condition(partial(limb, "running"), 1.5),
    "patted": Condition(pats, 2),
    "crying": Condition(crying, 3),
    "slipping": Condition(slips, 10),
    "carried": Condition(partial(limb, "walking"), 1.5),
    "real fingers": Condition(finger_artefact, 5),
}
NEVER_TRAINED_ON = ("swung", "crying", "carried", "real fingers")
