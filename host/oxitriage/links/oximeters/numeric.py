"""The base of the decoders for oximeters that send only numbers, whenever they like."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from datetime import datetime

from oxitriage.links.device import Device, Event, Notice, Report
from oxitriage_signal import Reason

_FRESH_S = 3  # a running value stands for this long


class NumericDecoder(ABC):
    """Turns irregularly timed values into one report per second of the host's clock."""

    device: Device

    def __init__(self) -> None:
        self._second = 0
        self._received: list[Report] = []
        self._running: Report | None = None
        self._running_age_s = 0
        self._notice = Notice()

    @abstractmethod
    def feed(self, uuid: str, value: bytes, now: datetime) -> list[Event]:
        """Take one value of a characteristic. `now` is the local time."""

    def _add(self, report: Report, notice: Notice) -> list[Event]:
        changed, self._notice = notice != self._notice, notice
        if notice.reason:
            self._received, self._running = [], None
        else:
            # Keep the second's last value, and also an earlier one that was flagged or final.
            self._received = [*[old for old in self._received if old.trouble or old.final][-1:], report]
        return [notice] if changed else []

    def tick(self, elapsed_s: float) -> list[Event]:
        """The reports of the seconds that have ended."""
        events: list[Event] = []
        while self._second < math.floor(elapsed_s):
            received, self._received = self._received, []
            self._running_age_s += 1
            if received:
                self._running, self._running_age_s = None if received[-1].final else received[-1], 0
            elif self._running and self._running_age_s < _FRESH_S:
                received = [self._running]
            nothing = Report(
                0, trouble=Reason.GAP if self._running or self._notice.reason else Reason.STARTING
            )
            events += [replace(report, index=self._second) for report in received or [nothing]]
            self._second += 1
        return events
