"""Real pulse shapes at children's rates, put on red and infrared in a known ratio, and light with no pulse.

This shares no code with the simulator, so the signal code is checked against two independent makers of light.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import signal

from oxitriage_training.recordings import RATE_HZ, split_shapes
from tests.shared import shared

IR_COUNTS, RED_COUNTS, NOISE_COUNTS = 150_000, 120_000, 8
AN6845 = (1.5958422, -34.6596622, 112.6898759)
_START_S = 20


def ratio_for(spo2_pct):
    a, b, c = AN6845
    return (-b - np.sqrt(b * b - 4 * a * (c - np.asarray(spo2_pct)))) / (2 * a)


@cache
def donors():
    """Every second `icu` recording, with no regard to its quality. No training light has their shapes."""
    return split_shapes(shared("ppg/icu"))[0]


def band(wave, low_hz, high_hz):
    return signal.sosfiltfilt(signal.butter(2, (low_hz, high_hz), "band", fs=RATE_HZ, output="sos"), wave)


def _speed(donor, pulse_bpm):
    return pulse_bpm / 60 * np.median(np.diff(donor.beats_s))


def replayed_heart(donor, pulse_bpm, pleth):
    """The donor's ECG beats, in the time of `real_pulse`."""
    beats_s, unscored_s = (
        (s - _START_S) / _speed(donor, pulse_bpm) for s in (donor.beats_s, donor.unscored_s)
    )
    return replace(donor, pleth=pleth, beats_s=beats_s, unscored_s=unscored_s)


def real_pulse(donor, pulse_bpm, seconds):
    """A donor's wave, replayed at the given mean rate, of size 1 from foot to peak."""
    at = np.arange(seconds * RATE_HZ) * _speed(donor, pulse_bpm) + _START_S * RATE_HZ
    wave = np.interp(at, np.arange(len(donor.pleth)), band(donor.pleth, 0.5, 12))
    return wave / np.subtract(*np.percentile(wave, (98, 2)))


def shaking(random, samples):
    noise = band(random.normal(size=samples), 1, 5)
    return noise / noise.std()


def light(random, *sources):
    """Red and infrared counts from (wave, ratio) pairs, each wave a share of the infrared light."""
    ir = IR_COUNTS * (1 - sum(wave for wave, _ in sources))
    red = RED_COUNTS * (1 - sum(wave * ratio for wave, ratio in sources))
    return {name: np.round(random.normal(x, NOISE_COUNTS)) for name, x in (("red", red), ("ir", ir))}


@dataclass(frozen=True)
class Condition:
    perfusion: float = 0.02
    breathing: float = 0  # its amplitude, over the pulse's height
    motion: float = 0  # its standard deviation, over the pulse's
    moving_share: float = 1
    rocking: bool = False  # a steady rhythm instead of noise
    reassuring: bool = False  # the motion's ratio is 0.4-0.6, and the child's SpO2 is 87 or less

    def child(self, random, donor, seconds=60):
        """The true SpO2, and the light."""
        spo2_pct = random.uniform(72, 87 if self.reassuring else 99)
        venous = ratio_for(spo2_pct - random.uniform(15, 25))
        pulse = self.perfusion * real_pulse(donor, random.uniform(90, 190), seconds)
        t_s = np.arange(len(pulse)) / RATE_HZ
        breath = self.breathing * self.perfusion * np.sin(2 * np.pi * random.uniform(24, 66) / 60 * t_s)
        if self.rocking:
            motion = 2**0.5 * np.sin(2 * np.pi * (random.uniform(1, 4) * t_s + random.random()))
        else:
            motion = shaking(random, len(pulse))
        moving = (t_s / random.uniform(9, 30) + random.random()) % 1 < self.moving_share
        motion *= self.motion * pulse.std() * signal.convolve(moving, np.full(19, 1 / 19), "same")
        moved = random.uniform(0.4, 0.6) if self.reassuring else venous
        return spo2_pct, light(random, (pulse, ratio_for(spo2_pct)), (breath, venous), (motion, moved))


def shaken_in_rhythm(random, seconds=300):
    """An object has a ratio of 1, as a child at 80% has. In a heart's uneven rhythm it may read as her."""
    t_s = np.arange(seconds * RATE_HZ) / RATE_HZ
    cycles = 2.3 * t_s + 0.1 * band(random.normal(size=len(t_s)), 0.05, 0.5).cumsum() / 10
    return light(random, (0.01 * np.sin(2 * np.pi * cycles) * (1 + 0.3 * np.sin(0.6 * t_s)), 1))


def without_pulse(random, seconds=300):
    """Each kind of light that holds no pulse, by name."""
    t_s = np.arange(seconds * RATE_HZ) / RATE_HZ
    flat = np.zeros(len(t_s))

    def both(counts):
        return {name: np.round(random.normal(counts, NOISE_COUNTS)).clip(0) for name in ("red", "ir")}

    def tone(hz):
        return np.sin(2 * np.pi * hz * t_s)

    return {
        "darkness": both(flat + 20),
        "a still object": light(random, (flat, 1)),
        "drift": light(random, (0.05 * tone(0.03) + np.cumsum(random.normal(size=len(t_s))) * 1e-4, 0.7)),
        "a shaken object": light(random, (0.01 * shaking(random, len(t_s)), 1)),
        "a shaken coloured object": light(random, (0.01 * shaking(random, len(t_s)), 0.55)),
        "lamp flicker, no finger": both(3000 + 150 * tone(1.4)),
        "lamp flicker on an object": {
            name: counts + 400 * tone(1.9) for name, counts in light(random, (flat, 1)).items()
        },
        "saturation": dict.fromkeys(("red", "ir"), flat + 2**18 - 1),
    }
