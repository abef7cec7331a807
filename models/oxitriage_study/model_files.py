"""Writes a model file so that people can read it, and a change to it makes a small diff."""

import json
import re
import textwrap
from typing import Any

_WIDTH = 110


def one_line(text: str) -> str:
    """A user's text as a model file can hold it, with no control character or placeholder."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f{}]", " ", text)[:200]


def to_text(value: Any, indent: str = "", *, used: int = 0) -> str:
    """JSON in which whatever fits on a line stays on it."""
    flat, inner = json.dumps(value, ensure_ascii=False, allow_nan=False), indent + "  "
    if len(indent) + used + len(flat) < _WIDTH or not isinstance(value, dict | list):
        return flat
    if isinstance(value, dict):
        keys = [json.dumps(key) + ": " for key in value]
        members = (
            key + to_text(item, inner, used=len(key)) for key, item in zip(keys, value.values(), strict=True)
        )
    elif all(isinstance(item, int | float) for item in value):
        rows = textwrap.fill(flat[1:-1], _WIDTH, initial_indent=inner, subsequent_indent=inner)
        return f"[\n{rows}\n{indent}]"
    else:
        members = (to_text(item, inner) for item in value)
    return flat[0] + "\n" + ",\n".join(inner + member for member in members) + f"\n{indent}{flat[-1]}"
