"""Analyses a saved recording or a table, with the same meter as a live device."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from oxitriage.errors import BadInput
from oxitriage.files.recordings import is_recording, open_recording
from oxitriage.links.device import RED_AND_IR, Device, Event
from oxitriage.measuring.meter import Meter
from oxitriage.measuring.oximetry import Oximetry
from oxitriage.measuring.recording_format import Decoder
from oxitriage.measuring.waveform import Waveform, waveform_of
from oxitriage.plurals import counted
from oxitriage_signal import CURVES, Curve, Readings, Reason

_EVENT_BATCH = 200


@dataclass(frozen=True)
class Analysis:
    result: Oximetry
    readings: Readings
    duration_s: float
    missing_s: float
    waveform: Waveform | None  # only if asked for
    cut: bool = False
    damaged_bytes: int = 0
    notes: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        spans = {"duration_s": round(self.duration_s, 2), "missing_s": round(self.missing_s, 2)}
        reading = {"cut": self.cut, "damaged_bytes": self.damaged_bytes, "notes": list(self.notes)}
        return self.result.as_json() | spans | reading

    def warnings(self) -> Iterator[str]:
        yield from self.notes
        if self.cut:
            yield f"The recording was cut short; it is read up to the cut, at {self.duration_s:.1f} s."
        if self.damaged_bytes:
            yield f"The recording is damaged in {counted(self.damaged_bytes, 'byte')}, read as a gap."
        if self.missing_s >= 1:
            yield f"{self.missing_s:.1f} s of {self.duration_s:.1f} s are missing."


def analyze_file(
    path: Path,
    *,
    rate_hz: float | None = None,
    curve: Curve | None = None,
    decimal: Literal[".", ","] | None = None,
    columns: Mapping[str, str] | None = None,
    keep_waveform: bool = False,
) -> Analysis:
    """Read one of our recordings, or another device's file. `curve` replaces the device's own."""
    if is_recording(path):
        if columns:
            raise BadInput("This recording names its own channels: drop --columns.")
        return _analyze_recording(open_recording(path), rate_hz, curve, keep_waveform)

    from oxitriage.recordings.device_tables import read_device_file

    file = read_device_file(path, rate_hz=rate_hz, decimal=decimal, columns=columns)
    device, waveform = file.device, file.waveform
    meter = Meter(_with_curve(device, curve))
    readings = meter.feed_waveform(waveform)
    spans_s = len(waveform) / device.rate_hz, waveform.missing / device.rate_hz
    result = meter.result()
    if result.reason == Reason.NO_CURVE:
        hint = (
            f"Name it with --curve: a file from `oxitriage probe calibrate`, or one of {', '.join(CURVES)}."
        )
        result = replace(result, advice=f"{result.advice} {hint}")
    return Analysis(result, readings, *spans_s, waveform if keep_waveform else None, notes=file.notes)


def _analyze_recording(
    recording: Decoder, rate_hz: float | None, curve: Curve | None, keep: bool
) -> Analysis:
    device = recording.device
    if rate_hz is not None and rate_hz != device.rate_hz:
        raise BadInput(f"This recording states its own rate, {device.rate_hz:g} a second: drop --rate.")
    meter = Meter(_with_curve(device, curve))
    events: Iterator[Event] = recording.events()
    kept, missing = [waveform_of([], device.channels)], 0
    while batch := list(islice(events, _EVENT_BATCH)):
        meter.feed(batch)
        missing += meter.waveform.missing
        if keep:
            kept.append(meter.waveform)
    readings = meter.readings
    return Analysis(
        meter.result(),
        readings,
        duration_s=max(recording.sample_count / device.rate_hz, len(readings)),
        missing_s=missing / device.rate_hz,
        waveform=Waveform.join(kept) if keep else None,
        cut=recording.cut,
        damaged_bytes=recording.damaged_bytes,
    )


def _with_curve(device: Device, curve: Curve | None) -> Device:
    if curve and device.uncommissioned:
        raise BadInput(
            "This probe was not commissioned, so its red and infrared may be swapped: no curve is safe."
        )
    if curve and device.reports:
        raise BadInput(f"A {device.model} works out its own SpO2: drop --curve.")
    return replace(device, curve=curve) if curve and device.channels == RED_AND_IR else device
