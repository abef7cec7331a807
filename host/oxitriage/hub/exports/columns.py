"""The cohort's columns, each defined once for the CSV, its dictionary and REDCap."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, get_args

from oxitriage.history import referrals
from oxitriage.hub.exports.selection import Export, monday
from oxitriage.hub.formats.records import ACTIONS, Attempt, Treatment
from oxitriage.hub.patients.visits import Case
from oxitriage_models import Field

Kind = Literal["text", "date", "number", "yes_no", "choice"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    meaning: str
    source: Callable[[Case], object] | Field
    """A function that reads the value from a case, or the question whose answer it is."""
    choices: Sequence[str] = ()
    unit: str = ""
    is_identifier: bool = False

    @property
    def range(self) -> tuple[float, float] | None:
        return self.source.range if self.kind == "number" and isinstance(self.source, Field) else None


def _identifier(name: str, meaning: str, path: str, kind: Kind = "text") -> Column:
    return Column(name, kind, meaning, attrgetter(path), is_identifier=True)


def _label(name: str, meaning: str) -> Column:
    return Column(name, "yes_no", meaning, attrgetter(f"labels.{name}"))


def _fact(name: str, meaning: str) -> Column:
    return Column(name, "yes_no", meaning, attrgetter(f"outcome.{name}"))


def _days(name: str, meaning: str, span: str) -> Column:
    return Column(name, "number", meaning, attrgetter(f"labels.days.{span}"), unit="days")


def reading_of(case: Case) -> Attempt | None:
    """The oximetry attempt that gave the visit's SpO2; None if it was typed or is missing."""
    spo2_pct = case.visit.answers.get("spo2_pct")
    if spo2_pct is None or (case.visit.sources or {}).get("spo2_pct") == "typed":
        return None
    return next((attempt for attempt in reversed(case.visit.attempts) if attempt.spo2_pct == spo2_pct), None)


def _course(treatment: Treatment) -> str:
    """As in "amoxicillin 2 tablet 2x5d", "ors 50-100 ml" or "rectal_artesunate 1 suppository once"."""
    dose = "-".join(f"{end:g}" for end in (treatment.dose, treatment.up_to) if end is not None)
    course = f"{treatment.times_a_day}x{treatment.days}d" if treatment.days else "once" * treatment.once
    return " ".join(filter(None, (treatment.medicine, dose, dose and treatment.unit, course)))


def _listed(names: Iterable[str] | None) -> str | None:
    """Blank where it was not recorded."""
    return None if names is None else "; ".join(names) or "none"


def _not_given(case: Case) -> str | None:
    cards = case.visit.given
    return _listed(f"{c.medicine} {c.why_not or ''}".strip() for c in cards if not c.given) if cards else None


def _withheld(case: Case) -> str | None:
    decision = case.visit.decision
    return None if decision.treatments is None else _listed(entry.medicine for entry in decision.withheld)


_URGENCIES = ("now", "today")
_UNDATED = "; blank where the phone's date cannot be right"
# An identifier: together with the age in days it reveals the date of birth.
_DAY = _identifier("date", f"The day of the visit{_UNDATED}", "day", "date")

