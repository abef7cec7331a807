"""The facts: JSON objects that never change. docs/engineer/history.md describes each kind.

Unknown kinds and keys are kept and not read, so that a newer phone loses nothing at an older hub.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from typing import Any

from oxitriage.errors import BadInput

Fact = dict[str, Any]
Test = Callable[[Any], bool]

ID = r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
MAX_TEXT = 200
MAX_NOTE = 2000
MAX_ORDER = 2**52  # JavaScript's integers are exact to twice this.
YEARS = range(1900, 9001)  # Wide enough for any reset clock, and safe for date arithmetic.
MAX_CLOCK_ERROR_S = 900 * 365 * 86400
LAB_RESULTS = {
    "malaria_lab": ("positive", "negative"),
    "stool_lab": ("viral", "other"),
    "ebola_lab": ("positive", "negative"),
}

_match_id = re.compile(ID).fullmatch


def _is_id(value: Any) -> bool:
    return isinstance(value, str) and _match_id(value) is not None


def _is_ids(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_id, value))


def _is_bool(value: Any) -> bool:
    return isinstance(value, bool)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= MAX_TEXT


def _is_note(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= MAX_NOTE


def _is_date(value: Any) -> bool:
    try:
        return bool(date.fromisoformat(value).isoformat() == value)
    except (TypeError, ValueError):
        return False


def _is_time(value: Any) -> bool:
    try:
        time = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return False
    return time.tzinfo is not None and time.year in YEARS


def _one_of(*choices: str) -> Test:
    return lambda value: value in choices


def _or_null(test: Test) -> Test:
    return lambda value: value is None or test(value)


DETAILS: dict[str, Test] = {
    "name": _is_text,
    "sex": _one_of("female", "male"),
    "born_on": _is_date,
    "born_on_estimated": _is_bool,
    "caregiver": _is_text,
    "telephone": _is_text,
    "village": _is_text,
}
NEWS: dict[str, Test] = {
    "known_on": _is_date,
    "admitted": _one_of("no", "at_once", "later"),
    "admitted_on": _is_date,
    "stayed_over_24h": _is_bool,
    "admission_refused": _is_bool,
    "transferred": _is_bool,
    "died": _is_bool,
    "died_on": _is_date,
}

# A key's test, or the tests of an object's keys. An absent key is tested as null.
Shape = Mapping[str, "Test | Shape"]

_ENVELOPE: Shape = {
    "id": _is_id,
    "kind": _is_text,
    "child": _is_id,
    "visit": _or_null(_is_id),
    "author": {"role": _one_of("worker", "office", "hub"), "name": _is_text},
    "at": _is_time,
    "order": lambda value: type(value) is int and abs(value) <= MAX_ORDER,
    "replaces": _or_null(_is_ids),
    "note": _or_null(_is_note),
}
_KINDS: dict[str, Shape] = {
    "details": {
        "details": {name: _or_null(test) for name, test in DETAILS.items()},
        "repeated": _or_null(lambda value: isinstance(value, list)),
    },
    "visit": {"visit": _is_id, "record": {"started_at": _is_time, "consent": _is_bool, "answers": {}}},
    "call": {"visit": _is_id, "result": _one_of("reached", "no_answer", "unreachable")},
    "arrival": {"visit": _is_id, "arrived": _is_bool, "arrived_on": _or_null(_is_date)},
    "counter_referral": {
        "visit": _is_id,
        "result": _or_null(_is_note),
        "instructions": _or_null(_is_note),
        "due_on": _or_null(lambda value: _is_date(value) and date.fromisoformat(value).year in YEARS),
    },
    "done": {"visit": _is_id, "of": _is_id},
    "news": {"visit": _is_id, "news": {name: _or_null(test) for name, test in NEWS.items()}},
    "lab": {"visit": _is_id, "test": _one_of(*LAB_RESULTS)},
    "move": {"visit": _is_id, "to": _is_id},
    "merge": {"visit": lambda value: value is None, "into": _is_id},
    "retraction": {"replaces": _is_ids},
    "clock": {
        "facts": _is_ids,
        "error_s": _or_null(lambda value: type(value) is int and abs(value) <= MAX_CLOCK_ERROR_S),
    },
}


def _require(value: Any, shape: Shape, path: str = "") -> None:
    if not isinstance(value, dict):
        raise BadInput(f"The fact does not follow its format ({path[:-1] or 'it'} must be an object).")
    for key, test in shape.items():
        if not callable(test):
            _require(value.get(key), test, f"{path}{key}.")
        elif not test(value.get(key)):
            raise BadInput(f"The fact does not follow its format ({path}{key} is missing or wrong).")


def check(fact: Any) -> Fact:
    """Return the fact if every part that `read` uses is well formed. The error never quotes a value."""
    _require(fact, _ENVELOPE)
    _require(fact, _KINDS.get(fact["kind"], {}))
    if fact["kind"] == "lab":
        _require(fact, {"result": _or_null(_one_of(*LAB_RESULTS[fact["test"]]))})
    return dict(fact)


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    """Each fact once, oldest first."""
    return sorted({fact["id"]: fact for fact in facts}.values(), key=lambda fact: (fact["order"], fact["id"]))


def next_order(at: datetime, seen: Iterable[Fact]) -> int:
    """A hybrid logical clock: a fact sorts after all that its author had seen, however wrong her clock is."""
    return max([round(at.timestamp() * 1000), *(min(fact["order"] + 1, MAX_ORDER) for fact in seen)])


def replaced_ids(facts: Iterable[Fact]) -> set[str]:
    """The facts that were corrected or retracted. That is final: to undo it, state the fact again."""
    return {target for fact in facts for target in fact.get("replaces") or ()}
