"""A visit's record, as a phone sends it. The hub keeps it whole, and reads these parts of it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, Field, StringConstraints

from oxitriage import history
from oxitriage.errors import BadInput
from oxitriage.history.facts import ID
from oxitriage.hub.formats.documents import StrictModel, canonical, compact, require_format, validated
from oxitriage.hub.languages import say
from oxitriage_models import Message

MAX_VISIT_BYTES = 256_000


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL cannot store in text, rather than reject the visit."""
    return text.replace("\0", "\ufffd")


def _in_calendar(time: AwareDatetime) -> AwareDatetime:
    """Reject only years that would overflow date arithmetic. A reset clock is accepted, and flagged later."""
    if not 1900 <= time.year <= 9000:
        raise ValueError("the year must be from 1900 to 9000")
    return time


Id = Annotated[str, StringConstraints(pattern=ID)]
Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Key = Annotated[str, StringConstraints(max_length=100)]
Name = Annotated[Key, AfterValidator(storable)]
Text = Annotated[str, StringConstraints(max_length=200), AfterValidator(storable)]
Note = Annotated[str, StringConstraints(max_length=2000)]
Time = Annotated[AwareDatetime, AfterValidator(_in_calendar)]
Count = Annotated[int, Field(ge=0, le=1_000_000_000)]
Share = Annotated[float, Field(ge=0, le=1)]
Action = Literal["home", "review", "refer"]
Urgency = Literal["now", "today"]
LabResult = Literal["positive", "negative"]

ACTIONS: tuple[Action, ...] = ("home", "review", "refer")


def higher_action(decided: Action, raised_to: Action | None) -> Action:
    """A worker can raise an action, but never lower it."""
    return max(decided, raised_to or "home", key=ACTIONS.index)


class Child(StrictModel):
    id: Id
    name: Text
    sex: Literal["female", "male"] | None = None
    born_on: date | None = None
    born_on_estimated: bool | None = None
    caregiver: Text | None = None
    telephone: Text | None = None
    village: Text | None = None


class Oximeter(StrictModel):
    model: Name
    serial: Name | None = None
    firmware: Name | None = None
    simulated: bool = False


class Attempt(StrictModel):
    """One oximetry attempt, whether or not it gave a reading."""

    device: Oximeter
    spo2_pct: float | None = None
    pulse_bpm: float | None = None
    sqi: float | None = None
    reason: Name | None = None
    recording: Sha256 | None = None


class PackName(StrictModel):
    name: Name
    version: Annotated[int, Field(ge=0, le=10**12)]


class StoredMessage(StrictModel):
    """A translatable message, stored as its key and values."""

    key: Annotated[str, StringConstraints(max_length=200)]
    values: "dict[str, str | list[StoredMessage]]" = Field(default_factory=dict)

    def text(self, wording: Mapping[str, str]) -> str:
        """Translate the message. An unknown key, from a newer app, is shown as it is."""
        return say(self._message(), _KeyFallback(wording))

    def _message(self) -> Message:
        values = {
            name: value if isinstance(value, str) else tuple(item._message() for item in value)
            for name, value in self.values.items()
        }
        return Message(self.key, **values)


class _KeyFallback(dict[str, str]):
    def __missing__(self, key: str) -> str:
        return key


class Score(StrictModel):
    version: Name
    risk: Share | None = None
    fit: Name | None = None
    advice: list[StoredMessage] = Field(default_factory=list)


class Treatment(StrictModel):
    medicine: Name
    dose: float | None = None
    up_to: float | None = None
    unit: Name | None = None
    once: bool = False
    times_a_day: Count | None = None
    days: Count | None = None
    label: StoredMessage | None = None
    text: StoredMessage | None = None


class Withheld(StrictModel):
    medicine: Name
    text: StoredMessage


class Given(StrictModel):
    """What the worker recorded on a medicine's card."""

    medicine: Name
    given: bool
    why_not: Name | None = None
    treatment: Treatment | None = None


class Decision(StrictModel):
    action: Action
    urgency: Urgency | None = None
    """Absent in a visit of version 0.1.0, and where a danger sign ended the visit. Refer then means now."""
    result: Name | None = None
    classifications: list[Name] | None = None
    treatments: list[Treatment] | None = None
    withheld: list[Withheld] = Field(default_factory=list)
    revisit_days: Count | None = None
    reasons: list[StoredMessage] = Field(default_factory=list)
    advice: list[StoredMessage] = Field(default_factory=list)
    models: dict[Name, Score] = Field(default_factory=dict)
    hidden_models: dict[Name, Score] = Field(default_factory=dict)
    pack: PackName | None = None
    """Absent where a danger sign ended the visit before the phone's models had loaded."""

    @property
    def referral(self) -> Urgency | None:
        """The urgency that the rules called for."""
        return (self.urgency or "now") if self.action == "refer" else None


