"""From a probe's or an oximeter's bytes to what the screen shows, and from taps to a breathing rate."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence
from datetime import datetime
from typing import cast

import numpy as np

from oxitriage.links.device import Device, Event
from oxitriage.links.events import RATE_HZ
from oxitriage.links.oximeters.receivers import Values, named, receiver_for
from oxitriage.links.receiver import Receiver
from oxitriage.links.source import Oximeter
from oxitriage.measuring.display import LOWEST_SHOWN_PCT, grades
from oxitriage.measuring.meter import Meter
from oxitriage.measuring.recording_format import Decoder, Encoder
from oxitriage.measuring.waveform import detrended
from oxitriage.phone.engine import shapes
from oxitriage_signal import Readings, analyze, count_rate, needs_recount, tap_rate
from oxitriage_signal.taps import TapRate

TRACE_S = 5
_LONGEST_WAIT_S = 100  # Longer than a measurement. A phone may have slept all night between two calls.


class Measurement:
    """One oximetry attempt, across any reconnections."""

    def __init__(
        self, started: str, simulated: bool, oximeter: Oximeter | None = None, name: str = ""
    ) -> None:
        self._started, self._simulated, self._name = started, simulated, name
        self._receiver = receiver_for(oximeter) if oximeter else Receiver()
        self._parts: tuple[Meter, Encoder] | None = None  # Set once the device is known.
        self._fed_s: float | None = None
        self._wave = np.empty(0)
        self._sample_count = 0
        self._grades: list[shapes.Grade] = []
        self._done = False

    def _decode(
        self, values: Values, now_s: float, now: datetime
    ) -> tuple[Sequence[Event], bytes, Device | None]:
        """The events, what to send, and the device once it is first known."""
        receiver = self._receiver
        if isinstance(receiver, Receiver):
            probe_events = receiver.feed(b"".join(value for _, value in values), now_s)
            identity = None if self._parts else receiver.identity
            device = Device.of_probe(identity, simulated=self._simulated) if identity else None
            return probe_events, receiver.outgoing(now_s), device
        waited_s = 0 if self._fed_s is None else min(now_s - self._fed_s, _LONGEST_WAIT_S)
        self._fed_s = now_s
        events = receiver.feed(values, waited_s, now)
        return events, receiver.outgoing(), receiver.device and named(receiver.device, self._name)

    def feed(self, values: Values, now_s: float, now: datetime) -> shapes.Fed:
        events, to_send, device = self._decode(values, now_s, now)
        outgoing, recording = _text(to_send), b""
        if self._parts is None:
            if device is None:
                return {"outgoing": outgoing, "recording": "", "live": None}
            self._parts = Meter(device), Encoder(device, started=self._started)
            recording = self._parts[1].begin()
        meter, encoder = self._parts
        seconds = meter.feed(events)
        return {
            "outgoing": outgoing,
            "recording": _text(recording + encoder.feed(events)),
            "live": self._live(meter, seconds),
        }

    def _live(self, meter: Meter, seconds: Readings) -> shapes.Live:
        if len(seconds):
            self._grades += (cast(shapes.Grade, grade.name.lower()) for grade in grades(seconds))
            self._done = meter.done
        rate_hz = meter.device.rate_hz
        trace: list[float] = []
        if meter.device.channels:
            self._sample_count += len(meter.waveform)
            self._wave = np.concatenate([self._wave, meter.waveform.pulse_up])[-round(TRACE_S * rate_hz) :]
            trace = np.rint(detrended(self._wave, rate_hz)).tolist()
        now, status = meter.now(), meter.status
        return {
            "spo2": None if now.spo2_pct is None else _spo2_text(now.spo2_pct),
            "pulse": None if now.pulse_bpm is None else f"{now.pulse_bpm:.0f}",
            "reason": now.reason,
            "done": self._done,
            "trace": [sample if sample == sample else None for sample in trace],
            "rate_hz": rate_hz if meter.device.channels else None,
            "end_s": self._sample_count / rate_hz,
            "grades": self._grades,
            "serial": meter.device.serial,
            "battery": {"pct": status.battery_pct, "low": status.battery_low} if status else None,
        }

    def end(self) -> bytes:
        return self._parts[1].end() if self._parts else b""


_current = Measurement("", simulated=False)


def begin(started: str, simulated: bool, oximeter: Oximeter | None = None, advertised_name: str = "") -> None:
    """With no `oximeter` it is our probe."""
    global _current
    _current = Measurement(started, simulated, oximeter and Oximeter(oximeter), advertised_name)


def feed(values: list[tuple[str, str]], now_s: float, now: str) -> shapes.Fed:
    """Each value is a characteristic's UUID, or "", and base64. `now_s` is monotonic, and `now` the time."""
    decoded = [(uuid, a2b_base64(value)) for uuid, value in values]
    return _current.feed(decoded, now_s, datetime.fromisoformat(now).replace(tzinfo=None))


def end() -> str:
    return _text(_current.end())


def result(recording: str) -> shapes.Result:
    """The spot check of a whole or truncated recording, so that the result matches the stored bytes."""
    decoder = Decoder(a2b_base64(recording))
    meter = Meter(decoder.device)
    meter.feed(list(decoder.events()))
    return {"oximetry": cast(shapes.Oximetry, meter.result().as_json()), "done": meter.done}


def breathing(tap_times_s: list[float], elapsed_s: float | None) -> TapRate:
    """The rate from a few taps or, with `elapsed_s`, from the count of a minute."""
    return tap_rate(tap_times_s) if elapsed_s is None else count_rate(tap_times_s, elapsed_s=elapsed_s)


def recount(counted_per_min: float, waveform_per_min: float) -> bool:
    return needs_recount(counted_per_min, waveform_per_min)


def warm_up() -> None:
    """Load the networks and fill the caches before the first measurement."""
    light = 1e5 + 1e3 * np.sin(np.arange(6 * RATE_HZ) / 6)
    analyze(rate_hz=RATE_HZ, red=light, ir=light)


def _spo2_text(spo2_pct: float) -> str:
    return f"<{LOWEST_SHOWN_PCT}" if spo2_pct < LOWEST_SHOWN_PCT else str(int(spo2_pct))


def _text(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()
