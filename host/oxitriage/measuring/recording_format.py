"""Encodes and decodes the recording format. It stores a device's events, so a replay gives the live readings.

A file is the magic, a version, and append-only records. A record is a marker, a kind, a length, the payload
and a CRC-32, and a sample record holds its sample index. A truncated file therefore opens up to the cut, and
damage loses only the records that it touches. docs/researcher/recordings.md has the layout.
"""

import json
import math
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from types import NoneType
from typing import Any

import numpy as np

from oxitriage.errors import BadInput
from oxitriage.links.device import PLETH, RED_AND_IR, Device, Event, Notice, Pleth, Report
from oxitriage.links.events import Cause, Gap, LedStep, Samples, Status
from oxitriage_signal import Reason, SignalError

MAGIC = b"\x89OXITRIAGE\r\n"
VERSION = 1
MAX_SAMPLES = 10_000_000  # 27 hours at 100 Hz
LONGEST_S = 48 * 3600

_PREAMBLE = struct.Struct(f"<{len(MAGIC)}sH")
_HEAD = struct.Struct("<BcH")
_WORD = struct.Struct("<I")
_MARKER = 0xA5
_MAX_PAYLOAD = 4096
_RECORD_START = re.compile(rb"\xa5[A-Z].[\0-\x10]", re.DOTALL)
_MAX_DAMAGED_RECORDS = 100_000
_MALFORMED = (ValueError, TypeError, KeyError, OverflowError, RecursionError, struct.error, SignalError)
_REPORTED = ("spo2_pct", "pulse_bpm", "perfusion_pct")
_MAX_RECORD_SAMPLES = 600  # samples in one record at most
_SAMPLE_BYTES = 3


def _record(kind: bytes, payload: bytes = b"") -> bytes:
    body = _HEAD.pack(_MARKER, kind, len(payload)) + payload
    return body + _WORD.pack(zlib.crc32(body))


def _json_record(kind: bytes, fields: dict[str, Any]) -> bytes:
    return _record(kind, json.dumps(fields, separators=(",", ":"), allow_nan=False).encode())


def _samples_record(index: int, rows: list[tuple[int, ...]]) -> bytes:
    counts = np.array(rows, dtype="<u4").view(np.uint8).reshape(-1, 4)
    return _record(b"S", _WORD.pack(index) + counts[:, :_SAMPLE_BYTES].tobytes())


class Encoder:
    """Makes the bytes to append: `begin()`, then `feed()` as events come, then `end()`."""

    def __init__(self, device: Device, *, started: str) -> None:
        """`started` is the date and time in ISO 8601."""
        self._header = {"device": device.as_json(), "started": started}
        self._notice = Notice()

    def begin(self) -> bytes:
        return _PREAMBLE.pack(MAGIC, VERSION) + _json_record(b"H", self._header)

    def feed(self, events: Iterable[Event]) -> bytes:
        records: list[bytes] = []
        first, rows = 0, list[tuple[int, ...]]()

        def close_run() -> None:
            records.extend(
                _samples_record(first + at, rows[at : at + _MAX_RECORD_SAMPLES])
                for at in range(0, len(rows), _MAX_RECORD_SAMPLES)
            )
            rows.clear()

        for event in events:
            if isinstance(event, Samples | Pleth):
                first = first if rows else event.index
                channels = (event.red, event.ir) if isinstance(event, Samples) else (event.values,)
                rows += zip(*channels, strict=True)
            elif record := self._other_record(event):
                close_run()
                records.append(record)
        close_run()
        return b"".join(records)

    def _other_record(self, event: Event) -> bytes | None:
        if isinstance(event, Status):
            event = Notice.of_status(event)
        if isinstance(event, Notice) and event != self._notice:
            self._notice = event
            return _json_record(b"N", asdict(event))
        if isinstance(event, Gap):
            return _json_record(b"G", {"index": event.index, "count": event.count, "cause": event.cause})
        if isinstance(event, LedStep):
            return _record(b"L", _WORD.pack(event.index))
        if isinstance(event, Report):
            return _json_record(b"R", asdict(event))
        return None

    def end(self) -> bytes:
        return _record(b"E")


