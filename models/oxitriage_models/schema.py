"""Checks a document against `data/schema.json`.

The phone has no JSON Schema library, so this reads the keywords that our schema uses and no others. The
tests compare its verdicts with those of the `jsonschema` package.
"""

import json
import operator
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import Any

Schema = Mapping[str, Any]

_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
_BOUNDS = {
    "minimum": (operator.ge, "be at least {}"),
    "maximum": (operator.le, "be at most {}"),
    "exclusiveMinimum": (operator.gt, "be over {}"),
    "exclusiveMaximum": (operator.lt, "be under {}"),
}
_SIZES = {
    "minItems": (operator.ge, "have at least {} items"),
    "maxItems": (operator.le, "have at most {} items"),
    "maxProperties": (operator.le, "have at most {} entries"),
    "maxLength": (operator.le, "have at most {} characters"),
}
_KEYWORDS_OF_SIZE: dict[type, tuple[str, ...]] = {
    list: ("minItems", "maxItems"),
    dict: ("maxProperties",),
    str: ("maxLength",),
}


def quote(value: object) -> str:
    """Quote untrusted input for a message: truncated, and with no control characters."""
    try:
        text = json.dumps(value, ensure_ascii=False, default=repr)
    except (TypeError, ValueError, RecursionError):
        text = type(value).__name__
    text = "".join(letter if letter.isprintable() else "?" for letter in text[:61])
    return text if len(text) <= 60 else text[:57] + "..."


def nearest(word: str, known: Iterable[str]) -> str | None:
    """What a misspelt name was probably meant to be."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word[:64].lower(), list(known), n=1, cutoff=0.65)), None)


def _types(value: object) -> tuple[str, ...]:
    if type(value) in _TYPES:
        return (_TYPES[type(value)],)
    if isinstance(value, int | float) and abs(value) <= sys.float_info.max:
        return ("number", "integer") if value == int(value) else ("number",)
    return ()


def faults(value: Any, schema: Schema, definitions: Mapping[str, Schema], path: str = "") -> Iterator[str]:
    """Each schema violation, as a phrase that starts with its path."""
    place = path or "the document"
    if "$ref" in schema:
        yield from faults(
            value, reduce(operator.getitem, schema["$ref"].split("/")[2:], definitions), definitions, path
        )
    types = _types(value)
    if wanted := schema.get("type"):
        wanted = [wanted] if isinstance(wanted, str) else wanted
        if not any(name in wanted for name in types):
            yield f"{place} must be of type {' or '.join(wanted)}, not {quote(value)}"
            return
    if "enum" in schema and (isinstance(value, bool) or value not in schema["enum"]):
        yield f"{place} must be {' or '.join(map(quote, schema['enum']))}, not {quote(value)}"
    if "number" in types:
        for keyword, (holds, phrase) in _BOUNDS.items():
            if keyword in schema and not holds(value, schema[keyword]):
                yield f"{place} must {phrase.format(schema[keyword])}, not {quote(value)}"
    for keyword in _KEYWORDS_OF_SIZE.get(type(value), ()):
        holds, phrase = _SIZES[keyword]
        if keyword in schema and not holds(len(value), schema[keyword]):
            yield f"{place} must {phrase.format(schema[keyword])}"
    if isinstance(value, str) and "pattern" in schema and not re.fullmatch(schema["pattern"], value):
        yield f"{place} must be {schema['description']}, not {quote(value)}"
    if isinstance(value, list) and "items" in schema:
        for index, item in enumerate(value):
            yield from faults(item, schema["items"], definitions, f"{path}[{index}]")
    if isinstance(value, dict):
        yield from _object_faults(value, schema, definitions, path)
    for case in schema.get("allOf", ()):
        if not any(faults(value, case["if"], definitions)):
            yield from faults(value, case["then"], definitions, path)


def _object_faults(
    value: Mapping[str, Any], schema: Schema, definitions: Mapping[str, Schema], path: str
) -> Iterator[str]:
    place = path or "the document"
    properties = schema.get("properties", {})
    for name, member in value.items():
        if "propertyNames" in schema:
            yield from faults(name, schema["propertyNames"], definitions, f"a name in {place}")
        inner = properties.get(name, schema.get("additionalProperties", True))
        if inner is False:
            hint = f" (did you mean {suggestion}?)" if (suggestion := nearest(str(name), properties)) else ""
            yield f"{place} has an unknown entry {quote(name)}{hint}"
        elif inner is not True:
            yield from faults(member, inner, definitions, f"{path}.{name}" if path else name)
    for name in schema.get("required", ()):
        if name not in value:
            yield f"{place} lacks {quote(name)}"
