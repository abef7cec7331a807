"""A pack's whole protocol as text, with each entry's source, for the programme's clinician to sign."""

import hashlib
import json
from collections.abc import Iterator
from itertools import zip_longest

from oxitriage.terminal.clinical.model_card import condition_text, paragraph
from oxitriage_models import Level, Message, ModelError, Pack, Result
from oxitriage_models.care import Dose
from oxitriage_models.conditions import Condition
from oxitriage_models.documents import Document
from oxitriage_models.formulary import Band, Medicine
from oxitriage_models.pack_file import work_example
from oxitriage_models.protocol import Treatment

_KEY = (
    "Names are the fields of a child's file, and finding:NAME and rule:NAME are defined in this chart. "
    'medicine:NAME holds if that medicine can be given. "no X" needs X to be ruled out, while "without X" '
    'also holds if X was not assessed. A band includes its lower end. "ours" marks a cautious addition '
    "that is in no WHO chart."
)
_INDENT = " " * 6


def _entry(title: str, when: Condition, source: str) -> Iterator[str]:
    yield paragraph(title[:1].upper() + title[1:], "  - ")
    yield paragraph(f"{condition_text(when)}  [{source}]", f"{_INDENT}if ")


def _rules(pack: Pack) -> Iterator[str]:
    width = max(len(name) for name in (*(rule.name for rule in pack.rules), *(m.name for m in pack.models)))
    for level in (Level.NOW, Level.TODAY, Level.REVIEW):
        yield "\n" + pack.english[f"result.{Result.of(level)}"].upper()
        for rule in (rule for rule in pack.rules if rule.level is level):
            yield paragraph(f"{condition_text(rule.when)}  [{rule.source}]", f"  {rule.name:<{width}}  ")
        for model in (model for model in pack.models if model.raises_action and not model.hide_score):
            for threshold in (threshold for threshold in model.thresholds if threshold.level is level):
                yield f"  {model.name:<{width}}  risk at least {100 * threshold.at_least:g}%  [its card]"
    needed = [field for field in pack.protocol.questions.values() if not field.optional]
    measured = ", ".join(field.name for field in needed if field.needs_equipment)
    yield "\nMISSING ANSWERS"
    yield paragraph(
        f"A child who is not referred is treated at home, and never given home care alone, with {measured} "
        "not measured, or with an unusual value that is not confirmed. The visit is not finished without a "
        "malaria test that is due, or without any of these that applies: "
        f"{', '.join(field.name for field in needed if not field.needs_equipment)}."
    )
    if pack.protocol.rules_off:
        yield "\nRULES THAT THIS PACK SWITCHES OFF"
        yield paragraph(", ".join(rule.name for rule in pack.protocol.rules_off))


def _scores(pack: Pack) -> Iterator[str]:
    yield "\nWHERE A SCORE DOES NOT DECIDE"
    for model in (model for model in pack.models if model.hide_score or model.advise_only):
        yield f"  - {model.name}, for any child: it {'is hidden' if model.hide_score else 'only advises'}"
    for case in pack.protocol.exceptions:
        yield from _entry(f"The {case.model} score (exception:{case.name})", case.when, case.source)


def _bands(pack: Pack, medicine: Medicine, bands: tuple[Band, ...], unit: str, end: float) -> Iterator[str]:
    for band, following in zip_longest(bands, bands[1:]):
        until = following.start if following else end
        span = f"from {band.start:g}" + (f" to under {until:g}" if until < float("inf") else "")
        yield f"{_INDENT}{f'{span} {unit}':<30}  {medicine.amount(band.dose, band.up_to).text(pack.english)}"


