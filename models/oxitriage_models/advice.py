"""Advice for the caregiver, and the rule that limits what may be given by mouth.

WHO's iCCM chart gives fluids before a referral only to a child who can drink, and keeps warm only one who is
not hot with fever. Withholding while swallowing is unknown, and the trial sip, are ours.
"""

from collections.abc import Iterator, Mapping
from enum import StrEnum

from oxitriage_models.fields import Answer
from oxitriage_models.messages import Message
from oxitriage_models.rules import Action

_CANNOT_SWALLOW = ("unconscious", "unable_to_drink", "vomits_everything")
_MAY_CHOKE = ("lethargic", "convulsions", "stridor", "respiratory_distress")
_FEVER_C = 37.5  # WHO's IMCI chart, under the arm.


class Swallowing(StrEnum):
    SAFE = "safe"
    SIP_FIRST = "sip_first"
    UNKNOWN = "unknown"
    UNABLE = "unable"

    @classmethod
    def of(cls, answers: Mapping[str, Answer]) -> "Swallowing":
        """A sign that was not assessed never counts as absent."""
        if any(answers.get(sign) for sign in _CANNOT_SWALLOW):
            return cls.UNABLE
        if any(sign not in answers for sign in _CANNOT_SWALLOW):
            return cls.UNKNOWN
        # Only the Ebola model asks about difficult swallowing, so its absence means nothing.
        if any(answers.get(sign, True) for sign in _MAY_CHOKE) or answers.get("swallowing_problems"):
            return cls.SIP_FIRST
        return cls.SAFE

    @property
    def warnings(self) -> tuple[Message, ...]:
        """The warning to show beside any treatment whose route we do not know."""
        return () if self is Swallowing.SAFE else (Message(f"advice.swallowing.{self}"),)

    def by_mouth(self, key: str) -> tuple[Message, ...]:
        """Advice to give something by mouth: unchanged, only after a trial sip, or left out."""
        if self is Swallowing.SIP_FIRST:
            return (Message("advice.after_sip", advice=(Message(key),)),)
        return (Message(key),) if self is Swallowing.SAFE else ()


_FIRST_TREATMENT = {
    Swallowing.SAFE: "advice.first_treatment",
    Swallowing.SIP_FIRST: "advice.first_treatment_after_sip",
    Swallowing.UNKNOWN: "advice.first_treatment_not_by_mouth",
    Swallowing.UNABLE: "advice.first_treatment_not_by_mouth",
}


def _is_known_not_hot(answers: Mapping[str, Answer]) -> bool:
    """Prefer the measured temperature to reported fever: the child may now be too cold."""
    if "temp_c" in answers:
        return float(answers["temp_c"]) < _FEVER_C
    return answers.get("fever") is False


def caregiver_advice(action: Action, answers: Mapping[str, Answer]) -> Iterator[Message]:
    swallowing = Swallowing.of(answers)
    yield from swallowing.warnings
    if action is Action.REFER:
        yield Message(_FIRST_TREATMENT[swallowing])
        yield from swallowing.by_mouth("advice.fluids_on_the_way")
        if _is_known_not_hot(answers):
            # The key "advice.keep_warm" also says to give fluids, in stored visits and translations.
            yield Message("advice.warm_on_the_way")
        return
    yield from swallowing.by_mouth("advice.fluids")
    if answers.get("diarrhoea"):
        yield from swallowing.by_mouth("advice.ors_and_zinc")
    yield Message("advice.check")
    yield Message("advice.return")
