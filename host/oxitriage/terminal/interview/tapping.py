"""Breaths tapped on the space bar."""

import time
from collections.abc import Callable

import typer

from oxitriage.plurals import counted
from oxitriage.terminal.interview.replies import show_text
from oxitriage_signal import TapRate, TapState, count_rate, tap_rate
from oxitriage_signal.taps import COUNT_S

_ENTER = ("\r", "\n")


def _tap_few_breaths(key: Callable[[], str], clock: Callable[[], float]) -> TapRate | None:
    show_text("Tap the space bar as each breath starts. Any other key stops.")
    times_s: list[float] = []
    while key() == " ":
        times_s.append(clock())
        show_text(f"\r  {'* ' * len(times_s)}", end="")
        if (rate := tap_rate(times_s)).state is not TapState.KEEP_TAPPING:
            return rate
    return None


def _count_one_minute(key: Callable[[], str], clock: Callable[[], float]) -> TapRate | None:
    """The minute starts with the first tap, and the first tap after it ends the count."""
    show_text("Tap the space bar as each breath starts, for a minute. Any other key stops.")
    times_s: list[float] = []
    while key() == " ":
        times_s.append(clock())
        elapsed_s = times_s[-1] - times_s[0]
        show_text(f"\r  {counted(len(times_s), 'tap')}, {max(0, COUNT_S - elapsed_s):.0f} s to go  ", end="")
        rate = count_rate([at_s - times_s[0] for at_s in times_s], elapsed_s=elapsed_s)
        if rate.state is not TapState.KEEP_TAPPING:
            return rate
    return None


def tap_breaths(
    *,
    for_a_minute: bool,
    show: Callable[[float], str],
    key: Callable[[], str] = typer.getchar,
    clock: Callable[[], float] = time.monotonic,
) -> float | None:
    """The rate once she has accepted it, or None."""
    rate = (_count_one_minute if for_a_minute else _tap_few_breaths)(key, clock)
    show_text("")
    if rate is None:
        return None
    if rate.breaths_per_min is None:
        show_text(f"{rate.advice} Press Enter.")
    else:
        show_text(f"{show(rate.breaths_per_min)} a minute. {rate.advice} Enter accepts it; n does not.")
    # She is watching the child and may keep tapping. Discard those taps, or they would answer the next
    # question.
    while not (pressed := key()).strip(" "):
        pass
    return rate.breaths_per_min if pressed.strip(" ") in _ENTER else None
