"""Harrell's bootstrap for optimism, as in R's `rms::validate`.

The model is made again on each resample. How much better it does there than on the cohort is how much the
cohort flatters the model that was made on it.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from oxitriage_study.errors import StudyError
from oxitriage_study.seeds import generator
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.calibration import brier
from oxitriage_study.statistics.discrimination import auc, weighted_aucs
from oxitriage_study.statistics.newton import CLOSE, Likelihood, expit
from oxitriage_study.statistics.stepwise import Stepwise
from oxitriage_workers.pool import ALL_CORES, Workers

MAX_RESAMPLES = 100_000
_CELLS_AT_ONCE = 50_000  # Resamples times rows: a batch that stays in the processor's cache.
_MAX_TASKS = 64
_FEWEST_PER_TASK = 25
_SEPARATED_REACH = 0.5


@dataclass(frozen=True)
class Corrected:
    apparent: float
    optimism: float
    corrected: float
    monte_carlo_error: float
    """The standard error that comes from stopping at so many resamples."""


@dataclass(frozen=True)
class Optimism:
    resamples: int
    auc: Corrected
    brier: Corrected
    intercept: Corrected
    """Of the calibration line, with its slope free."""
    slope: Corrected
    kept: tuple[float, ...]
    """For each column after the intercept, the share of resamples whose model had it."""
    separated: tuple[int, ...]
    """For each such column, the resamples in which it had no finite coefficient. They count like the rest."""


class _Tally(NamedTuple):
    gaps: Floats
    """For each resample, its own figure less the cohort's: AUC, Brier score, intercept and slope."""
    kept: Floats
    separated: Floats


def _calibration_lines(log_odds: Floats, outcome: Flags) -> tuple[Floats, Floats]:
    """The intercept and slope of each row. Unlike the fits of `newton`, each has a predictor of its own."""
    share = outcome.mean()
    centred = log_odds - (centres := log_odds.mean(axis=1))[:, None]
    squares = centred * centred
    level, slope = centres.copy(), np.ones(len(log_odds))
    reach_per_slope = np.sqrt(squares.max(axis=1))
    is_flat = reach_per_slope < 1e-9
    fitted, outcome_sums = log_odds, centred @ outcome.astype(float)
    for _ in range(200):
        risks = expit(fitted)
        variances = (1 - risks) * risks
        g0, g1 = share * len(outcome) - risks.sum(axis=1), outcome_sums - np.vecdot(risks, centred)
        h00, h01 = variances.sum(axis=1) + 1e-9, np.vecdot(variances, centred)
        h11 = np.vecdot(variances, squares) + 1e-9
        d1 = np.where(is_flat, 0, (h00 * g1 - h01 * g0) / (h00 * h11 - h01 * h01))
        d0 = (g0 - h01 * d1) / h00
        # Shortened so, a step is sure to lower the deviance (see `newton`).
        reach = np.maximum(abs(d0) + abs(d1) * reach_per_slope, 1.79)
        taken = np.where(reach > 1.79, np.log1p(reach) / reach, 1)
        level += taken * d0
        slope += taken * d1
        if (g0 * d0 + g1 * d1).max() < CLOSE:
            break
        fitted = slope[:, None] * centred
        fitted += level[:, None]
    return level - slope * centres, slope


