"""Opens packs of format version 1, which held a whole copy of the rules of their day.

What the programme changed is the difference between that copy and `data/released/rules-1.json`.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from oxitriage_models.documents import Document, require_schema, shipped
from oxitriage_models.errors import ModelError
from oxitriage_models.messages import english
from oxitriage_models.protocol_changes import MEANING, with_names
from oxitriage_models.rules import Urgency


def _difference(was: Document, now: Document) -> dict[str, Any]:
    return {key: now.get(key) for key in {**was, **now} if was.get(key) != now.get(key)}


def _question_changes(own: Document, released: Document, current: Document) -> Iterator[tuple[str, Any]]:
    for name in released:
        if name not in own:
            yield name, {"asked": False, "optional": True}
    for name, field in own.items():
        if keys := _difference(released.get(name) or current.get(name, {}), field):
            # A question that the programme asks of more children is still needed for them all.
            yield name, keys | ({"needed_when": None} if "ask_when" in keys and name in released else {})


def _rule_changes(own: Document, released: Document) -> Iterator[tuple[str, Any]]:
    for name in released:
        if name not in own:
            yield name, {"off": True}
    for name, rule in own.items():
        keys = _difference(released.get(name, {"name": name}), rule)
        if keys.get("action") == "refer":  # Every referral then meant "now".
            keys["urgency"] = Urgency.NOW.value
        if keys:
            yield name, keys


def _clashing_questions(document: Document, own: Document, new: Document) -> dict[str, str]:
    """New names for those of today's questions whose names the programme uses with another meaning."""
    models = [entry["model"] for entry in document["models"] if isinstance(entry["model"], dict)]
    return {
        name: f"{name}_protocol"
        for fields in (own, *(model["inputs"] for model in models))
        for name, field in fields.items()
        if name in new and any(field.get(key) != new[name].get(key) for key in MEANING)
    }


def migrated(document: Document) -> Document:
    """A version 1 pack as version 2."""
    require_schema(document, "pack_1", where="the pack file")
    pack: dict[str, Any] = {key: value for key, value in document.items() if key != "rules"} | {
        "format_version": 2
    }
    require_schema(pack, "pack", where="the pack file")
    released, current = shipped("released/rules-1"), shipped("protocol")
    own = document.get("rules", released)
    released_rules = {rule["name"]: rule for rule in released["rules"]}
    new_questions = {
        name: field for name, field in current["questions"].items() if name not in released["questions"]
    }
    renamed = _clashing_questions(document, own["questions"], new_questions)

    # A programme's rule keeps working beside a new shipped rule of the same name.
    new_rules = {rule["name"] for rule in current["rules"]} - released_rules.keys()
    local = {rule["name"]: f"{rule['name']}_local" for rule in own["rules"] if rule["name"] in new_rules}
    if local:
        outcomes = {f"rule:{old}": f"rule:{new}" for old, new in local.items()}
        own, pack["models"] = with_names(own, outcomes), with_names(pack["models"], outcomes)
        pack["limits"] = {local.get(name, name): limit for name, limit in pack.get("limits", {}).items()}
        keys = {f"rule.{old}": f"rule.{new}" for old, new in local.items()}
        wordings = pack.get("wording", {})
        wordings = {**wordings, "en": {key: english()[key] for key in keys} | wordings.get("en", {})}
        pack["wording"] = {
            language: {keys.get(key, key): text for key, text in wording.items()}
            for language, wording in wordings.items()
        }
    rules = {(name := local.get(rule["name"], rule["name"])): rule | {"name": name} for rule in own["rules"]}

    if len(rules) < len(own["rules"]):
        [(name, _)] = Counter(rule["name"] for rule in own["rules"]).most_common(1)
        raise ModelError(f"The pack has two rules called {name}.")

    kept_questions = {name: field for name, field in new_questions.items() if name not in renamed}
    changes = {
        "renamed": renamed,
        "questions": dict(_question_changes(own["questions"], released["questions"], kept_questions)),
        "rules": dict(_rule_changes(rules, released_rules)),
    }
    return pack | {"changes": {section: changed for section, changed in changes.items() if changed}}
