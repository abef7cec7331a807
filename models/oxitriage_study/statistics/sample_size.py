"""Minimum sample sizes by Riley's criteria, with the defaults of R's pmsampsize and pmvalsampsize.

Development: Riley et al. 2019, Stat Med 38:1276. Validation: Riley et al. 2021, Stat Med 40:4230.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from oxitriage_study.errors import StudyError
from oxitriage_study.statistics.arrays import Floats
from oxitriage_study.statistics.fitting import Regression
from oxitriage_study.statistics.intervals import Z_95
from oxitriage_study.statistics.newton import expit
from oxitriage_study.statistics.performance import Performance

_SHRINKAGE = 0.9
_R2_OPTIMISM = 0.05
_PREVALENCE_MARGIN = 0.05
_RATIO_WIDTH, _SLOPE_WIDTH, _AUC_WIDTH = 0.2, 0.2, 0.1


@dataclass(frozen=True)
class SampleSize:
    prevalence: float
    criteria: dict[str, int]
    """The patients that each criterion needs."""
    rows: int
    events: int
    parameters: int | None = None
    r2: float | None = None
    """Cox-Snell's, adjusted for overfitting."""
    auc: float | None = None


def _largest(prevalence: float, sizes: dict[str, float]) -> tuple[float, dict[str, int], int, int]:
    criteria = {name: math.ceil(size) for name, size in sizes.items()}
    rows = max(criteria.values())
    return prevalence, criteria, rows, math.ceil(round(rows * prevalence, 6))


def _require_between(name: str, value: float, low: float, high: float) -> None:
    if not low < value < high:
        raise StudyError(f"{name} must be between {low:.3g} and {high:.3g}, and {value:g} is not.")


def _null_log_likelihood(prevalence: float) -> float:
    """Per patient."""
    _require_between("The prevalence", prevalence, 1e-9, 1)
    return prevalence * math.log(prevalence) + (1 - prevalence) * math.log1p(-prevalence)


def max_r2(prevalence: float) -> float:
    return -math.expm1(2 * _null_log_likelihood(prevalence))


def adjusted_r2(deviance: float, *, rows: int, events: int, parameters: int) -> float:
    """A fit's Cox-Snell R², shrunk by van Houwelingen's factor. It is 0 for a fit no better than chance."""
    likelihood_ratio = -2 * rows * _null_log_likelihood(events / rows) - deviance
    if likelihood_ratio <= parameters:
        return 0.0
    return (1 - parameters / likelihood_ratio) * -math.expm1(-likelihood_ratio / rows)


def _binormal(prevalence: float, auc: float) -> tuple[Floats, Floats]:
    """A grid of calibrated log odds and their weights, if they are normal in each class with one variance."""
    _require_between("The prevalence", prevalence, 1e-9, 1)
    _require_between("The AUC", auc, 0.501, 0.999)
    deviation, z = math.sqrt(2) * NormalDist().inv_cdf(auc), np.linspace(-8, 8, 801)
    centre, density = math.log(prevalence / (1 - prevalence)), np.exp(-z * z / 2)
    log_odds = np.concatenate([centre + sign * deviation**2 / 2 + deviation * z for sign in (1, -1)])
    return log_odds, np.concatenate([prevalence * density, (1 - prevalence) * density]) / density.sum()


def r2_from_auc(prevalence: float, auc: float) -> float:
    """By integration, where pmsampsize simulates a million patients."""
    log_odds, weights = _binormal(prevalence, auc)
    log_likelihood = weights @ (expit(log_odds) * log_odds - np.logaddexp(0, log_odds))
    return -math.expm1(2 * (_null_log_likelihood(prevalence) - log_likelihood))


def to_develop(*, prevalence: float, parameters: int, r2: float) -> SampleSize:
    """`parameters` counts the coefficients of every candidate, and `r2` is the expected Cox-Snell R²."""
    _require_between("Cox-Snell R² at this prevalence", r2, 0, highest := max_r2(prevalence))
    _require_between("The number of parameters", parameters, 0, 1e6)

    def for_shrinkage(shrinkage: float) -> float:
        return parameters / ((shrinkage - 1) * math.log1p(-r2 / shrinkage))

    sizes = {
        "shrinkage of 10% at most": for_shrinkage(_SHRINKAGE),
        "optimism in Nagelkerke's R² of 0.05 at most": for_shrinkage(r2 / (r2 + _R2_OPTIMISM * highest)),
        "overall risk within 5 points": (Z_95 / _PREVALENCE_MARGIN) ** 2 * prevalence * (1 - prevalence),
    }
    return SampleSize(*_largest(prevalence, sizes), parameters=parameters, r2=r2)


def for_fit(regression: Regression, performance: Performance, *, parameters: int) -> SampleSize | None:
    """`to_develop`, with the prevalence and R² of a fit. None if the fit is no better than chance."""
    rows, events = performance.rows, performance.events
    r2 = adjusted_r2(regression.deviance, rows=rows, events=events, parameters=parameters)
    return to_develop(prevalence=events / rows, parameters=parameters, r2=r2) if r2 else None


def to_validate(*, prevalence: float, auc: float, log_odds: Floats | None = None) -> SampleSize:
    """`log_odds` are the model's for patients like these. Without them, they are taken to be binormal."""
    log_odds, weights = _binormal(prevalence, auc) if log_odds is None else (log_odds, 1 / len(log_odds))
    information = weights * expit(log_odds) * expit(-log_odds)
    slope_information = float(information @ (log_odds - np.average(log_odds, weights=information)) ** 2)
    # Newcombe's variance of an AUC is (linear n + constant) / n², which is solved for n.
    spread = (1 - auc) / (2 - auc) + auc / (1 + auc)
    scale = auc * (1 - auc) / (prevalence * (1 - prevalence)) * (2 * Z_95 / _AUC_WIDTH) ** 2
    linear, constant = scale * spread / 2, scale * (1 - spread)
    ratio_error = math.asinh(_RATIO_WIDTH / 2) / Z_95
    sizes = {
        "observed/expected within an interval 0.2 wide": (1 - prevalence) / prevalence / ratio_error**2,
        "calibration slope within an interval 0.2 wide": (2 * Z_95 / _SLOPE_WIDTH) ** 2 / slope_information,
        "AUC within an interval 0.1 wide": (linear + math.sqrt(linear**2 + 4 * constant)) / 2,
    }
    return SampleSize(*_largest(prevalence, sizes), auc=auc)
