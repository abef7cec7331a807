"""One thing that can be known about a child: its kind, its unit, and the values that it can take."""

import numbers
import re
from typing import Any, NamedTuple

from oxitriage_models.arithmetic import MISSING, Number, is_known, where
from oxitriage_models.conditions import ALWAYS, Condition, read_condition
from oxitriage_models.documents import Document
from oxitriage_models.errors import ModelError
from oxitriage_models.messages import Message
from oxitriage_models.schema import quote

Answer = bool | float | str


class Field(NamedTuple):
    """A question of the rules or an input of a model. Yes is 1, no is 0, and a choice is its position."""

    name: str
    kind: str
    unit: str = ""
    range: tuple[float, float] = (0, 1)
    usual: tuple[float, float] = (0, 1)
    choices: tuple[str, ...] = ()
    decimals: int = 0
    whole: bool = False
    reference: float = 0
    """The baseline from which this input's contribution to a risk is measured."""
    same_as: str | None = None
    """The question that gives this input, in another unit."""
    section: str = "further"
    ask_when: Condition = ALWAYS
    asked: bool = True
    """If not, the app or the calling program sets it."""
    optional: bool = False
    needed_when: Condition = ALWAYS
    """Where this does not hold, the question is optional."""
    needs_equipment: bool = False
    """A visit can be finished without it, though never as home care."""
    is_duration: bool = False
    """Days of a symptom: above zero, it contradicts a "no" to that symptom."""

    @classmethod
    def read(cls, name: str, document: Document) -> "Field":
        entries: dict[str, Any] = dict(document)
        entries |= {key: read_condition(document.get(key)) for key in ("ask_when", "needed_when")}
        entries["decimals"] = int(document.get("decimals", 0))
        entries["choices"] = choices = tuple(document.get("choices", ()))
        entries["range"] = lowest, highest = tuple(document.get("range", (0, max(1, len(choices) - 1))))
        entries["usual"] = low, high = tuple(document.get("usual", (lowest, highest)))
        entries.setdefault("reference", (low + high) / 2 if document["kind"] == "number" else 0)
        field = cls(name, **entries)
        if not (lowest <= low < high <= highest and lowest <= field.reference <= highest):
            raise ModelError(f"The range of {name} must rise, and hold its usual range and its reference.")
        return field

    def is_impossible(self, value: Number) -> Number:
        outside = (value < self.range[0]) | (value > self.range[1])
        return outside | (value % 1 > 0) if self.whole else outside

    def is_unusual(self, value: Number) -> Number:
        return (value < self.usual[0]) | (value > self.usual[1])

    def error_for(self, answer: object) -> Message | None:
        """The error message if the answer is invalid, or else None."""

        def error(key: str, **more: str) -> Message:
            return Message(key, field=self.name, value=quote(answer), **more)

        if self.kind == "yes_no":
            return None if isinstance(answer, bool) else error("refusal.not_yes_no")
        if self.kind == "choice":
            if isinstance(answer, str) and answer in self.choices:
                return None
            return error("refusal.not_a_choice", choices=", ".join(self.choices))
        if isinstance(answer, bool) or not isinstance(answer, numbers.Real) or not is_known(answer):
            return error("refusal.not_a_number")
        if not self.range[0] <= answer <= self.range[1] or self.is_impossible(answer):  # type: ignore[operator]
            return error("refusal.not_whole" if self.whole else "refusal.impossible", **self.span())
        return None

    def span(self) -> dict[str, str]:
        """The range, as a message's values."""
        return {"lowest": f"{self.range[0]:g}", "highest": f"{self.range[1]:g} {self.unit}".strip()}

    def number(self, answer: Answer) -> float:
        return float(self.choices.index(answer) if isinstance(answer, str) else answer)

    def position_of(self, text: str) -> float | None:
        """Which choice a cohort's cell means, if any."""
        name = text if text in self.choices or not can_be_named(text) else as_name(text)
        return self.number(name) if name in self.choices else None

    def encode(self, value: Number) -> dict[str, Number]:
        """The value under its name. A choice is also one-hot encoded, under each "name=choice"."""
        flags = {
            f"{self.name}={choice}": where(is_known(value), 1.0 * (value == position), MISSING)
            for position, choice in enumerate(self.choices)
        }
        return {self.name: value, **flags}

    def wording_keys(self) -> list[str]:
        if not self.asked:
            return [f"label.{self.name}"]
        choices = [f"choice.{self.name}.{choice}" for choice in self.choices]
        return [f"label.{self.name}", f"question.{self.name}", *choices]


def read_fields(documents: Document) -> dict[str, Field]:
    return {name: Field.read(name, document) for name, document in documents.items()}


_SYMBOLS = str.maketrans(
    {"%": " pct", "+": " plus ", "<": " lt ", ">": " gt ", "=": " eq ", "≤": " lt eq ", "≥": " gt eq "}
)


def _slug(text: str) -> str:
    """Spell symbols out, so that "<12" and ">12", or "+" and "+++", get different names."""
    text = re.sub(r"(?<![\w ]) *-(?=[0-9])|(?<=\w)-$", " minus ", text.strip().lower())
    return re.sub(r"[^a-z0-9]+", "_", text.translate(_SYMBOLS)).strip("_")


def can_be_named(text: str) -> bool:
    return bool(_slug(text))


def as_name(text: str) -> str:
    """A column's heading or one of its values as a model file names it: "the_gambia" for "The Gambia"."""
    name = _slug(text)[:40]
    return name if name[:1].isalpha() else f"n{name}"


def field_of(name: str) -> str:
    """The field behind a name in a condition or a term: "sex" for "sex=male"."""
    return name.partition("=")[0]


def names_a_number(name: str) -> bool:
    """Whether `as_name` made this name from a number."""
    return bool(re.fullmatch(r"(n|minus_)[0-9_]+", name))