class Call(StrictModel):
    at: Time
    result: Literal["reached", "no_answer", "unreachable"]


class Outcome(StrictModel):
    """An outcome as a form gives it, or as version 0.1.0 sent it. None where unknown."""

    known_on: date | None = None
    admitted: Literal["no", "at_once", "later"] | None = None
    admitted_on: date | None = None
    stayed_over_24h: bool | None = None
    admission_refused: bool | None = None
    transferred: bool | None = None
    died: bool | None = None
    died_on: date | None = None
    malaria_lab: LabResult | None = None
    stool_lab: Literal["viral", "other"] | None = None
    ebola_lab: LabResult | None = None


class Record(StrictModel):
    """What was found and decided at a visit. Keys that are not listed here are kept and not read."""

    correction: Note | None = None
    started_at: Time
    finished_at: Time | None = None
    clock_doubtful: bool | None = None
    simulated: bool | None = None
    consent: bool
    answers: Annotated[dict[Key, bool | float | Text | None], Field(max_length=1000)]
    sources: dict[Key, Key | None] | None = None
    oximetry: Annotated[list[Attempt], Field(max_length=20)] | None = None
    not_measured: dict[Name, Note | None] | None = None
    tap_times_s: Annotated[list[float], Field(max_length=1000)] | None = None
    decision: Decision
    raised_to: Action | None = None
    given: Annotated[list[Given], Field(max_length=100)] | None = None
    revisit_of: Key | None = None
    app_version: Name

    @property
    def action(self) -> Action:
        return higher_action(self.decision.action, self.raised_to)

    @property
    def urgency(self) -> Urgency | None:
        """The final urgency. A referral that the worker chose is for now."""
        return "now" if self.raised_to == "refer" else self.decision.referral

    @property
    def attempts(self) -> list[Attempt]:
        return self.oximetry or []

    def risk(self, model: str) -> float | None:
        """A model's risk for this child; None for a programme average, or once a test supersedes it."""
        score = self.decision.models.get(model) or self.decision.hidden_models.get(model)
        is_tested = self.answers.get("malaria_test") in ("positive", "negative")
        if score is None or (model == "malaria" and (is_tested or score.fit == "positivity")):
            return None
        return score.risk


class Visit(Record):
    """A visit's standing record, with its child."""

    id: Id
    child: Child
    revision: Annotated[int, Field(ge=1)]
    """One more than the number of its corrections."""


class _VisitFact(StrictModel):
    record: Record


def _require_storable(text: str, record: Any, *, what: str) -> None:
    if isinstance(record, dict) and record.get("consent") is not True:
        raise BadInput("A visit without consent stays on the phone.")
    if len(text) > MAX_VISIT_BYTES:
        raise BadInput(f"{what} is larger than the limit of {MAX_VISIT_BYTES // 1000} kB.")


def checked_fact(document: Any) -> tuple[history.Fact, str]:
    """A fact from a phone and its JSON, if the hub can store and read it."""
    fact, what = history.check(document), "The fact"
    is_visit = fact["kind"] == "visit"
    _require_storable(text := compact(fact, what=what), fact["record"] if is_visit else None, what=what)
    if is_visit:
        validated(_VisitFact, text, what=what)
    return fact, text


class VisitV1(Visit):
    """One revision of a whole visit, as version 0.1.0 sent it."""

    format: Literal["oxitriage-visit"]
    format_version: Literal[1]
    revision: Annotated[int, Field(ge=1, le=10_000)]
    saved_at: Time
    calls: Annotated[list[Call], Field(max_length=100)] | None = None
    outcome: Outcome | None = None


@dataclass(frozen=True)
class Revision:
    """A parsed revision with its canonical JSON and digest."""

    visit: VisitV1
    text: str
    digest: str
    saved_at: str
    """The phone's original string, echoed in the receipt."""

    @classmethod
    def of(cls, document: Any) -> Self:
        what = "The visit"
        require_format(document, "oxitriage-visit", what=what)
        _require_storable(text := canonical(document, what=what), document, what=what)
        visit = validated(VisitV1, text, what=what)
        for fact in history.from_revisions([document]):
            history.check(fact)
        return cls(visit, text, hashlib.sha256(text.encode()).hexdigest(), document["saved_at"])
