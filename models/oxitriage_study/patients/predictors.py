"""Parses predictor formulas, and builds each predictor's terms for a regression.

age             a number, a yes or no, or text whose values are categories
sex=male        1 where the column has that value
factor(site)    numbers that stand for categories
rcs(age,3)      a restricted cubic spline with 3 to 7 knots
log(x)          the natural logarithm
shunt(spo2)     Raihana's virtual shunt, 70 log10(104 - SpO2) - 57
a:b             the product; a*b is short for a, b and a:b
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from oxitriage_models.terms import restricted_cubic
from oxitriage_models.units import LOWEST_SPO2_PCT
from oxitriage_study.errors import StudyError
from oxitriage_study.patients.columns import Columns, matches
from oxitriage_study.statistics.arrays import Floats, Values, as_labels, is_text, missing_mask
from oxitriage_study.statistics.knots import OUTER_QUANTILE, quantile_knots

MAX_CATEGORIES = 30
_CALL = re.compile(r"(factor|rcs|log|shunt)\((.+?)(?:,\s*(\d{1,3}))?\s*\)", re.IGNORECASE)


@dataclass(frozen=True)
class Predictor:
    """A numeric column, untransformed. Subclasses transform theirs."""

    name: str
    column: str

    @property
    def source_columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def terms(self) -> tuple[str, ...]:
        """The name of each coefficient."""
        return (self.name,)

    def prepared(self, values: Mapping[str, Values]) -> "Predictor":
        """A copy with its categories or knots set from the data."""
        if is_text(values[self.column]):
            return Category(self.name, self.column).prepared(values)
        return self

    def rows(self, values: Mapping[str, Values]) -> list[Floats]:
        return [self._numbers(values)]

    def _numbers(self, values: Mapping[str, Values]) -> Floats:
        if is_text(values[self.column]):
            raise StudyError(f"{self.name} needs numbers, and the column {self.column} holds text.")
        return np.asarray(values[self.column], dtype=float)


@dataclass(frozen=True)
class Indicator(Predictor):
    value: str

    def prepared(self, values: Mapping[str, Values]) -> Predictor:
        return self

    def rows(self, values: Mapping[str, Values]) -> list[Floats]:
        return [matches(values[self.column], self.value, self.column).astype(float)]


@dataclass(frozen=True)
class Category(Predictor):
    """The first level is the reference, as in R."""

    levels: tuple[str, ...] = ()

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(f"{self.column}={level}" for level in self.levels[1:])

    def prepared(self, values: Mapping[str, Values]) -> Predictor:
        column = values[self.column]
        levels = as_labels(np.unique(column[~missing_mask(column)])).tolist()
        if len(levels) > MAX_CATEGORIES:
            raise StudyError(
                f"The column {self.column} has {len(levels):,} different values, "
                f"and a category may have {MAX_CATEGORIES}."
            )
        if len(levels) < 2:
            raise StudyError(f"The column {self.column} is constant: it has one value in every row.")
        return replace(self, levels=tuple(levels))

    def rows(self, values: Mapping[str, Values]) -> list[Floats]:
        labels = as_labels(values[self.column])
        return [1.0 * (labels == level) for level in self.levels[1:]]


@dataclass(frozen=True)
class Spline(Predictor):
    knot_count: int
    knots: tuple[float, ...] = ()

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(self.column + "'" * index for index in range(self.knot_count - 1))

    def prepared(self, values: Mapping[str, Values]) -> Predictor:
        if self.knot_count not in OUTER_QUANTILE:
            raise StudyError(f"{self.name} must have from 3 to 7 knots.")
        if not (knots := quantile_knots(self._numbers(values), self.knot_count)):
            raise StudyError(f"The column {self.column} has too few different values for {self.name}.")
        return replace(self, knots=knots)

    def rows(self, values: Mapping[str, Values]) -> list[Floats]:
        return restricted_cubic(self._numbers(values), self.knots)


@dataclass(frozen=True)
class Logarithm(Predictor):
    def prepared(self, values: Mapping[str, Values]) -> Predictor:
        if (self._numbers(values) <= 0).any():
            raise StudyError(f"The column {self.column} has values of 0 or less, so {self.name} has none.")
        return self

    def rows(self, values: Mapping[str, Values]) -> list[Floats]:
        return [np.log(self._numbers(values))]


@dataclass(frozen=True)
class Shunt(Predictor):
    def prepared(self, values: Mapping[str, Values]) -> Predictor:
        spo2_pct = self._numbers(values)
        if len(impossible := spo2_pct[(spo2_pct < LOWEST_SPO2_PCT) | (spo2_pct > 100)]):
            span = f"{LOWEST_SPO2_PCT:g} to 100%"
            raise StudyError(f"The column {self.column} has {impossible[0]:g}, and SpO2 is from {span}.")
        return self

    def rows(self, values: Mapping[str, Values]) -> list[Floats]:
        return [70 * np.log10(104 - self._numbers(values)) - 57]


@dataclass(frozen=True)
class Product(Predictor):
    first: Predictor
    second: Predictor

    @property
    def source_columns(self) -> tuple[str, ...]:
        return (*self.first.source_columns, *self.second.source_columns)

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(map(":".join, product(self.first.terms, self.second.terms)))

    def prepared(self, values: Mapping[str, Values]) -> Predictor:
        return replace(self, first=self.first.prepared(values), second=self.second.prepared(values))

    def rows(self, values: Mapping[str, Values]) -> list[Floats]:
        return [a * b for a, b in product(self.first.rows(values), self.second.rows(values))]


_KINDS: dict[str, type[Predictor]] = {"factor": Category, "log": Logarithm, "shunt": Shunt}


def split_list(text: str) -> list[str]:
    """Split at the commas outside brackets."""
    return [word.strip() for word in re.split(r",(?![^()]*\))", text) if word.strip()]


def _single(word: str, columns: Columns) -> Predictor:
    if call := _CALL.fullmatch(word):
        kind, column = call[1].lower(), call[2].strip()
        if kind == "rcs":
            columns.require(column)
            return Spline(word, column, int(call[3] or 3))
        if columns.find(column) or not columns.find(word):
            columns.require(column)
            return _KINDS[kind](word, column)
    column, is_named, value = (part.strip() for part in word.partition("="))
    if is_named and columns.find(column):
        return Indicator(word, column, value)
    columns.require(word)
    return Predictor(word, word)


def _expanded(word: str, columns: Columns) -> list[Predictor]:
    if word in columns.names:
        return [Predictor(word, word)]
    if len(parts := re.split(r"\s*([*:])\s*", word)) == 1:
        return [_single(word, columns)]
    if len(parts) > 3:
        raise StudyError(f"A product has two factors, and {word} has more.")
    left, sign, right = parts
    first, second = _single(left, columns), _single(right, columns)
    both = Product(f"{first.name}:{second.name}", first.column, first, second)
    return [first, second, both] if sign == "*" else [both]


def read_predictors(words: str | Iterable[str], columns: Columns) -> list[Predictor]:
    """From a list, or from one text with commas."""
    listed = split_list(words) if isinstance(words, str) else list(words)
    if not listed:
        raise StudyError("Name at least one predictor.")
    if duplicates := [word for index, word in enumerate(listed) if word in listed[:index]]:
        raise StudyError(f"The predictor {duplicates[0]} is duplicated in the list.")
    return list(
        {predictor.name: predictor for word in listed for predictor in _expanded(word, columns)}.values()
    )
