"""Measuring from a live device: read, save, judge and draw, until there is a result."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from oxitriage.errors import OxitriageError
from oxitriage.files.recordings import saving
from oxitriage.links.source import Source
from oxitriage.measuring.meter import Meter
from oxitriage.measuring.oximetry import Oximetry
from oxitriage.terminal.sources import Feed, open_feed

SPOT_CHECK_LIMIT_S = 60
_WATCHED_SPEED = 4.0  # the simulator's speed relative to real time, when the live view is shown


def measure(source: Source) -> Oximetry:
    """A spot check for a decision. Ctrl-C or a lost link ends it, but keeps its result, which may be low."""
    meter = None
    try:
        with open_feed(source) as feed:
            meter = Meter(feed.device)
            _follow_until_done(feed, meter)
    except (KeyboardInterrupt, OxitriageError) as stop:
        if meter is None:
            raise
        print(str(stop) or "The measurement was stopped.", file=sys.stderr)
    return meter.result()


def spot_check_on(
    feed: Feed, *, save_to: Path | None = None, limit_s: float = SPOT_CHECK_LIMIT_S
) -> Oximetry:
    """It stops when there is enough steady signal, or else at the limit."""
    meter = Meter(feed.device)
    _follow_until_done(feed, meter, save_to=save_to, limit_s=limit_s)
    return meter.result()


def _follow_until_done(
    feed: Feed, meter: Meter, *, save_to: Path | None = None, limit_s: float = SPOT_CHECK_LIMIT_S
) -> None:
    speed = _WATCHED_SPEED if sys.stderr.isatty() else None
    follow(feed, meter, limit_s=limit_s, until_done=True, save_to=save_to, speed=speed)


def follow(
    feed: Feed,
    meter: Meter,
    *,
    limit_s: float,
    until_done: bool = False,
    save_to: Path | None = None,
    speed: float | None = None,
) -> None:
    """Feed the meter, showing the waveform if stderr is a terminal. `speed` throttles a simulator."""
    with ExitStack() as stack:
        save = stack.enter_context(saving(save_to, feed.device)) if save_to else None
        view = None
        if sys.stderr.isatty():
            from oxitriage.terminal.live import LiveView

            view = stack.enter_context(LiveView(meter, saving=save_to))
        for elapsed_s in _ticks(feed, limit_s, speed if feed.device.simulated else None):
            events = feed.read()
            if save:
                save(events)
            readings = meter.feed(events)
            if view:
                view.show(readings, elapsed_s)
            if until_done and len(readings) and meter.done:
                break


def _ticks(feed: Feed, limit_s: float, speed: float | None) -> Iterator[float]:
    began_s, wall_began_s = feed.now_s(), time.monotonic()
    while (elapsed_s := feed.now_s() - began_s) < limit_s:
        if speed:
            time.sleep(max(0, wall_began_s + elapsed_s / speed - time.monotonic()))
        yield elapsed_s
