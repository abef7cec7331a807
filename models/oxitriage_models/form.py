"""A pack's questions as plain data, for a screen that cannot wait for Python."""

from typing import Any

from oxitriage_models.conditions import ALWAYS, YES
from oxitriage_models.fields import Field
from oxitriage_models.pack import Pack
from oxitriage_models.rules import Level


def refer_now(field: Field, pack: Pack) -> list[str]:
    """The keys of the reasons for which a "yes" to this question means refer now, whatever else is found."""
    if field.kind != "yes_no":
        return []
    values = pack.values({field.name: True})
    referring = (rule for rule in pack.rules if rule.level is Level.NOW)
    return [f"rule.{rule.name}" for rule in referring if values[rule.outcome] == YES]


def export_form(pack: Pack) -> dict[str, Any]:
    """Every question in order, with the English wording. `always` marks those that no child skips.

    Which of the others a child is asked depends on the answers: see `Pack.applicable`.
    """
    always = {field.name for field in pack.applicable({}) if field.ask_when is ALWAYS}
    questions = []
    for field in pack.askable:
        name = field.name
        entry: dict[str, Any] = {"name": name, "kind": field.kind, "section": field.section}
        entry |= {"question": f"question.{name}", "label": f"label.{name}"}
        entry |= {"always": name in always, "refer_now": refer_now(field, pack)}
        entry["optional"] = field.optional
        if field.kind == "number":
            entry |= {"unit": field.unit, "range": list(field.range), "usual": list(field.usual)}
            entry |= {"decimals": field.decimals, "whole": field.whole}
        if field.kind == "choice":
            entry["choices"] = {choice: f"choice.{name}.{choice}" for choice in field.choices}
        questions.append(entry)
    return {
        "pack": {"name": pack.name, "version": pack.version},
        "questions": questions,
        "medicines": {
            name: {"allergy": medicine.allergy, "out_of_stock": medicine.out_of_stock}
            for name, medicine in pack.protocol.medicines.items()
        },
        "english": dict(pack.english),
    }
