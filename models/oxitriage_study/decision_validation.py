"""What a pack's whole decision would have done with a cohort, and what each rule and score adds to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from oxitriage_models import Level, Pack
from oxitriage_models.cohort_decision import (
    Decisions,
    absent_signs,
    decide_columns,
    decision_fields,
    reason_name,
)
from oxitriage_study.errors import StudyError
from oxitriage_study.patients.cohort import FEWEST_EVENTS, Cohort
from oxitriage_study.patients.participants import describe_inputs
from oxitriage_study.results import Study, StudyKind
from oxitriage_study.statistics.arrays import Flags, Floats
from oxitriage_study.statistics.intervals import Interval

# Each urgency that is tabulated, and the levels in it.
URGENCIES = {"now": (Level.NOW,), "today": (Level.TODAY,), "any": (Level.NOW, Level.TODAY)}


@dataclass(frozen=True)
class Referrals:
    referred: int
    events: int
    """Those of them who had the outcome."""
    per_100: Interval
    sensitivity: Interval
    specificity: Interval
    predictive_value: Interval


@dataclass(frozen=True)
class Patients:
    rows: int
    events: int


@dataclass(frozen=True)
class Trigger:
    """One rule or score that refers."""

    name: str
    urgency: str
    holds: Patients
    only_reason: Patients
    """Those who would not be referred at all without it."""
    only_reason_now: Patients
    """Those who would not be sent at once without it."""


@dataclass(frozen=True)
class PackResult:
    pack: str
    version: int
    referrals: dict[str, Referrals]
    """By the keys of `URGENCIES`."""
    not_referred: Patients
    triggers: tuple[Trigger, ...]
    assumed_no: tuple[str, ...]
    not_assessed: tuple[str, ...]
    """The questions that the decision needs, and that have no column and were not assumed."""


@dataclass(frozen=True)
class Difference:
    """Between the first pack and another, on the same patients."""

    other: str
    urgency: str
    only_first: Patients
    only_other: Patients


@dataclass(frozen=True, kw_only=True)
class DecisionValidation(Study):
    kind = StudyKind.DECISION
    packs: tuple[PackResult, ...]
    """The one that is judged, then those that it is compared with."""
    differences: tuple[Difference, ...]


def _count(rows: Flags, outcome: Flags) -> Patients:
    return Patients(int(rows.sum()), int((rows & outcome).sum()))


def _referrals(is_referred: Flags, outcome: Flags) -> Referrals:
    referred, everyone = _count(is_referred, outcome), _count(np.ones_like(outcome), outcome)
    share, well = Interval.of_share(referred.rows, everyone.rows), everyone.rows - everyone.events
    return Referrals(
        referred=referred.rows,
        events=referred.events,
        per_100=Interval(100 * share.value, 100 * share.low, 100 * share.high),
        sensitivity=Interval.of_share(referred.events, everyone.events),
        specificity=Interval.of_share(well - (referred.rows - referred.events), well),
        predictive_value=Interval.of_share(referred.events, referred.rows),
    )


def _triggers(decisions: Decisions, outcome: Flags) -> Iterator[Trigger]:
    referring = [call for call in decisions.triggers if call.level >= Level.TODAY]
    any_count = sum(call.holds.astype(int) for call in referring)
    now_count = sum(call.holds.astype(int) for call in referring if call.level is Level.NOW)
    for call in sorted(referring, key=lambda call: (-call.level, -call.holds.sum())):
        yield Trigger(
            name=reason_name(call),
            urgency=str(call.level.urgency),
            holds=_count(call.holds, outcome),
            only_reason=_count(call.holds & (any_count == 1), outcome),
            only_reason_now=_count(call.holds & (now_count == 1) & (call.level is Level.NOW), outcome),
        )


def _decide(pack: Pack, cohort: Cohort, assume_no: bool) -> tuple[Decisions, dict[str, Floats], list[str]]:
    columns = cohort.inputs(decision_fields(pack))
    if not columns:
        raise StudyError("No column is one of a child's fields: name one with --column age_days=COLUMN.")
    assumed = absent_signs(pack, columns) if assume_no else []
    zeros = dict.fromkeys(assumed, np.zeros(len(cohort)))
    return decide_columns(pack, columns | zeros, rows=len(cohort)), columns, assumed


def _warnings(cohort: Cohort, decisions: Decisions, result: PackResult) -> Iterator[str]:
    for name, rows in decisions.impossible.items():
        yield f"{name} is impossible in {rows.sum():,} rows, and was taken as not assessed there."
    for name, rows in decisions.contradicted.items():
        yield f"{name} is above zero without its symptom in {rows.sum():,} rows, and was heeded."
    if result.not_assessed:
        yield (
            f"No column for {', '.join(result.not_assessed)}. These stayed missing, so no child was referred "
            "for them: the app would have referred at least as many by its rules."
        )
    if result.assumed_no:
        yield f'No column for {", ".join(result.assumed_no)}. These were assumed to be "no".'
    if (events := int(cohort.outcome.sum())) < FEWEST_EVENTS:
        yield f"Only {events} of the patients had the outcome, so the sensitivities say little."


def validate_decision(
    cohort: Cohort, pack: Pack, *, against: Sequence[Pack] = (), assume_no: bool = False
) -> DecisionValidation:
    """Every patient with a known outcome is decided, as the phone would, whatever is missing.

    With `assume_no`, a sign that has no column is "no". A blank cell is always not assessed.
    """
    outcome = cohort.require_events(1).outcome
    decided = [_decide(candidate, cohort, assume_no) for candidate in (pack, *against)]
    results, referred = [], []
    for candidate, (decisions, columns, assumed) in zip((pack, *against), decided, strict=True):
        referred.append({name: np.isin(decisions.level, levels) for name, levels in URGENCIES.items()})
        results.append(
            PackResult(
                pack=candidate.name,
                version=candidate.version,
                referrals={name: _referrals(rows, outcome) for name, rows in referred[-1].items()},
                not_referred=_count(~referred[-1]["any"], outcome),
                triggers=tuple(_triggers(decisions, outcome)),
                assumed_no=tuple(assumed),
                not_assessed=tuple(name for name in decisions.missing if name not in columns),
            )
        )
    first = referred[0]
    differences = tuple(
        Difference(
            result.pack,
            urgency,
            _count(first[urgency] & ~other[urgency], outcome),
            _count(other[urgency] & ~first[urgency], outcome),
        )
        for result, other in zip(results[1:], referred[1:], strict=True)
        for urgency in ("now", "any")
    )
    fields = {name: field for name, field in decision_fields(pack).items() if not field.choices}
    return DecisionValidation(
        flow=cohort.flow(),
        seed=None,
        warnings=tuple(_warnings(cohort, decided[0][0], results[0])),
        participants=describe_inputs(cohort, fields),
        packs=tuple(results),
        differences=differences,
    )
