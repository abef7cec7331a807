"""Brintz 2021's published method, step by step, as a check on our reading of the paper.

The product does not use it: `derivation/viral.py` fits a monotone model in its place.
"""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from scipy.stats import iqr, norm

from oxitriage_models.post_test_odds import YEAR_DAYS, day_number, fortnight_means
from oxitriage_study.derivation.regression import fit_logistic
from oxitriage_study.derivation.viral import HISTORY_HALF_WINDOW_DAYS, days_of
from oxitriage_study.statistics.arrays import Floats

NRD0, NRD = 0.9, 1.06  # The factors of R's `bw.nrd0`, and of the kernel that `MASS::kde2d` ends up with.
_GRID = np.linspace(0, 1, 512)
_FLOOR = 0.001
_FIRST_DAY = day_number(date(2007, 12, 1))


def bandwidth(sample: ArrayLike, factor: float = NRD0) -> float:
    """Silverman's rule of thumb."""
    sample = np.asarray(sample, dtype=float)
    return float(factor * min(sample.std(ddof=1), iqr(sample) / 1.34) * len(sample) ** -0.2)


def density(samples: ArrayLike, at: ArrayLike, factor: float = NRD0) -> Floats:
    """A Gaussian kernel density with a bandwidth for each column, as an exact sum."""
    kernels = [
        norm.pdf(points[:, None], sample, bandwidth(sample, factor))
        for sample, points in zip(
            np.asarray(samples, dtype=float).T, np.asarray(at, dtype=float).T, strict=True
        )
    ]
    return np.asarray(np.prod(kernels, axis=0).mean(axis=1))


def log_likelihood_ratio(predictions: pd.DataFrame, visits: pd.DataFrame) -> Floats:
    """Kernel-density log likelihood ratio of one model's predictions, or two jointly, on a 512-point grid."""
    grid_points = _GRID[np.rint(predictions.to_numpy() * (len(_GRID) - 1)).astype(int)]
    points, inverse = np.unique(grid_points, axis=0, return_inverse=True)
    other, viral = (
        density(
            predictions[visits["is_training"] & (visits["viral_only"] == outcome)],
            points,
            NRD0 if predictions.shape[1] == 1 else NRD,
        )
        for outcome in (0, 1)
    )
    return np.asarray((np.log(viral + _FLOOR) - np.log(other + _FLOOR))[inverse.ravel()])


def _predictions(predictors: pd.DataFrame, visits: pd.DataFrame) -> "pd.Series[float]":
    weights = fit_logistic(predictors[visits["is_training"]], visits["viral_only"][visits["is_training"]])
    log_odds = weights.pop("intercept") + predictors.to_numpy(float) @ list(weights.values())
    return pd.Series(expit(log_odds), index=visits.index)


def _climate(visits: pd.DataFrame, weather: pd.DataFrame, name: str) -> "pd.Series[Any]":
    """A visit with no record in its fortnight takes the previous visit's mean."""
    recorded = weather.dropna(subset=name)
    by_day = dict(zip(days_of(recorded["date"]).tolist(), recorded[name], strict=True))
    days = pd.Series(days_of(visits["date"]), index=visits.index).sort_values(kind="stable")
    return days.map(fortnight_means(by_day, min_days=1)).ffill()[visits.index]


def _site(visits: pd.DataFrame, weather: pd.DataFrame) -> pd.DataFrame:
    days, training = days_of(visits["date"]), visits["is_training"].to_numpy()
    angle = 2 * np.pi * (days - _FIRST_DAY) / YEAR_DAYS
    parts = pd.DataFrame(
        {"t14": _climate(visits, weather, "temp_c"), "r14": _climate(visits, weather, "rain_mm")}
    )
    parts["p_climate"] = _predictions(parts, visits)
    parts["p_season"] = _predictions(
        pd.DataFrame({"sin": np.sin(angle), "cos": np.cos(angle)}, parts.index), visits
    )
    distance = abs(days[:, None] % 365 - days[training] % 365)
    near = np.minimum(distance, 365 - distance) <= HISTORY_HALF_WINDOW_DAYS
    parts["pretest_p"] = near @ visits["viral_only"].to_numpy()[training] / near.sum(axis=1)
    for name, sources in {
        "season": ["season"],
        "climate": ["climate"],
        "joint": ["season", "climate"],
    }.items():
        parts[f"loglr_{name}"] = log_likelihood_ratio(parts[[f"p_{source}" for source in sources]], visits)
    return parts


def components(visits: pd.DataFrame, weather: pd.DataFrame) -> pd.DataFrame:
    """Each visit's predictions, pre-test probability and log likelihood ratios, from `gems.read_gems`."""
    months = visits["age_months"]
    patient = visits[["muac_cm", "blood_in_stool", "vomiting_3_a_day", "breastfed"]]
    parts = pd.concat(
        _site(site_visits, weather[weather["site"] == site]) for site, site_visits in visits.groupby("site")
    )
    parts = parts.loc[visits.index]
    parts["p_patient"] = _predictions(
        patient.assign(age=months.where(months <= 24, months // 12 * 12)), visits
    )
    parts["loglr_patient"] = log_likelihood_ratio(parts[["p_patient"]], visits)
    return parts