def _medicines(pack: Pack) -> Iterator[str]:
    yield "\nDOSES"
    for medicine in pack.protocol.medicines.values():
        yield f"  - {medicine.label.text(pack.english)}  [{medicine.source}]"
        yield from _bands(pack, medicine, medicine.by_age, "days", medicine.under_days)
        if medicine.by_weight:
            yield f"{_INDENT}At those ages, by weight instead if it is known:"
            yield from _bands(pack, medicine, medicine.by_weight, "kg", float("inf"))
        bars = [bar for bar in (medicine.allergy, medicine.out_of_stock) if bar]
        yield paragraph(f"Never outside those bands{''.join(f', or with {bar}' for bar in bars)}.", _INDENT)
    yield paragraph(
        "No dose is named without an age. An unusually high weight sets no dose until it is confirmed. "
        "Nothing goes by mouth unless finding:cannot_swallow is ruled out, and only after a trial sip unless "
        "finding:may_choke is too."
    )


def _instruction(pack: Pack, treatment: Treatment) -> str:
    message = Dose(treatment, pack.protocol.medicines[treatment.medicine], None, None, False).message
    return Message(message.key, **{"amount": "its dose", **message.values}).text(pack.english)


def _care(pack: Pack) -> Iterator[str]:
    protocol = pack.protocol
    yield "\nCLASSIFICATIONS"
    for entry in protocol.classifications:
        yield from _entry(pack.english[f"classification.{entry.name}"], entry.when, entry.source)
    yield "\nTREATMENTS (for each medicine, the first that holds)"
    for treatment in protocol.treatments:
        yield from _entry(_instruction(pack, treatment), treatment.when, treatment.source)
    yield from _medicines(pack)
    yield "\nADVICE"
    for advice in protocol.advice:
        text = pack.english[f"advice.{advice.name}"] + " (By mouth.)" * advice.by_mouth
        yield from _entry(text, advice.when, advice.source)
    yield "\nREVISIT (the soonest that holds)"
    for revisit in protocol.revisits:
        yield from _entry(
            "Tomorrow" if revisit.days == 1 else f"In {revisit.days} days", revisit.when, revisit.source
        )
    yield "\nFINDINGS"
    for finding in protocol.findings:
        yield from _entry(finding.name, finding.when, finding.source)


def _outcome(pack: Pack, example: Document) -> str:
    doses = [
        f"{name} {'unmeasured' if dose is None else f'{dose:g}'}" for name, dose in example["give"].items()
    ]
    revisit = [f"revisit on day {example['revisit_days']}"] if example["revisit_days"] else []
    return "; ".join([pack.english[f"result.{example['result']}"], *(doses or ["no medicine"]), *revisit])


def _examples(pack: Pack) -> Iterator[str]:
    yield "\nWORKED EXAMPLES, as this pack decides them (every other sign is absent)"
    for example in (
        *pack.protocol.document["examples"],
        *pack.document.get("changes", {}).get("examples", ()),
    ):
        try:
            worked = work_example(example, pack)
        except ModelError:  # The pack has narrowed a question's range past this shipped example.
            continue
        given = ", ".join(
            name if answer is True else f"{name} {answer}" for name, answer in example["given"].items()
        )
        yield paragraph(f"{example['name']}: {given}", "  - ")
        yield paragraph(_outcome(pack, worked), f"{_INDENT}=> ")
        if worked != example:
            yield paragraph(
                f"CHANGED from the shipped protocol's: {_outcome(pack, example)}", f"{_INDENT}   "
            )


def chart(pack: Pack) -> Iterator[str]:
    yield f"PROTOCOL of the pack {pack.name}, version {pack.version}"
    yield paragraph(_KEY, "")
    yield f"Malaria area: {'yes' if pack.malaria.is_area else 'no'}. Malaria tests: {pack.malaria.tests}."
    lines = [*_rules(pack), *_scores(pack), *_care(pack), *_examples(pack)]
    yield from lines
    # An upgrade can change the protocol under the same pack, so she signs for this content.
    digest = hashlib.sha256(json.dumps([pack.malaria, lines]).encode()).hexdigest()
    yield f"\nI approve this protocol (fingerprint {digest[:12]}) for use in the programme."
    yield "\nName ______________________   Signature ______________________   Date ______________"
