"""What each column does to the risk in a fitted regression: odds ratios, joint tests and effect curves.

As in `summary`, `anova` and `Predict` of R's rms, other columns stay at their median or commonest value.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from oxitriage_study.patients.design import Design, columns_read
from oxitriage_study.patients.predictors import Category, Indicator, Predictor, Product, Spline
from oxitriage_study.statistics.arrays import Floats, Values, as_labels, is_text
from oxitriage_study.statistics.chi_square import ChiSquareTest, wald_test
from oxitriage_study.statistics.fitting import Regression
from oxitriage_study.statistics.intervals import Interval, two_sided_p

_CURVE_POINTS = 41
_CURVE_SPAN = (0.01, 0.99)


@dataclass(frozen=True)
class OddsRatio:
    contrast: str
    """Such as "per 100" or "Mali against Kenya"."""
    ratio: Interval
    p: float


@dataclass(frozen=True)
class Effect:
    column: str
    test: ChiSquareTest
    """Wald's joint test of every term that has the column, products included."""
    nonlinearity: ChiSquareTest | None
    interaction: ChiSquareTest | None
    held_at: str
    """Its value while another column varies."""
    odds_ratios: tuple[OddsRatio, ...]
    points: tuple[float, ...] | tuple[str, ...] = field(repr=False)
    risks: tuple[Interval, ...] = field(repr=False)
    """The risk at each of `points`."""


def _factors(predictor: Predictor) -> tuple[Predictor, ...]:
    return (predictor.first, predictor.second) if isinstance(predictor, Product) else (predictor,)


def _uses(design: Design, column: str) -> list[Predictor]:
    return [
        factor for predictor in design.predictors for factor in _factors(predictor) if factor.column == column
    ]


def _levels(design: Design, column: str, values: Values) -> Values | None:
    """The values to compare, if the column is a category or a yes or no."""
    is_grouped = all(isinstance(use, Category | Indicator) for use in _uses(design, column))
    return np.unique(values) if is_text(values) or is_grouped or np.isin(values, (0, 1)).all() else None


def _labels(levels: Values) -> list[str]:
    is_yes_no = levels.tolist() == [0, 1]
    return ["no", "yes"] if is_yes_no else [str(label) for label in as_labels(levels)]


def sensible_unit(numbers: Floats) -> float:
    """The power of ten that is of the order of the numbers' spread, such as 100 days or 1 degree."""
    return float(10.0 ** math.floor(math.log10(1.5 * numbers.std())))


def _joint_test(regression: Regression, rows: list[int]) -> ChiSquareTest | None:
    at = np.array(rows, dtype=int) + 1
    return wald_test(regression.weights[at], regression.covariance[np.ix_(at, at)]) if rows else None


def _tested_rows(design: Design, column: str) -> tuple[list[int], list[int], list[int]]:
    """The matrix's rows that have the column: all of them, the nonlinear ones, and the products."""
    every, nonlinear, products = list[int](), list[int](), list[int]()
    for predictor, rows in zip(design.predictors, design.term_rows, strict=True):
        if column in predictor.source_columns:
            every += rows.tolist()
            products += rows.tolist() * isinstance(predictor, Product)
            is_nonlinear = (
                [
                    isinstance(factor, Spline) and factor.column == column and index > 0
                    for index in range(len(factor.terms))
                ]
                for factor in _factors(predictor)
            )
            nonlinear += [row for row, flags in zip(rows, product(*is_nonlinear), strict=True) if any(flags)]
    return every, nonlinear, products


@dataclass(frozen=True)
class _Effects:
    design: Design
    regression: Regression
    values: Mapping[str, Values]
    typical: Mapping[str, Values]

    def matrix(self, column: str, points: Values) -> Floats:
        patients = {name: np.repeat(value, len(points)) for name, value in self.typical.items()}
        return Design.from_values(self.design.predictors, patients | {column: points}).matrix

    def odds_ratio(self, contrast: str, difference: Floats) -> OddsRatio:
        [value], [error] = self.regression.combined(np.r_[0, difference][:, None])
        return OddsRatio(contrast, Interval.around(value, error).exp(), two_sided_p(value / error))

    def contrasts(self, column: str, levels: Values | None) -> Iterator[tuple[str, Floats]]:
        """Each comparison's name, and the difference that it makes to the terms."""
        values, uses = self.values[column], _uses(self.design, column)
        if levels is not None:
            groups = dict(zip(_labels(levels), self.matrix(column, levels).T, strict=True))
            if all(isinstance(use, Indicator) for use in uses):
                # The values that no indicator names are one group, which is the reference.
                named = np.any([use.rows({column: levels})[0] for use in uses], axis=0)
                rest = [label for label, is_named in zip(groups, named, strict=True) if not is_named]
                others = {rest[0] if len(rest) == 1 else "the rest": groups[rest[0]]} if rest else {}
                groups = others | {label: terms for label, terms in groups.items() if label not in rest}
            (first, reference), *compared = groups.items()
            yield from ((f"{label} against {first}", terms - reference) for label, terms in compared)
            return
        if all(type(use) is Predictor for use in uses) and not any(
            predictor.source_columns == (column, column) for predictor in self.design.predictors
        ):
            low, unit = self.typical[column][0], sensible_unit(values)
            high, contrast = low + unit, f"per {unit:g}"
        else:
            spans = (np.quantile(values, (tail, 1 - tail)) for tail in (0.25, 0.05, 0))
            low, high = next(span for span in spans if span[0] < span[1])
            contrast = f"{high:.4g} against {low:.4g}"
        yield contrast, np.diff(self.matrix(column, np.array([low, high])))[:, 0]

    def of(self, column: str) -> Effect:
        levels = _levels(self.design, column, self.values[column])
        every, *parts = (_joint_test(self.regression, rows) for rows in _tested_rows(self.design, column))
        assert every
        if levels is None:
            low, high = np.quantile(self.values[column], _CURVE_SPAN)
            points = np.linspace(low, high, _CURVE_POINTS)
            held_at = f"{self.typical[column][0]:.4g}"
        else:
            points, held_at = levels, _labels(levels)[levels.tolist().index(self.typical[column][0])]
        # A column that enters only through a product has no effect where the other factor is 0.
        ratios = (
            self.odds_ratio(name, change) for name, change in self.contrasts(column, levels) if change.any()
        )
        return Effect(
            column,
            every,
            parts[0],
            parts[1],
            held_at,
            tuple(ratios),
            tuple(points.tolist() if levels is None else _labels(levels)),
            self.regression.risk_intervals(self.matrix(column, points)),
        )


def _typical(design: Design, column: str, values: Values) -> Values:
    if _levels(design, column, values) is None:
        return np.array([np.median(values)])
    levels, counts = np.unique(values, return_counts=True)
    return levels[[counts.argmax()]]


def effects_of(design: Design, values: Mapping[str, Values], regression: Regression) -> tuple[Effect, ...]:
    """`values` are the columns that the design was made from."""
    columns = columns_read(design.predictors)
    typical = {column: _typical(design, column, values[column]) for column in columns}
    return tuple(map(_Effects(design, regression, values, typical).of, columns))
