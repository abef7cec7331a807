"""Places facts in time, by the clock errors that `clock` facts report."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from oxitriage.history.facts import Fact

EARLIEST = date(2020, 1, 1)  # Reset phones fall back to 1970, 2000 or the year of their firmware.

Timing = Literal["recorded", "corrected", "doubtful", "unknown"]
"""As the clock gave it; moved by a measured error; as given by a clock in doubt; or only an upper bound."""


@dataclass(frozen=True)
class Placed:
    at: datetime
    timing: Timing
    shift: timedelta = timedelta()
    """The whole days by which the author's calendar was behind."""

    @property
    def day(self) -> date:
        """In the author's time zone."""
        return self.at.date()


class Clocks:
    """The first measured error for a fact holds. A later one would have been measured further from it."""

    def __init__(self, standing: Iterable[Fact]) -> None:
        self._reports: dict[str, Fact] = {}
        clocks = [fact for fact in standing if fact["kind"] == "clock"]
        for clock in sorted(clocks, key=lambda clock: not clock.get("error_s")):
            for target in clock["facts"]:
                self._reports.setdefault(target, clock)

    def place(self, fact: Fact, time: str | None = None) -> Placed:
        """Place the fact's own time, or another that the same clock gave."""
        at, clock = datetime.fromisoformat(time or fact["at"]), self._reports.get(fact["id"])
        if clock is None:
            return Placed(at, "unknown" if at.date() < EARLIEST else "recorded")
        if clock.get("error_s") is None:
            return Placed(datetime.fromisoformat(clock["at"]), "unknown")
        if clock["error_s"] == 0:
            return Placed(at, "doubtful")
        placed = at - timedelta(seconds=clock["error_s"])
        return Placed(placed, "corrected", placed.date() - at.date())
