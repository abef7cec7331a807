"""The rows that the dashboard counts, lists and searches. All of them are derived from the facts."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any

from sqlalchemy import Connection, bindparam, delete, update

from oxitriage import history
from oxitriage.history import Fact
from oxitriage.hub.access import sites
from oxitriage.hub.formats.records import higher_action, storable
from oxitriage.hub.names import sound_key, telephone_key
from oxitriage.hub.patients import findings
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage.bulk import insert_rows
from oxitriage.hub.storage.database import where_in
from oxitriage.hub.storage.schema import attempts, visits
from oxitriage_models import default_pack
from oxitriage_models.conditions import YES
from oxitriage_models.units import LOWEST_SPO2_PCT

_visits_of = where_in(visits.c.child_id, visits.c.id, visits.c.phone_id)


def of_child(child: history.Child | None) -> dict[str, Any]:
    """Two children who share either key are likely to be one."""
    if child is None:
        return {"conflicts": 0, "telephone_key": None, "home_key": None}
    details = child.details
    name, telephone = sound_key(details.name), telephone_key(details.telephone or "")
    family = sound_key(details.caregiver or "") or (details.born_on and details.born_on.year)
    village = sound_key(details.village or "")
    return {
        "conflicts": len(child.conflicts),
        "telephone_key": f"{name}|{telephone}" if name and telephone else None,
        "home_key": f"{name}|{village}|{family}" if name and village and family else None,
    }


def _is_simulated(record: Mapping[str, Any]) -> bool:
    devices = (attempt["device"] for attempt in record.get("oximetry") or ())
    return bool(record.get("simulated")) or any(device.get("simulated") for device in devices)


def _referral(child: history.Child, visit: history.Visit, record: Mapping[str, Any]) -> dict[str, Any]:
    """A referral that the worker chose, or that has no urgency, is for now."""
    referral = next((referral for referral in child.referrals if referral.visit == visit.id), None)
    urgency = "now" if record.get("raised_to") == "refer" else record["decision"].get("urgency") or "now"
    return {
        "urgency": referral and urgency,
        "referral": referral and referral.state,
        "arrival_days": referral and referral.within_days,
        "reply_to_do": any((task.kind, task.visit) == ("counter_referral", visit.id) for task in child.tasks),
    }


def _series(
    child: history.Child, facts: Mapping[str, Fact], record: Mapping[str, Any]
) -> Iterator[tuple[history.Visit, Mapping[str, Any]]]:
    """The child's real visits, or her simulated ones if this record is."""
    for visit in child.visits:
        if _is_simulated(other := facts[visit.fact]["record"]) == _is_simulated(record):
            yield visit, other


def _of_visit(child: history.Child, visit: history.Visit, record: Mapping[str, Any]) -> dict[str, Any]:
    details, spo2_pct = child.details, record["answers"].get("spo2_pct")
    searchable = filter(None, (details.name, details.caregiver, details.village, details.telephone))
    call = next((task for task in child.tasks if (task.kind, task.visit) == ("outcome_call", visit.id)), None)
    return {
        "child_id": child.id,
        "day": visit.day,
        "started_s": round(visit.started_at.timestamp()),
        "clock_doubtful": visit.timing in ("doubtful", "unknown") or bool(record.get("clock_doubtful")),
        "simulated": _is_simulated(record),
        "action": higher_action(record["decision"]["action"], record.get("raised_to")),
        "spo2_pct": spo2_pct
        if type(spo2_pct) in (int, float) and LOWEST_SPO2_PCT <= spo2_pct <= 100
        else None,
        "search_text": "|".join(map(sound_key, searchable)),
        "follow_up": visit.follow_up,
        "due_on": call and call.due_on,
        "late_on": call and call.late_on,
        "admission": visit.labels.admission,
        "died": visit.labels.died,
        "admitted": visit.outcome.was_admitted or visit.labels.admission,
        "fact_id": visit.fact,
        **_referral(child, visit, record),
    }


def _is_under_limit(connection: Connection, record: Mapping[str, Any], spo2_pct: float) -> bool:
    """By the pack that the visit used: a site at altitude has a lower limit."""
    used, age_days = record["decision"].get("pack") or {}, record["answers"].get("age_days")
    version = 0 if used.get("name") == default_pack().name else used.get("version", 0)
    limit = packs.hypoxaemia_limit(connection, version) or packs.hypoxaemia_limit(connection, 0)
    age = {"age_days": age_days} if type(age_days) in (int, float) else {}
    return bool(limit and limit.truth({"spo2_pct": spo2_pct, **age}) == YES)


def _attempts(
    visit_id: str, record: Mapping[str, Any], day: date, phone_id: int | None
) -> Iterator[dict[str, Any]]:
    for number, attempt in enumerate(record.get("oximetry") or (), start=1):
        device = attempt["device"]
        texts = {
            "probe": device.get("serial") or device["model"],
            "firmware": device.get("firmware"),
            "failure": (attempt.get("reason") or "no_reading") if attempt.get("spo2_pct") is None else None,
        }
        yield {
            "visit_id": visit_id,
            "number": number,
            "phone_id": phone_id,
            "day": day,
            "simulated": _is_simulated(record),
            **{name: text and storable(text) for name, text in texts.items()},
        }


def save(
    connection: Connection,
    children: Sequence[history.Child],
    facts: Mapping[str, Fact],
    sender: int | None,
    owners: Mapping[str, int | None],
) -> None:
    """A visit stays with the worker who sent it, even when the child is handed over."""
    seen_by = {row.id: row.phone_id for row in _visits_of(connection, owners)}
    new, changed, tries = [], [], list[dict[str, Any]]()
    for child in children:
        for visit in child.visits:
            record = facts[visit.fact]["record"]
            row, phone_id = (
                _of_visit(child, visit, record),
                seen_by.get(visit.id) or sender or owners[child.id],
            )
            row |= findings.of_visit(child, visit, record, _series(child, facts, record))
            row["hypoxaemia_missed"] = bool(
                row["action"] != "refer"
                and row["spo2_pct"]
                and _is_under_limit(connection, record, row["spo2_pct"])
            )
            if visit.id in seen_by:
                changed.append({"visit": visit.id, **row})
            else:
                new.append({"id": visit.id, "phone_id": phone_id, **row})
            tries += _attempts(visit.id, record, visit.day, phone_id)
    if new:
        site_of = sites.site_finder(connection, {row["phone_id"] for row in new})
        for row in new:
            row["site"] = site_of(row["phone_id"], row["started_s"])
        insert_rows(connection, visits, new)
    if changed:
        connection.execute(update(visits).where(visits.c.id == bindparam("visit")), changed)
        connection.execute(delete(attempts).where(attempts.c.visit_id.in_(seen_by)))
    insert_rows(connection, attempts, tries)
