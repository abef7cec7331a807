"""A regression's design matrix, and which of its rows belong to which predictor."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oxitriage_study.errors import StudyError
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.predictors import Predictor, Product, Spline
from oxitriage_study.statistics.arrays import Floats, Indices, Values

MAX_TERMS = 500
MAX_CELLS = 100_000_000


def columns_read(predictors: Iterable[Predictor]) -> list[str]:
    return list(dict.fromkeys(column for predictor in predictors for column in predictor.source_columns))


def values_for(predictors: Iterable[Predictor], cohort: Cohort) -> dict[str, Values]:
    return {column: cohort.values(column) for column in columns_read(predictors)}


@dataclass(frozen=True)
class Design:
    predictors: tuple[Predictor, ...]
    matrix: Floats
    """A row for each term, and a column for each patient. There is none for the intercept."""

    @classmethod
    def of(cls, predictors: Iterable[Predictor], cohort: Cohort) -> "Design":
        """The cohort must have no missing values in these columns."""
        values = values_for(predictors := list(predictors), cohort)
        return cls.from_values([predictor.prepared(values) for predictor in predictors], values)

    @classmethod
    def from_values(cls, prepared: Sequence[Predictor], values: Mapping[str, Values]) -> "Design":
        terms, rows = sum(len(predictor.terms) for predictor in prepared), len(next(iter(values.values())))
        if terms > MAX_TERMS or terms * rows > MAX_CELLS:
            raise StudyError(
                f"{terms:,} coefficients on {rows:,} rows is past the limit of {MAX_TERMS} coefficients, "
                f"or {MAX_CELLS:,} for the two multiplied."
            )
        with np.errstate(over="ignore", invalid="ignore"):
            design = cls(
                tuple(prepared), np.array([row for predictor in prepared for row in predictor.rows(values)])
            )
        for term, row in zip(design.terms, design.matrix, strict=True):
            if not abs(row).max() < 1e100:
                raise StudyError(f"The predictor {term} has a value that is too large to fit.")
        return design

    @property
    def terms(self) -> list[str]:
        return [term for predictor in self.predictors for term in predictor.terms]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(predictor.name for predictor in self.predictors)

    @property
    def knots(self) -> dict[str, tuple[float, ...]]:
        return {
            predictor.column: predictor.knots
            for predictor in self.predictors
            if isinstance(predictor, Spline)
        }

    @cached_property
    def term_rows(self) -> list[Indices]:
        """Each predictor's rows of the matrix."""
        ends = np.cumsum([len(predictor.terms) for predictor in self.predictors])
        return np.split(np.arange(len(self.matrix)), ends[:-1])

    def only(self, positions: Iterable[int]) -> "Design":
        """With these of its predictors, in this order."""
        positions = list(positions)
        rows = [row for position in positions for row in self.term_rows[position]]
        return Design(tuple(self.predictors[position] for position in positions), self.matrix[rows])

    def needs(self) -> list[frozenset[int]]:
        """For each interaction, the positions of its main effects."""
        positions = {predictor.name: position for position, predictor in enumerate(self.predictors)}
        factors = (
            (predictor.first, predictor.second) if isinstance(predictor, Product) else ()
            for predictor in self.predictors
        )
        return [
            frozenset(positions[factor.name] for factor in pair if factor.name in positions)
            for pair in factors
        ]
