"""From values and risks to the level of care and all that calls for it. For one child, or for columns."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from operator import or_
from typing import NamedTuple

from oxitriage_models import growth
from oxitriage_models.answers import only_advises
from oxitriage_models.arithmetic import MISSING, Number, Values, is_known, is_missing, negate, where
from oxitriage_models.conditions import NO, UNKNOWN, YES, Condition, names_in
from oxitriage_models.engine import Estimate
from oxitriage_models.fields import field_of
from oxitriage_models.formulary import WEIGHT
from oxitriage_models.model import Model, Threshold
from oxitriage_models.pack import RESULT, Pack, score_value
from oxitriage_models.rules import Level, Rule
from oxitriage_models.steps import work_out


class Risk(NamedTuple):
    """What the decision needs to know of a model that can raise the action."""

    model: Model
    applies: Number
    """A truth value. The rest counts only where it is YES."""
    is_outside: Number
    lacking: Mapping[str, Number]
    """By input, whether the risk needs it and lacks it."""
    reached: tuple[tuple[Threshold, Number], ...]
    """Whether each threshold with an action is reached. With inputs missing, by the lowest possible risk."""


class Call(NamedTuple):
    """One reason that can raise the level."""

    kind: str
    """One of rule, score, no_score, unusual and incomplete."""
    name: str
    level: Level
    holds: Number
    cause: Rule | Threshold | None = None


class Triage(NamedTuple):
    level: Number
    calls: list[Call]
    missing: dict[str, Number]
    """By question, whether it is unanswered and could have raised the action."""


def any_of(tests: Iterable[Number]) -> Number:
    return reduce(or_, tests, False)


def risk_to_compare(
    model: Model, threshold: Threshold, values: Values, risk: Number, lowest: Number
) -> Number:
    """`lowest` is the lowest possible risk where inputs are missing, and is itself missing elsewhere."""
    if threshold.before_recalibration:
        risk = where(is_known(risk), model.published.estimate(values).risk, risk)
    return where(is_known(lowest), lowest, risk)


def reached(
    model: Model, values: Values, estimate: Estimate, lowest: Number
) -> tuple[tuple[Threshold, Number], ...]:
    """Whether each threshold with an action is reached."""
    return tuple(
        (
            threshold,
            any_of(
                estimate.fit == at
                for at, fit in enumerate(model.engine.fits)
                if threshold.for_fit in (None, fit)
            )
            & (risk_to_compare(model, threshold, values, estimate.risk, lowest) >= threshold.at_least),
        )
        for threshold in model.thresholds
        if threshold.action
    )


def unusual(pack: Pack, values: Values) -> dict[str, Number]:
    """By answered question, whether its value is possible but should be confirmed."""
    found = {name: field.is_unusual(values[name]) for name, field in pack.questions.items() if name in values}
    if WEIGHT in found:
        found[WEIGHT] |= growth.is_implausible_weight(values)
    return found


def needs_confirming(name: str, pack: Pack) -> bool:
    """Whether an unusual answer to this question keeps a child from home care until it is confirmed."""
    return not (pack.questions[name].optional or only_advises(name, pack))


def may_go_without(name: str, pack: Pack) -> bool:
    """Whether a visit can be finished without this answer. A model's own measurement never holds it up."""
    field = pack.questions[name]
    return field.needs_equipment or (field.kind == "number" and name not in pack.protocol.questions)


def exceptions(pack: Pack, model: Model, values: Values) -> dict[str, Number]:
    """By name, whether each case holds in which this model's score does not decide."""
    cases = (case for case in pack.protocol.exceptions if case.model == model.name)
    return {case.name: values[f"exception:{case.name}"] == 1 for case in cases}


def _missing(pack: Pack, values: Values, risks: Iterable[Risk]) -> dict[str, Number]:
    needed: dict[str, Number] = {}

    def need(names: Iterable[str], test: Number) -> None:
        for name in names:
            needed[name] = needed.get(name, False) | test

    def questions_in(condition: Condition, model: Model) -> list[str]:
        return [
            model.question_for(name) for name in map(field_of, names_in(condition)) if name in model.inputs
        ]

    for name, field in pack.protocol.questions.items():
        if not field.optional:
            need([name], (field.ask_when.truth(values) == YES) & (field.needed_when.truth(values) != NO))
    for model in pack.models:
        for rule in model.rules:
            names = (name for name in questions_in(rule.when, model) if not pack.questions[name].optional)
            need(names, rule.when.truth(values) == UNKNOWN)
    for risk in risks:
        if (model := risk.model).raises_action:
            need(questions_in(model.applies_when, model), risk.applies == UNKNOWN)
            for name, is_lacking in risk.lacking.items():
                need([model.question_for(name)], is_lacking & (risk.applies == YES))
    return {
        name: needed[name] & is_missing(values.get(name, MISSING))
        for name in pack.questions
        if name in needed
    }


def _rule_calls(pack: Pack, values: Values) -> Iterator[Call]:
    """Of the rules that limit one measurement, only the gravest that holds is a reason."""
    is_reported: dict[str, Number] = {}
    for rule in sorted(pack.rules, key=lambda rule: -rule.level):
        holds = values[rule.outcome] == 1
        if measured := rule.measurement:
            is_hidden = is_reported.get(measured.name, False)
            is_reported[measured.name] = is_hidden | holds
            holds = holds & negate(is_hidden)
        yield Call("rule", rule.name, rule.level, holds, rule)


def _score_calls(pack: Pack, values: Values, risk: Risk) -> Iterator[Call]:
    model = risk.model
    is_open = (risk.applies == YES) & negate(any_of(exceptions(pack, model, values).values()))
    yield Call("no_score", model.name, Level.REVIEW, (risk.applies == YES) & risk.is_outside)
    for threshold, is_reached in sorted(risk.reached, key=lambda pair: -pair[0].level):
        yield Call("score", model.name, threshold.level, is_open & is_reached, threshold)
        is_open = is_open & negate(is_reached)


def triage(pack: Pack, values: Values, risks: list[Risk], unconfirmed: Mapping[str, Number]) -> Triage:
    missing = _missing(pack, values, risks)
    calls = list(_rule_calls(pack, values))
    for risk in risks:
        if risk.model.raises_action and not risk.model.hide_score:
            calls += _score_calls(pack, values, risk)
    calls.append(Call("incomplete", "", Level.REVIEW, any_of(missing.values())))
    calls += [
        Call("unusual", name, Level.REVIEW, holds)
        for name, holds in unconfirmed.items()
        if holds is not False and needs_confirming(name, pack)
    ]
    calls.sort(key=lambda call: -call.level)
    return Triage(highest_level(calls), calls, missing)


def highest_level(calls: list[Call]) -> Number:
    level: Number = Level.HOME
    for higher in (Level.REVIEW, Level.TODAY, Level.NOW):
        level = where(any_of(call.holds for call in calls if call.level is higher), higher, level)
    return level


def with_result(pack: Pack, values: Values, result: Number, risks: Iterable[Risk]) -> dict[str, Number]:
    """Add what the care depends on: the result, the shown scores, and the findings that need either."""
    known = {**values, **RESULT.encode(result)}
    for risk in risks:
        for threshold, is_reached in () if risk.model.hide_score else risk.reached:
            name = score_value(risk.model.name, threshold.level.action)
            known[name] = where(risk.applies == YES, where(is_reached, 1.0, known.get(name, 0.0)), MISSING)
    return work_out(pack.steps.after, known)