@dataclass(frozen=True)
class _Resampling:
    x: Floats
    outcome: Flags
    coefficients: Floats
    stepwise: Stepwise | None

    def _draw(self, random: np.random.Generator) -> Floats:
        rows = len(self.outcome)
        while True:
            weights = np.bincount(random.integers(rows, size=rows), minlength=rows).astype(float)
            if 0 < weights @ self.outcome < rows:
                return weights

    def _batch(self, likelihood: Likelihood, weights: Floats) -> _Tally:
        separated = np.zeros(len(self.x))
        if self.stepwise:
            choices = [self.stepwise.select(self.x, self.outcome, own) for own in weights]
            coefficients = np.array([choice.coefficients for choice in choices])
            log_odds = coefficients @ self.x
        else:
            start = np.tile(self.coefficients, (len(weights), 1))
            coefficients, log_odds, steps, reaches = likelihood.maximise(start, weights, tolerance=CLOSE)
            for step in steps[reaches > _SEPARATED_REACH]:
                separated[1 + np.argmax(abs(step[1:]) * np.ptp(self.x[1:], axis=1))] += 1
        aucs = np.array([weighted_aucs(a, self.outcome, b) for a, b in zip(log_odds, weights, strict=True)])
        errors = np.square(expit(log_odds) - self.outcome)
        briers = (np.vecdot(errors, weights) - errors.sum(axis=1)) / len(self.outcome)
        intercepts, slopes = _calibration_lines(log_odds, self.outcome)
        gaps = np.column_stack([aucs[:, 0] - aucs[:, 1], briers, -intercepts, 1 - slopes])
        return _Tally(gaps, (coefficients != 0).sum(axis=0), separated)

    def tallies(self, resamples: int, random: np.random.Generator) -> list[_Tally]:
        likelihood = Likelihood(self.x, self.outcome)
        batches = _shares(resamples, math.ceil(resamples * len(self.outcome) / _CELLS_AT_ONCE))
        return [self._batch(likelihood, np.array([self._draw(random) for _ in range(n)])) for n in batches]

    def task(self, sizes: tuple[int, ...], seed: int, number: int) -> list[_Tally]:
        return self.tallies(sizes[number], generator(seed, number))


def resample_gaps(
    x: Floats, outcome: Flags, coefficients: Floats, resamples: int, random: np.random.Generator
) -> Floats:
    """Each resample's optimism in AUC, Brier score, intercept and slope, within a caller's own task."""
    tallies = _Resampling(x, outcome, coefficients, None).tallies(resamples, random)
    return np.vstack([np.empty((0, 4)), *(tally.gaps for tally in tallies)])


def _shares(total: int, parts: int) -> tuple[int, ...]:
    return tuple((total + part) // parts for part in range(parts) if total + part >= parts)


def bootstrap_optimism(
    x: Floats,
    outcome: Flags,
    coefficients: Floats,
    *,
    resamples: int,
    seed: int,
    stepwise: Stepwise | None = None,
    workers: Workers = ALL_CORES,
) -> Optimism:
    """For the fit with these coefficients of the standardised `x`. `stepwise` selects in each resample."""
    if not 1 <= resamples <= MAX_RESAMPLES:
        raise StudyError(f"The number of resamples must be from 1 to {MAX_RESAMPLES:,}, not {resamples:,}.")
    per_task = max(1, min(_FEWEST_PER_TASK, _FEWEST_PER_TASK * _CELLS_AT_ONCE // len(outcome)))
    sizes = _shares(resamples, min(_MAX_TASKS, math.ceil(resamples / per_task)))
    task = partial(_Resampling(x, outcome, coefficients, stepwise).task, sizes, seed)
    results = workers.repeat(task, len(sizes), doing="Resampling", frees_interpreter=stepwise is None)
    tallies = [tally for result in results for tally in result]

    log_odds = (coefficients[:, None] * x).sum(axis=0)
    apparent = auc(log_odds, outcome), brier(expit(log_odds), outcome).value, 0.0, 1.0
    figures = []
    for figure, gaps in zip(apparent, np.vstack([tally.gaps for tally in tallies]).T, strict=True):
        error = float(gaps.std()) / math.sqrt(resamples - 1) if resamples > 1 else math.nan
        figures.append(Corrected(figure, float(gaps.mean()), figure - float(gaps.mean()), error))
    kept = np.sum([tally.kept for tally in tallies], axis=0)[1:] / resamples
    separated = np.sum([tally.separated for tally in tallies], axis=0)[1:].astype(int)
    auc_, brier_, intercept, slope = figures
    return Optimism(
        resamples, auc_, brier_, intercept, slope, tuple(kept.tolist()), tuple(separated.tolist())
    )
