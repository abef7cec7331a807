"""Conditions on a child's answers, written as data, in three-valued logic: a missing answer is never "no"."""

import operator
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from oxitriage_models.arithmetic import MISSING, Number, Values, is_known, is_missing, step, where
from oxitriage_models.documents import Document
from oxitriage_models.errors import ModelError
from oxitriage_models.schema import quote

NO, UNKNOWN, YES = 0.0, 0.5, 1.0  # Kleene logic.

_RELATIONS = {"under": operator.lt, "at_most": operator.le, "over": operator.gt, "at_least": operator.ge}


class Comparison(NamedTuple):
    """A value against a limit, which may change with age. Yes and no are compared as 1 and 0."""

    name: str
    relation: str
    limits: tuple[float, ...]
    from_days: tuple[float, ...] = (0,)

    @property
    def is_yes_or_no(self) -> bool:
        return (self.relation, self.limits) in (("at_least", (1,)), ("at_most", (0,)))

    def limit(self, values: Values) -> Number:
        """The limit at the child's age (missing below the first age). With no age, the strictest."""
        if self.from_days == (0,):
            return self.limits[0]
        strictest = max(self.limits) if self.relation in ("under", "at_most") else min(self.limits)
        age_days = values.get("age_days", MISSING)
        return where(is_known(age_days), step(age_days, self.from_days, self.limits), strictest)

    def truth(self, values: Values) -> Number:
        value = values.get(self.name, MISSING)
        # No relation holds for a missing value.
        return YES * _RELATIONS[self.relation](value, self.limit(values)) + UNKNOWN * is_missing(value)

    def comparisons(self) -> Iterator["Comparison"]:
        yield self


class Absence(NamedTuple):
    name: str

    def truth(self, values: Values) -> Number:
        return YES * is_missing(values.get(self.name, MISSING))

    def comparisons(self) -> Iterator[Comparison]:
        yield Comparison(self.name, "at_least", ())


class Count(NamedTuple):
    """True if at least `needed` of the parts are. "any" needs one, and "all" needs all."""

    needed: int
    parts: tuple[Any, ...]

    def truth(self, values: Values) -> Number:
        surely = possibly = 0
        for part in self.parts:
            truth = part.truth(values)
            surely, possibly = surely + (truth == YES), possibly + (truth > NO)
        return UNKNOWN * (surely >= self.needed) + UNKNOWN * (possibly >= self.needed)

    def comparisons(self) -> Iterator[Comparison]:
        for part in self.parts:
            yield from part.comparisons()


class Presence(NamedTuple):
    """The forms "with" and "without", which are never unknown: what was not assessed was not found."""

    is_wanted: bool
    part: Any

    def truth(self, values: Values) -> Number:
        return YES * ((self.part.truth(values) == YES) == self.is_wanted)

    def comparisons(self) -> Iterator[Comparison]:
        yield from self.part.comparisons()


class Testable(Protocol):
    def truth(self, values: Values) -> Number: ...

    def comparisons(self) -> Iterator[Comparison]: ...


Condition = Comparison | Absence | Count | Presence

ALWAYS = Count(0, ())


def truth_as_value(truth: Number) -> Number:
    """A truth value as 1, 0 or missing, so that later conditions can refer to it."""
    return where(truth == UNKNOWN, MISSING, truth)


def names_in(condition: Testable) -> tuple[str, ...]:
    return tuple(dict.fromkeys(comparison.name for comparison in condition.comparisons()))


def require_increasing(numbers: tuple[float, ...], what: str) -> tuple[float, ...]:
    if not all(map(operator.lt, numbers, numbers[1:])):
        raise ModelError(f"{what} must be in rising order, not {quote(numbers)}.")
    return numbers


def read_condition(document: Document | None) -> Condition:
    if document is None:
        return ALWAYS
    match sorted(document), document:
        case ["yes"], {"yes": name}:
            return Comparison(name, "at_least", (1,))
        case ["no"], {"no": name}:
            return Comparison(name, "at_most", (0,))
        case ["missing"], {"missing": name}:
            return Absence(name)
        case [("with" | "without") as form], _:
            return Presence(form == "with", read_condition(document[form]))
        case ["any"], {"any": parts}:
            return Count(1, tuple(map(read_condition, parts)))
        case ["all"], {"all": parts}:
            return Count(len(parts), tuple(map(read_condition, parts)))
        case ["count", "of"], {"count": needed, "of": parts} if needed <= len(parts):
            return Count(needed, tuple(map(read_condition, parts)))
        case [relation, "value"], {"value": name} if relation in _RELATIONS:
            if not isinstance(limit := document[relation], list):
                return Comparison(name, relation, (limit,))
            from_days = require_increasing(tuple(band["from_days"] for band in limit), "A limit's ages")
            return Comparison(name, relation, tuple(band["limit"] for band in limit), from_days)
    raise ModelError(f"{quote(document)} is not one of the forms that a condition can take.")
