"""The JSON that the engine gives the phone's script, as far as the script reads it.

web/src/python-types.ts is generated from these and the engine's signatures.
See docs/engineer/phone.md.
"""

from typing import Literal, NotRequired, TypedDict

from oxitriage_models import Action, Answer, Urgency
from oxitriage_models import Result as Outcome
from oxitriage_models.care import Swallowing

Grade = Literal["good", "fair", "none", "starting"]


class Message(TypedDict):
    key: str
    values: dict[str, "str | list[Message]"]


class _Question(TypedDict):
    name: str
    section: str
    question: str
    label: str
    always: bool
    optional: bool
    refer_now: list[str]
    """The reasons for which a "yes" means refer now, whatever else is found."""


class NumberQuestion(_Question):
    kind: Literal["number"]
    unit: str
    range: tuple[float, float]
    usual: tuple[float, float]
    decimals: int
    whole: bool


class YesNoQuestion(_Question):
    kind: Literal["yes_no"]


class ChoiceQuestion(_Question):
    kind: Literal["choice"]
    choices: dict[str, str]


class PackName(TypedDict):
    name: str
    version: int


class MedicineQuestions(TypedDict):
    """The answers to set to true when she cannot give it."""

    allergy: str | None
    out_of_stock: str | None


class Form(TypedDict):
    pack: PackName
    questions: list[NumberQuestion | YesNoQuestion | ChoiceQuestion]
    wording: dict[str, dict[str, str]]
    medicines: dict[str, MedicineQuestions]
    referral_advice: list[Message]
    hides_score: bool
    hospital: str


class Assessment(TypedDict):
    title: Message
    risk: float | None
    advice: list[Message]
    findings: list[Message]
    guidance: list[Message]
    details: dict[str, float]


class Treatment(TypedDict):
    name: str
    medicine: str
    strength_mg: str | None
    unit: Literal["tablet", "suppository", "ml"]
    dose: float | None
    """Null for sips, and for a dose by weight with no weight."""
    up_to: float | None
    once: NotRequired[bool]
    times_a_day: NotRequired[int | None]
    days: NotRequired[int | None]
    """Null, with `times_a_day`, for a fluid that is given as needed."""
    after_sip: bool
    label: Message
    amount: Message | None
    text: Message


class Withheld(TypedDict):
    medicine: str
    why: Literal["allergy", "age", "weight", "out_of_stock", "swallowing", "no_age"]
    text: Message


class Decision(TypedDict):
    """It has no `pack` if a danger sign decided before Python had started.

    Such a decision, and one stored before there were treatments, lacks the other optional keys too.
    """

    action: Action
    urgency: NotRequired[Urgency | None]
    result: NotRequired[Outcome]
    unfinished: NotRequired[list[str]]
    classifications: NotRequired[list[str]]
    treatments: NotRequired[list[Treatment]]
    withheld: NotRequired[list[Withheld]]
    revisit_days: NotRequired[int | None]
    swallowing: NotRequired[Swallowing]
    swallowing_questions: NotRequired[list[str]]
    reason_urgencies: NotRequired[list[Urgency | None]]
    reasons: list[Message]
    reason_actions: list[Action]
    advice: list[Message]
    missing: list[str]
    unconfirmed: list[str]
    models: dict[str, Assessment]
    hidden_models: dict[str, Assessment]
    """For the study's record, never for the screen."""
    notes: list[Message]
    pack: NotRequired[PackName]


class Verdict(TypedDict):
    decision: Decision
    answers: dict[str, Answer]
    asked: list[str]
    shown: dict[str, str]
    """Each number as text that does not round across a limit."""


class Device(TypedDict):
    model: str
    serial: str | None
    firmware: str | None
    curve: object
    """The calibration curve. Null if the probe has none, and so gives no SpO2."""
    reports: bool
    """It is another maker's oximeter, which computes SpO2 itself."""
    simulated: bool


class Oximetry(TypedDict):
    spo2_pct: float | None
    pulse_bpm: float | None
    breaths_per_min: float | None
    reason: str | None
    device: Device


class Result(TypedDict):
    oximetry: Oximetry
    done: bool
    """False if the try ended before there was enough steady signal."""


class Battery(TypedDict):
    pct: int | None
    low: bool


class Live(TypedDict):
    spo2: str | None
    pulse: str | None
    reason: str | None
    done: bool
    trace: list[float | None]
    """The last few seconds, up to `end_s`. A lost sample is null."""
    rate_hz: float | None
    """Null for an oximeter with no waveform."""
    end_s: float
    grades: list[Grade]
    """One for each whole second since the start."""
    serial: str | None
    battery: Battery | None


class Fed(TypedDict):
    """The result of `feed`. Bytes are base64."""

    outgoing: str
    recording: str
    live: Live | None
