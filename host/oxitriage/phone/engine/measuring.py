"""From a probe's bytes to what the screen shows, and from taps to a breathing rate."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence
from typing import cast

import numpy as np

from oxitriage.links.device import Device, Event
from oxitriage.links.events import RATE_HZ, Identity
from oxitriage.links.receiver import Receiver
from oxitriage.measuring.display import LOWEST_SHOWN_PCT, grades
from oxitriage.measuring.meter import Meter
from oxitriage.measuring.recording_format import Decoder, Encoder
from oxitriage.measuring.waveform import detrended
from oxitriage.phone.engine import shapes
from oxitriage_signal import Readings, analyze, count_rate, needs_recount, tap_rate
from oxitriage_signal.taps import TapRate

TRACE_S = 5


class Measurement:
    """One oximetry attempt, across any reconnections."""

    def __init__(self, started: str, simulated: bool) -> None:
        self._started, self._simulated = started, simulated
        self._receiver = Receiver()
        self._parts: tuple[Meter, Encoder] | None = None  # Set once the probe's identity arrives.
        self._wave = np.empty(0)
        self._grades: list[shapes.Grade] = []
        self._done = False

    def feed(self, data: bytes, now_s: float) -> shapes.Fed:
        events: Sequence[Event] = self._receiver.feed(data, now_s)
        outgoing = _text(self._receiver.outgoing(now_s))
        recording = b""
        if self._parts is None:
            if not (identity := next((event for event in events if isinstance(event, Identity)), None)):
                return {"outgoing": outgoing, "recording": "", "live": None}
            device = Device.of_probe(identity, simulated=self._simulated)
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
        self._wave = np.concatenate([self._wave, meter.waveform.pulse_up])[-TRACE_S * RATE_HZ :]
        trace = np.rint(detrended(self._wave, RATE_HZ)).tolist()
        now, status = meter.now(), meter.status
        return {
            "spo2": None if now.spo2_pct is None else _spo2_text(now.spo2_pct),
            "pulse": None if now.pulse_bpm is None else f"{now.pulse_bpm:.0f}",
            "reason": now.reason,
            "done": self._done,
            "trace": [sample if sample == sample else None for sample in trace],
            "end_s": self._receiver.index / RATE_HZ,
            "grades": self._grades,
            "serial": meter.device.serial,
            "battery": {"pct": status.battery_pct, "low": status.battery_low} if status else None,
        }

    def end(self) -> bytes:
        return self._parts[1].end() if self._parts else b""


_current = Measurement("", simulated=False)


def begin(started: str, simulated: bool) -> None:
    global _current
    _current = Measurement(started, simulated)


def feed(data: str, now_s: float) -> shapes.Fed:
    return _current.feed(a2b_base64(data), now_s)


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
