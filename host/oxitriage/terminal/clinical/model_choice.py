"""Finds the pack or the model that a command was given."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from oxitriage.errors import BadInput
from oxitriage_models import SHIPPED, Model, ModelError, Pack, default_pack, load_model, load_pack
from oxitriage_models.documents import MAX_BYTES, Document, parse

_Read = TypeVar("_Read")


def read_json_file(path: Path, read: Callable[[bytes], _Read]) -> _Read:
    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    try:
        return read(text)
    except ModelError as error:
        raise BadInput(f"{path.name}: {error}") from None


def _is_file(name_or_path: str) -> bool:
    return name_or_path not in SHIPPED and (
        name_or_path.lower().endswith(".json") or Path(name_or_path).is_file()
    )


def _load_pack(text: bytes) -> Pack:
    """A pack, plain or as a hub signed it for phones. Only phones have the key to check the signature."""
    document = parse(text)
    is_signed = isinstance(document, dict) and document.get("format") == "oxitriage-signed"
    return load_pack(str(document.get("payload")) if is_signed else text)


def choose_pack(path: Path | None, *, on: Collection[str] = (), off: Collection[str] = ()) -> Pack:
    pack = read_json_file(path, _load_pack) if path else default_pack()
    models = [
        read_json_file(Path(name_or_path), load_model) if _is_file(name_or_path) else name_or_path
        for name_or_path in on
    ]
    return pack.switched(on=models, off=off) if on or off else pack


def choose_model(name_or_path: str, pack_path: Path | None, settings: Document) -> Model:
    """A model file, a pack's model with the pack's settings, or a shipped model."""
    if _is_file(name_or_path):
        if pack_path:
            raise BadInput("Give either a model file or --pack with the name of one of its models.")
        return read_json_file(Path(name_or_path), lambda text: load_model(text, **settings))
    if pack_path:
        entries = {entry["model"]["name"]: entry for entry in choose_pack(pack_path).document["models"]}
        if name_or_path not in entries:
            raise BadInput(
                f"{pack_path.name} has no model called {name_or_path!r}; it has {', '.join(entries)}."
            )
        pack_settings = {
            name: setting for name, setting in entries[name_or_path].items() if name not in ("model", "on")
        }
        return load_model(entries[name_or_path]["model"], **{**pack_settings, **settings})
    if name_or_path not in SHIPPED:
        raise BadInput(
            f"There is no model called {name_or_path!r}: give a model file, or one of {', '.join(SHIPPED)}."
        )
    return load_model(name_or_path, **settings)
