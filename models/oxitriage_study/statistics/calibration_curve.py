"""A smooth calibration curve: the outcome regressed on a restricted cubic spline of the log odds."""

from dataclasses import dataclass

import numpy as np

from oxitriage_models.terms import restricted_cubic
from oxitriage_study.errors import StudyError
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.fitting import Regression, fit_regression
from oxitriage_study.statistics.intervals import Interval
from oxitriage_study.statistics.knots import quantile_knots
from oxitriage_study.statistics.newton import expit, logit
from oxitriage_study.statistics.pooling import pool_regressions

_POINTS = 41
_SPAN = (0.01, 0.99)  # Quantiles of risk. Beyond them, the curve would rest on a few patients.
_EVENTS_FOR_FOUR_KNOTS = 100  # Our choice.


@dataclass(frozen=True)
class CalibrationCurve:
    knots: int
    """0 for a straight line, where the risks have too few different values for a spline."""
    predicted: tuple[float, ...]
    observed: tuple[Interval, ...]
    """With a pointwise band."""
    mean_error: float
    """The integrated calibration index (ICI): the patients' mean distance from the curve."""
    error_90th_percentile: float


def _basis(log_odds: Floats, knots: tuple[float, ...]) -> Floats:
    return np.array(restricted_cubic(log_odds, knots) if knots else [log_odds])


def _fit(log_odds: Floats, outcome: Flags, knots: tuple[float, ...]) -> Regression | None:
    names = [f"term {number}" for number in range(max(1, len(knots) - 1))]
    try:
        return pool_regressions([fit_regression(_basis(copy, knots), outcome, names) for copy in log_odds])
    except StudyError:
        return None


def calibration_curve(risks: Floats, outcome: Flags) -> CalibrationCurve | None:
    """`risks` has a row for each imputed copy, or one. None for constant risks, or under separation."""
    log_odds = logit(np.atleast_2d(risks))
    counts = (4, 3) if min(outcome.sum(), (~outcome).sum()) >= _EVENTS_FOR_FOUR_KNOTS else (3,)
    for knots in (*filter(None, (quantile_knots(log_odds.ravel(), count) for count in counts)), ()):
        if regression := _fit(log_odds, outcome, knots):
            low, high = np.quantile(log_odds, _SPAN)
            grid = np.linspace(low, high, _POINTS)
            errors = abs(regression.risks(_basis(log_odds.ravel(), knots)) - risks.ravel())
            return CalibrationCurve(
                len(knots),
                tuple(expit(grid).tolist()),
                regression.risk_intervals(_basis(grid, knots)),
                float(errors.mean()),
                float(np.quantile(errors, 0.9)),
            )
    return None
