"""Clips as the monitor sees them, with the right answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oxitriage_signal.arrays import Floats
from oxitriage_signal.slopes import RATE_HZ as SLOPE_HZ
from oxitriage_signal.slopes import SlopeSampler
from oxitriage_signal.windows import WINDOW, WINDOW_S, Windows, WindowSlider, standardised
from oxitriage_training.artefacts import pulseless, spoiled, taken_off
from oxitriage_training.limbs import jolted
from oxitriage_training.pulses import CLIP_S, Random, drawn, replayed, rounded
from oxitriage_training.recordings import RATE_HZ, Recording


@dataclass(frozen=True)
class TrainingClip:
    """One row a second, from a cold start."""

    windows: Windows
    wave: Floats
    beats: Floats  # each beat spread over its neighbouring slopes; NaN where the reference is in doubt
    rate_bpm: Floats  # 0 for no pulse; NaN where the reference is in doubt
    fold: int | None  # None where no real person is behind it


class Mix(NamedTuple):
    """The share of each kind of clip."""

    pulseless: float
    rounded: float
    drawn: float
    drawn_rocked: float
    real_rocked: float
    real_spoiled: float
    real: float
    jolted: float = 0
    taken_off: float = 0


FOR_BEATS = Mix(0.07, 0.02, 0.17, 0.12, 0.1, 0.22, 0.3)
FOR_RATES = Mix(0.06, 0.02, 0.12, 0.17, 0.06, 0.1, 0.47)  # More as they came, to make its belief true.
FOR_CONFIDENCE = Mix(0.05, 0.02, 0.09, 0.07, 0.05, 0.07, 0.5, 0.1, 0.05)


def clips(random: Random, recordings: list[Recording], mix: Mix) -> Iterator[TrainingClip]:
    """Endless clips. The recordings' beats must already be at their upstrokes."""

    def real() -> Recording:
        return replayed(random, recordings[random.integers(len(recordings))])

    makers: list[Callable[[], Recording]] = [
        lambda: pulseless(random),
        lambda: rounded(random),
        lambda: spoiled(random, drawn(random), rocked=False),
        lambda: spoiled(random, drawn(random, steady=True), rocked=True),
        lambda: spoiled(random, real(), rocked=True),
        lambda: spoiled(random, real(), rocked=False),
        real,
        lambda: jolted(random, spoiled(random, real(), rocked=False)),
        lambda: taken_off(random, real() if random.random() < 0.7 else drawn(random)),
    ]
    while True:
        yield _labelled(random, makers[random.choice(len(makers), p=mix)]())


def _labelled(random: Random, clip: Recording) -> TrainingClip:
    every = 3 if random.random() < 0.1 else 1  # Some devices sample at 25 Hz.
    sampler = SlopeSampler(rate_hz=RATE_HZ / every, channels=1, raw=False)
    pleth = clip.pleth[::every]
    seconds = sampler.feed(pleth[None], np.zeros(len(pleth), bool))
    assert seconds is not None
    windows = WindowSlider().slide(seconds)

    t_s = np.arange(1.0, CLIP_S + 1)
    slopes_s = np.arange(1 - WINDOW, CLIP_S * SLOPE_HZ + 1) / SLOPE_HZ - sampler.delay_s
    beats_s = np.concatenate([[-99], clip.beats_s, [999]])
    after = np.searchsorted(beats_s, slopes_s)
    away = np.minimum(beats_s[after] - slopes_s, slopes_s - beats_s[after - 1]) * SLOPE_HZ
    beats = (1 - away / 2).clip(0) / 2
    for start_s, end_s in clip.unscored_s:
        beats[(slopes_s > start_s - 0.3) & (slopes_s < end_s + 0.3)] = np.nan
    beats = beats[np.arange(1, CLIP_S + 1)[:, None] * SLOPE_HZ + np.arange(WINDOW)]
    beats[np.arange(WINDOW) < (WINDOW_S - windows.filled_s[:, None]) * SLOPE_HZ] = 0

    rate_bpm = clip.true_rate_bpm(t_s) if len(clip.beats_s) else np.zeros(CLIP_S)
    rate_bpm[t_s > clip.pulse_ends_s] = np.nan
    rate_bpm[t_s > clip.pulse_ends_s + 2.8] = 0
    return TrainingClip(
        windows, standardised(windows.slope[:, 0], windows.typical_loudness), beats, rate_bpm, clip.fold
    )
