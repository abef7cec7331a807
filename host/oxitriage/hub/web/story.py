"""Puts a child's facts into words, for her story and for accounts that are shown side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from oxitriage import history
from oxitriage.history import Fact
from oxitriage.history.clocks import Clocks, Timing
from oxitriage.history.facts import DETAILS
from oxitriage.history.outcomes import Account, Outcome
from oxitriage.history.visits import trusted_day
from oxitriage.hub.formats.records import higher_action
from oxitriage.hub.languages import show_day
from oxitriage.hub.web.rendering import KIND_NAMES

CONFLICTS = {
    "death": "One account says that she died, and another that she was alive after that.",
    "death_date": "Two accounts give different days for her death.",
    "visit_after_death": "A visit is dated after her death. One of the two may be another child's.",
    "admission": "Two accounts disagree on whether she needed admission.",
    "admission_date": "Two accounts give different days for her admission.",
    "lab": "One test has two results.",
    "dates": "These dates cannot all be right.",
}
_CALLS = {"reached": "Called: reached", "no_answer": "Called: no answer", "unreachable": "Gave up calling"}
_TESTS = {"malaria_lab": "Malaria", "stool_lab": "Stool", "ebola_lab": "Ebola"}
_RESULTS = {"viral": "a virus alone", "other": "another cause", None: "not known"}
_ADMITTED = {
    "no": "Not admitted",
    "at_once": "Admitted from this visit",
    "later": "Went home, and was admitted",
}
_SIGNS = {
    "stayed_over_24h": ("Did not stay over 24 hours", "Stayed over 24 hours"),
    "admission_refused": ("Did not refuse admission", "Admission refused"),
    "transferred": ("Not transferred", "Transferred"),
}


@dataclass(frozen=True)
class Line:
    fact: Fact
    at: datetime
    timing: Timing
    replaced: bool
    title: str
    parts: list[str]
    author: str
    visit_day: date | None
    says: Outcome | None
    """For news: its content, on the true calendar."""


def outcome_parts(says: Outcome) -> list[str]:
    def dated(text: str, day: date | None) -> str:
        return f"{text} on {show_day(day)}" if day else text

    parts = [dated("Died", says.died_on) if says.died else "Alive"] if says.died is not None else []
    parts += [dated(_ADMITTED[says.admitted], says.admitted_on)] if says.admitted else []
    return parts + [
        texts[sign] for name, texts in _SIGNS.items() if (sign := getattr(says, name)) is not None
    ]


def _shown(value: object) -> str:
    return "nothing" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _action(record: Mapping[str, Any]) -> str:
    return KIND_NAMES[higher_action(record["decision"]["action"], record.get("raised_to"))]


def _visit_words(record: Mapping[str, Any], before: Mapping[str, Any] | None) -> tuple[str, list[str]]:
    if before is None:
        return "Visit", [_action(record)]
    was, now = ({**version["answers"], "action": _action(version)} for version in (before, record))
    changes = [
        f"{name.replace('_', ' ')}: {_shown(was.get(name))} → {_shown(now.get(name))}"
        for name in was | now
        if was.get(name) != now.get(name)
    ]
    return "Visit corrected", changes + ([f"“{record['correction']}”"] if record.get("correction") else [])


def _details_parts(details: Mapping[str, Any]) -> list[str]:
    names = (name for name in DETAILS if name in details and name != "born_on_estimated")
    return [f"{name.replace('_', ' ')}: {_shown(details[name])}" for name in names]


def _words(fact: Fact) -> tuple[str, list[str]]:
    match fact["kind"]:
        case "details":
            return "Details", _details_parts(fact["details"])
        case "call":
            return _CALLS[fact["result"]], []
        case "arrival":
            return "Reached the hospital" if fact["arrived"] else "Had not reached the hospital", []
        case "lab":
            result = _RESULTS.get(fact.get("result"), fact.get("result"))
            return "Laboratory", [f"{_TESTS[fact['test']]}: {result}"]
        case "move":
            return "Visit moved here from another child", []
        case "merge":
            return "Two records merged", []
        case "retraction":
            return "An entry withdrawn", [f"“{fact['note']}”"] if fact.get("note") else []
    return f"An entry that this hub cannot read ({fact['kind']})", []


def lines(child: history.Child, facts: Mapping[str, Fact]) -> Iterator[Line]:
    """Her story, oldest first. Clock reports are not lines: they show in the others' times."""
    clocks = Clocks(facts[entry.id] for entry in child.story if not entry.replaced)
    visits, records = {visit.id: visit for visit in child.visits}, dict[str, Mapping[str, Any]]()
    for entry in child.story:
        fact = facts[entry.id]
        visit, says = visits.get(fact.get("visit", "")), None
        if fact["kind"] == "clock":
            continue
        if fact["kind"] == "visit":
            title, parts = _visit_words(fact["record"], records.get(fact["visit"]))
            records[fact["visit"]] = fact["record"]
        elif fact["kind"] == "news":
            says = Account.of(fact, clocks.place(fact), trusted_day(visit)).says
            title, parts = (
                f"News as of {show_day(says.known_on)}" if says.known_on else "News",
                outcome_parts(says),
            )
        else:
            title, parts = _words(fact)
        is_anothers = fact["kind"] == "details" and fact["child"] not in child.records
        role, name = fact["author"]["role"], fact["author"]["name"]
        author = f"{name} ({role})" if name else f"the {role}"
        day = visit.day if visit else None
        yield Line(
            fact, entry.at, entry.timing, entry.replaced or is_anothers, title, parts, author, day, says
        )


def disputes(child: history.Child, facts: Mapping[str, Fact]) -> list[tuple[str, list[Line]]]:
    """Each conflict in words, with its facts."""
    by_id = {line.fact["id"]: line for line in lines(child, facts)} if child.conflicts else {}
    return [
        (CONFLICTS[conflict.kind], [by_id[id_] for id_ in conflict.facts]) for conflict in child.conflicts
    ]
