"""A pack's medicines: the dose for an age or a weight, and when each cannot be given."""

from collections.abc import Iterator
from typing import NamedTuple

from oxitriage_models.arithmetic import MISSING, Number, Values, is_known, where
from oxitriage_models.conditions import NO, UNKNOWN, YES, Comparison, require_increasing
from oxitriage_models.documents import Document
from oxitriage_models.errors import ModelError
from oxitriage_models.messages import Message

WEIGHT = "weight_kg"


class Band(NamedTuple):
    """The dose from an age in days or a weight in kg, up to the next band's."""

    start: float
    dose: float
    up_to: float | None
    """The upper end, where the dose is a range."""


def _bands(document: Document, key: str, start: str) -> tuple[Band, ...]:
    bands = tuple(Band(band[start], band["dose"], band.get("up_to")) for band in document.get(key, ()))
    require_increasing(tuple(band.start for band in bands), f"The bands of {document['name']}")
    if any(band.up_to is not None and band.up_to <= band.dose for band in bands):
        raise ModelError(f'In {document["name"]}, "up_to" must be more than the dose.')
    return bands


class Medicine(NamedTuple):
    name: str
    strength_mg: str | None
    unit: str
    by_age: tuple[Band, ...]
    under_days: float
    by_weight: tuple[Band, ...]
    """Used in place of `by_age` if the weight is known. The limits of age still hold."""
    allergy: str | None
    out_of_stock: str | None
    """With `allergy`, the questions to which a yes means that it cannot be given."""
    source: str

    @classmethod
    def read(cls, document: Document) -> "Medicine":
        return cls(
            name=document["name"],
            strength_mg=document.get("strength_mg"),
            unit=document["unit"],
            by_age=_bands(document, "by_age", "from_days"),
            under_days=document.get("under_days", float("inf")),
            by_weight=_bands(document, "by_weight", "from_kg"),
            allergy=document.get("allergy"),
            out_of_stock=document.get("out_of_stock"),
            source=document["source"],
        )

    @property
    def outcome(self) -> str:
        """The name under which conditions find whether it can be given."""
        return f"medicine:{self.name}"

    @property
    def is_by_mouth(self) -> bool:
        return self.unit != "suppository"

    @property
    def label(self) -> Message:
        strength = {"strength": self.strength_mg} if self.strength_mg else {}
        return Message(f"medicine.{self.name}", **strength)

    def obstacles(self, values: Values) -> dict[str, Number]:
        """Whether each reason not to give it holds."""
        age_days = values.get("age_days", MISSING)
        return {
            "allergy": values.get(self.allergy or "", MISSING) == 1,
            "age": (age_days < self.by_age[0].start) | (age_days >= self.under_days),
            "weight": values.get(WEIGHT, MISSING) < (self.by_weight[0].start if self.by_weight else 0),
            "out_of_stock": values.get(self.out_of_stock or "", MISSING) == 1,
        }

    def truth(self, values: Values) -> Number:
        """Whether it can be given, as a condition. That is unknown without an age."""
        has_age = is_known(values.get("age_days", MISSING))
        return where(sum(self.obstacles(values).values()) > 0, NO, where(has_age, YES, UNKNOWN))

    def comparisons(self) -> Iterator[Comparison]:
        return (Comparison(name, "at_least", (1,)) for name in (self.allergy, self.out_of_stock) if name)

    def band(self, age_days: float, weight_kg: float) -> Band:
        """For a child who can be given it."""
        is_weighed = self.by_weight and is_known(weight_kg)
        bands, size = (self.by_weight, weight_kg) if is_weighed else (self.by_age, age_days)
        return [band for band in bands if band.start <= size][-1]

    def amount(self, dose: float, up_to: float | None = None) -> Message:
        if up_to is not None:
            return Message(f"amount.{self.unit}.range", dose=f"{dose:g}", up_to=f"{up_to:g}")
        form = {0.5: "half", 1: "one"}.get(dose, "many") if self.unit != "ml" else "many"
        return Message(f"amount.{self.unit}.{form}", dose=f"{dose:g}")
