"""The Bluetooth Pulse Oximeter Service. It has no waveform, so the oximeter's own flags are the only gate."""

import struct
from dataclasses import dataclass
from datetime import datetime

from oxitriage.links.device import Device, Event, Notice, Report
from oxitriage.links.oximeters.numeric import NumericDecoder
from oxitriage_signal import Reason

SERVICE_UUID = "00001822-0000-1000-8000-00805f9b34fb"
SPOT_CHECK_UUID = "00002a5e-0000-1000-8000-00805f9b34fb"
CONTINUOUS_UUID = "00002a5f-0000-1000-8000-00805f9b34fb"
DEVICE = Device("Bluetooth oximeter", rate_hz=1, channels=(), reports=True)

# The optional fields in order, with their sizes. Each is there if the flag at its place in the list is set.
_CONTINUOUS = {"fast": 4, "slow": 4, "measurement": 2, "sensor": 3, "amplitude": 2}
_SPOT_CHECK = {"time": 7, "measurement": 2, "sensor": 3, "amplitude": 2}
_CLOCK_NOT_SET = 0x10

# Bits of the measurement status and of the device and sensor status.
_ONGOING = 1 << 5
_NOT_LIVE = 1 << 9 | 1 << 10 | 1 << 11  # from storage, demonstration, test data
_FAULT_BITS = (
    1 << 1 | 1 << 2 | 1 << 12 | 1 << 14 | 1 << 15
)  # equipment, processing, sensor unknown, faulty, unplugged
_MEASUREMENT_REASONS = {
    Reason.STARTING: 1 << 6 | 1 << 12 | 1 << 13,  # early estimate, calibrating, unavailable
    Reason.UNCLEAR_PULSE: 1 << 14 | 1 << 15,  # questionable, invalid
}
_SENSOR_REASONS = {
    Reason.NO_FINGER: 1 << 11 | 1 << 13,  # not on the user, displaced
    Reason.MOTION: 1 << 6 | 1 << 10,  # erratic, interference
    Reason.WEAK_PULSE: 1 << 3 | 1 << 5 | 1 << 7,  # inadequate signal, low perfusion, not pulsatile
    Reason.UNCLEAR_PULSE: 1 << 4 | 1 << 8,  # poor signal, questionable pulse
    Reason.STARTING: 1 << 0 | 1 << 9,  # display update extended, still analysing
}

_CLOCK_TOLERANCE_S = 120
_FAULT = Notice("oximeter_fault", "The oximeter reports a fault: check its sensor and cable.")
_STALE = Notice(
    "not_live",
    "The oximeter sent a stored or test value, or its clock is wrong: measure again, or type what it shows.",
)


def sfloat(word: int) -> float | None:
    """IEEE 11073's 16-bit decimal float; None for its NaN, infinities and reserved values."""
    if 0x07FE <= word <= 0x0802:
        return None
    mantissa, exponent = (word & 0xFFF ^ 0x800) - 0x800, (word >> 12 ^ 0x8) - 0x8
    return float(f"{mantissa}e{exponent}")


@dataclass(frozen=True)
class Measurement:
    spo2_pct: float | None
    pulse_bpm: float | None
    amplitude_pct: float | None
    measurement_status: int
    sensor_status: int
    spot_check: bool
    taken: datetime | None  # by the oximeter's clock; the earliest possible if that is not set

    @classmethod
    def parse(cls, value: bytes, *, spot_check: bool) -> "Measurement | None":
        """None if the value is shorter than its flags say."""
        if len(value) < 5:
            return None
        flags, spo2, pulse = struct.unpack_from("<BHH", value)
        fields, at = {}, 5
        for bit, (name, size) in enumerate((_SPOT_CHECK if spot_check else _CONTINUOUS).items()):
            if flags >> bit & 1:
                fields[name], at = value[at : at + size], at + size
        if at > len(value):
            return None
        number = {name: int.from_bytes(field, "little") for name, field in fields.items()}
        return cls(
            sfloat(spo2),
            sfloat(pulse),
            sfloat(number["amplitude"]) if "amplitude" in number else None,
            number.get("measurement", 0),
            number.get("sensor", 0),
            spot_check,
            _time(fields["time"], flags) if "time" in fields else None,
        )

    @property
    def trouble(self) -> Reason | None:
        for status, reasons in (
            (self.sensor_status, _SENSOR_REASONS),
            (self.measurement_status, _MEASUREMENT_REASONS),
        ):
            for reason, bits in reasons.items():
                if status & bits:
                    return reason
        return Reason.STARTING if self.spot_check and self.measurement_status & _ONGOING else None

    def notice(self, now: datetime) -> Notice:
        """Flag faults and stored values.

        An oximeter resends unsent spot checks, which may be other children's.
        """
        if self.sensor_status & _FAULT_BITS:
            return _FAULT
        old = self.taken is not None and abs((now - self.taken).total_seconds()) > _CLOCK_TOLERANCE_S
        return _STALE if old or self.measurement_status & _NOT_LIVE else Notice()


def _time(field: bytes, flags: int) -> datetime:
    try:
        return datetime.min if flags & _CLOCK_NOT_SET else datetime(*struct.unpack("<H5B", field))
    except ValueError:
        return datetime.min


class PlxDecoder(NumericDecoder):
    device = DEVICE

    def feed(self, uuid: str, value: bytes, now: datetime) -> list[Event]:
        if (read := Measurement.parse(value, spot_check=uuid == SPOT_CHECK_UUID)) is None:
            return []
        report = Report(0, read.spo2_pct, read.pulse_bpm, read.amplitude_pct, read.trouble, read.spot_check)
        return self._add(report, read.notice(now))
