"""Referral rules. Each one can only raise the action."""

from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

from oxitriage_models.conditions import Comparison, Condition, Count, read_condition
from oxitriage_models.documents import Document
from oxitriage_models.errors import ModelError


class Action(StrEnum):
    HOME = "home"
    REVIEW = "review"
    REFER = "refer"

    @property
    def rank(self) -> int:
        """The sort key for actions, which would sort wrongly as text."""
        return tuple(Action).index(self)


class Urgency(StrEnum):
    NOW = "now"
    TODAY = "today"


class Level(IntEnum):
    """An action and its urgency on one scale. The highest that is called for wins."""

    HOME = 0
    REVIEW = 1
    TODAY = 2
    NOW = 3

    @classmethod
    def of(cls, action: str, urgency: str = Urgency.NOW) -> "Level":
        return cls[(urgency if Action(action) is Action.REFER else action).upper()]

    @property
    def action(self) -> Action:
        return (Action.HOME, Action.REVIEW, Action.REFER, Action.REFER)[self]

    @property
    def urgency(self) -> Urgency | None:
        return (None, None, Urgency.TODAY, Urgency.NOW)[self]


class Result(StrEnum):
    """What the health worker is told."""

    REFER_NOW = "refer_now"
    REFER_TODAY = "refer_today"
    TREAT_AT_HOME = "treat_at_home"
    HOME_CARE = "home_care"
    NOT_FINISHED = "not_finished"

    @classmethod
    def of(cls, level: Level, *, is_finished: bool = True) -> "Result":
        if level < Level.TODAY and not is_finished:
            return cls.NOT_FINISHED
        return (cls.HOME_CARE, cls.TREAT_AT_HOME, cls.REFER_TODAY, cls.REFER_NOW)[level]


class Rule(NamedTuple):
    name: str
    level: Level
    when: Condition
    source: str

    @classmethod
    def read(cls, document: Document) -> "Rule":
        level = Level.of(document["action"], document.get("urgency", Urgency.NOW))
        return cls(document["name"], level, read_condition(document["when"]), document["source"])

    @property
    def action(self) -> Action:
        return self.level.action

    @property
    def outcome(self) -> str:
        """The name under which other conditions find whether this rule holds."""
        return f"rule:{self.name}"

    @property
    def measurement(self) -> Comparison | None:
        """The comparison whose value and limit the reason quotes: the rule itself, or the first of "all"."""
        when = self.when
        if isinstance(when, Count) and 0 < when.needed == len(when.parts):
            when = when.parts[0]
        return when if isinstance(when, Comparison) and not when.is_yes_or_no else None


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
