"""What the office adds to a child's history: calls, news, results, corrections, moves and merges."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, select, update

from oxitriage import history
from oxitriage.errors import BadInput
from oxitriage.history import Fact
from oxitriage.history.facts import LAB_RESULTS, NEWS, next_order
from oxitriage.history.outcomes import Problem
from oxitriage.history.visits import trusted_day
from oxitriage.hub.access import phones
from oxitriage.hub.errors import NotFound
from oxitriage.hub.languages import N_, _
from oxitriage.hub.patients.histories import Histories
from oxitriage.hub.patients.visits import today
from oxitriage.hub.storage import audit, schema

FailedCall = Literal["no_answer", "unreachable"]

RETRACTABLE = ("call", "arrival", "counter_referral", "done", "news", "lab", "details", "merge")
_PROBLEMS: dict[Problem, str] = {
    "no_follow_up_date": N_("Give the date of the follow-up: the labels depend on it."),
    "death_date_without_death": N_("There is a date of death, but the child is not marked as having died."),
    "admission_details_without_admission": N_(
        "There is a date or length of admission, but the child is not marked as admitted."
    ),
    "date_outside_follow_up": N_("Each date must lie between the visit and today."),
    "event_after_follow_up": N_("The admission or death is dated after the follow-up that told of it."),
    "admitted_after_death": N_("The admission is dated after the death."),
}


class Entry:
    """One user's addition to one child's history."""

    def __init__(self, histories: Histories, child: history.Child, user: str) -> None:
        self.histories, self.child, self._user = histories, child, user
        self.phone_id = histories.owners[child.id] or 0

    def write(self, kind: str, **content: Any) -> None:
        now = datetime.now().astimezone()
        records = {visit.id: visit.filed_under for visit in self.child.visits}
        envelope = {
            "id": str(uuid.uuid4()),
            "kind": kind,
            "child": records.get(content.get("visit", ""), self.child.id),
            "author": {"role": "office", "name": self._user},
            "at": now.isoformat(timespec="seconds"),
            "order": next_order(now, self.histories.facts.values()),
        }
        self.histories.add([history.check(envelope | content)], self.phone_id)

    def standing(self, fact_id: str) -> Fact:
        if not any(entry.id == fact_id and not entry.replaced for entry in self.child.story):
            raise BadInput(_("That entry has already been corrected or withdrawn: look at the story again."))
        return self.histories.facts[fact_id]


def find_child(facts: Mapping[str, Fact], child_or_visit: str) -> history.Child:
    for child in history.read(facts.values()):
        if child_or_visit in (*child.records, *(visit.id for visit in child.visits)):
            return child
    raise NotFound(_("There is no such child or visit. It may have been erased."))


@contextmanager
def entering(connection: Connection, subject: str, deed: str, *, by: str, other: str = "") -> Iterator[Entry]:
    """Lock the history of a child or a visit, and that of one `other` child. Saves and logs on exit."""
    histories = Histories(connection, filter(None, (subject, other)), [subject])
    yield Entry(histories, find_child(histories.facts, subject), by)
    histories.save()
    audit.log(connection, by, deed, subject)


def note_call(connection: Connection, visit_id: str, result: FailedCall, *, by: str) -> None:
    """A call that reaches the family is entered as an outcome instead."""
    with entering(connection, visit_id, "noted a call", by=by) as entry:
        entry.write("call", visit=visit_id, result=result)


def _require_own(fact: Fact, user: str, *, is_supervisor: bool) -> None:
    if not (is_supervisor or fact["kind"] == "call" or fact["author"] == {"role": "office", "name": user}):
        raise BadInput(
            _("Only a supervisor can change somebody else's entry. Add your own account beside it.")
        )


def enter_outcome(
    connection: Connection,
    visit_id: str,
    fields: Mapping[str, Any],
    *,
    replaces: str = "",
    by: str,
    is_supervisor: bool = True,
) -> None:
    """Add one account, and any laboratory results. The fields are JSON values, and absent where unknown."""
    news = {name: value for name, value in fields.items() if name in NEWS}
    results = {test: fields[test] for test in LAB_RESULTS if test in fields}
    has_news = bool(news.keys() - {"known_on"})
    if not has_news and (replaces or not results):
        raise BadInput(_("Nothing was saved: say whether the child was admitted or died, or give a result."))
    with entering(connection, visit_id, "entered an outcome", by=by) as entry:
        if has_news:
            content: dict[str, Any] = {"visit": visit_id, "news": news}
            if replaces:
                earlier = entry.standing(replaces)
                if (earlier["kind"], earlier.get("visit")) != ("news", visit_id):
                    raise BadInput(_("That entry is not news of this visit."))
                _require_own(earlier, by, is_supervisor=is_supervisor)
                content["replaces"] = [replaces]
            else:
                entry.write("call", visit=visit_id, result="reached")
            entry.write("news", **content)
            visit = next((visit for visit in entry.child.visits if visit.id == visit_id), None)
            if problem := history.news_problem(news, trusted_day(visit), today()):
                raise BadInput(_(_PROBLEMS[problem]))
        for test, result in results.items():
            entry.write("lab", visit=visit_id, test=test, result=result)


def retract(
    connection: Connection, child_id: str, fact_id: str, *, by: str, is_supervisor: bool = True
) -> None:
    """Withdraw one fact. Withdrawing a merge splits the records."""
    with entering(connection, child_id, "withdrew an entry", by=by) as entry:
        fact = entry.standing(fact_id)
        if fact["kind"] not in RETRACTABLE:
            raise BadInput(_("That entry cannot be withdrawn. A visit can be moved to another child."))
        _require_own(fact, by, is_supervisor=is_supervisor)
        subject = {name: fact[name] for name in ("child", "visit") if fact.get(name)}
        entry.write("retraction", **subject, replaces=[fact_id])


def resume_calls(connection: Connection, visit_id: str, *, by: str) -> None:
    """Undo "give up", whoever pressed it."""
    with entering(connection, visit_id, "reopened a follow-up", by=by) as entry:
        for visit in entry.child.visits:
            if visit.id == visit_id and visit.stopped_by:
                entry.write("retraction", visit=visit_id, replaces=visit.stopped_by)


def correct_details(connection: Connection, child_id: str, changes: Mapping[str, Any], *, by: str) -> None:
    with entering(connection, child_id, "corrected a child's details", by=by) as entry:
        entry.write("details", details=dict(changes))


def move_visit(connection: Connection, visit_id: str, to: str | Mapping[str, Any], *, by: str) -> str:
    """Move a visit to another of the worker's children, or a new one with these details. Returns her ID."""
    other = to if isinstance(to, str) else ""
    with entering(connection, visit_id, "moved a visit", by=by, other=other) as entry:
        child_id = find_child(entry.histories.facts, other).id if other else str(uuid.uuid4())
        if child_id == entry.child.id:
            raise BadInput(_("The visit is already this child's."))
        if other and entry.histories.owners[child_id] != entry.phone_id:
            raise BadInput(_("That child is another worker's: hand one of the two over first."))
        entry.write("move", visit=visit_id, to=child_id)
        if not isinstance(to, str):
            entry.write("details", child=child_id, visit=visit_id, details=dict(to))
    return child_id


