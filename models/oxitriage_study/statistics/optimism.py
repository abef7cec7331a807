"""Harrell's bootstrap for optimism, as in R's `rms::validate`.

The model is refitted on each resample. Its optimism is its performance on that resample less its performance
on the whole cohort. The mean optimism is subtracted from the apparent performance.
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
from oxitriage_study.statistics.newton import LOOSE_TOLERANCE, SAFE_CHANGE, Likelihood, expit
from oxitriage_study.statistics.stepwise import Stepwise
from oxitriage_workers.pool import ALL_CORES, Workers

MAX_RESAMPLES = 100_000
_CELLS_PER_BATCH = 50_000  # Resamples times rows: a batch that stays in the processor's cache.
_MAX_TASKS = 64
_MIN_PER_TASK = 25
_SEPARATED_CHANGE = 0.5


@dataclass(frozen=True)
class Corrected:
    apparent: float
    optimism: float
    corrected: float
    monte_carlo_error: float
    """The standard error due to the finite number of resamples."""


@dataclass(frozen=True)
class Optimism:
    resamples: int
    auc: Corrected
    brier: Corrected
    intercept: Corrected
    """Calibration-in-the-large, with the log odds as an offset."""
    slope: Corrected
    line_intercept: Corrected
    """The intercept that is fitted together with the slope, which is the one that rms prints."""
    kept: tuple[float, ...]
    """For each column after the intercept, the share of resamples whose model had it."""
    separated: tuple[int, ...]
    """For each such column, the number of resamples in which it was separated. Those are not discarded."""


class _BatchResult(NamedTuple):
    optimisms: Floats
    """For each resample, the optimism in AUC, Brier score, intercept, slope and line intercept."""
    kept: Floats
    separated: Floats


def _calibration_intercepts(log_odds: Floats, outcome: Flags) -> Floats:
    """Calibration-in-the-large for each row of log odds, by Newton steps that need no further exponential."""
    inverse_odds, intercepts = np.exp(np.minimum(-log_odds, 300)), np.zeros(len(log_odds))
    for _ in range(200):
        risks = 1 / (1 + inverse_odds * np.exp(-intercepts)[:, None])
        expected = risks.sum(axis=1)
        steps = np.clip((outcome.sum() - expected) / (expected - np.vecdot(risks, risks) + 1e-9), -1, 1)
        intercepts += steps
        if abs(steps).max() < 0.003:  # The error that remains is under half its square.
            break
    return intercepts


def _calibration_lines(log_odds: Floats, outcome: Flags) -> tuple[Floats, Floats]:
    """Calibration intercept and slope for each row of log odds, by batched Newton steps.

    `newton` cannot do this, because its fits all share one design matrix.
    """
    event_rate = outcome.mean()
    centred = log_odds - (centres := log_odds.mean(axis=1))[:, None]
    squares = centred * centred
    intercept, slope = centres.copy(), np.ones(len(log_odds))
    change_per_slope = np.sqrt(squares.max(axis=1))
    is_flat = change_per_slope < 1e-9
    fitted, outcome_sums = log_odds, centred @ outcome.astype(float)
    for _ in range(200):
        risks = expit(fitted)
        variances = (1 - risks) * risks
        # The gradient g, the information h, and the Newton step d, for intercept (0) and slope (1).
        g0, g1 = event_rate * len(outcome) - risks.sum(axis=1), outcome_sums - np.vecdot(risks, centred)
        h00, h01 = variances.sum(axis=1) + 1e-9, np.vecdot(variances, centred)
        h11 = np.vecdot(variances, squares) + 1e-9
        d1 = np.where(is_flat, 0, (h00 * g1 - h01 * g0) / (h00 * h11 - h01 * h01))
        d0 = (g0 - h01 * d1) / h00
        # Damp a long step, so that it is sure to lower the deviance (see `newton`).
        max_change = np.maximum(abs(d0) + abs(d1) * change_per_slope, SAFE_CHANGE)
        step_size = np.where(max_change > SAFE_CHANGE, np.log1p(max_change) / max_change, 1)
        intercept += step_size * d0
        slope += step_size * d1
        if (g0 * d0 + g1 * d1).max() < LOOSE_TOLERANCE:
            break
        fitted = slope[:, None] * centred
        fitted += intercept[:, None]
    return intercept - slope * centres, slope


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

    def _batch(self, likelihood: Likelihood, weights: Floats) -> _BatchResult:
        separated = np.zeros(len(self.x))
        if self.stepwise:
            choices = [self.stepwise.select(self.x, self.outcome, row_counts) for row_counts in weights]
            coefficients = np.array([choice.coefficients for choice in choices])
            log_odds = coefficients @ self.x
        else:
            start = np.tile(self.coefficients, (len(weights), 1))
            coefficients, log_odds, steps, max_changes = likelihood.maximise(
                start, weights, tolerance=LOOSE_TOLERANCE
            )
            for step in steps[max_changes > _SEPARATED_CHANGE]:
                separated[1 + np.argmax(abs(step[1:]) * np.ptp(self.x[1:], axis=1))] += 1
        aucs = np.array([weighted_aucs(a, self.outcome, b) for a, b in zip(log_odds, weights, strict=True)])
        errors = np.square(expit(log_odds) - self.outcome)
        briers = (np.vecdot(errors, weights) - errors.sum(axis=1)) / len(self.outcome)
        intercepts = _calibration_intercepts(log_odds, self.outcome)
        line_intercepts, slopes = _calibration_lines(log_odds, self.outcome)
        optimisms = np.column_stack(
            [aucs[:, 0] - aucs[:, 1], briers, -intercepts, 1 - slopes, -line_intercepts]
        )
        return _BatchResult(optimisms, (coefficients != 0).sum(axis=0), separated)

    def run_batches(self, resamples: int, random: np.random.Generator) -> list[_BatchResult]:
        likelihood = Likelihood(self.x, self.outcome)
        batches = _split_evenly(resamples, math.ceil(resamples * len(self.outcome) / _CELLS_PER_BATCH))
        return [self._batch(likelihood, np.array([self._draw(random) for _ in range(n)])) for n in batches]

    def task(self, sizes: tuple[int, ...], seed: int, number: int) -> list[_BatchResult]:
        return self.run_batches(sizes[number], generator(seed, number))


def resample_optimisms(
    x: Floats, outcome: Flags, coefficients: Floats, resamples: int, random: np.random.Generator
) -> Floats:
    """Each resample's optimisms, in the order of `Optimism`, within a caller's own task."""
    batch_results = _Resampling(x, outcome, coefficients, None).run_batches(resamples, random)
    return np.vstack([np.empty((0, 5)), *(batch.optimisms for batch in batch_results)])


def _split_evenly(total: int, parts: int) -> tuple[int, ...]:
    """Split a count into nearly equal parts, none of them empty."""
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
    per_task = max(1, min(_MIN_PER_TASK, _MIN_PER_TASK * _CELLS_PER_BATCH // len(outcome)))
    sizes = _split_evenly(resamples, min(_MAX_TASKS, math.ceil(resamples / per_task)))
    task = partial(_Resampling(x, outcome, coefficients, stepwise).task, sizes, seed)
    results = workers.repeat(task, len(sizes), label="Resampling", releases_gil=stepwise is None)
    batch_results = [batch for result in results for batch in result]

    log_odds = (coefficients[:, None] * x).sum(axis=0)
    apparent = auc(log_odds, outcome), brier(expit(log_odds), outcome).value, 0.0, 1.0, 0.0
    figures = []
    for figure, optimisms in zip(
        apparent, np.vstack([batch.optimisms for batch in batch_results]).T, strict=True
    ):
        error = float(optimisms.std()) / math.sqrt(resamples - 1) if resamples > 1 else math.nan
        figures.append(Corrected(figure, float(optimisms.mean()), figure - float(optimisms.mean()), error))
    kept = np.sum([batch.kept for batch in batch_results], axis=0)[1:] / resamples
    separated = np.sum([batch.separated for batch in batch_results], axis=0)[1:].astype(int)
    auc_, brier_, intercept, slope, line_intercept = figures
    return Optimism(
        resamples,
        auc_,
        brier_,
        intercept,
        slope,
        line_intercept,
        tuple(kept.tolist()),
        tuple(separated.tolist()),
    )
