"""A programme's changes to the shipped protocol. A pack holds only these, so that an upgrade keeps both."""

from collections.abc import Iterator, Mapping
from typing import Any

from oxitriage_models.documents import Document, require_schema, shipped
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import field_of
from oxitriage_models.messages import Wording, english
from oxitriage_models.rules import with_limit

MEANING = ("kind", "unit", "choices")
"""The keys of a question that say what its answers mean."""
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


def _check_questions(changes: Document, shipped_questions: Document) -> None:
    """The doses take an age in days and a weight in kg, whatever a pack would call them."""
    renamed = changes.get("renamed", {})
    for name in renamed:
        if name in ("age_days", "weight_kg") or name not in shipped_questions:
            raise ModelError(f"The question {name} cannot be renamed.")
    for name in ("age_days", "weight_kg"):
        keys = changes.get("questions", {}).get(name, {})
        if any(keys[key] != shipped_questions[name].get(key) for key in MEANING if key in keys):
            raise ModelError(f"A pack cannot change the kind, unit or choices of {name}.")


def with_own_rule_names(model: Document, protocol: Document) -> Document:
    """A model whose rules can stand beside the protocol's. One that repeats a rule of it is left out."""
    shipped_rules = {rule["name"]: rule for rule in protocol["rules"]}
    if not (clashing := [rule for rule in model.get("rules", ()) if rule["name"] in shipped_rules]):
        return model
    repeated = [
        r for r in clashing if all(r[key] == shipped_rules[r["name"]][key] for key in ("action", "when"))
    ]
    names = {
        r["name"]: f"{r['name']}_{model['name'].replace('-', '_')}" for r in clashing if r not in repeated
    }
    rules = [
        rule | {"name": names.get(rule["name"], rule["name"])}
        for rule in model["rules"]
        if rule not in repeated
    ]
    texts = {**english(), **model.get("wording", {})}
    wording = model.get("wording", {}) | {
        f"rule.{new}": texts.get(f"rule.{old}", old) for old, new in names.items()
    }
    outcomes = {f"rule:{old}": f"rule:{new}" for old, new in names.items()}
    renamed: Document = (
        with_names({**model, "rules": rules, "wording": wording}, outcomes)
        if names
        else {**model, "rules": rules}
    )
    return renamed


def changed_protocol(changes: Document, limits: Document) -> Document:
    """The shipped protocol with a pack's `changes` and `limits`."""
    protocol: dict[str, Any] = shipped("protocol")
    _check_questions(changes, protocol["questions"])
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
