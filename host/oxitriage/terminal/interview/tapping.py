"""Breaths tapped on the space bar."""

import time
from collections.abc import Callable

import typer

from oxitriage.terminal.interview.replies import tell
from oxitriage_signal import TapRate, TapState, count_rate, tap_rate
from oxitriage_signal.taps import COUNT_S

_ENTER = ("\r", "\n")


def _quick(key: Callable[[], str], clock: Callable[[], float]) -> TapRate | None:
    tell("Tap the space bar as each breath starts. Any other key stops.")
    times_s: list[float] = []
    while key() == " ":
        times_s.append(clock())
        tell(f"\r  {'* ' * len(times_s)}", end="")
        if (rate := tap_rate(times_s)).state is not TapState.KEEP_TAPPING:
            return rate
    return None


def _minute(key: Callable[[], str], clock: Callable[[], float]) -> TapRate | None:
    """The minute starts with the first tap, and the first tap after it ends the count."""
    tell("Tap the space bar as each breath starts, for a minute. Any other key stops.")
    times_s: list[float] = []
    while key() == " ":
        times_s.append(clock())
        elapsed_s = times_s[-1] - times_s[0]
        tell(f"\r  {len(times_s)} taps, {max(0, COUNT_S - elapsed_s):.0f} s to go  ", end="")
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
    rate = (_minute if for_a_minute else _quick)(key, clock)
    tell("")
    if rate is None:
        return None
    if rate.breaths_per_min is None:
        tell(f"{rate.advice} Press Enter.")
    else:
        tell(f"{show(rate.breaths_per_min)} a minute. {rate.advice} Enter accepts it; n does not.")
    # She is watching the child, and will go on tapping. Those taps must not answer the next question.
    while not (pressed := key()).strip(" "):
        pass
    return rate.breaths_per_min if pressed.strip(" ") in _ENTER else None
