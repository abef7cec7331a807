"""Questions and decisions, from the pack that the programme sent or else the shipped one."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import cast

from oxitriage.phone.engine import shapes
from oxitriage_models import Action, Answer, Pack, consult, default_pack, export_form, load_pack
from oxitriage_models.messages import english

_pack = default_pack()


def _load(text: str | None) -> Pack:
    return default_pack() if text is None else load_pack(text)


def use(pack: str | None) -> None:
    global _pack
    _pack = _load(pack)


def form(pack: str | None) -> shapes.Form:
    """The form data that the screens use without Python.

    A pack that fails its worked examples is refused here.
    """
    opened = _load(pack)
    exported = export_form(opened)
    # Where a pack rewords a sentence, our translation of the old one must not be shown in its place.
    reworded = {key: text for key, text in exported.pop("english").items() if text != english().get(key)}
    return {
        "pack": exported["pack"],
        "questions": exported["questions"],
        "medicines": exported["medicines"],
        "wording": {**opened.document.get("wording", {}), "en": reworded},
        "hospital": opened.document.get("hospital", ""),
        "referral_advice": [
            cast(shapes.Message, message.to_json())
            for message in consult({}, opened, raised_to=Action.REFER).advice
        ],
        "hides_score": any(model.hide_score for model in opened.models),
    }


def decide(
    answers: Mapping[str, Answer],
    confirmed: Sequence[str],
    raised_to: Action | None,
    on: str | None,
    recent: Sequence[tuple[str, float]],
) -> shapes.Verdict:
    """The decision on the answers so far, the answers that it rests on, and the questions to show."""
    usable = _usable(answers, _pack)
    day = date.fromisoformat(on) if on else None
    earlier = [(date.fromisoformat(seen), probability) for seen, probability in recent]
    raised = Action(raised_to) if raised_to else None
    decision = consult(usable, _pack, on=day, recent=earlier, confirmed=confirmed, raised_to=raised)
    applicable = {field.name for field in _pack.applicable(usable)}
    numbers = {name: value for name, value in usable.items() if _pack.questions[name].kind == "number"}
    return {
        "decision": cast(shapes.Decision, decision.to_json(keyed=True, with_hidden=True)),
        "answers": usable,
        # Keep an answered question on screen while its answer counts, so that it can be changed.
        "asked": [name for name in _pack.questions if name in applicable or name in usable],
        "shown": {name: _pack.shown(name, float(value)) for name, value in numbers.items()},
    }


def _usable(answers: Mapping[str, Answer], pack: Pack) -> dict[str, Answer]:
    """Drop answers that this pack rejects, and the duration of any symptom that is now denied.

    A dropped answer counts as not assessed, which can never send a child home.
    """
    fields = pack.questions
    taken = {
        name: answer
        for name, answer in answers.items()
        if name in fields and not fields[name].error_for(answer)
    }
    values = pack.values(taken)
    denied = {name for name in taken if fields[name].is_duration and pack.is_ruled_out(name, values)}
    return {name: answer for name, answer in taken.items() if name not in denied}
