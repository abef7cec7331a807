"""The average beat of each window, and the part of the wave that repeats with the beats."""

from dataclasses import dataclass

import numpy as np

from oxitriage_signal.arrays import TINY, Floats, rfft
from oxitriage_signal.beats import Beats
from oxitriage_signal.slopes import RATE_HZ
from oxitriage_signal.windows import RECENT, WINDOW

_FFT = 512  # Room for a window and the slowest beat.
_LAG = abs(np.fft.fftfreq(_FFT, 1 / _FFT)).astype(np.float32)
_AROUND = np.arange(-RATE_HZ, RATE_HZ + 1)  # The lags of the slowest beat.


@dataclass(frozen=True)
class Shape:
    repeating: Floats  # (seconds, WINDOW): the average beat's slope, laid down at every beat; of length 1
    height: Floats  # of a beat with that slope, from foot to peak
    match: Floats  # the correlation of `repeating` with the slope itself
    skew: Floats  # of the slope itself: near 1 for a pulse, which rises faster than it falls; 0 for a tone
    recent_match: Floats
    recent_skew: Floats


def average_beat(wave: Floats, known: Floats, beats: Beats, rate_bpm: Floats) -> Shape:
    row, column = np.nonzero(beats.likely)
    position = beats.position[row, column]
    whole, part = position.astype(np.intp), position % 1
    kicks = np.zeros((len(wave), _FFT), np.float32)
    kicks[row, whole], kicks[row, whole + 1] = 1 - part, part

    train = rfft(kicks, _FFT)
    summed = np.fft.irfft(rfft(wave, _FFT) * train.conj())
    # Tapers one beat wide each way add up to 1, so a steady pulse is rebuilt without change of shape.
    period = 60 * RATE_HZ / np.maximum(rate_bpm, 30)[:, None]
    tapered = summed * np.maximum(1 - _LAG / period, 0)
    repeating = np.fft.irfft(rfft(tapered, _FFT) * train)[:, :WINDOW] * known
    length = np.sqrt(np.vecdot(repeating, repeating)) + TINY
    repeating /= length[:, None]

    inside = _LAG[_AROUND] <= period / 2
    one_beat = summed[:, _AROUND] * inside
    one_beat -= inside * (one_beat.sum(axis=1) / inside.sum(axis=1, dtype=np.float32))[:, None]
    return Shape(
        repeating=repeating,
        height=np.ptp(one_beat.cumsum(axis=1), axis=1) / RATE_HZ / length,
        match=_correlation(repeating, wave),
        skew=_skew(wave, known),
        recent_match=_correlation(repeating[:, RECENT], wave[:, RECENT]),
        recent_skew=_skew(wave[:, RECENT], known[:, RECENT]),
    )


def _correlation(one: Floats, other: Floats) -> Floats:
    correlation: Floats = np.vecdot(one, other) / np.sqrt(
        np.vecdot(one, one) * np.vecdot(other, other) + TINY
    )
    return correlation


def _skew(wave: Floats, known: Floats) -> Floats:
    skew: Floats = np.vecdot(wave * wave, wave) * np.sqrt(
        known.sum(axis=1) / (np.vecdot(wave, wave) ** 3 + TINY)
    )
    return skew
