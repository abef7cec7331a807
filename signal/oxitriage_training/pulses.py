"""Clean clips to learn from: real pulses replayed at other speeds, and drawn ones for what adults lack."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from oxitriage_signal.arrays import Floats
from oxitriage_training.recordings import RATE_HZ, Recording

CLIP_S = 56
TIME_S = np.arange(CLIP_S * RATE_HZ) / RATE_HZ
NOTHING_UNSCORED = np.empty((0, 2))

Random = np.random.Generator


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def wander(random: Random, over_s: float) -> Floats:
    """A smooth random curve of about unit size, which turns about every `over_s` seconds."""
    knots = np.arange(-over_s * random.random(), CLIP_S + over_s, over_s)
    step = np.interp(TIME_S, knots, np.arange(len(knots)))
    eased = np.floor(step) + (1 - np.cos(np.pi * (step % 1))) / 2
    return np.asarray(np.interp(eased, np.arange(len(knots)), random.normal(size=len(knots))))


def at_upstrokes(recording: Recording) -> Recording:
    """Move each ECG beat to the steepest rise of its pulse, or to where that would be if it had one."""
    slope = gaussian_filter1d(recording.pleth, 0.025 * RATE_HZ, order=1)
    slope = np.tanh(slope / (4 * np.median(abs(slope)) + 1e-12))
    beats = np.rint(recording.beats_s * RATE_HZ).astype(int)
    lags = np.arange(-RATE_HZ // 4, RATE_HZ)
    lag = lags[slope.take(beats[:, None] + lags, mode="clip").mean(axis=0).argmax()]
    near = np.arange(-4, 5)
    around = slope.take(beats[:, None] + lag + near, mode="clip")
    # The delay wanders, so follow it over the neighbouring beats; then let each beat find its own peak.
    usual = gaussian_filter1d(around, 10, axis=0).argmax(axis=1)
    own = around.argmax(axis=1)
    offset = near[np.where((own > 0) & (own < len(near) - 1), own, usual)]
    delay_s = lag / RATE_HZ
    beats_s = np.sort(beats + lag + offset) / RATE_HZ
    return replace(recording, beats_s=beats_s, unscored_s=recording.unscored_s + delay_s, delay_s=delay_s)


def replayed(random: Random, recording: Recording, *, child: bool = False) -> Recording:
    """A stretch of a real recording, at a drifting speed, for a pulse of 30-250 (a child: 85-210)."""
    usual_bpm = 60 / float(np.median(np.diff(recording.beats_s)))
    speed = random.choice([log_uniform(random, 0.8, 1.25), random.uniform(30, 250) / usual_bpm])
    if child:
        speed = random.uniform(85, 210) / usual_bpm
    speed = np.clip(speed, 0.4 if usual_bpm < 105 else 0.8, min(3.2, 250 / usual_bpm))
    pace = speed * np.exp(random.choice([0, 0.03, 0.1]) * wander(random, 20))
    source_s = np.cumsum(pace) / RATE_HZ
    source_s += random.uniform(0, len(recording.pleth) / RATE_HZ - source_s[-1])
    pleth = np.interp(source_s * RATE_HZ, np.arange(len(recording.pleth)), recording.pleth)
    beats_s = recording.beats_s[(recording.beats_s > source_s[0]) & (recording.beats_s < source_s[-1])]
    unscored_s = np.interp(recording.unscored_s, source_s, TIME_S)
    unscored_s = unscored_s[unscored_s[:, 1] > unscored_s[:, 0]]
    beats_s, delay_s = np.interp(beats_s, source_s, TIME_S), np.clip(recording.delay_s, 0.2, 0.7) / speed
    return Recording(recording.name, pleth, beats_s, unscored_s, recording.fold, delay_s)


def drawn(random: Random, *, steady: bool = False) -> Recording:
    """A made-up pulse: any rate and rhythm, a second hump up to four fifths of the first."""
    onsets_s = _rhythm(random, steady=steady)
    gaps_s = np.diff(onsets_s)
    usual_s = float(np.median(gaps_s))
    # Some hearts keep their systole as the rate falls; in others the whole beat stretches.
    length_s = usual_s if random.random() < 0.6 else min(usual_s, random.uniform(0.7, 1.1))
    age = np.arange(int(2.5 * usual_s * RATE_HZ) + 8) / RATE_HZ / length_s
    peak, width = random.uniform(0.15, 0.35), random.uniform(0.05, 0.14)
    first = np.exp(-0.5 * ((age - peak) / width) ** 2)
    if random.random() < 0.5:
        tail = lfilter([1], [1, -np.exp(-1 / (random.uniform(0.05, 0.6) * length_s * RATE_HZ))], first)
        first = tail / tail.max()
    first *= np.minimum(1, age / (peak / 2))

    # An early beat has less to eject, and at a fast rate a very early one may leave no trace at all.
    empty = random.uniform(0.45, 0.7) if usual_s < 0.7 and random.random() < 0.5 else random.uniform(-2, 0.3)
    size = ((gaps_s / usual_s - empty) / (1 - empty)).clip(0, 1.4)
    size[1:] += 0.3 * (1 - size[:-1]).clip(0)
    size *= 1 + random.uniform(0, 0.1) * random.normal(size=len(size))
    pleth = _laid_down(first, onsets_s[1:], size)
    for largest, latest in ((0.8, 0.53), (0.2, 0.7)):  # Reflected waves, which differ from beat to beat.
        hump = np.exp(
            -0.5 * ((age - peak - random.uniform(0.2, latest)) / (width * random.uniform(0.8, 1.8))) ** 2
        )
        unsteady = random.choice([0, 1]) * random.normal(size=(2, len(size)))
        sizes = random.uniform(0, largest) * size * (1 + 0.25 * unsteady[0]).clip(0, 1.25)
        pleth += _laid_down(hump, onsets_s[1:] + 0.02 * length_s * unsteady[1], sizes)
    beats_s = onsets_s[1:] + (np.diff(first).argmax() + 0.5) / RATE_HZ
    return Recording("drawn", pleth, beats_s[(beats_s > 0) & (beats_s < CLIP_S)], NOTHING_UNSCORED)


def unfiltered(random: Random) -> Recording:
    """A pulse before a monitor's filters round it: a steep rise, and a nearly straight fall."""
    onsets_s = _rhythm(random, steady=random.random() < 0.7, usual_bpm=log_uniform(random, 45, 210))
    gaps_s = np.diff(onsets_s)
    usual_s = float(np.median(gaps_s))
    size = (gaps_s / usual_s).clip(0.2, 1.4) * (1 + random.uniform(0, 0.12) * random.normal(size=len(gaps_s)))
    onsets_s = onsets_s[1:]
    if random.random() < 0.03:  # Bigeminy: every second beat is early and weak.
        onsets_s[1::2] -= random.uniform(0.1, 0.35) * usual_s
        size[1::2] *= random.uniform(0.15, 0.6)
    age_s = np.arange(int(6 * usual_s * RATE_HZ)) / RATE_HZ
    rise_s = min(log_uniform(random, 0.06, 0.2), random.uniform(0.15, 0.35) * usual_s)
    run_off = np.exp(-age_s / (log_uniform(random, 0.25, 2) * usual_s)) * (1 - age_s / age_s[-1])
    shape = np.sin(np.pi / 2 * (age_s / rise_s).clip(0, 1)) ** 2 * run_off
    for _ in range(2):  # The notch, and the reflected wave.
        at_s, width_s = np.array([random.uniform(0.2, 0.55), random.uniform(0.04, 0.12)]) * min(usual_s, 1)
        shape += (
            random.uniform(-0.15, 0.3)
            * np.exp(-0.5 * ((age_s - at_s) / width_s) ** 2)
            * (age_s / rise_s).clip(0, 1)
        )
    beats_s = onsets_s[(onsets_s > 0) & (onsets_s < CLIP_S)]
    return Recording("unfiltered", _laid_down(shape, onsets_s, size), beats_s, NOTHING_UNSCORED)


