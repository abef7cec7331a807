"""The sensitivity analysis of Taneja 2021's decision tree: to test for malaria, to treat, or neither."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oxitriage_models.malaria import Costs, Course
from oxitriage_study.errors import StudyError
from oxitriage_study.statistics.arrays import Flags, Floats

_FACTORS = (0.5, 2)


@dataclass(frozen=True)
class Limits:
    """Where the cheapest course changes, under one set of costs."""

    varied: str
    costs: dict[str, float]
    test_between: tuple[float, float] | None
    """None where a test is never the cheapest."""
    treat_above: float


@dataclass(frozen=True)
class Policy:
    """What a testing and treatment policy would have cost on these patients."""

    name: str
    cost_per_child: float
    tests_per_100: float
    treated_per_100: float
    missed_per_100: float


def require_costs(costs: Costs) -> Costs:
    if not (1e-9 <= min(costs) <= max(costs) <= 1e9 and costs.missed_case > costs.treatment):
        raise StudyError("Every cost must be above 0, and a missed case must cost more than a treatment.")
    return costs


def expected_costs(costs: Costs, probability: Floats) -> dict[Course, Floats]:
    return {
        Course.TEST: costs.test + probability * costs.treatment,
        Course.TREAT: np.full_like(probability, costs.treatment),
        Course.NEITHER: probability * costs.missed_case,
    }


def _limits(varied: str, costs: Costs) -> Limits:
    lowest, highest = costs.test_between
    return Limits(varied, costs._asdict(), (lowest, highest) if lowest < highest else None, costs.treat_above)


def vary(costs: Costs) -> Iterator[Limits]:
    """The costs as given, then each one halved and doubled."""
    yield _limits("as given", costs)
    for name, cost in costs._asdict().items():
        for factor in _FACTORS:
            varied = costs._replace(**{name: factor * cost})
            if varied.missed_case > varied.treatment:
                yield _limits(f"{name.replace('_', ' ')} x {factor:g}", varied)


def _policy(name: str, tested: Flags, treated_untested: Flags, malaria: Flags, costs: Costs) -> Policy:
    treated = treated_untested | (tested & malaria)
    tests, treatments, misses = (float(rows.mean()) for rows in (tested, treated, malaria & ~treated))
    cost = tests * costs.test + treatments * costs.treatment + misses * costs.missed_case
    return Policy(name, cost, 100 * tests, 100 * treatments, 100 * misses)


def policies(risks: dict[str, Floats], malaria: Flags, costs: Costs) -> Iterator[Policy]:
    everyone = np.ones(len(malaria), dtype=bool)
    yield _policy("test every child", everyone, ~everyone, malaria, costs)
    yield _policy("treat every child", ~everyone, everyone, malaria, costs)
    for name, model_risks in risks.items():
        courses = np.array([costs.cheapest(risk, can_test=True) for risk in model_risks.tolist()])
        yield _policy(f"decide by {name}", courses == Course.TEST, courses == Course.TREAT, malaria, costs)
