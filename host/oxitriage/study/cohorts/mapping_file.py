"""The mapping file: TOML that says how to make our columns from a cohort's own."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oxitriage.errors import BadInput
from oxitriage.files.tables import key
from oxitriage.files.tables.text import open_text

VERSION = 1
_MAX_CHARS = 1_000_000
_KINDS: dict[str, tuple[type, str]] = {
    "from": (str, "a column's name in quotes"),
    "unit": (str, "a unit in quotes"),
    "values": (dict, 'pairs such as { 1 = "yes", 2 = "no" }'),
    "missing": (list, "a list such as [99, 999]"),
    "when": (str, "a condition in quotes"),
}


@dataclass(frozen=True)
class Entry:
    """One new column: from a `source` column, or yes and no by a condition."""

    name: str
    source: str
    unit: str
    values: Mapping[str, str] | None
    missing: tuple[str, ...]
    when: str

    def mentions(self) -> list[str]:
        """Words that may be columns' names, to find the header by."""
        return [self.source] if self.source else re.findall(r"(?<=`)[^`]+(?=`)|[\w.]+", self.when)


def _cell(value: object, where: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, str | int | float):
        raise BadInput(f'{where} has a value that is not a number or text. Quote one with a dot: "1.5" = 2.')
    return str(value).strip()


def _entry(name: str, given: Any, file_name: str) -> Entry:
    where = f"{name} in {file_name}"
    given = {"from": given} if isinstance(given, str) else given
    if not isinstance(given, dict) or not (given.get("from") or (given.get("when") and len(given) == 1)):
        raise BadInput(f'{where} must be "COLUMN", {{ from = "COLUMN", ... }} or {{ when = "CONDITION" }}.')
    for option, value in given.items():
        if option not in _KINDS or (option == "when" and "from" in given):
            raise BadInput(f"{where} has {option!r}, but `from` goes only with unit, values and missing.")
        if not isinstance(value, _KINDS[option][0]):
            raise BadInput(f"{where}: {option} must be {_KINDS[option][1]}.")
    values = given.get("values")
    return Entry(
        name,
        given.get("from", ""),
        given.get("unit", ""),
        values and {cell: _cell(value, where) for cell, value in values.items()},
        tuple(_cell(value, where) for value in given.get("missing", ())),
        given.get("when", ""),
    )


def read_mapping(path: Path) -> list[Entry]:
    with open_text(path) as file:
        text = file.read(_MAX_CHARS + 1)
    if len(text) > _MAX_CHARS:
        raise BadInput(f"{path.name} is too long to be a mapping file.")
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"{path.name} is not a mapping file in TOML: {error}.") from None
    if (version := document.pop("version", None)) != VERSION:
        raise BadInput(
            f"{path.name} has mapping version {version}, and this oxitriage reads {VERSION}: upgrade it."
            if isinstance(version, int) and version > VERSION
            else f"{path.name} must start with version = {VERSION}."
        )
    columns = document.pop("columns", None)
    if document or not isinstance(columns, dict):
        raise BadInput(f"{path.name} must hold only its version and, under [columns], a line for each.")
    if len(set(map(key, columns)) - {""}) < len(columns):
        raise BadInput(f"{path.name} gives one column twice, or one with no name.")
    return [_entry(name, given, path.name) for name, given in columns.items()]
