"""Chi-square tests, without scipy."""

import math
from dataclasses import dataclass

import numpy as np

from oxitriage_study.statistics.arrays import Floats


@dataclass(frozen=True)
class ChiSquareTest:
    chi_square: float
    degrees_of_freedom: int
    p: float

    @classmethod
    def of(cls, chi_square: float, degrees_of_freedom: int) -> "ChiSquareTest":
        return cls(chi_square, degrees_of_freedom, _upper_tail(chi_square, degrees_of_freedom))


def _upper_tail(chi_square: float, degrees_of_freedom: int) -> float:
    """The finite series of the incomplete gamma function at a whole or half-integer order."""
    if not degrees_of_freedom:
        return math.nan
    half, is_odd = max(chi_square / 2, 1e-300), degrees_of_freedom % 2
    powers = (index + is_odd / 2 for index in range(degrees_of_freedom // 2))
    series = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(1.0, series + is_odd * math.erfc(math.sqrt(half)))


def wald_test(coefficients: Floats, covariance: Floats) -> ChiSquareTest:
    """Tests that all these coefficients are zero."""
    errors = np.sqrt(np.diag(covariance))
    z = coefficients / errors
    return ChiSquareTest.of(float(z @ np.linalg.solve(covariance / np.outer(errors, errors), z)), len(z))