def merge(connection: Connection, child_id: str, into: str, *, by: str) -> None:
    """The record `into` lives on, and its worker gets both."""
    with entering(connection, child_id, "merged two records", by=by, other=into) as entry:
        kept = find_child(entry.histories.facts, into)
        if kept.id == entry.child.id:
            raise BadInput(_("These are already one child's records."))
        entry.phone_id = entry.histories.owners[kept.id] or 0
        entry.histories.hand_over([entry.child.id], entry.phone_id)
        entry.write("merge", into=kept.id)


def hand_over(connection: Connection, child_id: str, phone_id: int, *, by: str) -> None:
    """Her history goes to that worker's phone, and leaves the other's."""
    with entering(connection, child_id, "handed a child over", by=by) as entry:
        phones.require_unrevoked(phone := phones.by_id(connection, phone_id))
        entry.histories.hand_over([entry.child.id], phone.id)


def mark_distinct(connection: Connection, child_ids: list[str], *, by: str) -> None:
    """Stop suggesting that these children are one, until another like them arrives."""
    known = connection.scalars(select(schema.children.c.id).where(schema.children.c.id.in_(child_ids))).all()
    connection.execute(update(schema.children).where(schema.children.c.id.in_(known)), {"is_distinct": True})
    audit.log(connection, by, "marked children as different", " ".join(known))
