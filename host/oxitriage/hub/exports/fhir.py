"""FHIR R4 bundles that are idempotent: sending one twice changes nothing.

A Patient is matched by its identifier. Every other resource is a PUT to an ID derived from the visit's.
"""

import base64
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from oxitriage.errors import BadInput
from oxitriage.files.output import Output
from oxitriage.hub.exports.columns import reading_of
from oxitriage.hub.exports.selection import Export, Selection, Summary, exporting
from oxitriage.hub.formats.records import Child, Treatment
from oxitriage.hub.patients.care import classifications_of, medicines_of, result_of
from oxitriage.hub.patients.visits import Case
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage.programme import Hub
from oxitriage.plurals import counted
from oxitriage_models import Answer, Pack

# Medplum rejects a transaction of over 50 updates, and a visit is 9. It also rejects one of over 8 entries if
# any is conditional, so Patients are sent first, in a separate batch.
VISITS_PER_TRANSACTION = 5
VISITS_PER_BATCH = 12 * VISITS_PER_TRANSACTION

Resource = dict[str, Any]
Answers = Mapping[str, Answer]

_TERMS = "http://terminology.hl7.org/CodeSystem"
_PROFILES = "http://hl7.org/fhir/StructureDefinition"
_URI = "urn:ietf:rfc:3986"
_UCUM = "http://unitsofmeasure.org"
_CONTROLS = re.compile(r"[\0-\x1f]")
_UNKNOWN = {"extension": [{"url": f"{_PROFILES}/data-absent-reason", "valueCode": "unknown"}]}
_ACTIONS = {"refer": "Refer", "review": "Review", "home": "Home care"}
_PRIORITIES = {"now": "EM", "today": "UR"}


class _Measure(NamedTuple):
    text: str
    loinc: Sequence[str]
    ucum: str
    profile: str | None


_MEASURES = {
    "spo2_pct": _Measure("Oxygen saturation by pulse oximetry", ("2708-6", "59408-5"), "%", "oxygensat"),
    "pulse_bpm": _Measure("Pulse", ("8867-4",), "/min", "heartrate"),
    "breaths_per_min": _Measure("Breathing rate", ("9279-1",), "/min", "resprate"),
    "temp_c": _Measure("Temperature, axillary", ("8310-5",), "Cel", "bodytemp"),
    "weight_kg": _Measure("Weight", ("29463-7",), "kg", "bodyweight"),
    # LOINC's codes for it name an arm, and a visit does not record which.
    "muac_mm": _Measure("Mid-upper arm circumference", (), "mm", None),
}


def _concept(system: str, code: str) -> Resource:
    return {"coding": [{"system": f"{_TERMS}/{system}", "code": code}]}