def _laid_down(shape: Floats, times_s: Floats, sizes: Floats) -> Floats:
    at = (times_s + 6) * RATE_HZ
    whole, length = at.astype(int), int(at.max()) + 2
    kicks = np.bincount(whole, sizes * (1 - at % 1), length) + np.bincount(
        whole + 1, sizes * (at % 1), length
    )
    return np.convolve(kicks, shape)[6 * RATE_HZ :][: len(TIME_S)]


def rounded(random: Random) -> Recording:
    """A pulse smoothed down to a tone and a little of its octave, as some devices draw it."""
    onsets_s = _rhythm(random, steady=True)
    phase = 2 * np.pi * np.interp(TIME_S, onsets_s, np.arange(len(onsets_s)))
    pleth = np.sin(phase) + random.choice([0, random.uniform(0, 0.5)]) * np.sin(
        2 * phase + random.uniform(-2, 2)
    )
    pleth += log_uniform(random, 1e-4, 0.1) * random.normal(size=len(pleth))
    return Recording("rounded", pleth, onsets_s[(onsets_s > 0) & (onsets_s < CLIP_S)], NOTHING_UNSCORED)


def _rhythm(random: Random, *, steady: bool = False, usual_bpm: float = 0) -> Floats:
    rate_bpm = usual_bpm or random.choice(
        [log_uniform(random, 29, 252), random.uniform(29, 252), random.uniform(29, 50)], p=[0.4, 0.5, 0.1]
    )
    log_rate = np.log(rate_bpm) + random.choice([0, 0.02, 0.08]) * wander(random, 20 if steady else 12)
    if random.random() < 0.25 and not steady:
        change = (TIME_S - random.uniform(5, CLIP_S - 10)) / log_uniform(random, 0.2, 10)
        log_rate += random.uniform(-0.8, 0.8) * change.clip(0, 1)
    log_rate += random.choice([0, 0.02, 0.01 if steady else 0.07]) * np.sin(
        2 * np.pi * random.uniform(0.2, 1) * TIME_S
    )
    gap_s = 60 / np.exp(log_rate).clip(29, 252)
    scatter = random.choice([0, 0.01, 0.03, 0.1, 0.2], p=[0.25, 0.25, 0.2, 0.15, 0.15])
    early = random.choice([0, 0.05, 0.2], p=[0.7, 0.2, 0.1])
    if steady:
        scatter, early = min(scatter, 0.01), 0
    onsets_s = [random.uniform(-5, -4)]
    while onsets_s[-1] < CLIP_S + 1:
        usual_s = gap_s[min(max(int(onsets_s[-1] * RATE_HZ), 0), len(gap_s) - 1)]
        if random.random() < early and usual_s > 0.35:  # A premature beat, and the pause after it.
            coupling = random.uniform(0.55, 0.85)
            onsets_s.append(onsets_s[-1] + coupling * usual_s)
            usual_s *= random.uniform(1.05, 2 - coupling)
        onsets_s.append(onsets_s[-1] + max(0.2, usual_s * np.exp(scatter * random.normal())))
    return np.array(onsets_s)