_LEADING_COLUMNS = (
    Column("visit", "text", "The visit's random ID", attrgetter("visit.id")),
    Column("child", "text", "The child's random ID, the same at each visit", attrgetter("visit.child.id")),
    Column("worker", "text", "The worker's number in this hub", lambda case: f"W{case.summary.phone_id}"),
    Column("site", "text", "The worker's site at the time", attrgetter("summary.site")),
    Column("week", "date", f"The Monday of the visit's week{_UNDATED}", lambda c: c.day and monday(c.day)),
    _DAY,
    Column(
        "clock_doubtful",
        "yes_no",
        "The phone's clock may have been wrong",
        attrgetter("summary.clock_doubtful"),
    ),
    Column("simulated", "yes_no", "Not a real child", attrgetter("summary.simulated")),
    _identifier("child_name", "The child's name", "visit.child.name"),
    _identifier("born_on", "The date of birth, known or estimated", "visit.child.born_on", "date"),
    _identifier("caregiver", "The caregiver's name", "visit.child.caregiver"),
    _identifier("telephone", "The caregiver's telephone", "visit.child.telephone"),
    _identifier("village", "The child's village", "visit.child.village"),
    _identifier("worker_name", "The worker's name", "summary.worker"),
    Column(
        "born_on_estimated", "yes_no", "The age is an estimate", attrgetter("visit.child.born_on_estimated")
    ),
)
_TRAILING_COLUMNS = (
    Column(
        "spo2_source",
        "text",
        "Whether SpO2 came from the probe or was typed",
        lambda case: (
            source if (source := (case.visit.sources or {}).get("spo2_pct")) in ("probe", "typed") else None
        ),
    ),
    Column(
        "sqi",
        "number",
        "Signal quality of the SpO2, 0 to 100",
        lambda case: (r := reading_of(case)) and r.sqi,
    ),
    Column("oximetry_tries", "number", "Tries at oximetry", lambda case: len(case.visit.attempts)),
    Column(
        "action",
        "choice",
        "What the rules and models called for",
        attrgetter("visit.decision.action"),
        ACTIONS,
    ),
    Column(
        "final_action",
        "choice",
        "The action, as the worker may have raised it",
        attrgetter("visit.action"),
        ACTIONS,
    ),
    Column(
        "urgency",
        "choice",
        "How soon the rules and models referred",
        attrgetter("visit.decision.referral"),
        _URGENCIES,
    ),
    Column(
        "final_urgency",
        "choice",
        "The urgency, as the worker may have raised it",
        attrgetter("visit.urgency"),
        _URGENCIES,
    ),
    Column(
        "classifications",
        "text",
        "What the child had, by the protocol",
        lambda case: _listed(case.visit.decision.classifications),
    ),
    Column(
        "treatments",
        "text",
        "Each medicine that was advised, with its dose, and once or times a day x days",
        lambda case: _listed(None if (due := case.visit.decision.treatments) is None else map(_course, due)),
    ),
    Column(
        "treatments_given",
        "text",
        "The medicines that the worker recorded as given",
        lambda case: _listed(c.medicine for c in case.visit.given if c.given) if case.visit.given else None,
    ),
    Column(
        "treatments_not_given",
        "text",
        "Those that she recorded as not given, each with her reason",
        _not_given,
    ),
    Column(
        "treatments_withheld",
        "text",
        "The medicines that were due and could not be advised, as when out of stock",
        _withheld,
    ),
    Column(
        "revisit_of",
        "text",
        "The last visit for the same illness",
        attrgetter("visit.revisit_of"),
    ),
    Column(
        "revisit_days",
        "number",
        "When she was to see the child again",
        attrgetter("visit.decision.revisit_days"),
        unit="days",
    ),
    Column(
        "recorded_risk",
        "number",
        "The admission risk, 0 to 1, as the phone worked it out",
        lambda case: case.visit.risk("admission"),
    ),
    Column(
        "score_hidden",
        "yes_no",
        "The admission risk was hidden from the worker",
        lambda case: "admission" in case.visit.decision.hidden_models,
    ),
    Column(
        "pack_name", "text", "The pack in use", lambda case: (pack := case.visit.decision.pack) and pack.name
    ),
    Column(
        "pack_version",
        "number",
        "Its version",
        lambda case: (pack := case.visit.decision.pack) and pack.version,
    ),
    Column(
        "revision", "number", "1, and one more for each correction of the visit", attrgetter("visit.revision")
    ),
    Column(
        "follow_up",
        "choice",
        "How far follow-up got",
        attrgetter("state.follow_up"),
        ("open", "done", "lost"),
    ),
    Column(
        "referral",
        "choice",
        "Whether a referred child reached a facility; heard_of is news that does not say",
        attrgetter("summary.referral"),
        get_args(referrals.State),
    ),
    _days("followed_days", "From the visit to the last news", "followed"),
    Column(
        "admitted",
        "choice",
        "Admitted: no, from this visit, or after going home",
        attrgetter("outcome.admitted"),
        ("no", "at_once", "later"),
    ),
    _days("days_to_admission", "From the visit to admission", "to_admission"),
    _fact("stayed_over_24h", "Stayed in hospital over 24 hours"),
    _fact("admission_refused", "Admission was advised, and refused"),
    _fact("transferred", "Transferred to a higher facility for admission"),
    _days("days_to_death", "From the visit to death", "to_death"),
    _label(
        "admission",
        "Needed admission (Raihana 2015): a stay over 24 hours, admission within a week of going home, "
        "refused admission, or transfer",
    ),
    _label("admission_or_death", "Needed admission, or died within a week"),
    _label("died", "Died by the last news; no needs news from day 4 or later"),
    _label("died_91_days", "Died within 91 days (Ahmed 2023); no needs news from day 91 or later"),
    _label("malaria", "Malaria, by the laboratory or else the rapid test"),
    _label("viral", "A virus alone was found in the stool"),
    _label("ebola", "Ebola was confirmed by the laboratory"),
)


def columns_of(export: Export) -> list[Column]:
    taken = {column.name for column in (*_LEADING_COLUMNS, *_TRAILING_COLUMNS)}
    kinds: dict[str, Kind] = {"number": "number", "yes_no": "yes_no", "choice": "choice"}
    asked = [
        Column("answer_" * (name in taken) + name, kinds[field.kind], label, field, field.choices, field.unit)
        for name, (field, label) in export.questions.items()
    ]
    columns = [*_LEADING_COLUMNS, *asked, *_TRAILING_COLUMNS]
    return [c for c in columns if export.identifiers or not c.is_identifier or (export.dates and c is _DAY)]


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "1" if value else "0"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def rows_of(export: Export, columns: Sequence[Column]) -> Iterator[list[str]]:
    """Yes is 1 and no is 0. What is not known is blank."""
    sources = [column.source for column in columns]

    def row(case: Case) -> list[str]:
        answers = export.answers(case)
        return [_cell(answers.get(s.name) if isinstance(s, Field) else s(case)) for s in sources]

    if _DAY in columns:
        yield from map(row, export.cases())
    else:
        for week in export.weeks():
            yield from sorted(map(row, week))
