"""Strict parsing and validation for the hub's versioned JSON formats."""

import gc
import json
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json, to_json

from oxitriage.errors import BadInput
from oxitriage.hub.errors import first_validation_error

MAX_DEPTH = 16


class StrictModel(BaseModel):
    """An immutable model with no type coercion: "false" is not a boolean, and "98" is not a number."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)


ModelT = TypeVar("ModelT", bound=StrictModel)


def parse(text: str | bytes, *, what: str) -> Any:
    with suppress(ValueError):
        return from_json(text)  # Quick, but its errors do not say enough, and it refuses half of a character.
    try:
        return json.loads(text)
    except RecursionError:
        raise BadInput(f"{what} is nested deeper than {MAX_DEPTH} levels.") from None
    except json.JSONDecodeError as error:
        raise BadInput(f"{what} is not valid JSON at line {error.lineno}, column {error.colno}.") from None
    except ValueError:
        raise BadInput(f"{what} is not UTF-8 text, or holds a number with thousands of digits.") from None


def require_format(document: object, name: str, *, what: str, newest: int = 1) -> None:
    if not isinstance(document, dict) or document.get("format") != name:
        raise BadInput(f'{what} lacks "format": "{name}".')
    version = document.get("format_version")
    if isinstance(version, int) and version > newest:
        raise BadInput(f"{what} is in a newer version of its format than this hub reads: update the hub.")


def _require_shallow(document: object, *, what: str) -> None:
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        if not (level := gc.get_referents(*level)):  # The members of every list and dict, at C's speed.
            return
    raise BadInput(f"{what} is nested deeper than {MAX_DEPTH} levels.")


def canonical(document: object, *, what: str) -> str:
    """Canonical JSON (sorted keys, no spaces), so that equal documents have equal digests."""
    _require_shallow(document, what=what)
    try:
        return json.dumps(document, sort_keys=True, separators=(",", ":"), allow_nan=False)
    except ValueError:
        raise BadInput(f"{what} holds a number that is not finite.") from None


def compact(document: object, *, what: str) -> str:
    """JSON with the same limits as `canonical`, in any key order. It is quicker."""
    _require_shallow(document, what=what)
    try:
        text = to_json(document).decode()
    except ValueError:
        raise BadInput(f"{what} does not follow its format (it holds half of a character).") from None
    return canonical(document, what=what) if "NaN" in text or "Infinity" in text else text


def validated(kind: type[ModelT], text: str, *, what: str) -> ModelT:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise BadInput(f"{what} does not follow its format ({first_validation_error(error)}).") from None


def read(kind: type[ModelT], text: str | bytes, name: str, *, what: str) -> ModelT:
    """Parse and validate a small document of the format `name`."""
    document = parse(text, what=what)
    require_format(document, name, what=what)
    return validated(kind, canonical(document, what=what), what=what)
