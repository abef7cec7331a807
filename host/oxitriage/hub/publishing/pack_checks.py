"""What the hub checks before it signs a pack, beyond what a phone needs in order to run it.

These are not part of loading a pack, so one that was signed without them still opens.
"""

import json
import math
from collections.abc import Iterator
from itertools import pairwise, permutations
from typing import Any, NamedTuple

from oxitriage.errors import BadInput
from oxitriage_models import Model, Pack, default_pack
from oxitriage_models.conditions import Comparison, Condition, Count, Presence
from oxitriage_models.model import Threshold
from oxitriage_models.rules import Action, Level, Rule

# How far a limit may move without confirmation. These catch typing errors, and are not clinical advice.
_TOLERANCES = {"spo2_pct": 3, "temp_c": 0.5, "muac_mm": 5, "breaths_per_min": 5, "pulse_bpm": 10}
_RELATIVE_TOLERANCE = 0.25  # of the shipped limit, for any other value
_RISK_TOLERANCE_FACTOR = 2

_CARE_SECTIONS = {
    "medicines": "medicine",
    "treatments": "treatment",
    "findings": "finding",
    "exceptions": "exception to the score",
    "advice": "advice",
    "revisits": "revisit",
}

_PAST_TENSE = {Action.REFER: "referred", Action.REVIEW: "reviewed", Action.HOME: "sent home"}


class Limit(NamedTuple):
    """A comparison that alone is sufficient to trigger its rule."""

    rule: Rule
    comparison: Comparison

    @property
    def is_low(self) -> bool:
        return self.comparison.relation in ("under", "at_most")

    def at(self, age_days: float) -> float:
        """NaN at an age that the rule does not cover."""
        return float(self.comparison.limit({"age_days": age_days}))


def _sufficient(condition: Condition) -> Iterator[Comparison]:
    if isinstance(condition, Comparison):
        yield condition
    elif isinstance(condition, Count) and condition.needed == 1:
        for part in condition.parts:
            yield from _sufficient(part)


def _limits(pack: Pack) -> list[Limit]:
    numbers = {name for name, field in pack.questions.items() if field.kind == "number"}
    return [
        Limit(rule, part) for rule in pack.rules for part in _sufficient(rule.when) if part.name in numbers
    ]


def _ages(*limits: Limit) -> list[float]:
    return sorted({age_days for limit in limits for age_days in limit.comparison.from_days})


def _amount(pack: Pack, name: str, value: float) -> str:
    unit = pack.questions[name].unit
    return f"{value:g}" + {"%": "%", "/min": "/min", "C": " °C"}.get(unit, f" {unit}".rstrip())


def _label(pack: Pack, name: str) -> str:
    return pack.english.get(f"label.{name}", name)


def _from_age(age_days: float) -> str:
    return f" from {age_days:g} days of age" if age_days else ""


def _describe(pack: Pack, limit: Limit, age_days: float) -> str:
    name, relation = limit.comparison.name, limit.comparison.relation.replace("_", " ")
    amount = _amount(pack, name, limit.at(age_days))
    return f"{limit.rule.action} when {_label(pack, name)} is {relation} {amount} ({limit.rule.name})"


def _percent(risk: float) -> str:
    return f"{100 * risk:.4g}%"


def _clashing_limits(limits: list[Limit], age_days: float) -> tuple[Limit, Limit] | None:
    """Find two limits on one value that are out of order: refer, review, normal, review, refer."""
    widest: dict[tuple[bool, Action], Limit] = {}
    for limit in sorted(
        (limit for limit in limits if not math.isnan(limit.at(age_days))),
        key=lambda limit: limit.at(age_days) * (1 if limit.is_low else -1),
    ):
        widest[limit.is_low, limit.rule.action] = limit
    expected = [(True, Action.REFER), (True, Action.REVIEW), (False, Action.REVIEW), (False, Action.REFER)]
    ordered = [widest[key] for key in expected if key in widest]
    for lower, higher in pairwise(ordered):
        gap = higher.at(age_days) - lower.at(age_days)
        if gap < 0 or (gap == 0 and lower.is_low != higher.is_low):
            return lower, higher
    return None


def _contradictions(pack: Pack) -> Iterator[str]:
    every_limit = _limits(pack)
    for name in dict.fromkeys(limit.comparison.name for limit in every_limit):
        limits = [limit for limit in every_limit if limit.comparison.name == name]
        for age_days in _ages(*limits):
            if clash := _clashing_limits(limits, age_days):
                lower, higher = (_describe(pack, limit, age_days) for limit in clash)
                yield f"{lower}, and {higher}{_from_age(age_days)}"
    for model in pack.models:
        for refer, review in permutations(model.thresholds, 2):
            if (
                (refer.action, review.action) == (Action.REFER, Action.REVIEW)
                and (refer.for_fit, refer.before_recalibration)
                == (review.for_fit, review.before_recalibration)
                and refer.at_least < review.at_least
            ):
                yield (
                    f"refer from a risk of {_percent(refer.at_least)}, "
                    f"and review from {_percent(review.at_least)} ({model.name})"
                )


def require_consistent(pack: Pack) -> None:
    if contradiction := next(_contradictions(pack), None):
        raise BadInput(f"Nothing was published, since two limits contradict each other: {contradiction}.")


