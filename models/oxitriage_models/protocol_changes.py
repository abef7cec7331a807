"""A programme's changes to the shipped protocol. A pack holds only these, so that an upgrade keeps both."""

from collections.abc import Iterator, Mapping
from typing import Any

from oxitriage_models.documents import Document, require_schema, shipped
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import field_of
from oxitriage_models.messages import Wording
from oxitriage_models.rules import with_limit

_KEYS_THAT_NAME = ("yes", "no", "missing", "value", "allergy", "out_of_stock")


def with_names(document: Any, names: Mapping[str, str]) -> Any:
    """A part of a protocol, whose conditions refer to values by their new names."""
    if isinstance(document, list):
        return [with_names(part, names) for part in document]
    if not isinstance(document, dict):
        return document
    return {
        key: part.replace(field_of(part), names[field_of(part)], 1)
        if key in _KEYS_THAT_NAME and isinstance(part, str) and field_of(part) in names
        else with_names(part, names)
        for key, part in document.items()
    }


def renamed_wording(wording: Wording, names: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """The wording of renamed questions, under their new keys."""
    for key, text in wording.items() if names else ():
        kind, name, *rest = key.split(".") if "." in key else ("", key)
        if kind in ("label", "question", "choice") and name in names:
            yield ".".join((kind, names[name], *rest)), text


def _merged(entries: Document, changes: Document) -> dict[str, Any]:
    """Each changed key replaces the entry's own whole, and null removes it."""
    merged = dict(entries)
    for name, keys in changes.items():
        merged[name] = {
            key: value for key, value in {**entries.get(name, {}), **keys}.items() if value is not None
        }
        if name in entries and "source" in entries[name] and "source" not in keys:
            merged[name]["source"] += "; changed by the programme"
    return merged


def changed_protocol(changes: Document, limits: Document) -> Document:
    """The shipped protocol with a pack's `changes` and `limits`."""
    protocol: dict[str, Any] = shipped("protocol")
    if renamed := changes.get("renamed"):
        protocol = with_names(protocol, renamed)
        protocol["questions"] = {
            renamed.get(name, name): field for name, field in protocol["questions"].items()
        }
        for example in protocol["examples"]:
            example["given"] = {renamed.get(name, name): answer for name, answer in example["given"].items()}
    for section, changed in changes.items():
        if section == "questions":
            protocol[section] = _merged(protocol[section], changed)
        elif section not in ("renamed", "examples"):
            entries = _merged({entry["name"]: entry for entry in protocol[section]}, changed)
            protocol[section] = [entry | {"name": name} for name, entry in entries.items()]
    if changes:
        require_schema(protocol, "protocol", where="the protocol with this pack's changes")
    if unknown := [name for name in limits if all(name != rule["name"] for rule in protocol["rules"])]:
        raise ModelError(f"The pack sets a limit for {unknown[0]}, which is not a rule.")
    protocol["rules"] = [
        with_limit(rule, limits[rule["name"]]) if rule["name"] in limits else rule
        for rule in protocol["rules"]
    ]
    return protocol
