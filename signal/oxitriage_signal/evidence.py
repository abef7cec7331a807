"""What speaks for and against each possible pulse rate: beat counts, spectra and autocorrelations."""

import numpy as np

from oxitriage_signal.arrays import TINY, Floats, Indices, rfft
from oxitriage_signal.beats import Beats
from oxitriage_signal.slopes import RATE_HZ
from oxitriage_signal.windows import WINDOW, WINDOW_S

RATES_BPM = (27 * 2 ** (np.arange(97) / 29)).astype(np.float32)
"""27 to 268 in steps of 2.4%, half of the error that a reading may have."""

_FFT = 1024
_HZ = np.fft.rfftfreq(_FFT, 1 / RATE_HZ)
_TAPER = np.minimum(1, np.minimum(np.arange(1, WINDOW + 1), np.arange(WINDOW, 0, -1)) / 40).astype(np.float32)
_TO_WAVE = (1 / (_HZ**2 + 1)).astype(np.float32)  # The power of the wave above 1 Hz, from that of its slope.
_HALF_TO_WAVE = np.sqrt(_TO_WAVE)

# Multiples of a rate at which to look. Half and one-and-a-half tell the true rate from its double and its
# half; the near neighbours tell a peak from a shoulder.
_IN_SPECTRUM = (1, 2, 3, 0.5, 1.5, 0.95, 1.05)
_IN_BEAT_SPECTRUM = (1, 2, 0.5)
_IN_CORRELATION = (1, 0.5, 2)
_COUNTS = 5
BY_RATE = len(_IN_SPECTRUM) + len(_IN_BEAT_SPECTRUM) + 2 * len(_IN_CORRELATION) + 2 * _COUNTS + 1
OVERALL = 9
HARMONICS = 5  # The first of BY_RATE: the spectrum at 1, 2, 3, a half and one-and-a-half times the rate.


def _bins(multiples: tuple[float, ...]) -> Indices:
    return np.asarray(np.rint(np.outer(multiples, RATES_BPM) / 60 / _HZ[1]), np.intp)


_WAVE_BINS, _BEAT_BINS = _bins(_IN_SPECTRUM), _bins(_IN_BEAT_SPECTRUM)
_LAGS = np.rint(60 * RATE_HZ / np.outer(_IN_CORRELATION, RATES_BPM)).astype(np.intp)
_LOG_RATES = np.log(RATES_BPM)


def gather_evidence(wave: Floats, known: Floats, beats: Beats) -> tuple[Floats, Floats]:
    """(seconds, rates, BY_RATE) and (seconds, OVERALL), all of a size near 1."""
    filled = known.mean(axis=1) + TINY
    train = beats.density - known * (beats.density.mean(axis=1) / filled)[:, None] * (filled > 0.01)[:, None]
    wave_power, beat_power = _power(wave), _power(train)
    wave_spectrum = _compressed(wave_power * _TO_WAVE)

    counts = [
        beats.rate_above_bpm(0.25),
        beats.rate_bpm,
        beats.rate_above_bpm(0.75),
        beats.expected_rate_bpm(),
        beats.filled_rate_bpm(),
    ]
    away = _LOG_RATES - np.log(np.array(counts).T + 1e-3)[..., None]
    by_rate = [
        wave_spectrum.take(_WAVE_BINS, axis=1),
        _compressed(beat_power).take(_BEAT_BINS, axis=1),
        _autocorrelation(wave_power * _HALF_TO_WAVE),
        _autocorrelation(beat_power),
        2 / (1 + (away / 0.03) ** 2),
        away / (abs(away) + 0.1),
        np.broadcast_to(_LOG_RATES - np.float32(np.log(100)), (len(wave), 1, len(RATES_BPM))),
    ]
    overall = _overall(wave, filled, beats, wave_spectrum.max(axis=1))
    return np.concatenate(by_rate, axis=1).swapaxes(1, 2), overall


def _power(rows: Floats) -> Floats:
    power: Floats = abs(rfft(rows * _TAPER, _FFT)) ** 2
    return power


def _compressed(power: Floats) -> Floats:
    """The fourth root of each bin's share of the power."""
    compressed: Floats = np.sqrt(np.sqrt(power * (16 / (power.sum(axis=1, keepdims=True) + TINY))))
    return compressed


def _autocorrelation(power: Floats) -> Floats:
    """At each of `_LAGS`, from -2 to 2."""
    covariance = np.fft.irfft(power.astype(np.complex64))  # Real input would be transformed in 64 bits.
    correlation: Floats = covariance.take(_LAGS, axis=1) * (2 / (covariance[:, :1, None] + TINY))
    return correlation


def _overall(wave: Floats, filled: Floats, beats: Beats, sharpest: Floats) -> Floats:
    likely, gaps = beats.likely, beats.gaps
    count = likely.sum(axis=1, dtype=np.float32)
    mean_gap = gaps.sum(axis=1) / np.maximum(count - 1, 1) + 1
    scatter = np.sqrt(((gaps - mean_gap[:, None]) ** 2 * (gaps > 0)).sum(axis=1) / (count + 1)) / mean_gap
    first, last = beats.likely_span
    sure = (beats.chance * likely).sum(axis=1)
    squares = wave * wave
    columns = [
        filled,
        (last - first) / (WINDOW * filled + WINDOW_S),
        np.log1p(count) / 2,
        np.sqrt(1.001 - sure / (count + TINY)) * 2,
        np.sqrt(abs(1 - sure / (beats.density.sum(axis=1) + TINY)).clip(0, 1)) * 2,
        np.sqrt(scatter) * 2,
        np.log(gaps.max(axis=1) / mean_gap + 0.1).clip(0),
        np.vecdot(squares, wave) / (squares.sum(axis=1) + 1) / 2,
        sharpest,
    ]
    return np.stack(columns, axis=1)
