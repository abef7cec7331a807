"""The result of a consultation."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from oxitriage_models.care import Care, Render
from oxitriage_models.engine import Contribution
from oxitriage_models.errors import ModelError
from oxitriage_models.messages import Message, Wording, format_number
from oxitriage_models.model import ADMISSION
from oxitriage_models.rules import Action, Level, Result, Urgency

_MAX_PROBLEMS_LISTED = 5


class Reason(NamedTuple):
    level: Level
    message: Message
    source: str

    @property
    def action(self) -> Action:
        return self.level.action


class Assessment(NamedTuple):
    """One model's result. `risk` is None where an input is missing or the child is outside its range."""

    model: str
    version: str
    title: Message
    other_outcome: str | None
    """What the risk is of, where the model was refitted to another outcome than its own."""
    risk: float | None
    risk_range: tuple[float, float] | None
    """For admission with inputs missing: the risk over their plausible values."""
    limits: tuple[float, ...]
    fit: str | None
    missing: tuple[str, ...]
    is_outside: bool
    advice: tuple[Message, ...]
    contributions: tuple[Contribution, ...]
    findings: tuple[Message, ...]
    """The larger contributions, in words."""
    guidance: tuple[Message, ...]
    details: Mapping[str, float]

    def to_json(self, render: Render) -> dict[str, Any]:
        def rounded(risk: float) -> float:
            return float(format_number(risk, self.limits, decimals=6))

        return {
            "version": self.version,
            "title": render(self.title),
            "risk": None if self.risk is None else rounded(self.risk),
            "risk_range": self.risk_range and list(map(rounded, self.risk_range)),
            "fit": self.fit,
            "missing": list(self.missing),
            "outside_population": self.is_outside,
            "advice": list(map(render, self.advice)),
            "contributions": [
                {"field": field, "log_odds": round(log_odds, 6), "risk": round(risk, 6)}
                for field, log_odds, risk in self.contributions
            ],
            "findings": list(map(render, self.findings)),
            "guidance": list(map(render, self.guidance)),
            "details": {name: round(figure, 6) for name, figure in self.details.items()},
        }


class Decision(NamedTuple):
    level: Level
    """What the rules and scores call for."""
    result: Result
    """What the health worker is told. It and `care` follow an action that she raised."""
    reasons: tuple[Reason, ...]
    """All that calls for an action, the most urgent first."""
    care: Care
    missing: tuple[str, ...]
    """Unanswered questions that could have raised the action."""
    unfinished: tuple[str, ...]
    """Those of them that need no equipment, and a malaria test that is due."""
    unconfirmed: tuple[str, ...]
    """The answers that are possible but unusual, and that nobody has confirmed."""
    assessments: Mapping[str, Assessment]
    hidden: Mapping[str, Assessment]
    """Assessments whose score the pack hides. They are stored for a study, and never shown."""
    growth: Mapping[str, float]
    notes: tuple[Message, ...]
    pack: tuple[str, int]
    english: Wording

    @property
    def action(self) -> Action:
        return self.level.action

    @property
    def urgency(self) -> Urgency | None:
        return self.level.urgency

    @property
    def advice(self) -> tuple[Message, ...]:
        return self.care.advice

    @property
    def _admission(self) -> Assessment | None:
        assessment = self.assessments.get(ADMISSION)
        return None if assessment is None or assessment.other_outcome else assessment

    @property
    def admission_risk(self) -> float | None:
        return self._admission.risk if self._admission else None

    def text(self, message: Message) -> str:
        return message.text(self.english)

    def to_json(self, *, keyed: bool = False, with_hidden: bool = False) -> dict[str, Any]:
        """Messages are English, or with `keyed` their keys and values, for translation and storage."""
        render: Render = Message.to_json if keyed else self.text
        models = {name: assessment.to_json(render) for name, assessment in self.assessments.items()}
        hidden = {name: assessment.to_json(render) for name, assessment in self.hidden.items()}
        admission = models[ADMISSION] if self._admission else {}
        return {
            "action": self.action.value,
            "urgency": self.urgency and self.urgency.value,
            "result": self.result.value,
            "reasons": [render(reason.message) for reason in self.reasons],
            "reason_actions": [reason.action.value for reason in self.reasons],
            "reason_urgencies": [
                reason.level.urgency and reason.level.urgency.value for reason in self.reasons
            ],
            "admission_risk": admission.get("risk"),
            "admission_range": admission.get("risk_range"),
            **self.care.to_json(render),
            "missing": list(self.missing),
            "unfinished": list(self.unfinished),
            "unconfirmed": list(self.unconfirmed),
            "models": models,
            **({"hidden_models": hidden} if with_hidden else {}),
            "growth": {name: round(z, 4) for name, z in self.growth.items()},
            "notes": list(map(render, self.notes)),
            "pack": {"name": self.pack[0], "version": self.pack[1]},
        }


class Refusal(ModelError):
    """Some answers cannot be right. `decision` is what the others call for, so that no referral is hidden."""

    def __init__(self, problems: list[Message], decision: Decision) -> None:
        self.problems, self.decision = tuple(problems), decision
        listed = problems[:_MAX_PROBLEMS_LISTED]
        if len(problems) > len(listed):
            listed.append(Message("refusal.more", count=str(len(problems) - len(listed))))
        urgent = tuple(reason.message for reason in decision.reasons if reason.action is Action.REFER)
        key = {Level.NOW: "refusal.refer", Level.TODAY: "refusal.refer_today"}.get(decision.level, "refusal")
        self.message = Message(key, problems=tuple(listed), reasons=urgent)
        super().__init__(decision.text(self.message))
