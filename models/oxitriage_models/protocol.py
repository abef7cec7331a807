"""The clinical protocol as data: questions, rules, classifications, medicines, treatments and advice."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from oxitriage_models.conditions import Condition, read_condition
from oxitriage_models.documents import Document
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Field, read_fields
from oxitriage_models.formulary import Medicine
from oxitriage_models.rules import Rule


class Finding(NamedTuple):
    """A named condition. It calls for no action by itself."""

    name: str
    when: Condition
    source: str


class ScoreException(NamedTuple):
    """Where this holds, a model's risk is shown with a caution and raises no action."""

    name: str
    when: Condition
    source: str
    model: str


class Treatment(NamedTuple):
    """Of those for one medicine, the first that holds is given."""

    name: str
    when: Condition
    source: str
    medicine: str
    once: bool = False
    times_a_day: int | None = None
    days: int | None = None
    dose_per_kg: float | None = None
    """In place of the medicine's own dose."""
    unmeasured: bool = False
    """No dose is named, as for sips."""


class Advice(NamedTuple):
    name: str
    when: Condition
    source: str
    by_mouth: bool = False


class Revisit(NamedTuple):
    """Of those that hold, the soonest wins."""

    name: str
    when: Condition
    source: str
    days: int


class Protocol(NamedTuple):
    document: Document
    questions: Mapping[str, Field]
    findings: tuple[Finding, ...]
    rules: tuple[Rule, ...]
    rules_off: tuple[Rule, ...]
    """These raise no action. Other conditions can still refer to them."""
    exceptions: tuple[ScoreException, ...]
    classifications: tuple[Finding, ...]
    medicines: Mapping[str, Medicine]
    treatments: tuple[Treatment, ...]
    advice: tuple[Advice, ...]
    revisits: tuple[Revisit, ...]

    @classmethod
    def read(cls, document: Document) -> "Protocol":
        def entries(section: str) -> Iterator[Document]:
            for entry in document[section]:
                if not entry.get("off"):
                    keys = {key: value for key, value in entry.items() if key != "off"}
                    yield keys | {"when": read_condition(entry["when"])}

        protocol = cls(
            document=document,
            questions=read_fields(document["questions"]),
            findings=tuple(Finding(**entry) for entry in entries("findings")),
            rules=tuple(Rule.read(rule) for rule in document["rules"] if not rule.get("off")),
            rules_off=tuple(Rule.read(rule) for rule in document["rules"] if rule.get("off")),
            exceptions=tuple(ScoreException(**entry) for entry in entries("exceptions")),
            classifications=tuple(Finding(**entry) for entry in entries("classifications")),
            medicines={entry["name"]: Medicine.read(entry) for entry in document["medicines"]},
            treatments=tuple(Treatment(**entry) for entry in entries("treatments")),
            advice=tuple(Advice(**entry) for entry in entries("advice")),
            revisits=tuple(Revisit(**entry) for entry in entries("revisits")),
        )
        for treatment in protocol.treatments:
            _check_treatment(treatment, protocol.medicines)
        return protocol

    def care_conditions(self) -> Iterable[Finding | Treatment | Advice | Revisit]:
        """The entries that are looked at once the result is known."""
        return (*self.classifications, *self.treatments, *self.advice, *self.revisits)

    def wording_keys(self) -> Iterator[str]:
        for prefix, entries in (
            ("exception", self.exceptions),
            ("classification", self.classifications),
            ("medicine", self.medicines.values()),
            ("treatment", self.treatments),
            ("advice", self.advice),
        ):
            yield from (f"{prefix}.{entry.name}" for entry in entries)


def _check_treatment(treatment: Treatment, medicines: Mapping[str, Medicine]) -> None:
    owner = f"The treatment {treatment.name}"
    if treatment.medicine not in medicines:
        raise ModelError(f"{owner} gives {treatment.medicine}, which is not one of the medicines.")
    has_course = (treatment.times_a_day is not None, treatment.days is not None)
    if any(has_course) and (treatment.once or not all(has_course)):
        raise ModelError(f'{owner} needs either "once", or both "times_a_day" and "days".')
    is_fluid = medicines[treatment.medicine].unit == "ml"
    if not is_fluid and (
        treatment.dose_per_kg or treatment.unmeasured or not (treatment.once or all(has_course))
    ):
        raise ModelError(f"{owner} is no fluid, so it needs the medicine's own dose, once or as a course.")
