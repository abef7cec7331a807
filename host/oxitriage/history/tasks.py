"""What is still to be done for a child. A task has dates and no state, so it does not depend on today."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from oxitriage.history.clocks import EARLIEST
from oxitriage.history.labels import CALL_DAY, WEEK_DAYS
from oxitriage.history.visits import Visit


@dataclass(frozen=True)
class Task:
    kind: Literal["outcome_call"]
    visit: str
    due_on: date
    late_on: date


def tasks_of(visits: Sequence[Visit]) -> Iterator[Task]:
    """A visit dated by a reset clock has none until a `clock` fact gives it a day."""
    for visit in visits:
        if visit.follow_up == "open" and visit.day >= EARLIEST:
            due_on, late_on = (visit.day + timedelta(days) for days in (CALL_DAY, WEEK_DAYS + 1))
            yield Task("outcome_call", visit.id, due_on, late_on)
