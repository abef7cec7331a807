"""The signal quality index."""

import numpy as np

from oxitriage_signal.arrays import Floats
from oxitriage_signal.counting import Count
from oxitriage_signal.heart_gates import WIDEST_MARGIN


def quality_index(count: Count, ratio_margin: Floats | float = 0) -> Floats:
    """0-100, from how sure the rate is, how alike the beats are and how closely the ratio is known."""
    sureness = np.log10((1 - count.pulse.belief).clip(1e-3, 1)) / -3  # 1 at one error in a thousand.
    quality: Floats = np.sqrt(abs(sureness) * count.shape.match.clip(0, 1))
    return 100 * quality / (1 + 0.5 * (ratio_margin / WIDEST_MARGIN) ** 2)
