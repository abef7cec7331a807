"""The colour of each frequency band, and how steady it has been, gathered over the whole check.

A colour is a ratio of ratios. Arterial blood gives one colour at every harmonic, which holds from second to
second. Motion mixes several, and they drift. This module only measures: `rhythms` judges.
"""

from dataclasses import dataclass

import numpy as np

from oxitriage_signal.arrays import TINY, Floats, Indices
from oxitriage_signal.spectra import BANDS_HZ, Spectra, cross_spectra
from oxitriage_signal.windows import WINDOW_S, Windows

MEMORIES_S = np.array([[1e-3, 8, 30], [1e-3, 3, 20]])
"""Time constants of the running means, for each frame of `Spectra`. The first is no memory at all."""

VIEWS, LONGEST_VIEW = MEMORIES_S.size, int(MEMORIES_S.argmax())
FEATURES = 11
"""For each band and view. The first three are the two estimates of colour and the log precision."""
OVERALL = 8

_DECAY = np.exp(-1 / MEMORIES_S).astype(np.float32)[..., None, None]
_CLEANEST = 1e-4  # Bands whose residual is a smaller share of their power count alike.
_FAINTEST = 1e-5  # Of the mean band's power.
_COLOURS = (-1, 5)


@dataclass(frozen=True)
class Colours:
    by_band: Floats  # (seconds, FEATURES, VIEWS, bands)
    clearest: Floats  # (seconds, VIEWS): the colour of the most precise bands
    overall: Floats  # (seconds, OVERALL); the last is the logarithm of red's level over infrared's


class ColourHistory:
    """Starts again whenever the window does: the next finger may be another child's."""

    def __init__(self) -> None:
        self._sums: Floats | float = 0.0

    def update(self, windows: Windows, wanted: Indices | slice = slice(None)) -> Colours:
        """Take in every second, and describe the wanted ones."""
        # A frame counts by how much of it is known.
        share = windows.known.mean(axis=1)
        terms = _terms(cross_spectra(windows)) * share[:, None, None, None]
        sums = np.empty((len(terms), *MEMORIES_S.shape, *terms.shape[2:]), np.float32)
        for second, restarted in enumerate((windows.filled_s < 1).tolist()):
            np.add(terms[second, :, None], 0 if restarted else _DECAY * self._sums, out=sums[second])
            self._sums = sums[second]
        sums = sums.reshape(len(terms), VIEWS, -1, len(BANDS_HZ)).transpose(2, 0, 1, 3)
        means = np.divide(sums[1:, wanted], sums[0, wanted] + 1e-6, order="C")
        return Colours(*_features(means), _overall(windows, sums[0, :, LONGEST_VIEW, 0])[wanted])


def _terms(spectra: Spectra) -> Floats:
    """What is summed over time: a count, the spectra, and the precision-weighted moments of colour."""
    power = spectra.bands[:, :, 0] + _FAINTEST
    colour = (spectra.bands[:, :, 1] / power).clip(*_COLOURS)
    ir_ir, red_ir, red_red = spectra.surround.transpose(2, 0, 1, 3)
    residual = abs(red_red - colour * (2 * red_ir - colour * ir_ir))
    precision = power / (residual + _CLEANEST * power + _FAINTEST)
    weighted = precision * colour
    moments = np.stack([precision, weighted, weighted * colour], axis=2)
    count = np.ones_like(power)[:, :, None]
    return np.concatenate([count, spectra.bands, spectra.surround[:, :, :2], moments], axis=2)


def _features(means: Floats) -> tuple[Floats, Floats]:
    ir_ir, red_ir, red_red, quadrature, square_power, skew_real, skew_imag, *rest = means
    floor_ir_ir, floor_red_ir, precision, first_moment, second_moment = rest
    power, precision, square_power = ir_ir + _FAINTEST, precision + 1e-3, square_power + _FAINTEST
    colour = first_moment / precision

    # A flat noise floor pulls a peak's colour toward its own, unless it is subtracted from both products.
    peak = ir_ir - floor_ir_ir
    plain = (red_ir / power).clip(*_COLOURS)
    above_floor = plain + (red_ir - floor_red_ir - plain * peak) / np.maximum(peak, 0.2 * power)

    sharpness = precision * precision
    clearest = np.vecdot(sharpness, colour) / sharpness.sum(axis=-1)
    skew_scale = np.sqrt(power * square_power)
    logarithmic = {
        "precision": precision,
        "power": power,
        "height over the floor": (power / (floor_ir_ir + _FAINTEST)).clip(1e-3, 1e3) ** 4,
        "variance of colour over time": abs(second_moment / precision - colour * colour) + 1e-5,
        "incoherence": abs(red_red / power - plain * plain) + 1e-5,
        "lag of red": (quadrature / power) ** 2 + 1e-5,
        "distance from the clearest colour": (colour - clearest[..., None]) ** 2 + 1e-5,
    }
    features = np.stack(
        [
            colour,
            above_floor.clip(*_COLOURS),
            *logarithmic.values(),
            2 * skew_real / skew_scale,
            2 * skew_imag / skew_scale,
        ],
        axis=1,
    )
    features[:, 2:-2] = np.log(features[:, 2:-2]) / 4
    return features, clearest


def _overall(windows: Windows, gathered_s: Floats) -> Floats:
    each, typical = windows.loudness, windows.typical_loudness
    level = np.log(abs(windows.level) + TINY)
    columns = [
        windows.filled_s / WINDOW_S,
        4 * (1 - windows.known_share),
        np.log1p(gathered_s) / 2,
        np.log(typical / 0.03 + 1e-3) / 2,
        *np.log(each[:, -3:] / typical[:, None] + 0.02).T,
        (level[:, 1] - level[:, 0]).clip(-9, 9),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)
