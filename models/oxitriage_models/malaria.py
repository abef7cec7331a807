"""The probability of malaria, and whether to spend a test on it (Taneja 2021)."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from oxitriage_models.arithmetic import Number, Values, is_missing, negate
from oxitriage_models.documents import Document
from oxitriage_models.engine import Engine, Estimate
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Field, field_of
from oxitriage_models.messages import Message, percent
from oxitriage_models.nodes import read_nodes

TEST_RESULT = "malaria_test"


class Course(StrEnum):
    TEST = "test"
    TREAT = "treat"
    NEITHER = "neither"


class Costs(NamedTuple):
    """In any one currency. As in the paper, the test is taken to be always right."""

    test: float
    treatment: float
    missed_case: float

    @property
    def treat_above(self) -> float:
        """With no test, the probability above which treating costs less than not treating."""
        return self.treatment / self.missed_case

    @property
    def test_between(self) -> tuple[float, float]:
        """The probabilities between which testing is cheapest. Empty if tests cost too much."""
        return self.test / (self.missed_case - self.treatment), 1 - self.test / self.treatment

    def is_worth_testing(self, probability: Number, *, must_act: bool) -> Number:
        """The paper's decision tree. `must_act` removes the option of neither testing nor treating."""
        lowest, highest = (round(limit, 12) for limit in self.test_between)
        return (probability < highest) & (must_act | (probability > lowest))

    def is_worth_treating(self, probability: Number, *, can_test: bool, must_act: bool) -> Number:
        is_tested = can_test & (
            self.is_worth_testing(probability, must_act=must_act) | is_missing(probability)
        )
        return negate(is_tested) & (must_act | (probability > self.treat_above))

    def cheapest(self, probability: float, *, can_test: bool, must_act: bool = False) -> Course:
        if can_test and self.is_worth_testing(probability, must_act=must_act):
            return Course.TEST
        is_treated = self.is_worth_treating(probability, can_test=can_test, must_act=must_act)
        return Course.TREAT if is_treated else Course.NEITHER


class Setting(NamedTuple):
    """A pack's malaria setting. It holds whether or not the malaria model is on."""

    is_area: bool
    tests: str

    @classmethod
    def read(cls, settings: Document) -> "Setting":
        return cls(settings.get("malaria_area", True), settings.get("tests", "enough"))

    def values(self, engine: "Malaria | None", answers: Values) -> dict[str, Number]:
        """For the protocol's conditions. The tree counts only if tests are short and its model is shown."""
        can_test = self.tests != "none"
        is_treated: Number = self.is_area and not can_test
        if engine and self.tests != "enough":
            risk = engine.estimate(answers).risk
            is_treated = engine.costs.is_worth_treating(risk, can_test=can_test, must_act=self.is_area)
        return {
            "malaria:area": 1.0 * self.is_area,
            "malaria:can_test": 1.0 * can_test,
            "malaria:treat_untested": 1.0 * is_treated,
        }


class Malaria(Engine):
    settings = ("costs", "malaria_area", "positivity", "tests")
    phrases = (
        "risk",
        "positivity",
        "own_positivity",
        "positive",
        "negative",
        "test_every_fever",
        "untested",
        *Course,
    )
    treatment_phrases = ("positive", "untested", Course.TREAT)

    def __init__(self, document: Document, inputs: Mapping[str, Field], settings: Document) -> None:
        super().__init__(document, inputs, settings)
        self.costs = Costs(**{**document["costs"], **settings.get("costs", {})})
        if self.costs.missed_case <= self.costs.treatment:
            raise ModelError("A missed case of malaria must cost more than a treatment.")
        self.malaria_area, self.tests = Setting.read(settings)
        self.positivity: float = settings.get("positivity", document["positivity"])
        self.is_local_positivity = "positivity" in settings
        nodes = read_nodes(document["network"], inputs)
        self.needs = [()]
        self.predictors = ()
        self.network = None
        self.fits = ["positivity"]
        if any("table" in node for node in document["network"]["nodes"]):
            from oxitriage_models.network import Network

            self.network = Network(nodes, document["network"]["nodes"], document["network"]["target"])
            self.fits = ["network"]
            self.predictors = {field_of(name) for node in nodes.values() for name in node.names}

    def estimate(self, values: Values) -> Estimate:
        return Estimate(self.network.probability(values) if self.network else self.positivity, 0)

    def _probability(self, risk: float) -> Message:
        phrase = "risk" if self.network else "own_positivity" if self.is_local_positivity else "positivity"
        return self.message(phrase, risk=percent(risk, (*self.costs.test_between, self.costs.treat_above)))

    def explain(self, values: Values, estimate: Estimate, risk_pct: str | None) -> list[Message]:
        for result in ("positive", "negative"):
            if values.get(f"{TEST_RESULT}={result}") == 1:
                return [self.message(result)]
        # In an emergency, or after an antimalarial, the protocol alone says what to do.
        if values.get("result=refer_now") == 1 or values.get("finding:no_antimalarial_course") == 0:
            return [] if risk_pct is None else [self._probability(estimate.risk)]
        can_test = self.tests != "none"
        if risk_pct is None:
            return [self.message("test_every_fever")] * can_test + [
                self.message("untested")
            ] * self.malaria_area
        messages = [self._probability(estimate.risk)]
        if self.tests == "enough":
            course, advice = Course.TEST, "test_every_fever"
        else:
            advice = course = self.costs.cheapest(
                estimate.risk, can_test=can_test, must_act=self.malaria_area
            )
        messages.append(self.message(advice))
        return messages + [self.message("untested")] * (course is Course.TEST and self.malaria_area)
