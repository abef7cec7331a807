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
from oxitriage.hub.languages import N_, Labels, _, digits, show_day, wording
from oxitriage.hub.web.terms import FIELD_NAMES, KIND_NAMES, words
from oxitriage_models import default_pack

CONFLICTS = Labels(
    death=N_("One account says that she died, and another that she was alive after that."),
    death_date=N_("Two accounts give different days for her death."),
    visit_after_death=N_("A visit is dated after her death. One of the two may be another child's."),
    admission=N_("Two accounts disagree on whether she needed admission."),
    admission_date=N_("Two accounts give different days for her admission."),
    lab=N_("One test has two results."),
    dates=N_("These dates cannot all be right."),
)
_CALLS = Labels(
    reached=N_("Called: reached"), no_answer=N_("Called: no answer"), unreachable=N_("Gave up calling")
)
_TESTS = Labels(malaria_lab=N_("Malaria"), stool_lab=N_("Stool"), ebola_lab=N_("Ebola"))
_RESULTS = {"viral": N_("a virus alone"), "other": N_("another cause"), None: N_("not known")}
_ADMITTED = Labels(
    no=N_("Not admitted"), at_once=N_("Admitted from this visit"), later=N_("Went home, and was admitted")
)
_SIGNS = {
    "stayed_over_24h": (N_("Did not stay over 24 hours"), N_("Stayed over 24 hours")),
    "admission_refused": (N_("Did not refuse admission"), N_("Admission refused")),
    "transferred": (N_("Not transferred"), N_("Transferred")),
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
        return _("%(event)s on %(day)s", event=text, day=show_day(day)) if day else text

    parts = [dated(_("Died"), says.died_on) if says.died else _("Alive")] if says.died is not None else []
    parts += [dated(_ADMITTED[says.admitted], says.admitted_on)] if says.admitted else []
    return parts + [
        _(texts[sign]) for name, texts in _SIGNS.items() if (sign := getattr(says, name)) is not None
    ]


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if isinstance(value, int | float):
        return digits(f"{value:g}")
    return _("nothing") if value is None else words(value)


def labelled(label: str, value: str) -> str:
    return _("%(label)s: %(value)s", label=label, value=value)


def _action(record: Mapping[str, Any]) -> str:
    return KIND_NAMES[higher_action(record["decision"]["action"], record.get("raised_to"))]


def _visit_words(record: Mapping[str, Any], before: Mapping[str, Any] | None) -> tuple[str, list[str]]:
    if before is None:
        return _("Visit"), [_action(record)]
    was, now = ({**version["answers"], "action": _action(version)} for version in (before, record))
    labels = wording(default_pack())
    changes = [
        labelled(
            labels.get(f"label.{name}", words(name)), f"{_shown(was.get(name))} → {_shown(now.get(name))}"
        )
        for name in was | now
        if was.get(name) != now.get(name)
    ]
    return _("Visit corrected"), changes + ([f"“{record['correction']}”"] if record.get("correction") else [])


def _detail(name: str, value: str | None) -> str:
    if value and name == "born_on":
        return show_day(date.fromisoformat(value))
    return value if value and name != "sex" else _shown(value)


def _details_parts(details: Mapping[str, Any]) -> list[str]:
    names = (name for name in DETAILS if name in details and name != "born_on_estimated")
    return [labelled(FIELD_NAMES[name].lower(), _detail(name, details[name])) for name in names]


def _words(fact: Fact) -> tuple[str, list[str]]:
    match fact["kind"]:
        case "details":
            return _("Details"), _details_parts(fact["details"])
        case "call":
            return _CALLS[fact["result"]], []
        case "arrival":
            days = [show_day(date.fromisoformat(fact["arrived_on"]))] if fact.get("arrived_on") else []
            return _("Reached the hospital") if fact["arrived"] else _("Had not reached the hospital"), days
        case "counter_referral":
            due = fact.get("due_on") and labelled(
                _("To be done by"), show_day(date.fromisoformat(fact["due_on"]))
            )
            return _("The hospital's reply"), list(
                filter(None, (fact.get("result"), fact.get("instructions"), due))
            )
        case "done":
            return _("The hospital's instructions were carried out"), []
        case "lab":
            result = _RESULTS.get(fact.get("result"), fact.get("result"))
            return _("Laboratory"), [labelled(_TESTS[fact["test"]], words(result))]
        case "move":
            return _("Visit moved here from another child"), []
        case "merge":
            return _("Two records merged"), []
        case "retraction":
            return _("An entry withdrawn"), [f"“{fact['note']}”"] if fact.get("note") else []
    return _("An entry that this hub cannot read (%(kind)s)", kind=fact["kind"]), []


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
                _("News as of %(day)s", day=show_day(says.known_on)) if says.known_on else _("News"),
                outcome_parts(says),
            )
        else:
            title, parts = _words(fact)
        is_anothers = fact["kind"] == "details" and fact["child"] not in child.records
        role, name = fact["author"]["role"], fact["author"]["name"]
        author = f"{name} ({words(role)})" if name else _("the %(role)s", role=words(role))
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
