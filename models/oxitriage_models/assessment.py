"""One model's result for one child: the risk, the action that it calls for, and the advice."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from oxitriage_models.arithmetic import MISSING, Values, is_known
from oxitriage_models.care import Swallowing
from oxitriage_models.conditions import NO, YES
from oxitriage_models.decision import Assessment, Reason
from oxitriage_models.engine import Contribution, Estimate
from oxitriage_models.messages import Message, english, format_number, labels, percent
from oxitriage_models.model import Model, Threshold
from oxitriage_models.outcomes import other_outcome
from oxitriage_models.triage import risk_to_compare

_MIN_CONTRIBUTION = 0.005  # Smaller contributions to the risk are not reported.


class Scored(NamedTuple):
    """A model's risk for a child. The action is decided from this, and the advice from the action."""

    model: Model
    values: Values
    out_of_range: list[str]
    lacking: list[str]
    estimate: Estimate
    risk_range: tuple[float, float] | None

    @classmethod
    def of(cls, model: Model, values: Values) -> "Scored":
        if out_of_range := model.out_of_range(values):
            return cls(model, values, out_of_range, [], Estimate(MISSING, 0), None)
        lacking = model.lacking(values)
        if not model.quantized:
            return cls(model, values, [], lacking, model.engine.estimate(values), None)
        lowest, highest = model.quantized.risk_range(values)
        if lacking:
            return cls(model, values, [], lacking, Estimate(MISSING, 0), (lowest, highest))
        return cls(model, values, [], [], Estimate(lowest, 0), None)

    @property
    def thresholds(self) -> list[Threshold]:
        fit = self.model.engine.fits[self.estimate.fit]
        return [threshold for threshold in self.model.thresholds if threshold.for_fit in (None, fit)]

    def _percent(self, risk: float) -> str:
        return percent(risk, (threshold.at_least for threshold in self.thresholds))

    @property
    def lowest_risk(self) -> float:
        """Missing unless there is a range in place of a risk."""
        return self.risk_range[0] if self.risk_range else MISSING

    def _risk_to_compare(self, threshold: Threshold) -> float:
        return float(
            risk_to_compare(self.model, threshold, self.values, self.estimate.risk, self.lowest_risk)
        )

    def _threshold_message(self, threshold: Threshold) -> Message:
        figures = {
            "risk": self._percent(self._risk_to_compare(threshold)),
            "limit": f"{100 * threshold.at_least:.6g}",
        }
        if self.risk_range:
            title = (self.model.engine.message("title"),)
            return Message("reason.lowest_risk", model=title, **figures)
        return self.model.engine.message(threshold.name, **figures)

    def reason(self, threshold: Threshold) -> Reason:
        return Reason(threshold.level, self._threshold_message(threshold), self.model.document["source"])

    def _questions(self, names: list[str]) -> tuple[Message, ...]:
        return labels(map(self.model.question_for, names))

    def _advice(self, outcome: Mapping[str, float]) -> list[Message]:
        model, risk = self.model, self.estimate.risk
        if self.out_of_range:
            return [Message("model.outside", fields=self._questions(self.out_of_range))]
        messages = [Message("model.incomplete", fields=self._questions(self.lacking))] if self.lacking else []
        if self.risk_range:
            lowest, highest = map(self._percent, self.risk_range)
            return [*messages, Message("model.range", lowest=lowest, highest=highest)]
        messages += model.engine.explain(
            {**self.values, **outcome}, self.estimate, self._percent(risk) if is_known(risk) else None
        )
        if not is_known(risk):
            return messages
        if model.typical_when.truth(self.values) == NO:
            messages.append(Message(f"model.{model.name}.atypical"))
        reached = [
            threshold
            for threshold in self.thresholds
            if not threshold.action and self._risk_to_compare(threshold) >= threshold.at_least
        ]
        for threshold in reached[:1]:
            is_held = threshold.unless and threshold.unless.truth({**self.values, **outcome}) != NO
            messages.append(
                model.engine.message(f"{threshold.name}_held")
                if is_held
                else self._threshold_message(threshold)
            )
        # A child for whom the advice would be withheld is not told the opposite of it either.
        guards = (threshold.unless for threshold in self.thresholds if threshold.unless)
        is_guarded = any(guard.truth({**self.values, **outcome}) == YES for guard in guards)
        below = model.engine.message("below")
        has_wording = below.key in model.wording or below.key in english()
        return [*messages, below] if has_wording and not reached and not is_guarded else messages

    def _findings(self, contributions: Sequence[Contribution]) -> list[Message]:
        messages = [
            Message(
                "finding.adds" if contribution.risk > 0 else "finding.takes",
                finding=self._questions([contribution.field]),
                points=format_number(100 * abs(contribution.risk), decimals=1),
            )
            for contribution in contributions
            if abs(contribution.risk) >= _MIN_CONTRIBUTION
        ]
        if not messages:
            return []
        start = self.model.engine.reference_risk(self.estimate.fit)
        return [Message("finding.start", risk=self._percent(start)), *messages]

    def _guidance(self, contributions: Sequence[Contribution]) -> Iterator[Message]:
        """The programme's care for each finding, starting with the one that adds most to the risk."""
        model = self.model
        raising = [contribution.field for contribution in contributions if contribution.log_odds > 0]
        # A sign needs its care whether or not the fit in use counts it.
        signs = [name for name in model.guidance_inputs if model.inputs[name].kind == "yes_no"]
        for name in dict.fromkeys(raising + [sign for sign in signs if self.values.get(sign) == 1]):
            if name in model.guidance_inputs:
                care = Message(f"guidance.{model.name}.{name}")
                yield Message("guidance", finding=self._questions([name]), care=(care,))

    def _may_treat(self, advice: Message) -> bool:
        """Whether the advice may name a treatment. A programme's free text always may."""
        phrase = advice.key.removeprefix(f"model.{self.model.name}.")
        is_custom_advice = advice.key in self.model.wording and phrase not in self.model.engine.phrases
        return is_custom_advice or phrase in self.model.engine.treatment_phrases

    def assessment(
        self, outcome: Mapping[str, float], swallowing: Swallowing, cautions: Sequence[Message]
    ) -> Assessment:
        model, has_risk = self.model, is_known(self.estimate.risk)
        contributions = model.engine.contributions(self.values, self.estimate.fit) if has_risk else ()
        advice, guidance = self._advice(outcome), tuple(self._guidance(contributions))
        advice += cautions if has_risk or self.risk_range else ()
        if guidance or any(map(self._may_treat, advice)):
            advice += swallowing.warnings
        return Assessment(
            model=model.name,
            version=model.version,
            title=model.engine.message("title"),
            other_outcome=other_outcome(model.document),
            risk=float(self.estimate.risk) if has_risk else None,
            risk_range=self.risk_range,
            limits=tuple(threshold.at_least for threshold in self.thresholds),
            fit=model.engine.fits[self.estimate.fit] if has_risk else None,
            missing=tuple(map(model.question_for, self.lacking)),
            is_outside=bool(self.out_of_range),
            advice=tuple(advice),
            contributions=tuple(c._replace(field=model.question_for(c.field)) for c in contributions),
            findings=tuple(self._findings(contributions)),
            guidance=guidance,
            details={} if self.out_of_range else model.engine.details(self.values),
        )
