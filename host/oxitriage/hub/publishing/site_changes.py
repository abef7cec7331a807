"""A site's own changes over the programme's pack.

A pack is taken apart into settings, each named by its path. A site replaces some, and inherits the rest. It
cannot remove one: a setting that it unsets follows the programme again.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter

from oxitriage.hub.publishing.pack_changes import TIED_TO_COEFFICIENTS, WEATHER_MODEL, is_silent
from oxitriage_models import Pack, load_pack

Path = tuple[str, ...]
Settings = Mapping[Path, Any]

SILENT: Path = ("silent",)
"""A silent study, as one setting, so that it covers models that are added later."""
WEATHER: Path = ("models", WEATHER_MODEL, "weather")

_IDENTITY = ("format", "format_version", "name", "version")
_MODEL_DEFAULTS = {"on": True, "advise_only": False, "hide_score": False}
_SETTINGS_WITH_PARTS = ("thresholds", "costs", "guidance")
_STORED = TypeAdapter(list[tuple[Path, Any]])


def _parts(path: Path, value: Any) -> Iterator[tuple[Path, Any]]:
    """An entry of the protocol stays whole: one pack's doses must never meet another's tablet strength."""
    match path:
        case ("models", _, key):
            is_divided = key in _SETTINGS_WITH_PARTS
        case _:
            is_divided = len(path) < (2 if path[:1] == ("limits",) else 3)
    if is_divided and isinstance(value, dict):
        for key, part in value.items():
            yield from _parts((*path, key), part)
    else:
        yield path, value


def _hides_a_score(path: Path) -> bool:
    return path[:1] + path[2:] == ("models", "hide_score")


def settings_of(pack: Pack) -> dict[Path, Any]:
    document = {key: value for key, value in pack.document.items() if key not in _IDENTITY}
    document["models"] = {entry["model"]["name"]: _MODEL_DEFAULTS | entry for entry in document["models"]}
    silent = is_silent(pack)
    return {path: value for path, value in _parts((), document) if not (silent and _hides_a_score(path))} | (
        {SILENT: True} if silent else {}
    )


def _pack_of(settings: Settings, like: Pack) -> Pack:
    document = {key: like.document[key] for key in _IDENTITY}
    for (*parents, key), value in settings.items():
        node = document
        for parent in parents:
            node = node.setdefault(parent, {})
        node[key] = value
    hidden = {"hide_score": True} if document.pop("silent", False) else {}
    # The programme may have dropped a model that a site has settings for.
    entries = [entry | hidden for entry in document.get("models", {}).values() if "model" in entry]
    return load_pack(document | {"models": entries})


def _replaced_models(before: Settings, after: Settings) -> set[str]:
    models = (path for path in after if path[0] == "models" and path[2] == "model")
    return {path[1] for path in models if after[path] != before.get(path)}


def _untied(settings: Settings, models: set[str]) -> dict[Path, Any]:
    """Without these models' thresholds and recalibrations, which were chosen for other coefficients."""
    return {
        path: value
        for path, value in settings.items()
        if not (path[0] == "models" and path[1] in models and path[2] in TIED_TO_COEFFICIENTS)
    }


def _inherited(programme: Pack, own: Settings) -> dict[Path, Any]:
    settings = settings_of(programme)
    return _untied(settings, _replaced_models(settings, own))


def applied(own: Settings, programme: Pack) -> Pack:
    return _pack_of({**_inherited(programme, own), **own}, programme) if own else programme


def needed_for(wanted: Pack, programme: Pack, own: Settings) -> dict[Path, Any]:
    """The site's changes that give this pack. One that it keeps is its own even if the programme agrees."""
    settings = settings_of(wanted)
    inherited = _inherited(programme, settings)
    # The programme's silent study covers these up, and they apply again when it ends.
    covered = {path: value for path, value in own.items() if _hides_a_score(path) and is_silent(programme)}
    return covered | {
        path: value
        for path, value in settings.items()
        if value != inherited.get(path) or (path in own and own[path] == value)
    }


def carried_over(own: Settings, old_programme: Pack, new_programme: Pack) -> dict[Path, Any]:
    """The changes that outlive a change to the programme's pack."""
    replaced = _replaced_models(settings_of(old_programme), settings_of(new_programme))
    return _untied(own, replaced - _replaced_models({}, own))


def describe(own: Settings) -> list[str]:
    """Each change by the name that `hub publish` gives it, with its value if that is short."""
    lines = []
    for path, value in own.items():
        name = ".".join(path[1:] or path)
        if path == WEATHER and value:
            lines.append(f"weather to {value[-1]['date']}")
        else:
            lines.append(name if isinstance(value, dict | list) else f"{name} = {value}")
    return lines


def to_text(own: Settings) -> str | None:
    return json.dumps(list(own.items()), separators=(",", ":")) if own else None


def from_text(text: str | None) -> dict[Path, Any]:
    return dict(_STORED.validate_json(text or "[]"))
