"""Where a restricted cubic spline's knots go, as in R's `rms::rcs`."""

import numpy as np

from oxitriage_study.statistics.arrays import Floats

OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}


def quantile_knots(numbers: Floats, count: int) -> tuple[float, ...]:
    """Empty where the numbers have too few different values."""
    numbers, outer = np.sort(numbers[~np.isnan(numbers)]), OUTER_QUANTILE[count]
    knots = np.quantile(numbers, np.linspace(outer, 1 - outer, count))
    if 10 <= len(numbers) < 100:
        knots[[0, -1]] = numbers[[4, -5]]
    is_too_coarse = (np.diff(knots) <= 0).any() or len(np.unique(numbers)) < count
    return () if is_too_coarse else tuple(knots.tolist())
