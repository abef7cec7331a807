"""The decision for many children at once, from columns of numbers, by the same logic as `consult`."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from oxitriage_models.answers import contradictions, only_advises, possible_answers
from oxitriage_models.arithmetic import MISSING, Number, Values, negate
from oxitriage_models.care import obstacles
from oxitriage_models.cohort import Column, Mask, score_columns
from oxitriage_models.conditions import NO, YES
from oxitriage_models.engine import Estimate
from oxitriage_models.fields import Answer, Field
from oxitriage_models.model import Model
from oxitriage_models.pack import RESULT, TEST_DUE, Pack
from oxitriage_models.rules import Level, Result
from oxitriage_models.triage import (
    Call,
    Risk,
    Triage,
    any_of,
    may_go_without,
    reached,
    triage,
    unusual,
    with_result,
)

# Each result's position among the choices, by whether the visit is unfinished and then by level.
_RESULTS = np.array(
    [[RESULT.number(Result.of(level, is_finished=is_so)) for level in Level] for is_so in (True, False)]
)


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
    prescribed: dict[str, Mask]
    """By medicine that was asked about, the rows in which it is advised and not withheld."""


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


def _prescribed(
    pack: Pack, values: Values, risks: list[Risk], triaged: Triage, medicines: Collection[str]
) -> dict[str, Number]:
    lacks_answer = any_of(rows for name, rows in triaged.missing.items() if not may_go_without(name, pack))
    is_unfinished = np.asarray(lacks_answer | (values[TEST_DUE] == 1), dtype=np.intp)
    known = with_result(pack, values, _RESULTS[is_unfinished, triaged.level], risks)
    return {
        name: any_of(t.when.truth(known) == YES for t in pack.protocol.treatments if t.medicine == name)
        & negate(any_of(obstacles(medicine, known).values()))
        for name, medicine in pack.protocol.medicines.items()
        if name in medicines
    }


def _usable_column(field: Field, answers: Sequence[object]) -> Column:
    """Each distinct answer is judged once."""

    @lru_cache(None, typed=True)  # True equals 1.
    def number(answer: object) -> float:
        return MISSING if field.error_for(answer) else field.number(cast(Answer, answer))

    return np.fromiter(map(number, answers), float, len(answers))


def usable_columns(pack: Pack, children: Sequence[Mapping[str, object]]) -> dict[str, Column]:
    """Children's answers as a phone would use them under this pack.

    An answer that the pack rejects, and the duration of a symptom that is denied, count as not assessed.
    """
    columns = {
        name: _usable_column(pack.questions[name], [child.get(name) for child in children])
        for name in pack.questions.keys() & set().union(*children)
    }
    with np.errstate(invalid="ignore"):
        values = pack.evaluate(columns)
    for name, field in pack.questions.items():
        if field.is_duration and name in columns:
            columns[name] = np.where(field.ask_when.truth(values) == NO, MISSING, columns[name])
    return columns


def decide_columns(
    pack: Pack, columns: Mapping[str, Column], *, rows: int, medicines: Collection[str] = ()
) -> Decisions:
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
        # A score that only advises can still change the care.
        acting = (model for model in pack.models if any(threshold.action for threshold in model.thresholds))
        risks = [_risk(model, pack, values, rows) for model in acting if medicines or model.raises_action]
        triaged = triage(pack, values, risks, unusual(pack, values))
        prescribed = _prescribed(pack, values, risks, triaged, medicines) if medicines else {}
    rules = [Call("rule", rule.name, rule.level, values[rule.outcome] == 1, rule) for rule in pack.rules]
    return Decisions(
        level=np.broadcast_to(np.asarray(triaged.level, dtype=np.int64), rows),
        reasons=held(triaged.calls),
        triggers=held([*rules, *(call for call in triaged.calls if call.kind == "score")]),
        missing=found(triaged.missing),
        impossible=impossible,
        contradicted=found(contradictions(pack, values)),
        prescribed=found(prescribed),
    )


def reason_name(call: Call) -> str:
    """A reason as a short, stable name for a table."""
    if call.kind == "score":
        return f"{call.name} score" + " (review)" * (call.level is Level.REVIEW)
    return {"rule": "{}", "no_score": "no {} score", "unusual": "unusual {}", "incomplete": "incomplete"}[
        call.kind
    ].format(call.name)
