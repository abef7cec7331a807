"""Each monthly indicator, defined once. A figure and the list of its visits use the same SQL condition.

The conditions use SQL's three-valued logic, so that a question that was never answered is not a "no".
"""

from dataclasses import dataclass
from typing import Literal, get_args

from sqlalchemy import ColumnElement, case, func, null, or_, true

from oxitriage.hub.languages import N_
from oxitriage.hub.patients.visits import today
from oxitriage.hub.storage.schema import MEDICINES, visits

Condition = ColumnElement[bool]
Part = Literal["numerator", "denominator", "unknown"]
PARTS: tuple[Part, ...] = get_args(Part)

_MUAC_FROM_DAYS = 183


@dataclass(frozen=True)
class Population:
    """The visits of which an indicator is a share."""

    label: str
    condition: Condition


@dataclass(frozen=True)
class Indicator:
    name: str
    label: str
    condition: Condition
    population: Population
    dak_number: int | None = None
    """Its CHE.IND number in WHO's digital adaptation kit for child health."""

    def visits_in(self, part: Part) -> Condition:
        """The unknown visits are those that may belong in the numerator or in the denominator."""
        eligible = self.population.condition
        return {
            "numerator": eligible & self.condition,
            "denominator": eligible,
            "unknown": or_(eligible.is_(None), eligible & self.condition.is_(None)),
        }[part]


def _is(column: ColumnElement[str], *values: str) -> Condition:
    """For a column in which null means "none", and is not unknown."""
    return func.coalesce(column, "").in_(values)


_ALL = Population(N_("of all visits"), true())
_MEDICINE_LABELS = {
    "amoxicillin": N_("Amoxicillin given"),
    "artemether_lumefantrine": N_("Antimalarial given"),
    "rectal_artesunate": N_("Rectal artesunate given"),
    "ors": N_("ORS given"),
    "zinc": N_("Zinc given"),
}

VISITS = Indicator("visits", N_("Visits"), true(), _ALL)


def _illness() -> list[Indicator]:
    c = visits.c
    with_cough = Population(N_("of visits with cough or difficult breathing"), c.cough_or_difficult_breathing)
    with_fever = Population(N_("of visits with fever"), c.fever)
    old_enough = Population(N_("of visits from 6 months of age"), c.age_days >= _MUAC_FROM_DAYS)
    was_tested = _is(c.malaria_test, "positive", "negative")
    return [
        Indicator("danger_sign", N_("Danger sign"), c.danger_sign, _ALL, 3),
        Indicator("pneumonia", N_("Pneumonia"), c.pneumonia, with_cough, 5),
        Indicator("diarrhoea", N_("Diarrhoea"), c.diarrhoea, _ALL, 7),
        Indicator("malaria_positive", N_("Positive malaria test"), _is(c.malaria_test, "positive"), _ALL, 9),
        Indicator("malaria_tested", N_("Tested for malaria"), was_tested, with_fever, 10),
        Indicator("muac_measured", N_("MUAC measured"), c.muac_measured, old_enough, 21),
    ]


def _treatment() -> list[Indicator]:
    def given(name: str, label: str, of: str = N_("of visits where it was due")) -> Indicator:
        due = Population(of, visits.c[f"{name}_due"])
        return Indicator(f"{name}_given", label, visits.c[f"{name}_given"], due)

    return [
        Indicator("antibiotic_advised", N_("Antibiotic advised"), visits.c.antibiotic, _ALL, 31),
        given("medicines", N_("Every medicine given"), N_("of visits where any was due")),
        *(given(medicine, _MEDICINE_LABELS[medicine]) for medicine in MEDICINES),
    ]


def _follow_up() -> list[Indicator]:
    c = visits.c
    referred = Population(N_("of referrals"), c.action == "refer")
    arrived = case((c.referral.in_(("arrived", "not_arrived")), c.referral == "arrived"))
    with_revisit = Population(N_("of visits that called for one"), c.revisit_due)
    revisited = case((~c.revisited & (c.revisit_ends_on > today()), null()), else_=c.revisited)
    return [
        Indicator("urgent_referral", N_("Referred now"), _is(c.urgency, "now"), _ALL, 29),
        Indicator("other_referral", N_("Referred today"), _is(c.urgency, "today"), _ALL, 30),
        Indicator("referral_completed", N_("Referral completed"), arrived, referred),
        Indicator("revisit_done", N_("Revisit done"), revisited, with_revisit),
    ]


def by_topic() -> dict[str, list[Indicator]]:
    """As of today: a revisit is not missed while there is still time for it."""
    return {
        N_("Illness"): _illness(),
        N_("Treatment"): _treatment(),
        N_("Referrals and revisits"): _follow_up(),
    }


def by_name() -> dict[str, Indicator]:
    topics = [VISITS], *by_topic().values()
    return {indicator.name: indicator for topic in topics for indicator in topic}


NAMES = tuple(by_name())