def _pruned(value: Any) -> Any:
    """Drop nulls, blank strings and empty containers, and replace control characters. FHIR forbids them."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _pruned(item)) is not None} or None
    if isinstance(value, list):
        return [kept for item in value if (kept := _pruned(item)) is not None] or None
    if isinstance(value, str):
        return _CONTROLS.sub(" ", value).strip() or None
    return value


def _base_resource(kind: str, resource_id: str | None, case: Case, profile: str | None = None) -> Resource:
    meta: Resource = {"profile": [f"{_PROFILES}/{profile}"]} if profile else {}
    if case.summary.simulated:
        meta["security"] = [{"system": f"{_TERMS}/v3-ActReason", "code": "HTEST"}]
    return (
        {"resourceType": kind}
        | ({"id": resource_id} if resource_id else {})
        | ({"meta": meta} if meta else {})
    )


def _resource(kind: str, resource_id: str | None, case: Case, /, **elements: Any) -> Resource:
    """Build a resource without its empty elements.

    Pass any that holds users' text through `_pruned` first.
    """
    return _base_resource(kind, resource_id, case) | {
        name: value for name, value in elements.items() if value
    }


def _part_id(case: Case, name: str) -> str:
    return str(uuid.uuid5(uuid.UUID(case.visit.id), name))


def _patient_search(child_id: str) -> str:
    return f"identifier={_URI}|urn:uuid:{child_id}"


def _references(case: Case) -> Resource:
    return {
        "subject": {"reference": f"Patient?{_patient_search(case.visit.child.id)}"},
        "encounter": {"reference": f"Encounter/{case.visit.id}"},
    }


def _time(time: datetime) -> str:
    """Format a FHIR dateTime. FHIR allows offsets up to 14 hours, so a larger one is converted to UTC."""
    is_usual = abs(time.utcoffset() or timedelta()) <= timedelta(hours=14)
    return (time if is_usual else time.astimezone(UTC)).isoformat(timespec="seconds")


def _started(case: Case, element: str) -> Resource:
    """The visit's start time, or a data-absent-reason if the phone's date is impossible."""
    return {element: _time(case.visit.started_at)} if case.day else {f"_{element}": _UNKNOWN}


def _birth_date(child: Child) -> str | None:
    """An estimated date of birth is truncated to the month, which FHIR allows."""
    return child.born_on.isoformat()[: 7 if child.born_on_estimated else 10] if child.born_on else None


def _patient(case: Case, answers: Answers, *, has_died: bool, identifiers: bool) -> Resource:
    child = case.visit.child
    telecom = [{"system": "phone", "value": child.telephone}] if _pruned(child.telephone) else []
    personal = {
        "name": [{"text": child.name}],
        "birthDate": _birth_date(child),
        "address": [{"city": child.village}],
        "contact": [{"name": {"text": child.caregiver}, "telecom": telecom}],
    }
    return _resource(
        "Patient",
        None,
        case,
        identifier=[{"system": _URI, "value": f"urn:uuid:{child.id}"}],
        gender=answers.get("sex"),
        **(_pruned(personal) or {} if identifiers else {}),
        deceasedBoolean=has_died,
    )


def _encounter(case: Case, pack: Pack) -> Resource:
    visit = case.visit
    end = visit.finished_at if visit.finished_at and visit.finished_at >= visit.started_at else None
    return _resource(
        "Encounter",
        visit.id,
        case,
        status="finished",
        type=[{"text": "Community assessment of a sick child"}],
        priority=visit.urgency and _concept("v3-ActPriority", _PRIORITIES[visit.urgency]),
        reasonCode=_pruned([{"text": name} for name in classifications_of(visit, pack)]),
        subject=_references(case)["subject"],
        period=case.day and _pruned({"start": _time(visit.started_at), "end": end and _time(end)}),
        **{"class": {"system": f"{_TERMS}/v3-ActCode", "code": "FLD", "display": "field"}},
    )


@cache
def _category_and_code(name: str, *, is_coded: bool) -> Resource:
    measure = _MEASURES[name]
    coding = [{"system": "http://loinc.org", "code": code} for code in measure.loinc if is_coded]
    return {
        "category": [_concept("observation-category", "vital-signs" if measure.profile else "exam")],
        "code": _pruned({"coding": coding, "text": measure.text}),
    }


def _result(case: Case, name: str, value: Answer | None) -> Resource:
    """An absent value is sent too, so that a correction that removes one overwrites it."""
    visit, ucum = case.visit, _MEASURES[name].ucum
    if value is None:
        was_tried = name in (visit.not_measured or {}) or (
            name in ("spo2_pct", "pulse_bpm") and visit.attempts
        )
        return {"dataAbsentReason": _concept("data-absent-reason", "error" if was_tried else "not-performed")}
    # In FHIR, trailing zeros state precision, so send 33 rather than 33.0.
    number = int(value) if isinstance(value, float) and value.is_integer() else value
    result = {"valueQuantity": {"value": number, "unit": ucum, "system": _UCUM, "code": ucum}}
    if name == "spo2_pct" and (reading := reading_of(case)):
        result |= (
            _pruned({"device": {"display": f"{reading.device.model} {reading.device.serial or ''}"}}) or {}
        )
    return result


def _observations(case: Case, status: str, answers: Answers) -> Iterator[Resource]:
    shared = {"status": status, **_started(case, "effectiveDateTime"), **_references(case)}
    if case.summary.clock_doubtful:
        shared["note"] = [{"text": "The phone's clock may have been wrong."}]
    # The vital-sign profiles need a date (invariant vs-1). HL7's validator applies them to any Observation
    # with one of their LOINC codes, so an undated one has neither the profile nor the code.
    is_dated = case.day is not None
    for name, measure in _MEASURES.items():
        heading = _base_resource(
            "Observation", _part_id(case, name), case, measure.profile if is_dated else None
        )
        yield (
            heading
            | _category_and_code(name, is_coded=is_dated)
            | shared
            | _result(case, name, answers.get(name))
        )


def _risk_assessment(case: Case, status: str, basis: Sequence[Resource], pack: Pack) -> Resource:
    """Hidden scores are omitted: clinicians in a silent study would see them in the patient's record."""
    visit, decision, wording = case.visit, case.visit.decision, pack.english
    predictions = [
        {
            "outcome": {"text": packs.outcome_of(pack, name)},
            "probabilityDecimal": round(100 * risk, 4),  # FHIR's probability is a percentage.
            "rationale": f"oxitriage model {name}, version {score.version}",
        }
        for name, score in decision.models.items()
        if (risk := visit.risk(name)) is not None
    ]
    raised = " (raised by the health worker)" * (visit.action != decision.action)
    # If the worker raised the action, the stored advice belongs to the lower one, so omit it.
    advice = [] if raised else [message.text(wording) for message in decision.advice]
    used = f", pack {decision.pack.name} version {decision.pack.version}" if decision.pack else ""
    return _resource(
        "RiskAssessment",
        _part_id(case, "risk"),
        case,
        status=status,
        method=_pruned({"text": f"oxitriage {visit.app_version}{used}"}),
        basis=[
            {"reference": f"Observation/{observation['id']}"}
            for observation in basis
            if "valueQuantity" in observation
        ],
        prediction=_pruned(predictions),
        mitigation=_pruned(
            " ".join([f"{result_of(visit, pack) or _ACTIONS[visit.action]}{raised}.", *advice])
        ),
        note=_pruned([{"text": message.text(wording)} for message in decision.reasons]),
        **_started(case, "occurrenceDateTime"),
        **_references(case),
    )


