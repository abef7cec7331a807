"""What the hub checks before it signs a pack, beyond what a phone needs in order to run it.

These are not part of loading a pack, so one that was signed without them still opens.
"""

import json
import math
from collections.abc import Iterator
from itertools import pairwise, permutations
from typing import Any, NamedTuple

from oxitriage.errors import BadInput
from oxitriage.hub.languages import N_, Labels, _, amount, digits, wording
from oxitriage_models import Model, Pack, default_pack
from oxitriage_models.conditions import Comparison, Condition, Count, Presence
from oxitriage_models.model import Threshold
from oxitriage_models.rules import Action, Level, Rule

# How far a limit may move without confirmation. These catch typing errors, and are not clinical advice.
_TOLERANCES = {"spo2_pct": 3, "temp_c": 0.5, "muac_mm": 5, "breaths_per_min": 5, "pulse_bpm": 10}
_RELATIVE_TOLERANCE = 0.25  # of the shipped limit, for any other value
_RISK_TOLERANCE_FACTOR = 2

_CARE_SECTIONS = Labels(
    medicines=N_("medicine"),
    treatments=N_("treatment"),
    findings=N_("finding"),
    exceptions=N_("exception to the score"),
    advice=N_("advice"),
    revisits=N_("revisit"),
)
_VERBS = Labels(refer=N_("refer"), review=N_("review"), home=N_("send home"))
_PAST_TENSE = Labels(refer=N_("referred"), review=N_("reviewed"), home=N_("sent home"))
_RELATIONS = {
    "under": N_("%(action)s when %(measure)s is under %(amount)s (%(rule)s)"),
    "at_most": N_("%(action)s when %(measure)s is at most %(amount)s (%(rule)s)"),
    "at_least": N_("%(action)s when %(measure)s is at least %(amount)s (%(rule)s)"),
    "over": N_("%(action)s when %(measure)s is over %(amount)s (%(rule)s)"),
}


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


def _label(pack: Pack, name: str) -> str:
    return wording(pack).get(f"label.{name}", name)


def _at_age(text: str, age_days: float) -> str:
    return (
        _("%(limit)s from %(days)s days of age", limit=text, days=digits(f"{age_days:g}"))
        if age_days
        else text
    )


def _describe(pack: Pack, limit: Limit, age_days: float) -> str:
    name = limit.comparison.name
    return _(
        _RELATIONS[limit.comparison.relation],
        action=_VERBS[limit.rule.action],
        measure=_label(pack, name),
        amount=amount(limit.at(age_days), pack.questions[name].unit),
        rule=limit.rule.name,
    )


def _percent(risk: float) -> str:
    return digits(f"{100 * risk:.4g}%")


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
                yield _at_age(_("%(one)s, and %(other)s", one=lower, other=higher), age_days)
    for model in pack.models:
        for refer, review in permutations(model.thresholds, 2):
            if (
                (refer.action, review.action) == (Action.REFER, Action.REVIEW)
                and (refer.for_fit, refer.before_recalibration)
                == (review.for_fit, review.before_recalibration)
                and refer.at_least < review.at_least
            ):
                yield _(
                    "refer from a risk of %(refer)s, and review from %(review)s (%(model)s)",
                    refer=_percent(refer.at_least),
                    review=_percent(review.at_least),
                    model=model.name,
                )


def require_consistent(pack: Pack) -> None:
    if limits := next(_contradictions(pack), None):
        raise BadInput(
            _("Nothing was published, since two limits contradict each other: %(limits)s.", limits=limits)
        )


def _effect(measure: str, low: str, high: str, action: Action, *, is_wider: bool) -> str:
    return _(
        "A child with %(measure)s between %(low)s and %(high)s will now be %(done)s for it."
        if is_wider
        else "A child with %(measure)s between %(low)s and %(high)s will no longer be %(done)s for it.",
        measure=measure,
        low=low,
        high=high,
        done=_PAST_TENSE[action],
    )


def _moved_limit(pack: Pack, shipped: Limit, new: Limit) -> Iterator[str]:
    name = new.comparison.name
    unit = pack.questions[name].unit
    for age_days in _ages(shipped, new):
        was, now = shipped.at(age_days), new.at(age_days)
        if math.isnan(was) and math.isnan(now):
            continue
        if math.isnan(now):
            yield _(
                "The rule %(rule)s will no longer apply to a child under %(days)s days of age.",
                rule=new.rule.name,
                days=digits(f"{new.comparison.from_days[0]:g}"),
            )
            continue
        act = _at_age(_describe(pack, new, age_days), age_days)
        if math.isnan(was):
            yield _(
                "Phones will %(act)s, where the shipped rule starts at %(days)s days of age.",
                act=act,
                days=digits(f"{shipped.comparison.from_days[0]:g}"),
            )
        elif round(abs(now - was), 9) > _TOLERANCES.get(name, _RELATIVE_TOLERANCE * was):
            low, high = (amount(value, unit) for value in sorted((was, now)))
            change = _(
                "Phones will %(act)s, where the shipped limit is %(limit)s.", act=act, limit=amount(was, unit)
            )
            effect = _effect(
                _label(pack, name), low, high, new.rule.action, is_wider=(now > was) == new.is_low
            )
            yield f"{change} {effect}"


def _changed_rule(pack: Pack, shipped: Rule, new: Rule | None) -> Iterator[str]:
    rule = shipped.name
    if new is None or new.action.rank < shipped.action.rank:
        yield _(
            "A child will no longer be %(done)s by the rule %(rule)s.",
            done=_PAST_TENSE[shipped.action],
            rule=rule,
        )
    elif (shipped.level, new.level) == (Level.NOW, Level.TODAY):
        yield _("The rule %(rule)s will refer today, where the shipped rule refers now.", rule=rule)
    elif _without_limits(new.when) != _without_limits(shipped.when):
        yield _(
            "The rule %(rule)s will %(action)s on other findings than the shipped rule does.",
            rule=rule,
            action=_VERBS[new.action],
        )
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
        action = threshold.action
        change = _(
            "Phones will %(action)s from a risk of %(risk)s (%(model)s), "
            "where the model's own threshold is %(usual)s.",
            action=_VERBS[action] if action else _('give the advice "%(name)s"', name=threshold.name),
            risk=_percent(risk),
            model=model.name,
            usual=_percent(usual),
        )
        if action:
            yield f"{change} {_effect(_('a risk'), low, high, action, is_wider=risk < usual)}"
        else:
            effect = _(
                "A child with a risk between %(low)s and %(high)s will now get it."
                if risk < usual
                else "A child with a risk between %(low)s and %(high)s will no longer get it.",
                low=low,
                high=high,
            )
            yield f"{change} {effect}"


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
                yield _(
                    "The %(kind)s %(name)s will have %(new)s, where the shipped one has %(old)s."
                    if name in shipped
                    else "The %(kind)s %(name)s will have %(new)s.",
                    kind=kind,
                    name=name,
                    new=listed(entry, keys),
                    old=listed(usual, keys),
                )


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
