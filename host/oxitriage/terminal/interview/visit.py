"""The questions of one visit: danger signs first, each once, and only those that the answers call for."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import typer

from oxitriage.errors import BadInput, OxitriageError
from oxitriage.measuring.display import describe
from oxitriage.measuring.oximetry import Oximetry
from oxitriage.terminal.clinical.decision_text import referral_line
from oxitriage.terminal.interview.replies import hint, parse_reply, read_reply, show_text, yes_or_no
from oxitriage.terminal.interview.tapping import tap_breaths
from oxitriage_models import SPO2_FAILED, Answer, Field, Level, Message, Pack, consult
from oxitriage_models.triage import unusual
from oxitriage_signal import needs_recount

BREATHS, SPO2, PULSE = "breaths_per_min", "spo2_pct", "pulse_bpm"
_NOT_ASSESSED = ("", "?")


class Visit:
    def __init__(
        self, pack: Pack, measure: Callable[[], Oximetry], *, measure_at_once: bool, is_revisit: bool = False
    ) -> None:
        self.pack = pack
        self.answers: dict[str, Answer] = {"revisit": True} if is_revisit else {}
        self.confirmed: set[str] = set()
        self.oximetry: Oximetry | None = None
        self._tried_oximetry = False
        self._asked: set[str] = set()
        self._measure, self._measure_at_once = measure, measure_at_once

    @property
    def child(self) -> dict[str, Answer]:
        """The answers, with `spo2_failed` if oximetry was tried and no SpO2 stands."""
        has_failed = self._tried_oximetry and SPO2 not in self.answers
        return self.answers | ({SPO2_FAILED.name: True} if has_failed else {})

    def conduct(self) -> None:
        """Ctrl-C, or the end of the input, keeps the answers so far and leaves the rest not assessed."""
        show_text("Enter alone skips what you could not assess. Ctrl-C decides on the answers so far.\n")
        announced, is_leaving = Level.REVIEW, False
        with suppress(EOFError, KeyboardInterrupt):
            while field := self._next_question(is_leaving):
                self._asked.add(field.name)
                self._ask(field)
                decision = consult(self.child, self.pack)
                if decision.level > announced:
                    announced = decision.level
                    show_text(f"\n{referral_line(decision)}")
                    # A child to be referred today may yet turn out to be an emergency.
                    if announced is Level.NOW:
                        is_leaving = not yes_or_no("Go on with the questions, for the referral note?")
        show_text("")

    def _next_question(self, is_leaving: bool) -> Field | None:
        fields = self._first_dose_questions() if is_leaving else self.pack.applicable(self.answers)
        return next((field for field in fields if field.name not in self._asked), None)

    def _first_dose_questions(self) -> list[Field]:
        """What is needed before a dose that is due can be given."""
        care = consult(self.child, self.pack).care
        waiting = [entry.medicine for entry in care.withheld if entry.why in ("swallowing", "no_age")]
        if not (due := waiting + [dose.medicine for dose in care.doses]):
            return []
        names = ["age_days", *(medicine.allergy for medicine in due if medicine.allergy)]
        names += care.swallowing_questions if any(medicine.is_by_mouth for medicine in due) else ()
        return [self.pack.questions[name] for name in names]

    def _ask(self, field: Field) -> None:
        if field.name == SPO2 and self._measure_at_once and self._take_oximetry():
            return
        can_tap = field.name == BREATHS and sys.stdin.isatty()
        others = ", t to tap, c to count a minute" * can_tap + ", p to use the probe" * (field.name == SPO2)
        question = Message(f"question.{field.name}").text(self.pack.english)
        prompt = f"{question} {typer.style(f'[{hint(field, self.pack)}{others}]', dim=True)}"
        while (reply := read_reply(prompt)) not in _NOT_ASSESSED:
            answer: Answer | None = None
            if field.name == SPO2 and reply == "p":
                if self._take_oximetry():
                    return
            elif can_tap and reply in ("t", "c"):
                answer = tap_breaths(for_a_minute=reply == "c", show=partial(self.pack.shown, BREATHS))
            else:
                try:
                    answer = parse_reply(field, reply, self.pack)
                except BadInput as problem:
                    show_text(f"  {problem}")
            if answer is not None and self._accept(field, answer):
                return

    def _accept(self, field: Field, answer: Answer) -> bool:
        if problem := field.error_for(answer):
            show_text(f"  That is not possible: {problem.text(self.pack.english)}.")
            return False
        # Keep the answer unless she says no: an SpO2 of 60 must still refer if she skips this or stops here.
        self.answers[field.name] = answer
        self.confirmed.discard(field.name)
        if field.kind == "number" and unusual(self.pack, self.pack.values(self.answers))[field.name]:
            shown = self.pack.shown(field.name, float(answer))
            is_right = yes_or_no(f"  {shown} {field.unit} is unusual. Is it right?")
            if is_right is False:
                del self.answers[field.name]
                return False
            if is_right:
                self.confirmed.add(field.name)
        return True

    def _take_oximetry(self) -> bool:
        """Whether it gave an SpO2. A missing probe must not end the visit: she can still type a value."""
        try:
            self.oximetry = oximetry = self._measure()
        except OxitriageError as error:
            show_text(f"  {error}")
            return False
        self._tried_oximetry |= oximetry.device.gives_spo2
        show_text("\n".join(f"  {line}" for line in describe(oximetry)))
        measured = {
            self.pack.questions[name]: value
            for name, value in ((PULSE, oximetry.pulse_bpm), (SPO2, oximetry.spo2_pct))
            if value is not None and name in self.pack.questions
        }
        # Keep both before asking about either, since she may press Ctrl-C at the first question.
        self.answers |= {field.name: value for field, value in measured.items() if not field.error_for(value)}
        self._asked.update(field.name for field, value in measured.items() if self._accept(field, value))
        counted = self.answers.get(BREATHS)
        if counted is not None and needs_recount(float(counted), oximetry.breaths_per_min):
            show_text(
                "  The pulse wave suggests another breathing rate: count again, or skip to keep your count."
            )
            self._asked.discard(BREATHS)
        return SPO2 in self.answers