def _dosage(treatment: Treatment) -> Resource:
    """A range of doses is only in the activity's description."""
    is_exact = treatment.dose and treatment.up_to is None
    daily = {"frequency": treatment.times_a_day, "period": 1, "periodUnit": "d"}
    bounds = {"value": treatment.days, "unit": "d", "system": _UCUM, "code": "d"}
    repeat = (
        {"count": 1} if treatment.once else {**daily, "boundsDuration": bounds} if treatment.days else None
    )
    amount = {"value": (treatment.dose or 0) * (treatment.times_a_day or 1), "unit": treatment.unit}
    return {"scheduledTiming": {"repeat": repeat}, "dailyAmount": amount if is_exact and repeat else None}


def _care_plan(case: Case, pack: Pack) -> Resource:
    """One resource for the referral, medicines and revisit, so that a correction replaces them all."""
    visit = case.visit
    details: list[Resource] = []
    if visit.urgency:
        referral = pack.english[f"result.refer_{visit.urgency}"]
        details.append({"kind": "ServiceRequest", "code": {"text": referral}, "status": "unknown"})
    for medicine in medicines_of(visit, pack):
        treatment = medicine.treatment
        started = "completed" if treatment and treatment.once else "in-progress"
        details.append(
            {
                "kind": "MedicationRequest",
                "status": {True: started, False: "cancelled", None: "unknown"}[medicine.was_given],
                "doNotPerform": treatment is None or None,
                "productCodeableConcept": {"text": medicine.label},
                "description": medicine.instruction,
                **(_dosage(treatment) if treatment else {}),
            }
        )
    if days := visit.decision.revisit_days:
        details.append(
            {"kind": "Appointment", "status": "unknown", "scheduledString": f"{days} d after the visit"}
        )
    activities = _pruned([{"detail": detail} for detail in details])
    return _resource(
        "CarePlan",
        _part_id(case, "care"),
        case,
        status="unknown",
        intent="plan",
        activity=activities,
        **_references(case),
    )


def _deaths(cases: Sequence[Case]) -> dict[str, bool]:
    """For each child ever reported dead, whether that report stands.

    A visit that was moved may have taken a report with it, so a child who shares a history counts too.
    """
    return {
        case.child.id: case.child.died
        for case in cases
        if case.child.linked != case.child.records
        or any(
            case.facts[entry.id]["kind"] == "news" and case.facts[entry.id]["news"].get("died")
            for entry in case.child.story
        )
    }


