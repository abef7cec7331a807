"""Models and conditions as text for a supervisor or a clinician."""

import textwrap
from collections.abc import Iterator

from oxitriage_models import Field, Model, Pack
from oxitriage_models.conditions import Absence, Comparison, Condition, Presence
from oxitriage_models.documents import Document
from oxitriage_models.outcomes import describe_outcome

_WIDTH = 100
_YES_NO: dict[tuple[str, tuple[float, ...]], str] = {("at_least", (1,)): "{}", ("at_most", (0,)): "no {}"}


def paragraph(text: str, lead: str = "  ") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead))


def condition_text(condition: Condition, *, is_inner: bool = False) -> str:
    if isinstance(condition, Absence):
        return f"{condition.name} not assessed"
    if isinstance(condition, Presence):
        return (
            f"{'with' if condition.is_wanted else 'without'} {condition_text(condition.part, is_inner=True)}"
        )
    if isinstance(condition, Comparison):
        if plain := _YES_NO.get((condition.relation, condition.limits)):
            return plain.format(condition.name)
        bands = zip(condition.limits, condition.from_days, strict=True)
        limits = ", ".join(f"{limit:g}" + f" from {days:g} days" * (days > 0) for limit, days in bands)
        return f"{condition.name} {condition.relation.replace('_', ' ')} {limits}"
    parts = [condition_text(part, is_inner=True) for part in condition.parts]
    if 1 < condition.needed < len(parts):
        return f"{condition.needed} of ({', '.join(parts)})"
    text = (" or " if condition.needed == 1 else " and ").join(parts) or "always"
    return f"({text})" if is_inner else text


def _values(field: Field, model: Model) -> str:
    if field.kind == "number":
        return "{lowest} to {highest}".format(**field.span())
    labels = (model.wording.get(f"choice.{field.name}.{name}", name) for name in field.choices)
    return ", ".join(labels) or "yes or no"


def _thresholds(model: Model) -> Iterator[str]:
    for threshold in sorted(model.thresholds, key=lambda threshold: threshold.for_fit or ""):
        yield (
            f"{100 * threshold.at_least:g}% or more"
            + (f" by {threshold.for_fit}" if threshold.for_fit else "")
            + " before recalibration" * threshold.before_recalibration
            + f": {threshold.action or threshold.name}"
        )
    guards = {condition_text(threshold.unless) for threshold in model.thresholds if threshold.unless}
    yield from (f"Held back by {guard}" for guard in sorted(guards))


def card(model: Model, title: str) -> Iterator[str]:
    document = model.document
    width = max(map(len, model.inputs), default=0)
    sections = {
        "Predicts": [describe_outcome(document)],
        "Source": [document["source"]],
        "Population": [
            document["population"]["description"],
            f"Applies: {condition_text(model.applies_when)}",
        ],
        "Performance": document.get("performance") or ["None is recorded"],
        "Limits": document.get("limits", []),
        "Inputs": [f"{name:<{width}}  {_values(field, model)}" for name, field in model.inputs.items()],
        "Fits": [", ".join(fit["name"] for fit in document["fits"])] if "fits" in document else [],
        "Recalibrations": list(document.get("recalibrations", ())),
        "Sites": [", ".join(document["sites"])] if "sites" in document else [],
        "Thresholds": list(_thresholds(model)),
        "Made": [f"{name}: {text}" for name, text in document.get("made", {}).items()],
        "Checked": [f"Worked examples that give their stated risk: {len(document['examples'])}"],
    }
    yield f"{model.name} (version {model.version}): {title}"
    for heading, lines in sections.items():
        if lines:
            yield f"\n{heading}"
            yield from (
                paragraph(line, "  - " if heading in ("Performance", "Limits") else "  ") for line in lines
            )


def summaries(pack: Pack) -> list[Document]:
    return [
        {
            **{name: entry["model"][name] for name in ("name", "version", "source")},
            "outcome": describe_outcome(entry["model"]),
            "on": entry.get("on", True),
        }
        for entry in pack.document["models"]
    ]


def listing(pack: Pack) -> Iterator[str]:
    models = summaries(pack)
    width = max((len(model["name"]) for model in models), default=0)
    for model in models:
        yield paragraph(model["outcome"], f"{model['name']:<{width}}  {'on ' if model['on'] else 'off'}  ")
