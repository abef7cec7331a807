"""Discrimination, calibration and threshold measures for one set of risks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.calibration import (
    RiskGroup,
    brier,
    calibration_intercept,
    calibration_slope,
    risk_groups,
)
from oxitriage_study.statistics.decisions import AtThreshold, at_threshold
from oxitriage_study.statistics.discrimination import auc_interval
from oxitriage_study.statistics.intervals import Interval


@dataclass(frozen=True)
class Performance:
    name: str
    rows: int
    events: int
    mean_risk: float
    auc: Interval
    brier: Interval
    calibration_intercept: Interval
    calibration_slope: Interval
    risk_groups: tuple[RiskGroup, ...]
    thresholds: tuple[AtThreshold, ...]
    risks: Floats = field(repr=False, compare=False)
    outcome: Flags = field(repr=False, compare=False)


def usual_thresholds(outcome: Flags) -> tuple[float, ...]:
    return (0.01, 0.02, 0.05, 0.1, 0.15, 0.25) if outcome.mean() < 0.08 else (0.05, 0.1, 0.15, 0.2, 0.25, 0.5)


def measure(name: str, risks: Floats, outcome: Flags, thresholds: Sequence[float] = ()) -> Performance:
    """A figure that these patients cannot give is NaN, such as an AUC where none has the outcome."""
    has_both = 0 < outcome.sum() < len(outcome)
    return Performance(
        name=name,
        rows=len(outcome),
        events=int(outcome.sum()),
        mean_risk=float(risks.mean()),
        auc=auc_interval(risks, outcome),
        brier=brier(risks, outcome),
        calibration_intercept=calibration_intercept(risks, outcome) if has_both else Interval(),
        calibration_slope=calibration_slope(risks, outcome) if has_both else Interval(),
        risk_groups=risk_groups(risks, outcome),
        thresholds=tuple(at_threshold(risks, outcome, threshold) for threshold in sorted(set(thresholds))),
        risks=risks,
        outcome=outcome,
    )
