"""The mapping file, which gives a DHIS2 server's IDs for the hub's sites and counts."""

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import combinations
from pathlib import Path
from typing import Any, Self

from oxitriage.errors import BadInput
from oxitriage.files.tables.text import open_text
from oxitriage.hub.names import folded
from oxitriage.hub.reports.counting import AGES, SEXES, Cell
from oxitriage.hub.reports.indicators import NAMES, PARTS, Part

FORMAT, VERSION = "oxitriage-dhis2", 1
UID = "[A-Za-z][A-Za-z0-9]{10}"

_MAX_CHARS = 1_000_000
_KEYS = {"format", "format_version", "data_set", "attribute_option_combo", "sites", "counts"}


@dataclass(frozen=True)
class Count:
    """One part of an indicator, in some ages and sexes, and the place in DHIS2 where it goes."""

    name: str
    """As the file spells it, such as "pneumonia denominator female"."""
    indicator: str
    part: Part
    ages: tuple[str, ...]
    sexes: tuple[str, ...]
    data_element: str
    option_combo: str | None

    @classmethod
    def read(cls, name: str, target: str) -> Self:
        indicator, *words = name.split() or [""]
        _require_among(indicator, NAMES, "indicator")
        for word in words:
            _require_among(word, (*PARTS, *AGES, *SEXES), "part, age band or sex")
        part, *more_parts = [part for part in PARTS if part in words] or [PARTS[0]]
        if more_parts:
            raise ValueError(f"{name!r} names more than one of {', '.join(PARTS)}")
        if not (ids := re.fullmatch(rf"({UID})(?:\.({UID}))?", target)):
            raise ValueError(
                f"{name!r} needs a data element's ID of 11 letters and digits, "
                "and may add a dot and a category option combo's"
            )
        ages, sexes = (tuple(filter(words.__contains__, bands)) or bands for bands in (AGES, SEXES))
        return cls(name, indicator, part, ages, sexes, ids[1], ids[2])

    def holds(self, cell: Cell) -> bool:
        return cell.age in self.ages and cell.sex in self.sexes


@dataclass(frozen=True)
class Dhis2Mapping:
    data_set: str
    attribute_option_combo: str | None
    org_units: Mapping[str, str]
    """By folded site name. It is empty for a site that is left out on purpose."""
    counts: list[Count]

    def org_unit(self, site: str) -> str:
        return self.org_units.get(folded(site), "")


def _require_among(word: str, known: Collection[str], what: str) -> None:
    if word not in known:
        near = get_close_matches(word, known, n=1) or known
        raise ValueError(f"there is no {what} called {word[:60]!r} (try {', '.join(near)})")


def _text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{name!r} must be one name in quotes, = and an ID in quotes")
    return value.strip()


def _id(value: object, name: str) -> str:
    if (text := _text(value, name)) and not re.fullmatch(UID, text):
        raise ValueError(f"{name!r} needs an ID of 11 letters and digits")
    return text


def _section(document: Mapping[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(section := document.get(name), dict):
        raise ValueError(f"it has no section [{name}]")
    return section


def _org_units(document: Mapping[str, Any]) -> dict[str, str]:
    sites = _section(document, "sites")
    org_units = {folded(site): _id(unit, site) for site, unit in sites.items()}
    if len(org_units) < len(sites):
        raise ValueError("it gives one site twice")
    if not any(org_units.values()):
        raise ValueError("no site under [sites] has an organisation unit's ID")
    return org_units


def _counts(document: Mapping[str, Any]) -> list[Count]:
    """Two values for one place would overwrite each other, or be refused together."""
    targets = {name: _text(target, name) for name, target in _section(document, "counts").items()}
    counts = [Count.read(name, target) for name, target in targets.items() if target]
    if not counts:
        raise ValueError("no line under [counts] has a data element's ID")
    for one, other in combinations(counts, 2):
        combos = one.option_combo, other.option_combo
        if one.data_element == other.data_element and (None in combos or combos[0] == combos[1]):
            raise ValueError(f"{one.name!r} and {other.name!r} go to the same place")
    return counts


def _mapping(document: Mapping[str, Any]) -> Dhis2Mapping:
    version = document.get("format_version")
    if document.get("format") != FORMAT or type(version) is not int or version < 1:
        raise ValueError(f'it must start with format = "{FORMAT}" and format_version = {VERSION}')
    if version > VERSION:
        raise ValueError(f"it is in version {version} of its format, so update oxitriage")
    for key in document:
        _require_among(key, sorted(_KEYS), "setting")
    if not (data_set := _id(document.get("data_set", ""), "data_set")):
        raise ValueError("data_set needs the ID of a monthly data set")
    attribute = _id(document.get("attribute_option_combo", ""), "attribute_option_combo")
    return Dhis2Mapping(data_set, attribute or None, _org_units(document), _counts(document))


def read_mapping(path: Path) -> Dhis2Mapping:
    if not path.exists():
        raise BadInput(f"There is no {path}: `oxitriage export dhis2-mapping` writes one for you to fill in.")
    with open_text(path) as file:
        text = file.read(_MAX_CHARS + 1)
    if len(text) > _MAX_CHARS:
        raise BadInput(f"{path.name} is too long to be a mapping file.")
    try:
        return _mapping(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path.name} cannot be used as a DHIS2 mapping: {error}.") from None
