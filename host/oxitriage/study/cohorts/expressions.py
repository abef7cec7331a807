"""Conditions on a table's columns, such as `lcw > 0 or dead in ['Y', 'P']`.

simpleeval walks the expression, and is given only comparisons, arithmetic and logic. It has no calls,
attributes or subscripts, so an expression can reach nothing but the table's cells.
"""

import ast
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import polars as pl
from simpleeval import InvalidExpression, SimpleEval

from oxitriage.errors import BadInput
from oxitriage.files.dates import unambiguous_dates
from oxitriage.files.tables import Batch, Table, is_blank, yes_no
from oxitriage_models.cell_words import BLANKS, YES_NO

_MAX_CHARS = 2000
# Quoted text, a `quoted column`, a #, a lone = or a name. A name may hold dots, as R's do.
_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|`([^`]+)`|#|(?<![<>=!])=(?!=)|(?<![\w.])([^\W\d][^\s()\[\],<>=!+*/-]*)"""
)
_KEYWORDS = ("and", "or", "not", "in")
_MISSING = object()

_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
}


@dataclass(frozen=True)
class _Column:
    """A column, read as numbers, dates or text according to what it is compared with."""

    name: str


class Condition:
    def __init__(self, text: str, table: Table) -> None:
        self._text, self._table = text, table
        self.columns: list[str] = []
        if len(text) > _MAX_CHARS:
            raise BadInput(f"A condition may have {_MAX_CHARS:,} characters: split {text[:40]!r}.")
        try:
            self._tree = ast.parse(
                _TOKEN.sub(self._as_python, text.replace("\n", " ").strip()), mode="eval"
            ).body
        except (SyntaxError, ValueError, RecursionError):
            raise self._not_understood() from None
        # Report a faulty expression before any output is written.
        self.holds(
            Batch(pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String)), pl.Series([], dtype=pl.Int64))
        )

    def _as_python(self, token: re.Match[str]) -> str:
        quoted, word = token.groups()
        if token[0] == "#":  # Python would drop the rest as a comment.
            raise self._not_understood()
        if not (name := quoted or word):
            return "==" if token[0] == "=" else repr(token[0][1:-1])
        if word and word.lower() in (*_KEYWORDS, "missing"):
            return word.lower()
        if (column := self._table.find(name)) is None:
            raise BadInput(
                f"{self._table.name} has no column called {name!r}, in the condition {self._text!r}: "
                "put text in 'quotes', and a column's name in `backticks` if it has spaces."
            )
        self.columns.append(column)
        return f"column_{len(self.columns) - 1}"

    def _not_understood(self) -> BadInput:
        return BadInput(
            f"The condition {self._text!r} is not a comparison such as age >= 60 and dead in ['Y', 'P']."
        )

    def holds(self, batch: Batch) -> pl.Series:
        """For each row: true, false, or null where a missing cell leaves it open."""
        try:
            evaluator = _Evaluator(self._table, batch, self.columns)
            return evaluator.truth(evaluator.eval(self._text, self._tree))
        except (InvalidExpression, TypeError, ArithmeticError, RecursionError):
            raise self._not_understood() from None


class _Evaluator(SimpleEval):  # type: ignore[misc]
    """Works on whole columns, in three-valued logic."""

    def __init__(self, table: Table, batch: Batch, columns: list[str]) -> None:
        self._table, self._batch = table, batch
        operators: dict[type, Callable[..., Any]] = {
            **{node: partial(self._calculate, function) for node, function in _ARITHMETIC.items()},
            **{node: partial(self._compare, function) for node, function in _ORDERS.items()},
            ast.Eq: self._equal,
            ast.NotEq: lambda left, right: ~self._equal(left, right),
            ast.In: self._among,
            ast.NotIn: lambda left, right: ~self._among(left, right),
            ast.Not: lambda value: ~self.truth(value),
        }
        names = {f"column_{index}": _Column(column) for index, column in enumerate(columns)}
        super().__init__(operators, {}, {**names, "missing": _MISSING})
        self.nodes: dict[type, Callable[[Any], Any]] = {
            **{node: self.nodes[node] for node in (ast.Name, ast.Constant, ast.UnaryOp, ast.BinOp)},
            **dict.fromkeys((ast.List, ast.Tuple), lambda node: list(map(self._eval, node.elts))),
            ast.BoolOp: self._logic,
            ast.Compare: self._chain,
        }

    def _logic(self, node: ast.BoolOp) -> pl.Series:
        join = operator.and_ if isinstance(node.op, ast.And) else operator.or_
        return reduce(join, (self.truth(self._eval(part)) for part in node.values))

    def _chain(self, node: ast.Compare) -> pl.Series:
        """One comparison, or several as in 60 <= age < 90."""
        values = list(map(self._eval, [node.left, *node.comparators]))
        if any(type(relation) not in self.operators for relation in node.ops):
            raise TypeError
        pairs = zip(node.ops, values, values[1:], strict=False)
        return reduce(
            operator.and_, (self.truth(self.operators[type(relation)](*pair)) for relation, *pair in pairs)
        )

    def _parsed(self, column: _Column, parse: Callable[[pl.Series], pl.Series], why: str | None) -> pl.Series:
        values = parse(self._batch.cells[column.name])
        self._table.refuse_unread(self._batch, column.name, values, why)
        return values

    def truth(self, value: object) -> pl.Series:
        if isinstance(value, _Column):
            return self._parsed(value, yes_no, "is not yes or no") == 1
        if isinstance(value, pl.Series) and value.dtype == pl.Boolean:
            return value
        raise TypeError

    def _numbers(self, cells: pl.Series) -> pl.Series:
        values = self._table.numbers(cells)
        return values.fill_null(yes_no(cells)) if values.null_count() > cells.null_count() else values

    def _number(self, value: object) -> pl.Series | float:
        if isinstance(value, _Column):
            return self._parsed(value, self._numbers, None)
        if isinstance(value, pl.Series):
            return value.cast(pl.Float64)
        if isinstance(value, int | float):
            return float(value)
        raise TypeError

    def _date(self, value: object) -> pl.Series:
        if isinstance(value, _Column):
            return self._parsed(value, unambiguous_dates, "is not a date like 2027-01-31")
        if isinstance(value, str) and (day := unambiguous_dates(pl.Series([value]))).count():
            return day.new_from_index(0, len(self._batch.lines))
        raise TypeError

    def _calculate(self, function: Callable[..., Any], *values: object) -> pl.Series | float:
        result = function(*map(self._number, values))
        if isinstance(result, pl.Series):  # Dividing by zero gives no value.
            return result.set(~result.is_finite().fill_null(True), None)
        return float(result)

    def _compare(self, function: Callable[[Any, Any], Any], left: object, right: object) -> pl.Series:
        read = self._date if isinstance(left, str) or isinstance(right, str) else self._number
        return self.truth(function(read(left), read(right)))

    def _equal(self, left: object, right: object) -> pl.Series:
        if isinstance(right, _Column) and not isinstance(left, _Column | pl.Series):
            left, right = right, left
        if not (isinstance(left, _Column) and (right is _MISSING or isinstance(right, str))):
            return self._compare(operator.eq, left, right)
        cells = self._batch.cells[left.name]
        if not isinstance(right, str):
            return is_blank(cells)
        is_equal = cells.str.to_lowercase() == (wanted := right.strip().lower())
        if wanted in YES_NO:
            is_equal |= (yes_no(cells) == YES_NO[wanted]).fill_null(False)
        return is_equal if wanted in BLANKS else is_equal.set(is_blank(cells), None)

    def _among(self, left: object, choices: object) -> pl.Series:
        choices = choices if isinstance(choices, list) else [choices]
        return reduce(operator.or_, (self._equal(left, choice) for choice in choices))
