"""Parses what a health worker types into an answer."""

import re
import sys

import typer

from oxitriage.errors import BadInput
from oxitriage_models import Answer, Field, Message, Pack, ages, units

_AMOUNT = r"(-?\d+(?:[.,]\d+)?)\s*°?([^\d\s,]*)[\s,]*"
_MAX_REPLY_CHARS = 60
_YES_NO = {"y": True, "yes": True, "n": False, "no": False}


def show_text(text: str, *, end: str = "\n") -> None:
    typer.echo(text + end, err=True, nl=False)


def read_reply(prompt: str) -> str:
    """One line, trimmed and in lower case. Raises EOFError when there are no more."""
    show_text(prompt, end=" ")
    line = sys.stdin.readline(10_000)
    if not line or not sys.stdin.isatty():
        show_text("")
    if not line:
        raise EOFError
    return line.strip().lower()


def yes_or_no(question: str) -> bool | None:
    """None for Enter alone. Any other reply, such as one meant for the next question, is asked again."""
    while (reply := read_reply(f"{question} [y/n]")) and reply not in _YES_NO:
        pass
    return _YES_NO.get(reply)


def hint(field: Field, pack: Pack) -> str:
    if field.kind == "yes_no":
        return "y/n"
    if field.kind == "choice":
        return "/".join(_choices(field, pack))
    return "as in 20 d, 14 m or 3 y" if field.name == "age_days" else field.unit or "a number"


def _choices(field: Field, pack: Pack) -> dict[str, str]:
    return {Message(f"choice.{field.name}.{name}").text(pack.english).lower(): name for name in field.choices}


def _amount(field: Field, number: str, typed_unit: str) -> float:
    if not typed_unit and field.name == "age_days":
        raise BadInput("Add d, w, m or y, for days, weeks, months or years.")
    matching = [unit for unit in units.alternatives(field.unit) if unit.lower().startswith(typed_unit)]
    # "m" is months for an age, but could be metres for an arm.
    if not matching or (typed_unit, matching[0]) == ("m", "mm"):
        raise BadInput(f"Give it in {' or '.join(units.alternatives(field.unit)) or 'figures alone'}.")
    return float(units.convert(float(number.replace(",", ".")), given=matching[0], wanted=field.unit))


def _number(field: Field, reply: str) -> float:
    """An amount in any unit of the field's quantity. Only a time can have parts, as in "1 y 3 m"."""
    parts = re.findall(_AMOUNT, reply) if len(reply) <= _MAX_REPLY_CHARS else []
    has_parts = len(parts) > 1 and field.unit == "days" and all(unit for _, unit in parts)
    if not (len(parts) == 1 or has_parts) or re.sub(_AMOUNT, "", reply):
        raise BadInput("Type a number.")
    total = round(sum(_amount(field, *part) for part in parts), 6)
    if field.name == "age_days" and total == 0 and not any(unit.startswith("d") for _, unit in parts):
        raise BadInput("Give a young baby's age in days.")  # "0 years" is any baby, and not a newborn.
    return ages.whole_days(total) if field.name == "age_days" else total


def parse_reply(field: Field, reply: str, pack: Pack) -> Answer:
    """Parse a reply. Raises BadInput with what to type instead."""
    if field.kind == "number":
        number = _number(field, reply)
        if field.error_for(number):
            span = "{lowest} to {highest}".format(**field.span())
            raise BadInput(f"That is not possible: it must be {'a whole number ' * field.whole}from {span}.")
        return number
    options: dict[str, Answer] = {**_YES_NO} if field.kind == "yes_no" else {**_choices(field, pack)}
    matches = {answer for word, answer in options.items() if word.startswith(reply)}
    if reply not in options and len(matches) != 1:
        raise BadInput(f"Type one of {hint(field, pack)}.")
    return options.get(reply, next(iter(matches)))
