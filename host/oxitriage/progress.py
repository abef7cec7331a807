"""A progress indicator for long tasks."""

import sys
import time

_DELAY_S = 1.0  # Tasks shorter than this show no progress.
_REDRAW_S, _LOG_S = 0.1, 5.0
_BAR_WIDTH = 30


class Progress:
    """A bar in a terminal, and a line every few seconds in a log."""

    def __init__(self) -> None:
        self._due_s, self._drawn = time.monotonic() + _DELAY_S, ""

    def __call__(self, label: str, done: int, count: int) -> None:
        now_s = time.monotonic()
        if done == count:
            self._draw("")
        elif now_s >= self._due_s and sys.stderr.isatty():
            self._due_s = now_s + _REDRAW_S
            self._draw(f"{label} [{'#' * (_BAR_WIDTH * done // count):.<{_BAR_WIDTH}}] {done / count:.0%}")
        elif now_s >= self._due_s:
            self._due_s = now_s + _LOG_S
            print(f"{label}: {done / count:.0%}", file=sys.stderr, flush=True)

    def _draw(self, line: str) -> None:
        """Erase the line with spaces, since Windows' old console would print an ANSI escape literally."""
        if line or self._drawn:
            print(f"\r{line:<{len(self._drawn)}}\r", end="", file=sys.stderr, flush=True)
        self._drawn = line
