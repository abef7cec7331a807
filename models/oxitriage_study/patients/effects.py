"""What each column does to the risk in a fitted regression: odds ratios, joint tests and effect curves.

As in `summary`, `anova` and `Predict` of R's rms, other columns stay at their median or commonest value.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import compress, product
from typing import Any

import numpy as np

from oxitriage_study.patients.design import Design, columns_read
from oxitriage_study.patients.predictors import Category, Indicator, Predictor, Product, Spline
from oxitriage_study.statistics.arrays import Floats, Values, as_labels, is_text
from oxitriage_study.statistics.chi_square import ChiSquareTest, wald_test
from oxitriage_study.statistics.fitting import Regression
from oxitriage_study.statistics.intervals import Interval, two_sided_p

_REST = "the rest"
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


def _groups(design: Design, column: str, values: Values) -> dict[str, Any] | None:
    """A value for each group, from the reference on, if the column is a category or a yes or no."""
    uses, levels = _uses(design, column), np.unique(values)
    is_yes_no = levels.tolist() == [0, 1]
    if not (is_text(values) or is_yes_no or all(isinstance(use, Category | Indicator) for use in uses)):
        return None
    labels = ["no", "yes"] if is_yes_no else as_labels(levels).tolist()
    groups = dict(zip(labels, levels.tolist(), strict=True))
    if not all(isinstance(use, Indicator) for use in uses):
        return groups
    # The values that no indicator names are one group, which is the reference.
    is_named = np.any([use.rows({column: levels})[0] for use in uses], axis=0)
    rest = list(compress(labels, ~is_named))
    reference = {rest[0] if len(rest) == 1 else _REST: groups[rest[0]]} if rest else {}
    return reference | dict(compress(groups.items(), is_named))


def sensible_unit(numbers: Floats) -> float:
    """The power of ten that is of the order of the numbers' spread, such as 100 days or 1 degree."""
    unit = float(10.0 ** math.floor(math.log10(1.5 * numbers.std())))
    return unit if (numbers % 1).any() else max(1.0, unit)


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

    def contrasts(self, column: str, groups: dict[str, Any] | None) -> Iterator[tuple[str, Floats]]:
        """Each comparison's name, and the difference that it makes to the terms."""
        values, uses = self.values[column], _uses(self.design, column)
        if groups:
            (first, reference), *compared = zip(
                groups, self.matrix(column, np.array([*groups.values()])).T, strict=True
            )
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
        groups, [typical] = _groups(self.design, column, self.values[column]), self.typical[column]
        every, *parts = (_joint_test(self.regression, rows) for rows in _tested_rows(self.design, column))
        assert every
        if groups:
            points = np.array([*groups.values()])
            held_at = next((label for label, value in groups.items() if value == typical), _REST)
        else:
            low, high = np.quantile(self.values[column], _CURVE_SPAN)
            points, held_at = np.linspace(low, high, _CURVE_POINTS), f"{typical:.4g}"
        # A column that enters only through a product has no effect where the other factor is 0.
        ratios = (
            self.odds_ratio(name, change) for name, change in self.contrasts(column, groups) if change.any()
        )
        return Effect(
            column,
            every,
            parts[0],
            parts[1],
            held_at,
            tuple(ratios),
            tuple(groups or points.tolist()),
            self.regression.risk_intervals(self.matrix(column, points)),
        )


def _typical(design: Design, column: str, values: Values) -> Values:
    if _groups(design, column, values) is None:
        return np.array([np.median(values)])
    levels, counts = np.unique(values, return_counts=True)
    return levels[[counts.argmax()]]


def effects_of(design: Design, values: Mapping[str, Values], regression: Regression) -> tuple[Effect, ...]:
    """`values` are the columns that the design was made from."""
    columns = columns_read(design.predictors)
    typical = {column: _typical(design, column, values[column]) for column in columns}
    return tuple(map(_Effects(design, regression, values, typical).of, columns))
