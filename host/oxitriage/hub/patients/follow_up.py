"""Follow-up entered at the hub: failed calls and outcome corrections."""

import json
import time
from datetime import date
from typing import Any, Literal

from sqlalchemy import Connection, insert

from oxitriage.errors import BadInput
from oxitriage.hub.access import phones
from oxitriage.hub.formats.records import Outcome
from oxitriage.hub.patients import visits
from oxitriage.hub.patients.outcomes import merged
from oxitriage.hub.storage import audit, schema

FailedCall = Literal["no_answer", "unreachable"]


def _locked_case(connection: Connection, visit_id: str) -> visits.Case:
    """Lock the visit's phone, then read the visit again."""
    phones.lock_sender(connection, visits.case(connection, visit_id).summary.phone_id)
    return visits.case(connection, visit_id)


def _validate_outcome(facts: Outcome, visit_day: date | None) -> None:
    for name, label in (("known_on", "follow-up"), ("admitted_on", "admission"), ("died_on", "death")):
        day = getattr(facts, name)
        if day and ((day - visits.today()).days > 1 or (visit_day and day < visit_day)):
            raise BadInput(f"The date of the {label} must lie between the visit and today.")
    if (facts.admitted or facts.died is not None) and not facts.known_on:
        raise BadInput("Give the date of the follow-up: the labels depend on it.")
    if facts.died_on and not facts.died:
        raise BadInput("There is a date of death, but the child is not marked as having died.")
    if facts.admitted in (None, "no") and (facts.admitted_on or facts.stayed_over_24h):
        raise BadInput("There is a date or length of admission, but the child is not marked as admitted.")


def correct_outcome(connection: Connection, visit_id: str, changes: dict[str, Any], *, by: str) -> None:
    """Record changed outcome facts, as JSON values. None resets a fact to unknown."""
    case = _locked_case(connection, visit_id)
    reported, earlier = case.visit.outcome or Outcome(), case.entries.corrections
    as_of = max(visits.today(), reported.known_on or date.min, *(day for day, _ in earlier))
    _validate_outcome(merged(reported, [*earlier, (as_of, changes)]), case.day)
    entry = {"user_name": by, "at_s": int(time.time()), "as_of": as_of, "facts": json.dumps(changes)}
    connection.execute(insert(schema.corrections), {"visit_id": visit_id, **entry})
    visits.relabel(connection, visit_id)
    audit.log(connection, by, "corrected an outcome", visit_id)


def note_call(connection: Connection, visit_id: str, result: FailedCall, *, by: str) -> None:
    """A call that reaches the family is recorded as an outcome instead."""
    _locked_case(connection, visit_id)
    entry = {"visit_id": visit_id, "user_name": by, "at_s": int(time.time()), "result": result}
    connection.execute(insert(schema.calls), entry)
    visits.relabel(connection, visit_id)
    audit.log(connection, by, "noted a call", visit_id)