def _bundle(kind: str, entries: Sequence[Resource]) -> Resource:
    return {"resourceType": "Bundle", "type": kind, "entry": entries}


def _conditional_entry(child_id: str, resource: Resource, method: str) -> Resource:
    search = _patient_search(child_id)
    request = {"url": "Patient", "ifNoneExist": search} if method == "POST" else {"url": f"Patient?{search}"}
    # Avoid the child's UUID: a server rewrites a fullUrl wherever it appears, even in the identifier.
    full_url = uuid.uuid5(uuid.UUID(child_id), "entry").urn
    return {"fullUrl": full_url, "resource": resource, "request": {"method": method, **request}}


def _deceased_patch(has_died: bool) -> Resource:
    patch = to_json([{"op": "add", "path": "/deceasedBoolean", "value": has_died}])
    data = base64.b64encode(patch).decode()
    return {"resourceType": "Binary", "contentType": "application/json-patch+json", "data": data}


def _patient_batches(export: Export, answered: Sequence[tuple[Case, Answers]]) -> Iterator[Resource]:
    """Without identifiers, an existing Patient is not overwritten: only a death is patched into it."""
    deaths = _deaths([case for case, _ in answered])
    method, entries = "PUT" if export.identifiers else "POST", {}
    for case, answers in answered:
        child_id = case.visit.child.id
        patient = _patient(
            case, answers, has_died=deaths.get(child_id, False), identifiers=export.identifiers
        )
        entries[child_id] = _conditional_entry(child_id, patient, method)
    yield _bundle("batch", list(entries.values()))
    if deaths and not export.identifiers:  # A separate batch, since a batch's entries must be independent.
        patches = [
            _conditional_entry(child, _deceased_patch(deaths[child]), "PATCH") for child in sorted(deaths)
        ]
        yield _bundle("batch", patches)


def _update_entry(resource: Resource, base_url: str) -> Resource:
    url = f"{resource['resourceType']}/{resource['id']}"
    return {"fullUrl": f"{base_url}/{url}", "resource": resource, "request": {"method": "PUT", "url": url}}


def bundles(export: Export, *, base_url: str | None = None) -> Iterator[Resource]:
    """In the order to send them: Patients come before their visits, and visits in order of time."""
    # Relative references need a full URL on each entry. A server ignores a base that it does not know.
    base = base_url or f"https://{export.hub.settings.id}.invalid/fhir"
    connection, remaining, used = export.connection, export.cases(), dict[object, Pack]()
    while cases := list(islice(remaining, VISITS_PER_BATCH)):
        answered = [(case, export.answers(case)) for case in cases]
        yield from _patient_batches(export, answered)
        for start in range(0, len(answered), VISITS_PER_TRANSACTION):
            resources: list[Resource] = []
            for case, answers in answered[start : start + VISITS_PER_TRANSACTION]:
                if (pack := case.visit.decision.pack) not in used:
                    used[pack] = packs.used_by(connection, case.visit)
                status = "amended" if case.visit.revision > 1 or case.visit.correction else "final"
                observations = list(_observations(case, status, answers))
                risk = _risk_assessment(case, status, observations, used[pack])
                resources += [_encounter(case, used[pack]), *observations, risk, _care_plan(case, used[pack])]
            yield _bundle("transaction", [_update_entry(resource, base) for resource in resources])


def write_bundles(export: Export, folder: Path, *, base_url: str | None = None) -> None:
    if base_url and not re.fullmatch(r"https?://[^\s?#]+", base_url):
        raise BadInput("A FHIR server's address must look like https://fhir.example.org/r4.")
    folder.mkdir()
    for number, bundle in enumerate(bundles(export, base_url=base_url), start=1):
        (folder / f"bundle-{number:06}.json").write_bytes(to_json(bundle))


def export_bundles(hub: Hub, selection: Selection, out: Path, base_url: str | None, *, by: str) -> Summary:
    with (
        Output(out, private=True).draft() as draft,
        exporting(hub, selection, "FHIR bundles", by=by) as export,
    ):
        write_bundles(export, draft, base_url=base_url and base_url.rstrip("/"))
    return export.summary(f"Wrote {counted(export.count, 'visit')} to {out}.")
