"""A supervisor's changes to the newest pack. Anything not named is unchanged."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from oxitriage.errors import BadInput
from oxitriage.hub.languages import _
from oxitriage_models import Model, Pack, load_model, load_pack
from oxitriage_models.documents import parse
from oxitriage_models.model import ADMISSION

ScoreMode = Literal["decide", "advise", "hide"]

WEATHER_MODEL = "diarrhoea-viral"
_WEATHER_DAYS = 4000  # The pack schema's limit.
TIED_TO_COEFFICIENTS = ("recalibration", "thresholds")


def read_pack_or_model(text: bytes) -> Pack | Model:
    document = parse(text)
    kind = document.get("format") if isinstance(document, dict) else None
    if kind == "oxitriage-signed":
        raise BadInput(
            _("This file is already signed for phones: to use an earlier pack, go back to its version.")
        )
    return load_model(document) if kind == "oxitriage-model" else load_pack(text)


@dataclass(frozen=True)
class PackChange:
    files: Sequence[Pack | Model] = ()
    """Models to put in, and at most one pack to start from in place of the newest."""
    limits: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    """By paths such as "admission.thresholds.refer". None takes a setting away."""
    weather: Sequence[Mapping[str, Any]] = ()
    keeps_weather: bool = True
    """Whether new days are added to the pack's, or replace them."""
    hide_score: bool | None = None
    admission_score: ScoreMode | None = None
    hospital: str | None = None
    """The referral hospital. An empty name takes it away."""

    def __call__(self, newest: Pack) -> Pack:
        base_packs = [file for file in self.files if isinstance(file, Pack)] or [newest]
        if len(base_packs) > 1:
            raise BadInput(_("Give one whole pack at most."))
        document = copy.deepcopy(dict(base_packs[0].document))
        entries = {entry["model"]["name"]: entry for entry in document["models"]}
        # Keep a silent study's scores hidden unless the change says otherwise, even if a file omits the
        # setting.
        hide_score = (is_silent(newest) or None) if self.hide_score is None else self.hide_score
        for model in (file for file in self.files if isinstance(file, Model)):
            kept = {k: v for k, v in entries.get(model.name, {}).items() if k not in TIED_TO_COEFFICIENTS}
            entries[model.name] = kept | {"model": model.document, "on": True}
        for path, value in self.settings.items():
            _set(entries, path, value)
        if self.weather:
            entry = _entry(entries, WEATHER_MODEL)
            earlier = entry.get("weather", ()) if self.keeps_weather else ()
            days = {day["date"]: day for day in (*earlier, *self.weather)}
            entry["weather"] = [days[day] for day in sorted(days)[-_WEATHER_DAYS:]]
        if hide_score is not None:
            entries = {name: entry | {"hide_score": hide_score} for name, entry in entries.items()}
        if mode := self.admission_score:
            if hide_score and mode != "hide":
                raise BadInput(_("A silent study hides every score: end it to show the admission score."))
            _entry(entries, ADMISSION).update(advise_only=mode == "advise", hide_score=mode == "hide")
        limits = {**document.get("limits", {}), **self.limits}
        document["limits"] = {rule: limit for rule, limit in limits.items() if limit is not None}
        if self.hospital is not None:
            document["hospital"] = " ".join(self.hospital.split())
        if not document.get("hospital"):
            document.pop("hospital", None)
        return load_pack(document | {"models": list(entries.values())})

    def describe(self) -> str:
        parts = [
            f"{f.name} version {f.version}" if isinstance(f, Model) else "a whole pack" for f in self.files
        ]
        for name, value in {**self.limits, **self.settings}.items():
            parts.append(name if isinstance(value, dict | list) else f"{name} = {value}")
        parts += [f"weather to {max(day['date'] for day in self.weather)}"] if self.weather else []
        parts += [] if self.hide_score is None else ["scores hidden" if self.hide_score else "scores shown"]
        parts += [f"admission score: {self.admission_score}"] if self.admission_score else []
        parts += [] if self.hospital is None else [f"hospital = {self.hospital or None}"]
        return ", ".join(parts) or "no change"


def is_silent(pack: Pack) -> bool:
    return bool(pack.models) and all(model.hide_score for model in pack.models)


def _entry(entries: dict[str, Any], model: str) -> dict[str, Any]:
    if model not in entries:
        raise BadInput(f"The pack has no model called {model!r}; it has {', '.join(entries)}.")
    entry: dict[str, Any] = entries[model]
    return entry


def _set(entries: dict[str, Any], path: str, value: Any) -> None:
    model, *keys = path.split(".")
    node = _entry(entries, model)
    for key in keys[:-1]:
        node = node.setdefault(key, {}) if isinstance(node, dict) else node
    if not keys or keys[0] == "model" or not isinstance(node, dict):
        raise BadInput(f"{path!r} is not a setting such as admission.thresholds.refer or malaria.costs.test.")
    if value is None:
        node.pop(keys[-1], None)
    else:
        node[keys[-1]] = value
