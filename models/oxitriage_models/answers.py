"""Sorts a child's answers into those that can be used and those that must be refused."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from oxitriage_models.conditions import names_in
from oxitriage_models.documents import Pairs, parse
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Answer, field_of
from oxitriage_models.messages import Message
from oxitriage_models.pack import Pack
from oxitriage_models.schema import nearest, quote

MAX_ANSWERS = 1000
_ANY_NUMBER = (-1e9, 1e9)


class SortedAnswers(NamedTuple):
    readings: list[dict[str, Answer]]
    """One, unless a field was given twice: then one with its lowest and one with its highest."""
    objections: list[Message]
    ignored: list[Message]
    """The objections to answers that only an advising model wanted. They do not stop the decision."""


class _Object(Pairs):
    """A JSON object as its pairs, in which a field that is given twice can still be seen."""


def parse_child(text: str | bytes) -> Pairs:
    """A child's JSON, as `consult` takes it."""
    child = parse(text, objects=_Object)
    if not isinstance(child, _Object):
        raise ModelError('The file must hold one child as a JSON object, such as {"age_days": 400}.')
    return child


def _unknown(name: object, pack: Pack) -> Message:
    for entry in pack.document["models"]:
        field = entry["model"]["inputs"].get(name)
        if field and "same_as" not in field:
            return Message("refusal.model_off", field=str(name), model=entry["model"]["name"])
    if meant := nearest(str(name), pack.questions):
        return Message("refusal.misspelt", field=quote(name), meant=meant)
    return Message("refusal.unknown", field=quote(name))


def only_advises(name: str, pack: Pack) -> bool:
    """Whether no answer to this question can change the action."""
    if name in pack.document["rules"]["questions"]:
        return False
    in_rules = {field_of(named) for rule in pack.rules for named in names_in(rule.when)}
    in_scores = {
        model.question_for(own) for model in pack.models if model.raises_action for own in model.inputs
    }
    return name not in in_rules | in_scores


def _objection(name: str, answer: object, pack: Pack) -> Message | None:
    """A model's range is the population that it was fitted on: a child outside it loses only that score."""
    field = pack.questions[name]
    if name not in pack.document["rules"]["questions"]:
        field = field._replace(range=_ANY_NUMBER, whole=False)
    return field.objection(answer)


def sort_answers(pairs: Iterable[tuple[str, Any]], pack: Pack) -> SortedAnswers:
    """The ways to read the usable answers, and the objections to the others."""
    usable: dict[str, list[Answer]] = {}
    objections: list[Message] = []
    ignored: list[Message] = []
    seen = set()
    for count, (name, answer) in enumerate(pairs, start=1):
        if count > MAX_ANSWERS:
            raise ModelError(f"A child cannot have more than {MAX_ANSWERS} answers.")
        if name in seen:
            objections.append(Message("refusal.twice", field=quote(name)))
        elif name not in pack.questions:
            objections.append(_unknown(name, pack))
        seen.add(name)
        if name in pack.questions and answer is not None:
            if objection := _objection(name, answer, pack):
                (ignored if only_advises(name, pack) else objections).append(objection)
            else:
                usable.setdefault(name, []).append(
                    answer if isinstance(answer, bool | str) else float(answer)
                )
    lowest = {name: min(answers) for name, answers in usable.items()}
    highest = {name: max(answers) for name, answers in usable.items()}
    values = pack.values(highest)
    for name in highest:
        if pack.questions[name].is_duration and values[name] > 0 and pack.is_ruled_out(name, values):
            objections.append(Message("refusal.contradiction", field=name, value=f"{values[name]:g}"))
    return SortedAnswers([lowest] if lowest == highest else [lowest, highest], objections, ignored)