class Decoder:
    """Opens a recording's bytes. `cut` and `damaged_bytes` are known once `events()` has been run through."""

    def __init__(self, data: bytes, name: str = "The recording") -> None:
        self._data, self._name = data, name
        self.cut = True
        self.damaged_bytes = 0
        self.sample_count = 0
        if not MAGIC.startswith(data[: len(MAGIC)]):
            raise BadInput(f"{name} is not an oxitriage recording.")
        if len(data) >= _PREAMBLE.size and (version := _PREAMBLE.unpack_from(data)[1]) > VERSION:
            raise BadInput(f"{name} is in version {version} of the format: open it with a newer oxitriage.")
        kind, payload, self._start = self._record_at(_PREAMBLE.size) or (b"", b"", 0)
        if kind != b"H":
            raise BadInput(f"{name} is cut short or damaged in its header, which says what recorded it.")
        try:
            header = json.loads(payload)
            self.device, self.started = _device(header["device"]), _typed(header["started"], str)
        except _MALFORMED:
            raise BadInput(f"{name} has a header that does not follow the format.") from None
        self._row_bytes = _SAMPLE_BYTES * len(self.device.channels)
        self._max_samples = min(MAX_SAMPLES, LONGEST_S * self.device.rate_hz)

    def _record_at(self, at: int) -> tuple[bytes, bytes, int] | None:
        """The kind, payload and end of the record here, if it is whole."""
        if at + _HEAD.size > len(self._data):
            return None
        marker, kind, length = _HEAD.unpack_from(self._data, at)
        stop = at + _HEAD.size + length
        if marker != _MARKER or length > _MAX_PAYLOAD:
            return None
        if self._data[stop : stop + _WORD.size] != _WORD.pack(zlib.crc32(self._data[at:stop])):
            return None
        return kind, self._data[at + _HEAD.size : stop], stop + _WORD.size

    def _records(self) -> Iterator[tuple[bytes, bytes]]:
        """Every valid record except the end marker, resynchronising after damage."""
        at = good_to = self._start
        self.cut, self.damaged_bytes, damaged_records = True, 0, 0
        while found := _RECORD_START.search(self._data, at):
            if not (record := self._record_at(found.start())):
                at, damaged_records = found.start() + 1, damaged_records + 1
                if damaged_records > _MAX_DAMAGED_RECORDS:
                    raise BadInput(f"{self._name} has more than {_MAX_DAMAGED_RECORDS:,} damaged records.")
                continue
            if not self.cut:
                raise BadInput(f"{self._name} goes on after its end: two recordings cannot be joined.")
            self.damaged_bytes += found.start() - good_to
            kind, payload, at = record
            good_to, self.cut = at, kind != b"E"
            if self.cut:
                yield kind, payload

    def _joined_records(self) -> Iterator[tuple[bytes, bytes]]:
        """Merge consecutive sample records. Live links write a few samples each, which is slow to decode."""
        run, next_index = b"", -1
        for kind, payload in self._records():
            index = _WORD.unpack_from(payload)[0] if kind == b"S" else None
            if run and (index != next_index or len(run) > _MAX_PAYLOAD):
                yield b"S", run
                run = b""
            if index is None:
                yield kind, payload
                continue
            if not self._row_bytes or (len(payload) - _WORD.size) % self._row_bytes:
                raise ValueError
            run += payload[_WORD.size :] if run else payload
            next_index = index + (len(payload) - _WORD.size) // self._row_bytes
        if run:
            yield b"S", run

    def events(self) -> Iterator[Event]:
        """Every event in order, with a gap wherever records are missing."""
        self.sample_count = 0
        try:
            for kind, payload in self._joined_records():
                yield from self._with_gaps(self._samples(payload) if kind == b"S" else _event(kind, payload))
        except _MALFORMED:
            raise BadInput(f"{self._name} has a record that does not follow the format.") from None

    def _samples(self, payload: bytes) -> Samples | Pleth:
        octets = np.frombuffer(payload, np.uint8, offset=_WORD.size)
        counts = octets.reshape(-1, len(self.device.channels), _SAMPLE_BYTES) @ (1, 1 << 8, 1 << 16)
        kind = Pleth if self.device.channels == PLETH else Samples
        return kind(_WORD.unpack_from(payload)[0], *map(tuple, counts.T.tolist()))

    def _with_gaps(self, event: Event) -> Iterator[Event]:
        match event:
            case Samples(index, values) | Pleth(index, values):
                count = len(values)
            case Gap(index, count):
                pass
            case Report(index) if not 0 <= index <= self._max_samples:
                raise ValueError
            case _:
                yield event
                return
        if count < 0 or not self.sample_count <= index <= self._max_samples - count:
            raise ValueError
        if index > self.sample_count:
            yield Gap(self.sample_count, index - self.sample_count, Cause.link)
        self.sample_count = index + count
        yield event


def _typed(value: Any, *kinds: type) -> Any:
    """Check a value's type. A valid CRC does not prove that this program wrote the record."""
    if type(value) not in kinds or (type(value) is float and not math.isfinite(value)):
        raise ValueError
    return value


def _device(fields: dict[str, Any]) -> Device:
    device = Device.from_json(fields)
    for text in (device.model, *([device.curve.name] if device.curve else [])):
        _typed(text, str)
    for name in ("serial", "firmware", "uncommissioned"):
        _typed(fields[name], str, NoneType)
    for flag in (device.reports, device.simulated):
        _typed(flag, bool)
    is_valid = (
        device.channels in ((PLETH, ()) if device.reports else (RED_AND_IR, PLETH))
        and (20 if device.channels else 1) <= _typed(device.rate_hz, int, float) <= 2000
        and 0 <= (_typed(device.full_scale, int, NoneType) or 0) < 1 << 8 * _SAMPLE_BYTES
    )
    if not is_valid:
        raise ValueError
    return device


def _event(kind: bytes, payload: bytes) -> Event:
    if kind == b"L":
        return LedStep(*_WORD.unpack(payload))
    fields = json.loads(payload)
    if kind == b"G":
        return Gap(_typed(fields["index"], int), _typed(fields["count"], int), Cause(fields["cause"]))
    if kind == b"R":
        values = {name: _typed(fields[name], int, float, NoneType) for name in _REPORTED}
        numbers = {name: None if value is None else float(value) for name, value in values.items()}
        trouble = None if fields["trouble"] is None else Reason(fields["trouble"])
        return Report(
            _typed(fields["index"], int), **numbers, trouble=trouble, final=_typed(fields["final"], bool)
        )
    if kind == b"N":
        return Notice(_typed(fields["reason"], str, NoneType), _typed(fields["advice"], str, NoneType))
    raise ValueError