def _moved_limit(pack: Pack, shipped: Limit, new: Limit) -> Iterator[str]:
    name, done = new.comparison.name, _PAST_TENSE[new.rule.action]
    for age_days in _ages(shipped, new):
        was, now = shipped.at(age_days), new.at(age_days)
        if math.isnan(was) and math.isnan(now):
            continue
        if math.isnan(now):
            until = f"under {new.comparison.from_days[0]:g} days of age"
            yield f"The rule {new.rule.name} will no longer apply to a child {until}."
            continue
        start = f"Phones will {_describe(pack, new, age_days)}{_from_age(age_days)}"
        if math.isnan(was):
            first_days = shipped.comparison.from_days[0]
            yield f"{start}, where the shipped rule starts at {first_days:g} days of age."
        elif round(abs(now - was), 9) > _TOLERANCES.get(name, _RELATIVE_TOLERANCE * was):
            low, high = (_amount(pack, name, value) for value in sorted((was, now)))
            effect = f"no longer be {done}" if (now < was) == new.is_low else f"now be {done}"
            yield (
                f"{start}, where the shipped limit is {_amount(pack, name, was)}. "
                f"A child with {_label(pack, name)} between {low} and {high} will {effect} for it."
            )


def _changed_rule(pack: Pack, shipped: Rule, new: Rule | None) -> Iterator[str]:
    if new is None or new.action.rank < shipped.action.rank:
        yield f"A child will no longer be {_PAST_TENSE[shipped.action]} by the rule {shipped.name}."
    elif (shipped.level, new.level) == (Level.NOW, Level.TODAY):
        yield f"The rule {shipped.name} will refer today, where the shipped rule refers now."
    elif _without_limits(new.when) != _without_limits(shipped.when):
        yield f"The rule {shipped.name} will {new.action} on other findings than the shipped rule does."
    else:
        for was, now in zip(shipped.when.comparisons(), new.when.comparisons(), strict=True):
            if was != now:
                yield from _moved_limit(pack, Limit(shipped, was), Limit(new, now))


def _without_limits(condition: Condition) -> object:
    if isinstance(condition, Count):
        return condition.needed, [_without_limits(part) for part in condition.parts]
    if isinstance(condition, Presence):
        return condition.is_wanted, _without_limits(condition.part)
    return condition[:2]  # The value's name and the relation.


def _moved_threshold(model: Model, threshold: Threshold, usual: float) -> Iterator[str]:
    risk = threshold.at_least
    if not usual / _RISK_TOLERANCE_FACTOR <= risk <= usual * _RISK_TOLERANCE_FACTOR:
        low, high = map(_percent, sorted((risk, usual)))
        verb = threshold.action or f'give the advice "{threshold.name}"'
        done = f"be {_PAST_TENSE[threshold.action]} for it" if threshold.action else "get it"
        yield (
            f"Phones will {verb} from a risk of {_percent(risk)} ({model.name}), where the model's own "
            f"threshold is {_percent(usual)}. A child with a risk between {low} and {high} will "
            f"{'now' if risk < usual else 'no longer'} {done}."
        )


def _changed_thresholds(model: Model, in_force: Pack) -> Iterator[str]:
    """Describe large threshold changes.

    A refit changes the risk scale, so compare only within one version.
    """

    def same_version(pack: Pack) -> list[Model]:
        return [other for other in pack.models if (other.name, other.version) == (model.name, model.version)]

    original = [*same_version(default_pack()), *same_version(in_force), model][0]
    usual = {(t["name"], t.get("for_fit")): t["at_least"] for t in original.document.get("thresholds", ())}
    unchanged = [threshold for other in same_version(in_force) for threshold in other.thresholds]
    for threshold in model.thresholds:
        if threshold not in unchanged and (key := (threshold.name, threshold.for_fit)) in usual:
            yield from _moved_threshold(model, threshold, usual[key])


def _changed_care(pack: Pack, in_force: Pack) -> Iterator[str]:
    """Describe every change to a dose or to other care. None is small enough to pass unconfirmed."""

    def entries(source: Pack, section: str) -> dict[str, Any]:
        return {entry["name"]: {**entry, "source": ""} for entry in source.protocol.document[section]}

    def listed(entry: Any, keys: list[str]) -> str:
        return ", ".join(f"{key} {json.dumps(entry.get(key))}" for key in keys)

    for section, kind in _CARE_SECTIONS.items():
        shipped, old = entries(default_pack(), section), entries(in_force, section)
        for name, entry in entries(pack, section).items():
            if entry not in (usual := shipped.get(name, {"name": name, "source": ""}), old.get(name)):
                keys = [key for key in usual | entry if usual.get(key) != entry.get(key)]
                instead = f", where the shipped one has {listed(usual, keys)}" if name in shipped else ""
                yield f"The {kind} {name} will have {listed(entry, keys)}{instead}."


def large_changes(pack: Pack, in_force: Pack) -> list[str]:
    """Describe the effect of each large change from the shipped limits, unless it is already in force."""
    new, old = (
        {rule.name: rule._replace(source="") for rule in version.rules} for version in (pack, in_force)
    )
    effects: list[str] = []
    for shipped in default_pack().protocol.rules:
        if new.get(shipped.name) != old.get(shipped.name):
            effects += _changed_rule(pack, shipped, new.get(shipped.name))
    effects += _changed_care(pack, in_force)
    for model in pack.models:
        effects += _changed_thresholds(model, in_force)
    return list(dict.fromkeys(effects))


def behaviour(pack: Pack) -> tuple[Any, ...]:
    """A comparison key that ignores a pack's name, version, and settings that repeat a default."""
    settings = []
    for entry in pack.document["models"]:
        compared_as_read = [
            "on",
            "hide_score",
            "advise_only",
            *(["thresholds"] if entry.get("on", True) else []),
        ]
        settings.append({k: value for k, value in entry.items() if k not in compared_as_read and value != {}})
    return (
        {section: changed for section, changed in pack.document.get("changes", {}).items() if changed},
        pack.document.get("wording", {}),
        pack.document.get("hospital"),
        [rule.when for rule in pack.rules],
        settings,
        [(model.name, model.hide_score, model.advise_only, model.thresholds) for model in pack.models],
    )
