"""The probability of malaria, and whether to spend a test on it (Taneja 2021)."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from oxitriage_models.arithmetic import Values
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

    def cheapest(self, probability: float, *, can_test: bool, must_act: bool = False) -> Course:
        """The paper's decision tree. `must_act` removes the option of neither testing nor treating."""
        lowest, highest = (round(limit, 12) for limit in self.test_between)
        if can_test and probability < highest and (must_act or probability > lowest):
            return Course.TEST
        return Course.TREAT if must_act or probability > self.treat_above else Course.NEITHER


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
        self.tests: str = settings.get("tests", "enough")
        self.malaria_area: bool = settings.get("malaria_area", True)
        self.positivity: float = settings.get("positivity", document["positivity"])
        self.is_local_positivity = "positivity" in settings
        nodes = read_nodes(document["network"], inputs)
        self.needs = [()]
        self.predictors = ()
        self.extra_questions = () if self.tests == "none" else (TEST_RESULT,)
        self.network = None
        self.fits = ["positivity"]
        if any("table" in node for node in document["network"]["nodes"]):
            from oxitriage_models.network import Network

            self.network = Network(nodes, document["network"]["nodes"], document["network"]["target"])
            self.fits = ["network"]
            self.predictors = {field_of(name) for node in nodes.values() for name in node.names}

    def estimate(self, values: Values) -> Estimate:
        return Estimate(self.network.probability(values) if self.network else self.positivity, 0)

    def explain(self, values: Values, estimate: Estimate, risk_pct: str | None) -> list[Message]:
        for result in ("positive", "negative"):
            if values.get(f"{TEST_RESULT}={result}") == 1:
                return [self.message(result)]
        can_test = self.tests != "none"
        if risk_pct is None:
            return [self.message("test_every_fever")] * can_test + [
                self.message("untested")
            ] * self.malaria_area
        phrase = "risk" if self.network else "own_positivity" if self.is_local_positivity else "positivity"
        limits = (*self.costs.test_between, self.costs.treat_above)
        messages = [self.message(phrase, risk=percent(estimate.risk, limits))]
        if self.tests == "enough":
            course, advice = Course.TEST, "test_every_fever"
        else:
            advice = course = self.costs.cheapest(
                estimate.risk, can_test=can_test, must_act=self.malaria_area
            )
        messages.append(self.message(advice))
        return messages + [self.message("untested")] * (course is Course.TEST and self.malaria_area)
