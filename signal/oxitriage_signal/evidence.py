"""What speaks for and against each possible pulse rate: beat counts, spectra and autocorrelations."""

import numpy as np

from oxitriage_signal.arrays import TINY, Floats, Indices
from oxitriage_signal.beats import Beats
from oxitriage_signal.slopes import RATE_HZ
from oxitriage_signal.windows import WINDOW, WINDOW_S

RATES_BPM = (27 * 2 ** (np.arange(97) / 29)).astype(np.float32)
"""27 to 268 in steps of 2.4%, half of the error that a reading may have."""

_FFT = 1024
_HZ = np.fft.rfftfreq(_FFT, 1 / RATE_HZ)
_TAPER = np.minimum(1, np.minimum(np.arange(1, WINDOW + 1), np.arange(WINDOW, 0, -1)) / 40).astype(np.float32)
_TO_WAVE = (1 / (_HZ**2 + 1)).astype(np.float32)  # The power of the wave above 1 Hz, from that of its slope.
_CORRELATED = np.array([np.sqrt(_TO_WAVE), np.ones_like(_TO_WAVE)])  # For the wave, and for its beats.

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
    return np.asarray(np.rint(np.outer(multiples, RATES_BPM) / 60 / _HZ[1]), np.intp).T


def _lags(multiples: tuple[float, ...]) -> Indices:
    return np.rint(60 * RATE_HZ / np.outer(multiples, RATES_BPM)).astype(np.intp).T


# Where each value stands in a row of [wave spectrum, beat spectrum, wave correlation, beat correlation].
_LOOK_UP = np.hstack(
    [
        _bins(_IN_SPECTRUM),
        _bins(_IN_BEAT_SPECTRUM) + len(_HZ),
        _lags(_IN_CORRELATION) + 2 * len(_HZ),
        _lags(_IN_CORRELATION) + 2 * len(_HZ) + WINDOW,
    ]
).T.copy()
_LOG_RATES = np.log(RATES_BPM)


def gather_evidence(wave: Floats, known: Floats, beats: Beats) -> tuple[Floats, Floats]:
    """(seconds, rates, BY_RATE) and (seconds, OVERALL), all of a size near 1."""
    seconds = len(wave)
    filled = known.mean(axis=1) + TINY
    train = beats.density - known * (beats.density.mean(axis=1) / filled)[:, None] * (filled > 0.01)[:, None]
    transform = np.fft.rfft(np.stack([wave, train], axis=1) * _TAPER, _FFT)
    power = transform.real**2 + transform.imag**2
    correlation = np.fft.irfft(power * _CORRELATED)[..., :WINDOW]
    correlation /= correlation[..., :1] + TINY
    power[:, 0] *= _TO_WAVE
    spectrum = np.sqrt(np.sqrt(power * (16 / (power.sum(axis=2, keepdims=True) + TINY))))
    row = np.concatenate([spectrum.reshape(seconds, -1), 2 * correlation.reshape(seconds, -1)], axis=1)

    counted = [beats.rate_bpm(least_chance) for least_chance in (0.25, 0.5, 0.75)]
    counts = np.array([*counted, beats.expected_rate_bpm(), beats.filled_rate_bpm()])
    log_counts = np.log(counts.T + 1e-3)
    away = _LOG_RATES - log_counts[..., None]
    by_rate = np.concatenate(
        [
            row.take(_LOOK_UP, axis=1),
            2 / (1 + (away / 0.03) ** 2),
            away / (abs(away) + 0.1),
            np.broadcast_to(_LOG_RATES - np.float32(np.log(100)), (seconds, 1, len(RATES_BPM))),
        ],
        axis=1,
    )
    return by_rate.swapaxes(1, 2), _overall(wave, filled, beats, spectrum[:, 0].max(axis=1))


def _overall(wave: Floats, filled: Floats, beats: Beats, sharpest: Floats) -> Floats:
    likely, gaps = beats.likely, beats.gaps
    count = likely.sum(axis=1, dtype=np.float32)
    mean_gap = gaps.sum(axis=1) / np.maximum(count - 1, 1) + 1
    scatter = np.sqrt(((gaps - mean_gap[:, None]) ** 2 * (gaps > 0)).sum(axis=1) / (count + 1)) / mean_gap
    first, last = beats.span(likely)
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
