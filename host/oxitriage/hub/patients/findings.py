"""What was found and done at a visit, as columns that SQL can count. None is "the record does not say"."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from oxitriage import history
from oxitriage.history.labels import WEEK_DAYS
from oxitriage.history.referrals import is_referred
from oxitriage.history.tasks import revisit_days
from oxitriage.hub.formats.records import storable
from oxitriage.hub.storage.schema import MEDICINES
from oxitriage_models import Answer, default_pack

Record = Mapping[str, Any]
Series = Iterable[tuple[history.Visit, Record]]

# Fixed, so that a count means the same whatever a site's pack has changed. Both are IMCI's.
_DANGER_SIGNS = ("convulsions", "unconscious", "lethargic", "unable_to_drink", "vomits_everything")
_FEVER_C = 37.5
ANTIBIOTIC = "amoxicillin"


def _any(*truths: Answer | None) -> bool | None:
    return True if True in truths else None if None in truths else False


def _all(truths: Iterable[bool | None]) -> bool | None:
    found = set(truths)
    return False if False in found else None if None in found else True


def _answer(record: Record, name: str) -> Any:
    """None for an impossible value, as in the cohort."""
    answer = record["answers"].get(name)
    return None if answer is None or default_pack().questions[name].error_for(answer) else answer


def _pneumonia(record: Record) -> bool | None:
    """Version 0.1.0 kept no classifications, so its visits are classified by the shipped protocol."""
    classifications = record["decision"].get("classifications")
    if classifications and "pneumonia" in classifications:
        return True
    if _answer(record, "breaths_per_min") is None or _answer(record, "age_days") is None:
        return None
    if classifications is not None:
        return False
    names = "cough", "difficult_breathing", "breaths_per_min", "age_days"
    answers = {name: answer for name in names if (answer := _answer(record, name)) is not None}
    return default_pack().values(answers)["finding:pneumonia"] == 1


def _illness(record: Record) -> dict[str, Any]:
    return {
        "age_days": _answer(record, "age_days"),
        "danger_sign": _any(*(_answer(record, sign) for sign in _DANGER_SIGNS)),
        "cough_or_difficult_breathing": _any(
            _answer(record, "cough"), _answer(record, "difficult_breathing")
        ),
        "pneumonia": _pneumonia(record),
        "diarrhoea": _answer(record, "diarrhoea"),
        "fever": _any(_answer(record, "fever"), (_answer(record, "temp_c") or 0) >= _FEVER_C),
        "malaria_test": _answer(record, "malaria_test"),
        "muac_measured": _answer(record, "muac_mm") is not None,
    }


def _medicines(record: Record) -> dict[str, bool | None]:
    """A medicine that was withheld, as when it is out of stock, was due and was not given."""
    decision, cards = record["decision"], record.get("given") or ()
    advised = {treatment["medicine"] for treatment in decision.get("treatments") or ()}
    given: dict[str, bool | None] = dict.fromkeys(advised)
    given |= {entry["medicine"]: False for entry in decision.get("withheld") or ()}
    given |= {card["medicine"]: card["given"] for card in cards if card.get("why_not") != "taking"}
    absent = None if decision.get("treatments") is None else False
    row = {
        # The hub cannot tell whether a programme's own medicine is an antibiotic.
        "antibiotic": ANTIBIOTIC in advised or (absent if advised.issubset(MEDICINES) else None),
        "medicines_due": bool(given) or absent,
        "medicines_given": _all(given.values()),
    }
    for medicine in MEDICINES:
        row |= {f"{medicine}_due": medicine in given or absent, f"{medicine}_given": given.get(medicine)}
    return row


def _measurements(record: Record) -> dict[str, Any]:
    attempts = record.get("oximetry") or ()
    devices = [attempt["device"] for attempt in attempts if attempt.get("spo2_pct") is not None]
    is_typed = not devices or (record.get("sources") or {}).get("spo2_pct") == "typed"
    return {
        **{
            name: _answer(record, name)
            for name in ("temp_c", "pulse_bpm", "breaths_per_min", "chest_indrawing")
        },
        "probe": "" if is_typed else storable(devices[-1].get("serial") or devices[-1]["model"]),
        "reading_failed": len(devices) < len(attempts) or _answer(record, "spo2_pct") is None,
        "is_revisit": bool(record.get("revisit_of") or _answer(record, "revisit")),
    }


def _stock(record: Record) -> dict[str, str | None]:
    """By name, so that a programme's own medicines count too."""
    cards, withheld = record.get("given") or (), record["decision"].get("withheld") or ()
    in_stock = {card["medicine"] for card in cards if card["given"]}
    lacking = {
        e["medicine"] for e in (*cards, *withheld) if "out_of_stock" in (e.get("why_not"), e.get("why"))
    }
    return {
        "medicines_in_stock": storable(" ".join(sorted(in_stock))) or None,
        "medicines_lacking": storable(" ".join(sorted(lacking))) or None,
    }


def _revisit(visit: history.Visit, record: Record, series: Series) -> dict[str, Any]:
    """A revisit is done by a visit that names this one, or by any on a later day while the task is listed."""
    days = revisit_days(record)
    if days is None or visit.outcome.was_admitted:
        could_be_due = record["decision"].get("treatments") is None and not is_referred(record)
        return {"revisit_due": None if could_be_due else False, "revisited": None, "revisit_ends_on": None}
    ends_on = visit.day + timedelta(days + WEEK_DAYS)

    def is_revisit(other: history.Visit, its_record: Record) -> bool | None:
        if its_record.get("revisit_of") == visit.id:
            return True
        return None if "unknown" in (visit.timing, other.timing) else visit.day < other.day < ends_on

    revisited = _any(*(is_revisit(*other) for other in series if other[0] is not visit))
    return {"revisit_due": True, "revisited": revisited, "revisit_ends_on": ends_on}


def of_visit(child: history.Child, visit: history.Visit, record: Record, series: Series) -> dict[str, Any]:
    """`series` is the child's visits that are real if this one is, and simulated if it is not."""
    return {
        "undated": visit.timing == "unknown",
        "sex": child.details.sex or _answer(record, "sex"),
        **_illness(record),
        **_measurements(record),
        **_medicines(record),
        **_stock(record),
        **_revisit(visit, record, series),
    }
