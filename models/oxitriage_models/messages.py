"""Every message is a key with values, so that it can be translated."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from oxitriage_models.documents import shipped
from oxitriage_models.errors import ModelError

Wording = Mapping[str, str]

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Message:
    """A key into a message file, and a value for each {placeholder}: text, or a list of messages.

    Numbers are already text, rounded so that they stay on their side of every limit.
    """

    __slots__ = ("key", "values")

    def __init__(self, key: str, /, **values: "str | tuple[Message, ...]") -> None:
        self.key = key
        self.values = values

    def __repr__(self) -> str:
        return f"Message({self.key!r}, **{self.values!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.key, self.values) == (other.key, other.values)

    def __hash__(self) -> int:
        return hash(self.key)

    def text(self, wording: Wording | None = None) -> str:
        words = english() if wording is None else wording

        def fill(placeholder: re.Match[str]) -> str:
            value = self.values.get(placeholder[1], placeholder[0])
            if isinstance(value, str):
                return value
            return words["list.separator"].join(item.text(words) for item in value)

        return _PLACEHOLDER.sub(fill, words[self.key])

    def to_json(self) -> dict[str, Any]:
        values = {
            name: value if isinstance(value, str) else [item.to_json() for item in value]
            for name, value in self.values.items()
        }
        return {"key": self.key, "values": values}


@cache
def english() -> Wording:
    wording: Wording = shipped("messages/en")
    return wording


def labels(fields: Iterable[str]) -> tuple[Message, ...]:
    return tuple(Message(f"label.{name}") for name in fields)


def require_wording(keys: Iterable[str], wording: Wording, *, owner: str) -> None:
    """Check at load time that every key has wording, so that none fails during a visit."""
    if missing := [key for key in keys if key not in wording]:
        raise ModelError(f"{owner} has no English wording for {', '.join(missing[:5])}.")


def format_number(
    value: float, limits: Iterable[float] = (), *, decimals: int = 0, down: bool = False
) -> str:
    """Format a number, adding decimals until rounding no longer moves it across any limit."""
    limits = tuple(limits)
    for places in range(decimals, 9):
        rounded = round(value, places) + 0.0  # No "-0".
        if down and rounded > value:
            rounded = round(rounded - 10**-places, places)
        if all((rounded < limit, rounded > limit) == (value < limit, value > limit) for limit in limits):
            return f"{rounded:.{places}f}"
    return repr(value)


def percent(probability: float, limits: Iterable[float] = ()) -> str:
    """Format a probability in percent, never rounding across a limit or to 0 or 100."""
    value, *edges = (round(100 * share, 8) for share in (probability, 0, 1, *limits))
    return format_number(value, edges, decimals=1 if value < 10 else 0)
