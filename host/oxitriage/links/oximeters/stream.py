"""The base of the waveform oximeters' decoders. No protocol numbers its samples, so they are counted here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import groupby

from oxitriage.links.device import Device, Event, Notice, Pleth
from oxitriage.links.events import Cause, Gap

UNPLUGGED = Notice("sensor_unplugged", "Plug the sensor into the oximeter.")


class StreamDecoder(ABC):
    device: Device | None = None  # known from the first good packet

    def __init__(self) -> None:
        self.index = 0
        self._buffer = b""
        self._skipped_bytes = 0
        self._notice = Notice()

    @abstractmethod
    def feed(self, data: bytes) -> list[Event]:
        """Take the next bytes, in any chunks."""

    def lose(self, count: int) -> list[Event]:
        """Record a gap of `count` samples, inferred from damaged bytes or from the host's clock."""
        self.index += count
        return [Gap(self.index - count, count, Cause.link)] if count else []

    def _resume(self, unit_bytes: int, unit_samples: int) -> list[Event]:
        """The gap for the bytes skipped before a valid packet.

        Bytes before the first packet are not a loss.
        """
        skipped, self._skipped_bytes = self._skipped_bytes, 0
        return self.lose(-(-skipped // unit_bytes) * unit_samples) if self.index else []

    def _samples(self, values: Sequence[int | None]) -> list[Event]:
        events: list[Event] = []
        for invalid, run in groupby(values, lambda value: value is None):
            samples = tuple(value or 0 for value in run)
            events.append(
                Gap(self.index, len(samples), Cause.sensor) if invalid else Pleth(self.index, samples)
            )
            self.index += len(samples)
        return events

    def _notify(self, notice: Notice) -> list[Event]:
        changed, self._notice = notice != self._notice, notice
        return [notice] if changed else []
