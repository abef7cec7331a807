"""From a child's answers to one result: its reasons, the care to give, and each model's advice."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import Any

from oxitriage_models import growth
from oxitriage_models.answers import sort_answers
from oxitriage_models.arithmetic import MISSING, Values
from oxitriage_models.assessment import Scored
from oxitriage_models.care import Care, plan_care
from oxitriage_models.conditions import YES
from oxitriage_models.decision import Decision, Reason, Refusal
from oxitriage_models.engine import Recent
from oxitriage_models.fields import Answer
from oxitriage_models.formulary import WEIGHT
from oxitriage_models.malaria import TEST_RESULT
from oxitriage_models.messages import Message, labels
from oxitriage_models.model import Model, Threshold
from oxitriage_models.pack import REFER, RESULT, TEST_DUE, Pack, default_pack
from oxitriage_models.rules import Action, Level, Result, Rule
from oxitriage_models.triage import (
    Call,
    Risk,
    exceptions,
    may_go_without,
    needs_confirming,
    reached,
    triage,
    unusual,
    with_result,
)

_OURS = "ours"


def consult(
    child: Mapping[str, Any] | Iterable[tuple[str, Any]],
    pack: Pack | None = None,
    *,
    on: date | None = None,
    recent: Recent = (),
    confirmed: Collection[str] = (),
    raised_to: Action | None = None,
) -> Decision:
    """Decide for one child. A field that is absent or None was not assessed.

    `on` is the day of the visit, for a site's history, season and weather; without it they are left out.
    `confirmed` names the unusual values that have been checked. `raised_to` is the health worker's own,
    higher action, in which refer means now. The result and the care follow it, while the action, urgency
    and reasons stay those of the rules.
    Raises `Refusal` for answers that cannot be right.
    """
    pack = pack or default_pack()
    variants, errors, ignored = sort_answers(child.items() if isinstance(child, Mapping) else child, pack)
    lowest = Level.of(raised_to or Action.HOME)
    decisions = [_decide(answers, pack, on, recent, confirmed, lowest) for answers in variants]
    # On a tie, take the variant in which a duplicated sign is present.
    decision: Decision = max(reversed(decisions), key=lambda decision: decision.level)
    unused = (Message("refusal.ignored", problem=(problem,)) for problem in ignored)
    decision = decision._replace(notes=(*decision.notes, *unused))
    if errors:
        raise Refusal(errors, decision)
    return decision


def _decide(
    answers: Mapping[str, Answer],
    pack: Pack,
    on: date | None,
    recent: Recent,
    confirmed: Collection[str],
    lowest: Level,
) -> Decision:
    values = pack.values(answers)
    scored, risks = _score(pack, values, on, recent)
    unconfirmed = [name for name, is_so in unusual(pack, values).items() if is_so and name not in confirmed]
    triaged = triage(pack, values, risks, dict.fromkeys(unconfirmed, True))
    missing = [name for name, is_missing in triaged.missing.items() if is_missing]
    unfinished = [name for name in missing if not may_go_without(name, pack)]
    incomplete = _incomplete(triaged.level, missing, unfinished)
    unfinished += [TEST_RESULT] * (values[TEST_DUE] == 1)
    reasons = [_reason(call, values, pack, scored, incomplete) for call in triaged.calls if call.holds]

    level = max(triaged.level, lowest)
    result = Result.of(level, is_finished=not unfinished)
    care = _care(pack, values, result, risks, unconfirmed)
    outcome = {REFER: 1.0 if level >= Level.TODAY else MISSING if missing else 0.0}
    outcome |= RESULT.encode(RESULT.number(result))
    results = [
        (score.model, score.assessment(outcome, care.swallowing, _cautions(pack, score.model, values)))
        for score in scored.values()
    ]
    z_scores = growth.z_scores(values)
    notes = [growth.describe(name, z) for name, z in z_scores.items()]
    notes += [
        _confirmation_prompt(name, values, pack) for name in unconfirmed if not needs_confirming(name, pack)
    ]
    return Decision(
        level=triaged.level,
        result=result,
        reasons=tuple(reasons) or (Reason(Level.HOME, Message("reason.none"), _OURS),),
        care=care,
        missing=tuple(missing),
        unfinished=tuple(unfinished),
        unconfirmed=tuple(unconfirmed),
        assessments={model.name: result for model, result in results if not model.hide_score},
        hidden={model.name: result for model, result in results if model.hide_score},
        growth=z_scores,
        notes=tuple(notes),
        pack=(pack.name, pack.version),
        english=pack.english,
    )


def _score(
    pack: Pack, values: Values, on: date | None, recent: Recent
) -> tuple[dict[str, Scored], list[Risk]]:
    """Score each model that applies."""
    scored, risks = {}, []
    for model in pack.models:
        model_values = model.in_model_units(values, pack.questions)
        applies = model.applies_when.truth(model_values)
        if applies == YES:
            visit = model.engine.visit_values(on, recent) if on else {}
            scored[model.name] = score = Scored.of(model, {**model_values, **visit})
            lacking = dict.fromkeys(score.lacking, True)
            thresholds = reached(model, score.values, score.estimate, score.lowest_risk)
            risks.append(Risk(model, applies, bool(score.out_of_range), lacking, thresholds))
        else:
            risks.append(Risk(model, applies, False, {}, ()))
    return scored, risks


def _incomplete(level: Level, missing: list[str], unfinished: list[str]) -> Message:
    if level is Level.NOW:
        key = "reason.not_assessed"
    elif not unfinished:
        key = "reason.not_measured"
    else:
        key = "reason.check_first" if level is Level.TODAY else "reason.incomplete"
    return Message(key, fields=labels(missing))


def _reason(
    call: Call, values: Values, pack: Pack, scored: Mapping[str, Scored], incomplete: Message
) -> Reason:
    if isinstance(rule := call.cause, Rule):
        figures = {}
        if (measured := rule.measurement) and measured.name in pack.questions:
            value = pack.shown(measured.name, values[measured.name])
            figures = {"value": value, "limit": f"{measured.limit(values):.10g}"}
        return Reason(rule.level, Message(f"rule.{rule.name}", **figures), rule.source)
    if isinstance(call.cause, Threshold):
        return scored[call.name].reason(call.cause)
    if call.kind == "no_score":
        title = scored[call.name].model.engine.message("title")
        return Reason(call.level, Message("reason.no_score", model=(title,)), _OURS)
    message = _confirmation_prompt(call.name, values, pack) if call.kind == "unusual" else incomplete
    return Reason(call.level, message, _OURS)


def _confirmation_prompt(name: str, values: Values, pack: Pack) -> Message:
    value = f"{pack.shown(name, values[name])} {pack.questions[name].unit}".strip()
    return Message("reason.unusual", field=labels([name]), value=value)


def _cautions(pack: Pack, model: Model, values: Values) -> list[Message]:
    """Why a risk raised no action."""
    if model.advise_only:
        return [Message("model.advise_only")]
    return [Message(f"exception.{name}") for name, holds in exceptions(pack, model, values).items() if holds]


def _care(pack: Pack, values: Values, result: Result, risks: list[Risk], unconfirmed: list[str]) -> Care:
    known = with_result(pack, values, RESULT.number(result), risks)
    # A doubtful weight may lower a dose, but never raises one until it is confirmed.
    weight_kg = values.get(WEIGHT, MISSING)
    is_doubtful = WEIGHT in unconfirmed and (
        values[growth.WEIGHT_FOR_AGE] > 0 or weight_kg > pack.questions[WEIGHT].usual[1]
    )
    return plan_care(pack, known, weight_kg=MISSING if is_doubtful else weight_kg)
