"""Discrimination, calibration and threshold measures for one set of risks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.calibration import (
    RiskGroup,
    brier,
    calibration_intercept,
    calibration_slope,
    observed_to_expected,
    risk_groups,
)
from oxitriage_study.statistics.calibration_curve import CalibrationCurve, calibration_curve
from oxitriage_study.statistics.decisions import AtThreshold, at_threshold
from oxitriage_study.statistics.discrimination import auc_interval
from oxitriage_study.statistics.intervals import Interval
from oxitriage_study.statistics.pooling import pool_figures


@dataclass(frozen=True)
class Performance:
    name: str
    rows: int
    events: int
    mean_risk: float
    auc: Interval
    brier: Interval
    observed_to_expected: Interval
    calibration_intercept: Interval
    calibration_slope: Interval
    risk_groups: tuple[RiskGroup, ...]
    thresholds: tuple[AtThreshold, ...]
    risks: Floats = field(repr=False, compare=False)
    outcome: Flags = field(repr=False, compare=False)
    """Imputed copies of the cohort lie end to end in `risks` and `outcome`."""

    @cached_property
    def calibration_curve(self) -> CalibrationCurve | None:
        return calibration_curve(self.risks.reshape(-1, self.rows), self.outcome[: self.rows])


def usual_thresholds(outcome: Flags) -> tuple[float, ...]:
    return (0.01, 0.02, 0.05, 0.1, 0.15, 0.25) if outcome.mean() < 0.08 else (0.05, 0.1, 0.15, 0.2, 0.25, 0.5)


def measure(name: str, risks: Floats, outcome: Flags, thresholds: Sequence[float] = ()) -> Performance:
    """A figure that these patients cannot give is NaN, such as an AUC where none has the outcome.

    If `risks` has a row for each imputed copy of the cohort, the figures are pooled.
    """
    copies = [_measure(name, copy, outcome, thresholds) for copy in np.atleast_2d(risks)]
    if len(copies) == 1:
        return copies[0]
    pooled = pool_figures([replace(copy, risk_groups=()) for copy in copies])
    risks, outcome = risks.ravel(), np.tile(outcome, len(copies))
    return replace(
        pooled,
        auc=pooled.auc.within(0, 1),
        brier=pooled.brier.within(0, 1),
        risk_groups=risk_groups(risks, outcome, copies=len(copies)),
        thresholds=tuple(map(_within_bounds, pooled.thresholds)),
        risks=risks,
        outcome=outcome,
    )


def _within_bounds(pooled: AtThreshold) -> AtThreshold:
    """Pooling widens an interval, which must not take a share past 0 or 1, or a ratio below 0."""
    bounded: dict[str, Any] = {
        name: figure.within(0, np.inf if name.endswith("_ratio") else 1)
        for name, figure in vars(pooled).items()
        if isinstance(figure, Interval)
    }
    return replace(pooled, **bounded)


def _measure(name: str, risks: Floats, outcome: Flags, thresholds: Sequence[float]) -> Performance:
    has_both = 0 < outcome.sum() < len(outcome)
    return Performance(
        name=name,
        rows=len(outcome),
        events=int(outcome.sum()),
        mean_risk=float(risks.mean()),
        auc=auc_interval(risks, outcome),
        brier=brier(risks, outcome),
        observed_to_expected=observed_to_expected(risks, outcome),
        calibration_intercept=calibration_intercept(risks, outcome) if has_both else Interval(),
        calibration_slope=calibration_slope(risks, outcome) if has_both else Interval(),
        risk_groups=risk_groups(risks, outcome),
        thresholds=tuple(at_threshold(risks, outcome, threshold) for threshold in sorted(set(thresholds))),
        risks=risks,
        outcome=outcome,
    )
