"""What follows from a result: classifications, doses, advice and the revisit, by the pack's protocol."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Any, NamedTuple

from oxitriage_models.arithmetic import MISSING, Number, Values, is_known, is_missing
from oxitriage_models.conditions import YES, names_in
from oxitriage_models.formulary import Medicine
from oxitriage_models.messages import Message
from oxitriage_models.pack import CANNOT_SWALLOW, MAY_CHOKE, Pack
from oxitriage_models.protocol import Treatment

Render = Callable[[Message], Any]

_SIP_TEST = "sip_test"


class Swallowing(StrEnum):
    SAFE = "safe"
    SIP_FIRST = "sip_first"
    UNKNOWN = "unknown"
    UNABLE = "unable"

    @classmethod
    def of(cls, values: Values) -> "Swallowing":
        """A sign that was not assessed never counts as absent."""
        if values[CANNOT_SWALLOW] != 0:
            return cls.UNABLE if values[CANNOT_SWALLOW] == 1 else cls.UNKNOWN
        is_safe = values[MAY_CHOKE] == 0 or values.get(f"{_SIP_TEST}=swallowed") == 1
        return cls.SAFE if is_safe else cls.SIP_FIRST

    @property
    def allows_by_mouth(self) -> bool:
        return self in (Swallowing.SAFE, Swallowing.SIP_FIRST)

    @property
    def warnings(self) -> tuple[Message, ...]:
        return () if self is Swallowing.SAFE else (Message(f"advice.swallowing.{self}"),)

    def by_mouth(self, advice: Message) -> Message:
        return Message("advice.after_sip", advice=(advice,)) if self is Swallowing.SIP_FIRST else advice


class Dose(NamedTuple):
    """One medicine to give."""

    treatment: Treatment
    medicine: Medicine
    dose: float | None
    """None for sips, and for a dose by weight with no weight."""
    up_to: float | None
    after_sip: bool

    @property
    def amount(self) -> Message | None:
        if self.dose is not None:
            return self.medicine.amount(self.dose, self.up_to)
        per_kg = self.treatment.dose_per_kg
        return Message("amount.ml.per_kg", dose=f"{per_kg:g}") if per_kg else None

    @property
    def message(self) -> Message:
        treatment = self.treatment
        parts: dict[str, Any] = {"medicine": (self.medicine.label,)}
        if self.amount:
            parts["amount"] = (self.amount,)
        if count := treatment.times_a_day:
            times = Message({1: "times.once", 2: "times.twice"}.get(count, "times.many"), count=str(count))
            parts |= {"times": (times,), "days": str(treatment.days)}
        message = Message(f"treatment.{treatment.name}", **parts)
        return Message("dose.after_sip", dose=(message,)) if self.after_sip else message

    def to_json(self, render: Render) -> dict[str, Any]:
        treatment, medicine = self.treatment, self.medicine
        course = {"times_a_day": treatment.times_a_day, "days": treatment.days}
        return {
            "medicine": medicine.name,
            "dose": self.dose,
            **({"once": True} if treatment.once else course),
            "up_to": self.up_to,
            "unit": medicine.unit,
            "strength_mg": medicine.strength_mg,
            "name": treatment.name,
            "after_sip": self.after_sip,
            "label": render(medicine.label),
            "amount": self.amount and render(self.amount),
            "text": render(self.message),
        }


class Withheld(NamedTuple):
    """A medicine that is due and must not be given."""

    medicine: Medicine
    why: str

    @property
    def message(self) -> Message:
        return Message(f"withheld.{self.why}", medicine=(self.medicine.label,))

    def to_json(self, render: Render) -> dict[str, Any]:
        return {"medicine": self.medicine.name, "why": self.why, "text": render(self.message)}


class Care(NamedTuple):
    classifications: tuple[str, ...]
    doses: tuple[Dose, ...]
    withheld: tuple[Withheld, ...]
    advice: tuple[Message, ...]
    revisit_days: int | None
    swallowing: Swallowing
    swallowing_questions: tuple[str, ...]
    """What to ask so that the child can be given something by mouth."""

    def to_json(self, render: Render) -> dict[str, Any]:
        return {
            "classifications": list(self.classifications),
            "treatments": [dose.to_json(render) for dose in self.doses],
            "withheld": [withheld.to_json(render) for withheld in self.withheld],
            "revisit_days": self.revisit_days,
            "advice": list(map(render, self.advice)),
            "swallowing": self.swallowing.value,
            "swallowing_questions": list(self.swallowing_questions),
        }


def obstacles(medicine: Medicine, values: Values) -> dict[str, Number]:
    """Whether each reason to withhold a medicine that is due holds. For one child, or for columns."""
    return {
        **medicine.obstacles(values),
        "swallowing": medicine.is_by_mouth and values[CANNOT_SWALLOW] != 0,
        "no_age": is_missing(values.get("age_days", MISSING)),
    }


def _prescribe(
    treatment: Treatment, medicine: Medicine, values: Values, weight_kg: float, swallowing: Swallowing
) -> Dose | Withheld:
    if why := next((why for why, holds in obstacles(medicine, values).items() if holds), None):
        return Withheld(medicine, why)
    dose = up_to = None
    if treatment.dose_per_kg:
        dose = round(treatment.dose_per_kg * weight_kg) if is_known(weight_kg) else None
    elif not treatment.unmeasured:
        _, dose, up_to = medicine.band(values["age_days"], weight_kg)  # type: ignore[assignment]
    return Dose(treatment, medicine, dose, up_to, medicine.is_by_mouth and swallowing is Swallowing.SIP_FIRST)


def _advice(pack: Pack, values: Values, swallowing: Swallowing) -> Iterator[Message]:
    yield from swallowing.warnings
    for advice in pack.protocol.advice:
        if advice.when.truth(values) == YES and (swallowing.allows_by_mouth or not advice.by_mouth):
            message = Message(f"advice.{advice.name}")
            yield swallowing.by_mouth(message) if advice.by_mouth else message


def _swallowing_questions(pack: Pack, values: Values, swallowing: Swallowing) -> tuple[str, ...]:
    if swallowing is Swallowing.UNKNOWN:
        names = names_in(pack.steps.before[CANNOT_SWALLOW])
        return tuple(name for name in names if name in pack.questions and name not in values)
    return (_SIP_TEST,) if swallowing is Swallowing.SIP_FIRST else ()


def plan_care(pack: Pack, values: Values, *, weight_kg: float = MISSING) -> Care:
    """For one child. `values` holds the result, and `weight_kg` is the weight to dose by."""
    protocol, swallowing = pack.protocol, Swallowing.of(values)
    due: dict[str, Treatment] = {}
    for treatment in protocol.treatments:
        if treatment.when.truth(values) == YES:
            due.setdefault(treatment.medicine, treatment)
    orders = [
        _prescribe(treatment, protocol.medicines[name], values, weight_kg, swallowing)
        for name, treatment in due.items()
    ]
    revisit_days = min(
        (revisit.days for revisit in protocol.revisits if revisit.when.truth(values) == YES), default=None
    )
    advice = list(_advice(pack, values, swallowing))
    if revisit_days:
        advice.append(
            Message("revisit.tomorrow" if revisit_days == 1 else "revisit.days", days=str(revisit_days))
        )
    return Care(
        classifications=tuple(
            entry.name for entry in protocol.classifications if entry.when.truth(values) == YES
        ),
        doses=tuple(order for order in orders if isinstance(order, Dose)),
        withheld=tuple(order for order in orders if isinstance(order, Withheld)),
        advice=tuple(advice),
        revisit_days=revisit_days,
        swallowing=swallowing,
        swallowing_questions=_swallowing_questions(pack, values, swallowing),
    )
