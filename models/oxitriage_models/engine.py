"""The interface that each kind of model implements."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import ClassVar, NamedTuple

from oxitriage_models.arithmetic import MISSING, Number, Values
from oxitriage_models.documents import Document
from oxitriage_models.fields import Field
from oxitriage_models.messages import Message
from oxitriage_models.outcomes import is_unrecorded, other_outcome

Recent = Collection[tuple[date, float]]
"""The day and `details["patient_probability"]` of earlier children with diarrhoea at this place."""


class Estimate(NamedTuple):
    risk: Number
    fit: Number
    """The position in `Engine.fits` of what gave the risk."""


class Contribution(NamedTuple):
    """One finding's Shapley value, against a child with every input at its reference value."""

    field: str
    log_odds: float
    risk: float
    """Its share of the difference in risk from that child. The shares add up to the difference."""


class Engine(ABC):
    """The arithmetic of one model, as its file and a programme's settings describe it."""

    settings: ClassVar[tuple[str, ...]] = ()
    """What a pack may set for this kind of model."""
    phrases: tuple[str, ...] = ("risk",)
    """The message keys that it needs, each prefixed with "model.NAME."."""
    treatment_phrases: ClassVar[tuple[str, ...]] = ()
    """Those of its phrases that call for a treatment."""
    fits: Sequence[str]
    needs: Sequence[tuple[str, ...]]
    """Sets of inputs, any one of which is enough for a risk."""
    predictors: Collection[str]
    """Every input that a risk can depend on."""

    def __init__(self, document: Document, inputs: Mapping[str, Field], settings: Document) -> None:
        self.name: str = document["name"]
        self.inputs = inputs
        self._document = document

    @abstractmethod
    def estimate(self, values: Values) -> Estimate:
        """For one child or for columns. The risk is missing where the inputs do not suffice."""

    def visit_values(self, on: date, recent: Recent) -> dict[str, float]:
        """Inputs that depend on the visit's date and on earlier patients, and not on the child."""
        return {}

    def contributions(self, values: Values, fit: int) -> tuple[Contribution, ...]:
        return ()

    def reference_risk(self, fit: int) -> float:
        """The risk that the contributions start from."""
        return MISSING

    def details(self, values: Values) -> dict[str, float]:
        """Intermediate figures that are worth keeping with a visit."""
        return {}

    def explain(self, values: Values, estimate: Estimate, risk_pct: str | None) -> list[Message]:
        """The estimate in words. `risk_pct` is None where there is no risk."""
        return [] if risk_pct is None else [self.message("risk", risk=risk_pct)]

    def message(self, phrase: str, **values: str | tuple[Message, ...]) -> Message:
        """The model's message for a phrase, or a generic one if a refit may have changed its outcome."""
        action_thresholds = (
            entry["name"] for entry in self._document.get("thresholds", ()) if "action" in entry
        )
        if (
            part := phrase
            if phrase in ("title", "risk")
            else "threshold"
            if phrase in action_thresholds
            else None
        ):
            if outcome := other_outcome(self._document):
                return Message(f"outcome.other.{part}", outcome=outcome, **values)
            if is_unrecorded(self._document):
                return Message(f"outcome.unrecorded.{part}", model=self.name, **values)
        return Message(f"model.{self.name}.{phrase}", **values)
