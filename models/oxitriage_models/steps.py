"""The named values that a protocol's conditions can refer to, and the order in which they are worked out."""

from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from oxitriage_models.arithmetic import Number
from oxitriage_models.conditions import Testable, names_in, truth_as_value
from oxitriage_models.errors import ModelError


def require_names(conditions: Iterable[Testable], known: Collection[str], owner: str) -> None:
    """A misspelt name would never be answered, and its rule would never fire."""
    for condition in conditions:
        if unknown := [name for name in names_in(condition) if name not in known]:
            raise ModelError(f"{owner} refers to {unknown[0]}, which is not a value that it can use.")


class Steps(NamedTuple):
    """Named conditions, each after those that it refers to."""

    before: Mapping[str, Testable]
    """Those that need only the answers."""
    after: Mapping[str, Testable]
    """Findings that need the result or a score. No rule can use them, so none can depend on itself."""

    @classmethod
    def order(
        cls, conditions: Mapping[str, Testable], *, given: Collection[str], later: Collection[str]
    ) -> "Steps":
        needs = {name: names_in(condition) for name, condition in conditions.items()}
        try:
            order = [name for name in TopologicalSorter(needs).static_order() if name in conditions]
        except CycleError as error:
            raise ModelError(f"The protocol goes round in a circle: {', '.join(error.args[1])}.") from None
        before, after = {}, {}
        known_before, known_after = set(given), {*given, *later}
        for name in order:
            kind, _, short_name = name.partition(":")
            is_after = kind == "finding" and not known_before.issuperset(needs[name])
            require_names(
                [conditions[name]], known_after if is_after else known_before, f"The {kind} {short_name}"
            )
            if is_after:
                after[name] = conditions[name]
            else:
                before[name] = conditions[name]
                known_before.add(name)
            known_after.add(name)
        return cls(before, after)


def work_out(steps: Mapping[str, Testable], values: dict[str, Number]) -> dict[str, Number]:
    """Add each step's value: 1, 0 or missing."""
    for name, condition in steps.items():
        values[name] = truth_as_value(condition.truth(values))
    return values
