"""Nonin's own Bluetooth Low Energy service, on the 3150 and 3230: one value a second, with no command.

The 3150's waveform is not read, since its rate is not confirmed.
"""

import struct
from datetime import datetime

from oxitriage.links.device import Device, Event, Notice, Report
from oxitriage.links.oximeters.nonin import NO_PULSE, NO_SPO2
from oxitriage.links.oximeters.numeric import NumericDecoder
from oxitriage_signal import Reason

SERVICE_UUID = "46a970e0-0d5f-11e2-8b5e-0002a5d5c51b"
DATA_UUID = "0aad7ea0-0d60-11e2-8e3c-0002a5d5c51b"
NAME_PREFIX = "Nonin3"

# length, status, battery, pulse amplitude in 0.01%, seconds counter, SpO2, pulse
_VALUE = struct.Struct(">BBBHHBH")
_WEAK, _SEARCHING = 0x02, 0x08
_IN_PLACE = 0x10  # set when good: the 3230's finger is placed correctly, or the 3150's sensor is attached


class NoninLeDecoder(NumericDecoder):
    device = Device("Nonin", rate_hz=1, channels=(), reports=True)

    def feed(self, uuid: str, value: bytes, now: datetime) -> list[Event]:
        if len(value) < _VALUE.size:
            return []
        _, status, _, amplitude, _, spo2_pct, pulse_bpm = _VALUE.unpack_from(value)
        flags = {
            Reason.NO_FINGER: not status & _IN_PLACE,
            Reason.WEAK_PULSE: status & _WEAK,
            Reason.STARTING: status & _SEARCHING,
        }
        report = Report(
            0,
            spo2_pct=None if spo2_pct == NO_SPO2 else spo2_pct,
            pulse_bpm=None if pulse_bpm == NO_PULSE else pulse_bpm,
            perfusion_pct=amplitude / 100,
            trouble=next((reason for reason, flagged in flags.items() if flagged), None),
        )
        return self._add(report, Notice())
