"""Which visits an export holds, and what it had to leave out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import groupby

from sqlalchemy import ColumnElement, Connection, func, select

from oxitriage.errors import BadInput
from oxitriage.hub.access import sites
from oxitriage.hub.patients import visits
from oxitriage.hub.patients.visits import Case
from oxitriage.hub.publishing import packs
from oxitriage.hub.storage import audit, schema
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.storage.row_security import sites_of
from oxitriage_models import Answer, Field


def monday(day: date) -> date:
    return day - timedelta(day.weekday())


@dataclass(frozen=True)
class Selection:
    since: date | None = None
    until: date | None = None
    site: str | None = None
    identifiers: bool = False
    dates: bool = False
    """The day of each visit, and no other identifier."""

    def describe(self) -> str:
        parts = [f"{name} {value}" for name in ("since", "until", "site") if (value := getattr(self, name))]
        privacy = (
            "with identifiers" if self.identifiers else "with dates" if self.dates else "without identifiers"
        )
        return ", ".join([*parts, privacy])


@dataclass(frozen=True)
class Summary:
    """What to tell the user when an export has finished."""

    result: str
    notes: Sequence[str] = ()
    problem: str | None = None
    """Why it is incomplete, if it is."""


@dataclass
class Export:
    """An export in progress, reading one snapshot of the database."""

    hub: Hub
    connection: Connection
    identifiers: bool
    dates: bool
    conditions: list[ColumnElement[bool]]
    questions: dict[str, tuple[Field, str]]
    """Every question that any of the programme's packs can ask, with its English label."""
    count: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def cases(self) -> Iterator[Case]:
        for case in visits.cases(self.connection, *self.conditions):
            self.count += 1
            yield case

    def weeks(self) -> Iterator[Iterator[Case]]:
        """The cases grouped by week. Sort each group by random ID, since row order would reveal the day."""
        return (week for _, week in groupby(self.cases(), lambda case: monday(case.summary.day)))

    def answers(self, case: Case) -> dict[str, Answer]:
        """The case's valid answers. An impossible value must not reach a model or a patient's record."""
        usable: dict[str, Answer] = {}
        for name, answer in case.visit.answers.items():
            if answer is None:
                continue
            if name not in self.questions:
                self.left_out["answers to questions that no pack here asks"] += 1
            elif self.questions[name][0].error_for(answer) is not None:
                self.left_out[f"impossible values of {name}"] += 1
            else:
                usable[name] = answer
        # The phone copies the sex from the child's details, which may have been corrected since.
        return usable | ({"sex": sex} if (sex := case.visit.child.sex) else {})

    def summary(self, result: str, *notes: str, problem: str | None = None) -> Summary:
        left_out = (f"Left out {kind}: {count:,}." for kind, count in (+self.left_out).items())
        return Summary(result, [*left_out, *notes], problem)


def _conditions(connection: Connection, selection: Selection) -> list[ColumnElement[bool]]:
    day, conditions = schema.visits.c.day, list[ColumnElement[bool]]()
    if selection.since and selection.until and selection.since > selection.until:
        raise BadInput("--since is after --until.")
    conditions.append(sites.within(sites_of(connection), schema.visits.c.site))
    conditions += [day >= selection.since] if selection.since else []
    conditions += [day <= selection.until] if selection.until else []
    if selection.site:
        conditions.append(schema.visits.c.site == sites.by_name(connection, selection.site).name)
    return conditions


@contextmanager
def exporting(hub: Hub, selection: Selection, what: str, *, by: str) -> Iterator[Export]:
    """Logs the export before any of it is read."""
    audit.log_reading(hub.database, by, f"exported {what}", selection.describe())
    with hub.database.reading() as connection:
        conditions = _conditions(connection, selection)
        questions = packs.every_question(connection)
        export = Export(hub, connection, selection.identifiers, selection.dates, conditions, questions)
        if not hub.settings.demo:  # Simulated children must not reach a real programme's model.
            simulated = select(func.count()).where(*conditions, schema.visits.c.simulated.is_(True))
            export.left_out += Counter({"simulated visits": connection.execute(simulated).scalar_one()})
            conditions.append(schema.visits.c.simulated.is_(False))
        yield export
