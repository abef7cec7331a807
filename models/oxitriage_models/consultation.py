"""From a child's answers to one action, its reasons, and each model's advice."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from typing import Any

from oxitriage_models import growth
from oxitriage_models.advice import Swallowing, caregiver_advice
from oxitriage_models.answers import only_advises, sort_answers
from oxitriage_models.arithmetic import MISSING, Values
from oxitriage_models.assessment import Scored
from oxitriage_models.conditions import UNKNOWN, YES, Condition, names_in
from oxitriage_models.decision import Decision, Reason, Refusal
from oxitriage_models.engine import Recent
from oxitriage_models.fields import Answer, field_of
from oxitriage_models.messages import Message, labels
from oxitriage_models.model import Model
from oxitriage_models.pack import REFER, Pack, default_pack
from oxitriage_models.rules import Action, Rule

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
    higher action: the advice follows it, while the action and reasons stay those of the rules.
    Raises `Refusal` for answers that cannot be right.
    """
    pack = pack or default_pack()
    variants, errors, ignored = sort_answers(child.items() if isinstance(child, Mapping) else child, pack)
    min_action = Action(raised_to or Action.HOME)
    decisions = [_decide(answers, pack, on, recent, confirmed, min_action) for answers in variants]
    # On a tie, take the variant in which a duplicated sign is present.
    decision = max(reversed(decisions), key=lambda decision: decision.action.urgency)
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
    min_action: Action,
) -> Decision:
    values = pack.values(answers)
    scored, undecided = _score(pack, values, on, recent)
    missing = _missing(pack, answers, values, scored, undecided)
    unusual = [name for name in answers if pack.questions[name].is_unusual(values[name])]
    unconfirmed = [name for name in unusual if name not in confirmed]
    note_only = [name for name in unconfirmed if pack.questions[name].optional or only_advises(name, pack)]

    met = [rule for rule in pack.rules if values[rule.outcome] == YES]
    reasons = [_reason(rule, values, pack) for rule in met if not any(other.outranks(rule) for other in met)]
    reasons += [reason for score in scored if not score.model.hide_score and (reason := score.reason())]
    if missing:
        is_referred = any(reason.action is Action.REFER for reason in reasons)
        key = "reason.not_assessed" if is_referred else "reason.incomplete"
        reasons.append(Reason(Action.REVIEW, Message(key, fields=labels(missing)), _OURS))
    reasons += _uncertainty_reasons(
        pack, values, scored, [name for name in unconfirmed if name not in note_only]
    )
    reasons.sort(key=lambda reason: -reason.action.urgency)
    action = reasons[0].action if reasons else Action.HOME

    final_action = max(action, min_action, key=lambda option: option.urgency)
    outcome = {REFER: 1.0 if final_action is Action.REFER else MISSING if missing else 0.0}
    results = [(score.model, score.assessment(outcome, Swallowing.of(answers))) for score in scored]
    z_scores = growth.z_scores(answers)
    notes = [growth.describe(name, z) for name, z in z_scores.items()]
    notes += [_confirmation_prompt(name, values, pack) for name in note_only]
    return Decision(
        action=action,
        reasons=tuple(reasons) or (Reason(Action.HOME, Message("reason.none"), _OURS),),
        advice=tuple(caregiver_advice(final_action, answers)),
        missing=tuple(missing),
        unconfirmed=tuple(unconfirmed),
        assessments={model.name: result for model, result in results if not model.hide_score},
        hidden={model.name: result for model, result in results if model.hide_score},
        growth=z_scores,
        notes=tuple(notes),
        pack=(pack.name, pack.version),
        english=pack.english,
    )


def _score(pack: Pack, values: Values, on: date | None, recent: Recent) -> tuple[list[Scored], list[Model]]:
    """Score each model that applies, and list those for which that is not yet known."""
    scored, undecided = [], []
    for model in pack.models:
        model_values = model.in_model_units(values, pack.questions)
        applies = model.applies_when.truth(model_values)
        if applies == YES:
            scored.append(
                Scored.of(model, {**model_values, **(model.engine.visit_values(on, recent) if on else {})})
            )
        elif applies == UNKNOWN:
            undecided.append(model)
    return scored, undecided


def _missing(
    pack: Pack, answers: Mapping[str, Answer], values: Values, scored: list[Scored], undecided: list[Model]
) -> list[str]:
    """The unanswered questions that could have raised the action. Other models' inputs are not among them."""

    def questions_in(condition: Condition, model: Model) -> set[str]:
        return {
            model.question_for(name) for name in map(field_of, names_in(condition)) if name in model.inputs
        }

    needed = {name for name in pack.document["rules"]["questions"] if pack.is_asked(name, values)}
    for model in pack.models:
        for rule in model.rules:
            needed |= questions_in(rule.when, model) if rule.when.truth(values) == UNKNOWN else set()
    needed = {name for name in needed if not pack.questions[name].optional}
    for model in undecided:
        needed |= questions_in(model.applies_when, model) if model.raises_action else set()
    for score in scored:
        needed |= set(map(score.model.question_for, score.lacking)) if score.model.raises_action else set()
    return [name for name in pack.questions if name in needed and name not in answers]


def _reason(rule: Rule, values: Values, pack: Pack) -> Reason:
    figures = {}
    if (measured := rule.measurement) and measured.name in pack.questions:
        value = pack.shown(measured.name, values[measured.name])
        figures = {"value": value, "limit": f"{measured.limit(values):.10g}"}
    return Reason(rule.action, Message(f"rule.{rule.name}", **figures), rule.source)


def _confirmation_prompt(name: str, values: Values, pack: Pack) -> Message:
    value = f"{pack.shown(name, values[name])} {pack.questions[name].unit}".strip()
    return Message("reason.unusual", field=labels([name]), value=value)


def _uncertainty_reasons(
    pack: Pack, values: Values, scored: list[Scored], unconfirmed: list[str]
) -> Iterator[Reason]:
    """Other reasons for review: a deciding model gave no score, or an unusual value is unconfirmed."""
    messages = [
        Message("reason.no_score", model=(score.model.engine.message("title"),))
        for score in scored
        if score.out_of_range and score.model.raises_action and not score.model.hide_score
    ]
    messages += [_confirmation_prompt(name, values, pack) for name in unconfirmed]
    return (Reason(Action.REVIEW, message, _OURS) for message in messages)
