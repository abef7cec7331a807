"""Cross-spectra of red and infrared, on a logarithmic scale of frequency.

On that scale each harmonic of any rhythm lies a fixed number of bands above its fundamental.
"""

from dataclasses import dataclass

import numpy as np

from oxitriage_signal.arrays import TINY, Floats, rfft
from oxitriage_signal.slopes import RATE_HZ
from oxitriage_signal.windows import RECENT, WINDOW, WINDOW_S, Windows

BANDS_PER_OCTAVE = 19  # Harmonics 3, 5 and 6 then fall within an eighth of a band of a whole number.
BANDS_HZ = (28 / 60 * 2 ** (np.arange(98) / BANDS_PER_OCTAVE)).astype(np.float32)  # Up to 16 Hz.

_FFT = 512
_BINS_HZ = np.arange(172) * RATE_HZ / _FFT
_BAND_WIDTH_HZ = BANDS_HZ * np.log(2) / BANDS_PER_OCTAVE
_POSITION = np.arange(WINDOW, dtype=np.float32)
_SHORT_TAPER = np.append(np.zeros(RECENT.start), np.hanning(WINDOW - RECENT.start)).astype(np.float32)
_SECONDS_TO_SLOPES = np.array(
    [np.interp(_POSITION, (np.arange(WINDOW_S) + 0.5) * RATE_HZ, row) for row in np.eye(WINDOW_S)], np.float32
)
_QUIET_MARGIN = 1.4  # Seconds up to this much louder than the second quietest count in full.


def _averaging(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-2, keepdims=True), np.float32)


_BINS_TO_BANDS = _averaging(
    (1 - abs(_BINS_HZ[:, None] - BANDS_HZ) / np.maximum(_BAND_WIDTH_HZ, _BINS_HZ[1])).clip(0)
)
_SPREAD_HZ = np.maximum([[[0.25]], [[0.6]]], 0.07 * BANDS_HZ)  # For each frame: wider than its own peaks.
_BANDS_TO_SURROUND = _averaging(
    _BAND_WIDTH_HZ[:, None]
    * np.exp(-0.5 * np.minimum(((BANDS_HZ[:, None] - BANDS_HZ) / _SPREAD_HZ) ** 2, 40))
)


@dataclass(frozen=True)
class Spectra:
    """Each is (seconds, frames, products, bands). The frames are the whole window and its last 2.6 s."""

    bands: Floats
    """The products ir*ir, red*ir, red*red and the imaginary part of red*ir, as shares of the infrared power.
    Then the power of infrared's square, and its real and imaginary cross-spectrum with infrared: these show
    the wave's shape, as a sharp upstroke gives a positive real part at every harmonic."""
    surround: Floats
    """The first three products, averaged over the neighbouring bands: the noise floor under a peak."""


def cross_spectra(windows: Windows) -> Spectra:
    slope = windows.slope * _quiet_gain(windows)[:, None]
    slope /= np.sqrt(np.vecdot(slope[:, 0], slope[:, 0]) / WINDOW + TINY)[:, None, None]
    square = np.minimum(slope[:, 0] ** 2, 25)
    square -= windows.known * (square.sum(axis=1) / (windows.known.sum(axis=1) + 1))[:, None]
    waves = np.concatenate([slope, square[:, None]], axis=1)

    transform = rfft(waves[:, None] * _tapers(windows.filled_s)[:, :, None], _FFT)[..., : len(_BINS_HZ)]
    real, imag = transform.real, transform.imag
    left, right = [0, 1, 1, 2, 0], [0, 0, 1, 2, 2]
    in_phase = real[:, :, left] * real[:, :, right] + imag[:, :, left] * imag[:, :, right]
    out_of_phase = imag[:, :, 1:] * real[:, :, :1] - real[:, :, 1:] * imag[:, :, :1]
    products = np.concatenate([in_phase, out_of_phase], axis=2)[:, :, [0, 1, 2, 5, 3, 4, 6]]
    products /= (products[:, :, 0].mean(axis=2) + 1e-3)[..., None, None]
    bands = products @ _BINS_TO_BANDS
    return Spectra(bands, bands[:, :, :3] @ _BANDS_TO_SURROUND)


def _quiet_gain(windows: Windows) -> Floats:
    """Weights each second by the inverse of its power, so that a burst of motion counts for little."""
    each = windows.loudness
    whole = windows.known.reshape(len(each), WINDOW_S, RATE_HZ).mean(axis=2) > 0.5
    quiet = _QUIET_MARGIN * np.sort(np.where(whole, each, each.max(axis=1, keepdims=True)), axis=1)[:, 1:2]
    gain = ((quiet + TINY) / (np.maximum(each, quiet) + TINY)).clip(0.03) ** 2
    smooth: Floats = (gain[:, None] @ _SECONDS_TO_SLOPES)[:, 0]
    return smooth


def _tapers(filled_s: Floats) -> Floats:
    """Hann windows: one over all that is filled, and one over the last 2.6 s."""
    length = (filled_s * RATE_HZ + 1).astype(np.float32)[:, None]
    whole = np.sin(np.float32(np.pi) * ((WINDOW - _POSITION) / length).clip(0, 1)) ** 2
    return np.stack([whole, np.broadcast_to(_SHORT_TAPER, whole.shape)], axis=1)
