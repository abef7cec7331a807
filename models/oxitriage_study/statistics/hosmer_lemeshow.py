"""Hosmer and Lemeshow's test of calibration."""

from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.calibration import risk_groups
from oxitriage_study.statistics.chi_square import ChiSquareTest


def hosmer_lemeshow(risks: Floats, outcome: Flags) -> ChiSquareTest:
    """For a model fitted on these same patients, which costs two degrees of freedom."""
    groups = risk_groups(risks, outcome)
    chi_square = sum(
        (group.events - group.rows * group.predicted) ** 2
        / max(group.rows * group.predicted * (1 - group.predicted), 1e-12)
        for group in groups
    )
    return ChiSquareTest.of(chi_square, max(0, len(groups) - 2))
