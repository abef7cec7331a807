"""Referral rules. Each one can only raise the action."""

from enum import StrEnum
from typing import Any, NamedTuple

from oxitriage_models.conditions import Comparison, Condition, read_condition
from oxitriage_models.documents import Document
from oxitriage_models.errors import ModelError


class Action(StrEnum):
    HOME = "home"
    REVIEW = "review"
    REFER = "refer"

    @property
    def urgency(self) -> int:
        """The sort key for actions, which would sort wrongly as text."""
        return tuple(Action).index(self)


class Rule(NamedTuple):
    name: str
    action: Action
    when: Condition
    source: str

    @classmethod
    def read(cls, document: Document) -> "Rule":
        when = read_condition(document["when"])
        return cls(document["name"], Action(document["action"]), when, document["source"])

    @property
    def outcome(self) -> str:
        """The name under which later conditions find whether this rule holds."""
        return f"rule:{self.name}"

    @property
    def measurement(self) -> Comparison | None:
        """The comparison whose value and limit the reason quotes, where the rule is just that."""
        return self.when if isinstance(self.when, Comparison) and self.when.limits != (1,) else None

    def outranks(self, other: "Rule") -> bool:
        """Whether both rules limit the same measurement and this one is more urgent, so hides the other."""
        first, second = self.measurement, other.measurement
        return bool(
            first and second and first.name == second.name and self.action.urgency > other.action.urgency
        )


def with_limit(rule: Document, limit: Any) -> Document:
    """A rule's document with a programme's own limit in place of its only one."""
    replaced = 0

    def replace(condition: Any) -> Any:
        nonlocal replaced
        if isinstance(condition, list):
            return [replace(part) for part in condition]
        if not isinstance(condition, dict):
            return condition
        if "value" in condition:
            replaced += 1
            return {key: name if key == "value" else limit for key, name in condition.items()}
        return {key: replace(part) for key, part in condition.items()}

    when = replace(rule["when"])
    if replaced != 1:
        raise ModelError(
            f"The rule {rule['name']} has {replaced} limits, so a pack cannot set its one limit."
        )
    return {**rule, "when": when, "source": f"{rule['source']}; the limit is the programme's"}
