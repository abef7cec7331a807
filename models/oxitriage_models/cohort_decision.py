"""The decision for many children at once, from columns of numbers, by the same logic as `consult`."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oxitriage_models.answers import contradictions, only_advises, possible_answers
from oxitriage_models.arithmetic import MISSING, Number, Values
from oxitriage_models.cohort import Column, Mask, score_columns
from oxitriage_models.engine import Estimate
from oxitriage_models.fields import Field
from oxitriage_models.model import Model
from oxitriage_models.pack import Pack
from oxitriage_models.rules import Level
from oxitriage_models.triage import Call, Risk, any_of, reached, triage, unusual


class Decisions(NamedTuple):
    level: NDArray[np.int64]
    """Each row's `Level`. For a row that is refused, it is what the other answers call for."""
    reasons: list[Call]
    """Those that hold for any row, the most urgent first."""
    triggers: list[Call]
    """The same rules and scores, also where a graver rule on that measurement hides one as a reason."""
    missing: dict[str, Mask]
    """By question, the rows in which it is unanswered and could have raised the action."""
    impossible: dict[str, Mask]
    contradicted: dict[str, Mask]
    """With `impossible`, the answers for which `consult` would refuse a row."""


def decision_fields(pack: Pack) -> dict[str, Field]:
    """The questions that can change the level."""
    return {name: possible_answers(name, pack) for name in pack.questions if not only_advises(name, pack)}


def absent_signs(pack: Pack, present: Collection[str]) -> list[str]:
    """The yes/no questions that a decision needs and that have no column."""
    fields = decision_fields(pack).values()
    return [f.name for f in fields if f.kind == "yes_no" and not f.optional and f.name not in present]


def _risk(model: Model, pack: Pack, values: Values, rows: int) -> Risk:
    values = model.in_model_units(values, pack.questions)
    # An input with no column is still one number here, which `score_columns` does not take.
    columns = {name: value for name, value in values.items() if np.ndim(value) or name not in model.inputs}
    scores = score_columns(model, columns, rows=rows)
    is_outside = np.broadcast_to(any_of(scores.impossible.values()), rows)
    lacking = {name: rows_lacking & ~is_outside for name, rows_lacking in scores.lacking.items()}
    risk, lowest = scores.risk, np.full(rows, MISSING)
    inside = {**values, **{name: np.where(is_outside, MISSING, values[name]) for name in scores.impossible}}
    if model.quantized:
        least = np.where(is_outside, MISSING, model.quantized.risk_range(inside)[0])
        is_lacking = any_of(lacking.values())
        risk, lowest = np.where(is_lacking, MISSING, least), np.where(is_lacking, least, MISSING)
    thresholds = reached(model, inside, Estimate(risk, scores.fit), lowest)
    return Risk(model, model.applies_when.truth(values), is_outside, lacking, thresholds)


def decide_columns(pack: Pack, columns: Mapping[str, Column], *, rows: int) -> Decisions:
    """Columns are in the questions' units: NaN is "not assessed", yes is 1, and a choice is its position."""

    def found(tests: Mapping[str, Number]) -> dict[str, Mask]:
        return {name: np.broadcast_to(test, rows) for name, test in tests.items() if np.any(test)}

    def held(calls: list[Call]) -> list[Call]:
        return [
            call._replace(holds=np.broadcast_to(call.holds, rows)) for call in calls if np.any(call.holds)
        ]

    with np.errstate(invalid="ignore"):
        impossible = found(
            {name: possible_answers(name, pack).is_impossible(columns[name]) for name in columns}
        )
        usable = {name: np.where(impossible.get(name, False), MISSING, columns[name]) for name in columns}
        values = pack.evaluate(usable)
        risks = [_risk(model, pack, values, rows) for model in pack.models if model.raises_action]
        triaged = triage(pack, values, risks, unusual(pack, values))
    rules = [Call("rule", rule.name, rule.level, values[rule.outcome] == 1, rule) for rule in pack.rules]
    return Decisions(
        level=np.broadcast_to(np.asarray(triaged.level, dtype=np.int64), rows),
        reasons=held(triaged.calls),
        triggers=held([*rules, *(call for call in triaged.calls if call.kind == "score")]),
        missing=found(triaged.missing),
        impossible=impossible,
        contradicted=found(contradictions(pack, values)),
    )


def reason_name(call: Call) -> str:
    """A reason as a short, stable name for a table."""
    if call.kind == "score":
        return f"{call.name} score" + " (review)" * (call.level is Level.REVIEW)
    return {"rule": "{}", "no_score": "no {} score", "unusual": "unusual {}", "incomplete": "incomplete"}[
        call.kind
    ].format(call.name)
