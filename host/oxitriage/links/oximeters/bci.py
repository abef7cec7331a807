"""BerryMed's BCI protocol: five-byte frames, 100 a second. Only a frame's first byte has its top bit set.

There is no checksum. A frame is accepted only when the next one starts in the right place, and the values are
the medians over a quarter of a second of frames.
"""

import re
from statistics import median_low

from oxitriage.links.device import PLETH, Device, Event, Notice, Report
from oxitriage.links.oximeters.stream import UNPLUGGED, StreamDecoder
from oxitriage_signal import Reason

BAUD = 115200  # for the USB models
RATE_HZ = 100
SERVICE_UUID = "49535343-fe7d-4ae5-8fa9-9fafd205e455"
DATA_UUID = "49535343-1e4d-4bd9-ba61-23c647249616"
NAME = "BerryMed"

_FRAME = re.compile(rb"[\x80-\xff][\x00-\x7f]{4}(?=[\x80-\xff])")
_FRAME_BYTES = 5
_GROUP = 25
_NO_PULSE, _NO_SPO2 = 255, 127
_NO_SIGNAL, _UNPLUGGED = 0x10, 0x20  # in the first byte
_NO_FINGER, _SEARCHING, _PULSE_TOP = 0x10, 0x20, 0x40  # in the third


class BciDecoder(StreamDecoder):
    def __init__(self) -> None:
        super().__init__()
        self._frames: list[bytes] = []

    def feed(self, data: bytes) -> list[Event]:
        buffer, events = self._buffer + data, []
        used = 0
        for found in _FRAME.finditer(buffer):
            self._skipped_bytes += found.start() - used
            used = found.end()
            if self._skipped_bytes:
                # Discard an incomplete group: it may be noise that happens to look like frames.
                self._skipped_bytes += _FRAME_BYTES * len(self._frames)
                self._frames.clear()
                events += self._resume(_FRAME_BYTES, 1)
            self._frames.append(found[0])
            if len(self._frames) == _GROUP:
                events += self._read(self._frames)
                self._frames = []
        kept = max(used, len(buffer) - _FRAME_BYTES)
        self._skipped_bytes += kept - used
        self._buffer = buffer[kept:]
        return events

    def _read(self, frames: list[bytes]) -> list[Event]:
        self.device = self.device or Device("BerryMed/BCI", RATE_HZ, PLETH, reports=True)
        sensor, pleth, finger, pulse_low, spo2 = zip(*frames, strict=True)
        pulse_bpm = median_low(
            (high & _PULSE_TOP) << 1 | low for high, low in zip(finger, pulse_low, strict=True)
        )
        spo2_pct = median_low(spo2)
        unplugged = any(flags & _UNPLUGGED for flags in sensor)
        flagged = {
            Reason.GAP: unplugged,
            Reason.NO_FINGER: any(flags & _NO_FINGER for flags in finger),
            Reason.WEAK_PULSE: any(flags & _NO_SIGNAL for flags in sensor),
            Reason.STARTING: any(flags & _SEARCHING for flags in finger),
        }
        report = Report(
            self.index,
            spo2_pct=None if spo2_pct == _NO_SPO2 else spo2_pct,
            pulse_bpm=None if pulse_bpm == _NO_PULSE else pulse_bpm,
            trouble=next((reason for reason, present in flagged.items() if present), None),
        )
        samples = self._samples([value if 0 < value <= 100 else None for value in pleth])
        return [*self._notify(UNPLUGGED if unplugged else Notice()), report, *samples]
