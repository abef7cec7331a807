"""Nonin's serial data formats 2 and 7: five-byte frames, 75 a second, in packets of 25.

    format 2:  0x01    status       pleth       slot  checksum
    format 7:  status  pleth high   pleth low   slot  checksum

One checksum passes by chance once in 256, so a packet is believed only whole, with all 25 right and the
sync bit on its first frame alone. That also tells the two formats apart.
"""

import re
from functools import reduce
from operator import or_

from oxitriage.links.device import PLETH, Device, Event, Notice, Report
from oxitriage.links.oximeters.stream import UNPLUGGED, StreamDecoder
from oxitriage_signal import Reason

BAUD = 9600
# The 9560's command to change format. It keeps the new one, even through a change of batteries.
SELECT_FORMAT_2 = bytes([0x02, 0x70, 0x02, 0x02, 2, 0x03])
RATE_HZ = 75
_FRAMES = 25
_PACKET_BYTES = 5 * _FRAMES

_DISCONNECTED = 0x40  # On the Xpod. The 9560 reserves this bit, so alone it means nothing.
_PERFUSION, _RED = 0x06, 0x04  # Lit for 12 frames of each beat. Green with red is yellow: marginal, but read.
_STATUS_REASONS = {
    0x08: Reason.NO_FINGER,
    0x20: Reason.MOTION,
    0x10: Reason.UNCLEAR_PULSE,
}  # alarm, artefact, out of track
NO_PULSE, NO_SPO2 = 511, 127

# A status byte has its top bit set, and its lowest in a packet's first frame only.
_FIRST, _LATER = (b"[" + bytes(range(lowest, 256, 2)) + b"]" for lowest in (0x81, 0x80))
_PACKET_PATTERNS = {
    2: b"\x01%b...(?:\x01%b...){24}" % (_FIRST, _LATER),
    7: b"%b....(?:%b....){24}" % (_FIRST, _LATER),
}
_PACKET = re.compile(b"|".join(_PACKET_PATTERNS.values()), re.DOTALL)


class NoninDecoder(StreamDecoder):
    _red = False  # The last beat's colour, since at slow rates a whole packet falls between beats.

    def feed(self, data: bytes) -> list[Event]:
        buffer, events = self._buffer + data, []
        used = at = 0
        while found := _PACKET.search(buffer, at):
            packet = found[0]
            if all(
                sum(packet[frame : frame + 4]) & 0xFF == packet[frame + 4]
                for frame in range(0, _PACKET_BYTES, 5)
            ):
                self._skipped_bytes += found.start() - used
                events += self._resume(_PACKET_BYTES, _FRAMES) + self._read(packet)
                used = at = found.end()
            else:
                at = found.start() + 1
        kept = max(used, len(buffer) - _PACKET_BYTES + 1)
        self._skipped_bytes += kept - used
        self._buffer = buffer[kept:]
        return events

    def _read(self, packet: bytes) -> list[Event]:
        first, second, third, slots = (packet[offset::5] for offset in range(4))
        if first[0] == 1:
            number, statuses, pleth = 2, second, list(third)
        else:
            number, statuses, pleth = (
                7,
                first,
                [high << 8 | low for high, low in zip(second, third, strict=True)],
            )
        self.device = self.device or Device(f"Nonin (format {number})", RATE_HZ, PLETH, reports=True)

        # The four-beat averages. The "display" ones in later slots stay for 10 s after the finger has gone.
        pulse_bpm, spo2_pct = (slots[0] & 0x03) << 7 | slots[1] & 0x7F, slots[2] & 0x7F
        flags = reduce(or_, statuses)
        unplugged = flags & _DISCONNECTED and (spo2_pct, pulse_bpm) == (NO_SPO2, NO_PULSE)
        if colours := {status & _PERFUSION for status in statuses} - {0}:
            self._red = _RED in colours
        weak = Reason.WEAK_PULSE if self._red else None
        trouble = next((reason for bit, reason in _STATUS_REASONS.items() if flags & bit), weak)
        report = Report(
            self.index,
            spo2_pct=None if spo2_pct == NO_SPO2 else spo2_pct,
            pulse_bpm=None if pulse_bpm == NO_PULSE else pulse_bpm,
            trouble=Reason.GAP if unplugged else trouble,
        )
        return [*self._notify(UNPLUGGED if unplugged else Notice()), report, *self._samples(pleth)]
