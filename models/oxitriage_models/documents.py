"""Reads JSON within limits, and checks a model file's or pack's version and schema. Nothing in it is run."""

import json
import pkgutil
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from oxitriage_models.errors import ModelError
from oxitriage_models.schema import faults, quote

Document = Mapping[str, Any]
Pairs = list[tuple[str, Any]]

FORMAT_VERSIONS = {"model": 1, "pack": 2}
MAX_BYTES = 4_000_000
MAX_DEPTH = 24


def shipped(name: str) -> Any:
    """A fresh copy of one of the package's data files."""
    return json.loads(pkgutil.get_data("oxitriage_models", f"data/{name}.json") or b"")


def _unique_keys(pairs: Pairs) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ModelError(f"The file gives {quote(name)} twice.")
    return entries


def parse(text: str | bytes, *, objects: Callable[[Pairs], Any] = _unique_keys) -> Any:
    if len(text) > MAX_BYTES:
        raise ModelError(f"The file is larger than the limit of {MAX_BYTES // 1_000_000} MB.")
    if not text.strip():
        raise ModelError("The file is empty.")
    try:
        return json.loads(text, object_pairs_hook=objects)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ModelError(f"The file is not valid JSON at {place}: {error.msg.lower()}.") from None
    except UnicodeDecodeError:
        raise ModelError("The file is not UTF-8 text.") from None
    except ValueError:
        raise ModelError("The file holds a number with thousands of digits.") from None
    except RecursionError:
        raise ModelError(f"The file is nested deeper than {MAX_DEPTH} levels.") from None


def _check_depth(document: object) -> None:
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH):
        members = (parent.values() if isinstance(parent, dict) else parent for parent in level)
        level = [item for items in members for item in items if isinstance(item, dict | list)]
    if level:
        raise ModelError(f"The file is nested deeper than {MAX_DEPTH} levels.")


@cache
def _definitions() -> Any:
    return shipped("schema")["$defs"]


def require_schema(document: Document, definition: str, *, where: str) -> None:
    _check_depth(document)
    if fault := next(faults(document, _definitions()[definition], _definitions()), None):
        raise ModelError(f"In {where}, {fault}.")


def identified(source: str | bytes | Document, kind: str) -> Document:
    """The document of a "model" or a "pack", of a version that can be read."""
    document = parse(source) if isinstance(source, str | bytes) else source
    if not isinstance(document, dict) or document.get("format") != f"oxitriage-{kind}":
        raise ModelError(f'This is not a {kind} file: it lacks "format": "oxitriage-{kind}".')
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSIONS[kind]:
        raise ModelError(
            f"This {kind} file has format version {quote(version)}, and this oxitriage reads up to "
            f"{FORMAT_VERSIONS[kind]}: update oxitriage."
        )
    return document


def checked(source: str | bytes | Document, kind: str) -> Document:
    """The same, once it is known to fit the schema."""
    document = identified(source, kind)
    require_schema(document, kind, where=f"the {kind} file")
    return document
