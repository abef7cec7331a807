"""A visit's result, classifications and medicines in words, for its page and for FHIR."""

from typing import NamedTuple

from oxitriage.hub.formats.records import Treatment, Visit
from oxitriage.hub.languages import wording
from oxitriage_models import Pack


class MedicineLine(NamedTuple):
    label: str
    instruction: str
    treatment: Treatment | None
    """None for one that was due and had to be withheld."""
    was_given: bool | None
    """None if the worker did not record it."""
    why_not: str | None = None


def result_of(visit: Visit, pack: Pack) -> str | None:
    """What the worker was told. None for a visit from before there were five results."""
    result = f"refer_{visit.urgency}" if visit.decision.result and visit.urgency else visit.decision.result
    return result and wording(pack).get(f"result.{result}", result)


def classifications_of(visit: Visit, pack: Pack) -> list[str]:
    return [
        wording(pack).get(f"classification.{name}", name) for name in visit.decision.classifications or ()
    ]


def medicines_of(visit: Visit, pack: Pack) -> list[MedicineLine]:
    """A medicine that she gave is shown as its card stood then, though a later answer changed the advice."""
    cards = {card.medicine: card for card in visit.given or ()}
    treatments = {treatment.medicine: treatment for treatment in visit.decision.treatments or ()}
    treatments |= {name: card.treatment for name, card in cards.items() if card.given and card.treatment}
    lines, words = [], wording(pack)
    for name, treatment in treatments.items():
        label = treatment.label.text(words) if treatment.label else name
        instruction = treatment.text.text(words) if treatment.text else label
        was_given, why_not = (card.given, card.why_not) if (card := cards.get(name)) else (None, None)
        lines.append(MedicineLine(label, instruction, treatment, was_given, why_not))
    return lines + [
        MedicineLine(entry.medicine.replace("_", " "), entry.text.text(words), None, False)
        for entry in visit.decision.withheld
    ]
