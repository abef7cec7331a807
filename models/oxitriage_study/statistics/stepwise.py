"""Stepwise selection from the empty model, adding or dropping one predictor at a time, as R's `step` does.

It takes the same path as fitting every move would, but prunes most of them. The likelihood's dual gives a
lower bound on each move's criterion from the current fit alone, and a move whose bound is above the best
criterion so far is skipped. With s the quadratic estimate of the change in deviance (the score or Wald
statistic), and r the most that its step moves any patient's log odds:

- adding a predictor lowers the deviance by at most 2s, if r <= 1;
- dropping one raises it by at least 2t(1 - t)s, where t = min(1/2, 1/r).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from oxitriage_study.statistics.arrays import Flags, Floats, Indices
from oxitriage_study.statistics.newton import LOOSE_TOLERANCE, Likelihood

Criterion = Literal["aic", "bic"]


class Choice(NamedTuple):
    predictors: tuple[int, ...]
    """In the order of their entry."""
    coefficients: Floats
    """Zero for a column that is left out."""
    log_odds: Floats
    deviance: float
    criterion: float


class _Move(NamedTuple):
    estimate: float
    lower_bound: float
    predictors: tuple[int, ...]
    start: Floats


@dataclass(frozen=True)
class Stepwise:
    columns: Sequence[Indices]
    """Each predictor's rows of the standardised matrix. A spline or a category enters or leaves whole."""
    criterion: Criterion = "bic"
    needs: Sequence[frozenset[int]] = ()
    """For each predictor, those that must enter first: an interaction needs its main effects."""

    def select(self, x: Floats, outcome: Flags, weights: Floats) -> Choice:
        drawn = np.flatnonzero(weights)
        search = _Search(self, Likelihood(x.take(drawn, axis=1), outcome[drawn]), weights[drawn])
        events = weights @ outcome
        start = np.zeros(len(x))
        start[0] = math.log(events / (weights.sum() - events))
        best, current = search.fit((), start), None
        while best is not current:
            current = best
            for move in sorted(search.moves(current), key=lambda move: move.estimate):
                if move.lower_bound < best.criterion:
                    tried = search.fit(move.predictors, move.start)
                    best = tried if tried.criterion < best.criterion - 1e-7 else best
        return best

    def may_change(self, predictor: int, chosen: Sequence[int]) -> bool:
        if not self.needs:
            return True
        if predictor in chosen:
            return not any(predictor in self.needs[other] for other in chosen)
        return self.needs[predictor] <= set(chosen)


class _Search:
    def __init__(self, stepwise: Stepwise, likelihood: Likelihood, weights: Floats) -> None:
        self.stepwise, self.likelihood, self.weights = stepwise, likelihood, weights
        self.penalty = 2 if stepwise.criterion == "aic" else math.log(weights.sum())

    def _columns(self, predictors: Sequence[int]) -> Indices:
        return np.concatenate([[0], *(self.stepwise.columns[predictor] for predictor in predictors)])

    def fit(self, predictors: tuple[int, ...], start: Floats) -> Choice:
        columns, coefficients = self._columns(predictors), np.zeros(len(start))
        likelihood = Likelihood(self.likelihood.x[columns], self.likelihood.outcome)
        solution = likelihood.maximise(start[None, columns], self.weights, tolerance=LOOSE_TOLERANCE)
        coefficients[columns], [log_odds] = solution.coefficients[0], solution.log_odds
        deviance = float(likelihood.deviance(log_odds, self.weights))
        return Choice(predictors, coefficients, log_odds, deviance, deviance + self.penalty * len(columns))

    def moves(self, current: Choice) -> list[_Move]:
        chosen, in_model = current.predictors, self._columns(current.predictors)
        [score], [information] = self.likelihood.derivatives(current.log_odds[None], self.weights)
        covariance = np.zeros_like(information)
        covariance[np.ix_(in_model, in_model)] = np.linalg.inv(information[np.ix_(in_model, in_model)])
        # Residualise each column on those in the model, for the score test.
        residualiser = np.eye(len(score)) - covariance @ information
        residual_score, residual_information = (
            residualiser.T @ score,
            residualiser.T @ information @ residualiser,
        )

        movable = [
            index for index in range(len(self.stepwise.columns)) if self.stepwise.may_change(index, chosen)
        ]
        steps = np.empty((len(movable), len(score)))
        for step, predictor in zip(steps, movable, strict=True):
            columns = self.stepwise.columns[predictor]
            if predictor in chosen:
                step[:] = -covariance[:, columns] @ _solve(covariance, columns, current.coefficients)
            else:
                step[:] = residualiser[:, columns] @ _solve(residual_information, columns, residual_score)
        statistics = np.vecdot(steps @ information, steps).tolist()
        max_changes = abs(steps @ self.likelihood.x).max(axis=1).tolist()

        moves = []
        for predictor, step, statistic, max_change in zip(
            movable, steps, statistics, max_changes, strict=True
        ):
            penalty = self.penalty * len(self.stepwise.columns[predictor])
            if predictor in chosen:
                t = 1 / max(2, max_change)
                estimate, lower_bound = statistic - penalty, 2 * t * (1 - t) * statistic - penalty
                predictors = tuple(other for other in chosen if other != predictor)
            else:
                estimate, lower_bound = (
                    penalty - statistic,
                    penalty - 2 * statistic if max_change <= 1 else -math.inf,
                )
                predictors = (*chosen, predictor)
            # A long step can land where every risk is 0 or 1, from which Newton's method is slow to return.
            start = current.coefficients + step / max(1, max_change / 4)
            moves.append(_Move(estimate, current.criterion + lower_bound, predictors, start))
        return moves


def _solve(matrix: Floats, columns: Indices, vector: Floats) -> Floats:
    if len(columns) == 1:
        return vector[columns] / matrix[columns, columns]
    return np.linalg.solve(matrix[np.ix_(columns, columns)], vector[columns]).astype(float)
