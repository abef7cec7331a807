"""Decides which clock error applied to each fact that a phone brings, and says so in `clock` facts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time

from oxitriage.history.clocks import EARLIEST
from oxitriage.history.facts import MAX_CLOCK_ERROR_S, Fact
from oxitriage.history.released import converted

DAY_S = 86400  # An error of less than a day barely moves an age or a call, and is left alone.
_RECENT_S = 90 * DAY_S  # Few facts wait on a phone for longer.
_EARLIEST_S = datetime.combine(EARLIEST, time(), UTC).timestamp()


@dataclass(frozen=True)
class Contact:
    """What the hub knows of a phone's clock when facts arrive. An error is that clock minus the hub's."""

    now_s: int
    error_s: int | None
    is_measured: bool = True
    """False for a file, which shows that a clock is wrong but not by how much, since its age is unknown."""
    previous_s: int | None = None
    previous_error_s: int | None = None

    def error_at(self, at_s: float, *, is_doubtful: bool = False) -> int | None:
        """The error when the clock read `at_s`; None if it cannot be known.

        The clock may have been set since. So try each known error, first for a time since the previous
        contact, then for a recent one, and then for any time that is possible.
        """
        now, before = (e and e * (abs(e) > DAY_S) for e in (self.error_s, self.previous_error_s))
        recent_s = self.now_s - _RECENT_S
        for since_s, errors in (
            (self.previous_s - DAY_S if self.previous_s else recent_s, (now, before, 0)),
            (recent_s, (before, now, 0)),
            (_EARLIEST_S, () if is_doubtful else (0, now)),
        ):
            for error_s in errors:
                if error_s is not None and since_s <= at_s - error_s <= self.now_s + DAY_S:
                    is_guess = error_s and error_s == now and not self.is_measured
                    return None if is_guess or abs(error_s) > MAX_CLOCK_ERROR_S else error_s
        return None

    def clock_fact(self, facts: list[Fact], error_s: int | None) -> Fact:
        """For facts of one child and visit."""
        envelope = {name: facts[0][name] for name in ("child", "visit") if facts[0].get(name)} | {
            "author": {"role": "hub", "name": ""},
            "at": datetime.fromtimestamp(self.now_s, UTC).astimezone().isoformat(),
            "order": self.now_s * 1000,
        }
        return converted("clock", envelope, facts=[fact["id"] for fact in facts], error_s=error_s)

    def clock_facts(self, arrived: Iterable[Fact], held: Iterable[Fact] = ()) -> Iterator[Fact]:
        """Reports for the workers' facts that were not made at the time that they state."""
        known_starts = {fact["record"]["started_at"] for fact in held if fact["kind"] == "visit"}
        wrong = defaultdict[tuple[str, str | None, int | None], list[Fact]](list)
        for fact in arrived:
            if fact["author"]["role"] != "worker" or fact["kind"] == "clock":
                continue
            # A new visit is placed by its start, which may have been days before it was saved.
            is_new_visit = fact["kind"] == "visit" and fact["record"]["started_at"] not in known_starts
            at = datetime.fromisoformat(fact["record"]["started_at"] if is_new_visit else fact["at"])
            is_doubtful = is_new_visit and bool(fact["record"].get("clock_doubtful"))
            if (error_s := self.error_at(at.timestamp(), is_doubtful=is_doubtful)) != 0:
                wrong[fact["child"], fact.get("visit"), error_s].append(fact)
        return (self.clock_fact(facts, error_s) for (*_, error_s), facts in wrong.items())
