"""Where a model's thresholds go when its risks are updated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oxitriage_models import Model
from oxitriage_models.documents import Document
from oxitriage_study.errors import StudyError
from oxitriage_study.statistics import decisions
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.newton import expit, logit

Targets = Mapping[str, Mapping[str, float]]
"""By "sensitivity", "cost" or "threshold", and then by the threshold's name."""


class MovedThreshold(NamedTuple):
    old: Document
    new: Document
    chosen_by: str | None
    """None for one that cannot move."""


@dataclass(frozen=True)
class ThresholdChange:
    """`before` and `after` are measured on held-out patients."""

    name: str
    chosen_by: str
    before: decisions.AtThreshold
    after: decisions.AtThreshold


def _equivalent_threshold(
    old: Document, line: tuple[float, float] | None, risks: tuple[Floats, Floats], outcome: Flags
) -> float:
    """The threshold that flags the same patients or, if every term is refitted, has the same sensitivity."""
    if line:
        return decisions.rounded_down(float(expit(line[0] + line[1] * logit(np.array([old["at_least"]])))[0]))
    sensitivity = float((risks[0][outcome] >= old["at_least"]).mean())
    return (
        decisions.threshold_for_sensitivity(risks[1], outcome, sensitivity)
        if sensitivity
        else old["at_least"]
    )


def _new_threshold(
    old: Document, equivalent: float, targets: Targets, risks: Floats, outcome: Flags
) -> tuple[float, str]:
    match [(kind, by_name[old["name"]]) for kind, by_name in targets.items() if old["name"] in by_name]:
        case [("sensitivity", share)]:
            return decisions.threshold_for_sensitivity(
                risks, outcome, share
            ), f"a sensitivity of {100 * share:g}%"
        case [("cost", cost)]:
            return decisions.threshold_for_cost(cost), f"a miss costing {cost:g} needless referrals"
        case [(_, risk)]:
            return decisions.require_threshold(risk), "your choice"
        case [_, *_]:
            raise StudyError(f"Set the threshold {old['name']} in one way only.")
    # Lower risks under the old thresholds would send home children whom the old model referred.
    if equivalent < old["at_least"] or old.get("before_recalibration"):
        return equivalent, "keeping the old sensitivity"
    return old["at_least"], "keeping the old risk"


def _can_move(entry: Document) -> bool:
    """At 0 or 1 a threshold holds always or never, whatever the risks."""
    return bool(0 < entry["at_least"] < 1)


def require_thresholds(model: Model, targets: Targets) -> None:
    names = [entry["name"] for entry in filter(_can_move, model.document.get("thresholds", ()))]
    if unknown := [name for by_name in targets.values() for name in by_name if name not in names]:
        raise StudyError(
            f"{model.name} has no threshold {unknown[0]!r}; it has {', '.join(names) or 'none'}."
        )


def moved_thresholds(
    model: Model,
    line: tuple[float, float] | None,
    targets: Targets,
    risks: tuple[Floats, Floats],
    outcome: Flags,
) -> list[MovedThreshold]:
    """Set the new thresholds from the old and new risks of the patients that the update was fitted on."""
    moved = []
    for old in model.document.get("thresholds", ()):
        new, chosen_by = {key: value for key, value in old.items() if key != "before_recalibration"}, None
        if _can_move(old):
            equivalent = _equivalent_threshold(old, line, risks, outcome)
            new["at_least"], chosen_by = _new_threshold(old, equivalent, targets, risks[1], outcome)
        moved.append(MovedThreshold(old, new, chosen_by))
    return moved
