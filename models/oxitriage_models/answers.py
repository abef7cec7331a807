"""Sorts a child's answers into those that can be used and those that must be refused."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from oxitriage_models.arithmetic import Number, Values
from oxitriage_models.conditions import NO, names_in
from oxitriage_models.documents import Pairs, parse
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Answer, Field, field_of
from oxitriage_models.messages import Message
from oxitriage_models.pack import Pack
from oxitriage_models.schema import nearest, quote

MAX_ANSWERS = 1000
_ANY_NUMBER = (-1e9, 1e9)


class SortedAnswers(NamedTuple):
    variants: list[dict[str, Answer]]
    """Normally one. If a field was given twice, two: with its lowest value, and with its highest."""
    errors: list[Message]
    ignored: list[Message]
    """Errors in answers that only an advising model uses. They do not stop the decision."""


class _Object(Pairs):
    """A JSON object as a list of pairs, so that duplicate keys are kept."""


def parse_child(text: str | bytes) -> Pairs:
    """A child's JSON, as `consult` takes it."""
    child = parse(text, objects=_Object)
    if not isinstance(child, _Object):
        raise ModelError('The file must hold one child as a JSON object, such as {"age_days": 400}.')
    return child


def _unknown_field_error(name: object, pack: Pack) -> Message:
    for entry in pack.document["models"]:
        field = entry["model"]["inputs"].get(name)
        if field and "same_as" not in field:
            return Message("refusal.model_off", field=str(name), model=entry["model"]["name"])
    if suggestion := nearest(str(name), pack.questions):
        return Message("refusal.misspelt", field=quote(name), meant=suggestion)
    return Message("refusal.unknown", field=quote(name))


def only_advises(name: str, pack: Pack) -> bool:
    """Whether no answer to this question can change the action."""
    if name in pack.protocol.questions:
        return False
    in_rules = {field_of(named) for rule in pack.rules for named in names_in(rule.when)}
    in_scores = {
        model.question_for(input_name)
        for model in pack.models
        if model.raises_action
        for input_name in model.inputs
    }
    return name not in in_rules | in_scores


def possible_answers(name: str, pack: Pack) -> Field:
    """A question as it is validated. A value outside a model's fitted range only loses that score."""
    field = pack.questions[name]
    is_model_input = name not in pack.protocol.questions and field.kind == "number"
    return field._replace(range=_ANY_NUMBER, whole=False) if is_model_input else field


def contradictions(pack: Pack, values: Values) -> dict[str, Number]:
    """By answered duration, whether it is above zero although its symptom is denied."""
    durations = (field for field in pack.questions.values() if field.is_duration and field.name in values)
    return {
        field.name: (values[field.name] > 0) & (field.ask_when.truth(values) == NO) for field in durations
    }


def sort_answers(pairs: Iterable[tuple[str, Any]], pack: Pack) -> SortedAnswers:
    """Split the answers into usable values and error messages."""
    usable: dict[str, list[Answer]] = {}
    errors: list[Message] = []
    ignored: list[Message] = []
    seen = set()
    for count, (name, answer) in enumerate(pairs, start=1):
        if count > MAX_ANSWERS:
            raise ModelError(f"A child cannot have more than {MAX_ANSWERS} answers.")
        if name in seen:
            errors.append(Message("refusal.twice", field=quote(name)))
        elif name not in pack.questions:
            errors.append(_unknown_field_error(name, pack))
        seen.add(name)
        if name in pack.questions and answer is not None:
            if error := possible_answers(name, pack).error_for(answer):
                (ignored if only_advises(name, pack) else errors).append(error)
            else:
                usable.setdefault(name, []).append(
                    answer if isinstance(answer, bool | str) else float(answer)
                )
    lowest = {name: min(answers) for name, answers in usable.items()}
    highest = {name: max(answers) for name, answers in usable.items()}
    values = pack.values(highest)
    for name, is_contradicted in contradictions(pack, values).items():
        if is_contradicted:
            errors.append(Message("refusal.contradiction", field=name, value=f"{values[name]:g}"))
    return SortedAnswers([lowest] if lowest == highest else [lowest, highest], errors, ignored)
