"""What a pack would have changed: the recent visits, decided again under the old pack and the new.

Only the packs are replayed. A referral that the worker chose herself is left out on both sides.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row

from oxitriage.hub.access import sites
from oxitriage.hub.languages import _, ngettext, number, say, wording
from oxitriage.hub.patients.answers import stored_answers
from oxitriage.hub.patients.findings import ANTIBIOTIC
from oxitriage.hub.patients.tallies import Scope
from oxitriage.hub.publishing.packs import Planned
from oxitriage.hub.storage.schema import visits
from oxitriage_models import Level, Pack
from oxitriage_models.cohort import Column, Mask
from oxitriage_models.cohort_decision import Decisions, decide_columns, usable_columns
from oxitriage_models.conditions import YES

DAYS = 90
MAX_VISITS = 20_000  # Of each site, the newest.

_QUESTIONS_NAMED = 4


class Count(NamedTuple):
    """The visits with one result, under each pack."""

    label: str
    old: int
    new: int


class Downgrade(NamedTuple):
    """A visit of a child who was admitted or died, to which the new pack gives a lower level."""

    visit: Row[Any]
    old: Level
    new: Level

    @property
    def is_still_referred(self) -> bool:
        return self.new >= Level.TODAY


@dataclass(frozen=True)
class Replay:
    site: str
    visits: int
    counts: list[Count]
    grave: int
    """The visits of children who are known to have been admitted or to have died."""
    no_outcome: int
    downgrades: list[Downgrade]
    """Those no longer referred come first, and among them the deaths."""
    lacking: int
    """The visits that lack an answer which the new pack asks for."""
    lacking_by_question: dict[str, int]
    """By label: the questions that only the new pack asks, and then the most often unanswered."""

    def per_100(self, count: int) -> str:
        return number(100 * count / self.visits, 1)

    def cautions(self) -> list[str]:
        """How far the replay can be trusted, as sentences."""
        questions = ", ".join(f"{label} ({number(n)})" for label, n in self.lacking_by_question.items())
        sentences = [
            _(
                "Visits of children known to have been admitted or to have died: %(grave)s. "
                "Visits with no outcome yet: %(unknown)s.",
                grave=number(self.grave),
                unknown=number(self.no_outcome),
            ),
            ngettext(
                "%(num)s visit lacks an answer that the new pack asks for: %(questions)s. "
                "A missing answer counts as not assessed, so a real visit could end otherwise.",
                "%(num)s visits lack an answer that the new pack asks for: %(questions)s. "
                "A missing answer counts as not assessed, so a real visit could end otherwise.",
                self.lacking,
                questions=questions,
            )
            if self.lacking
            else _("No visit lacks an answer that the new pack asks for."),
        ]
        return sentences + [_("Only the newest visits were replayed.")] * (self.visits == MAX_VISITS)


def _decided(pack: Pack, answers: Sequence[Mapping[str, Any]]) -> tuple[dict[str, Column], Decisions]:
    columns = usable_columns(pack, answers)
    return columns, decide_columns(pack, columns, rows=len(answers), medicines=pack.protocol.medicines)


def _counts(planned: Planned, old: Decisions, new: Decisions) -> list[Count]:
    def count(label: str, rows: Sequence[Mask | bool]) -> Count:
        return Count(label, *(int(np.sum(mask)) for mask in rows))

    def prescribed(label: str, medicine: str) -> Count:
        return count(label, [side.prescribed.get(medicine, False) for side in (old, new)])

    labels = {
        name: say(medicine.label, wording(pack))
        for pack in (planned.old, planned.new)
        for name, medicine in pack.protocol.medicines.items()
    }
    others = (
        prescribed(label[:1].upper() + label[1:], name)
        for name, label in labels.items()
        if name != ANTIBIOTIC
    )
    return [
        count(_("Refer now"), [side.level == Level.NOW for side in (old, new)]),
        count(_("Refer today"), [side.level == Level.TODAY for side in (old, new)]),
        count(_("All referrals"), [side.level >= Level.TODAY for side in (old, new)]),
        prescribed(_("Antibiotic (amoxicillin)"), ANTIBIOTIC),
        *(other for other in others if other.old != other.new),
    ]


def _unanswered(planned: Planned, columns: Mapping[str, Column], new: Decisions) -> dict[str, Mask]:
    """The answers that the decision needs, and any optional one that the old pack did not ask for."""
    found = dict(new.missing)
    with np.errstate(invalid="ignore"):
        values = planned.new.evaluate(columns)
    for name, field in planned.new.protocol.questions.items():
        if field.asked and name not in planned.old.questions and name not in found:
            is_lacking = (field.ask_when.truth(values) == YES) & np.isnan(columns.get(name, np.nan))
            found[name] = np.broadcast_to(is_lacking, len(new.level))
    return {name: rows for name, rows in found.items() if rows.any()}


def replay(connection: Connection, site: str, planned: Planned, *, with_simulated: bool) -> Replay | None:
    """None if the site has had no recent visit."""
    recent = *Scope(DAYS, with_simulated=with_simulated).on(visits), visits.c.site == site
    rows, answers = stored_answers(connection, *recent, newest=MAX_VISITS)
    if not rows:
        return None
    (_old_columns, old), (columns, new) = (_decided(pack, answers) for pack in (planned.old, planned.new))
    is_grave = np.array([bool(row.admitted or row.died) for row in rows])
    downgrades = [
        Downgrade(rows[place], Level(old.level[place]), Level(new.level[place]))
        for place in np.flatnonzero(is_grave & (old.level >= Level.TODAY) & (new.level < old.level)).tolist()
    ]
    unanswered, words = _unanswered(planned, columns, new), wording(planned.new)
    named = sorted(unanswered, key=lambda name: (name in planned.old.questions, -unanswered[name].sum()))
    return Replay(
        site=site,
        visits=len(rows),
        counts=_counts(planned, old, new),
        grave=int(is_grave.sum()),
        no_outcome=sum(row.follow_up != "done" and not (row.admitted or row.died) for row in rows),
        downgrades=sorted(downgrades, key=lambda child: (child.is_still_referred, not child.visit.died)),
        lacking=int(np.any(list(unanswered.values()), axis=0).sum()),
        lacking_by_question={
            words.get(f"label.{name}", name): int(unanswered[name].sum()) for name in named[:_QUESTIONS_NAMED]
        },
    )


def replays(
    connection: Connection, planned: Sequence[Planned], *, with_simulated: bool
) -> dict[str, Replay | None]:
    """By site, for each that the packs would reach. Workers with no site are under "", if they had visits."""
    by_site = {pack.site: pack for pack in planned}
    reached = (
        [planned[0].site] if planned[0].site else [*(site.name for site in sites.listed(connection)), ""]
    )
    found = {
        site: replay(connection, site, by_site.get(site, planned[0]), with_simulated=with_simulated)
        for site in reached
    }
    return {site: result for site, result in found.items() if result or site or len(found) == 1}
