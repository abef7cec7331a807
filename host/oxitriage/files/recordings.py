"""Recordings on disk: written as they are measured, and never over another file."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from oxitriage.errors import BadInput, Fault, cause_of
from oxitriage.files.output import Output
from oxitriage.links.device import Device, Event
from oxitriage.measuring.recording_format import MAGIC, Decoder, Encoder

SUFFIX = ".oxi"
MAX_BYTES = 200_000_000
_SYNC_EVERY_S = 0.5


@contextmanager
def saving(path: Path, device: Device) -> Iterator[Callable[[Sequence[Event]], None]]:
    """Yield a function that appends events. Writes are unbuffered, and synced to disk within a second."""
    encoder = Encoder(device, started=datetime.now().astimezone().isoformat(timespec="seconds"))
    synced_s = 0.0

    def append(data: bytes, *, sync: bool = False) -> None:
        nonlocal synced_s
        try:
            while data:
                data = data[file.write(data) :]
            if sync or time.monotonic() - synced_s >= _SYNC_EVERY_S:
                os.fsync(file.fileno())
                synced_s = time.monotonic()
        except OSError as error:
            raise Fault(
                f"Saving stopped ({cause_of(error)}); {path} holds the recording up to here."
            ) from None

    Output(path).write(encoder.begin())  # From here on the file is valid, wherever it is truncated.
    with path.open("ab", buffering=0) as file:
        try:
            yield lambda events: append(encoder.feed(events))
        except KeyboardInterrupt:  # Ctrl-C is the normal way to stop, so write the end record.
            append(encoder.end(), sync=True)
            raise
        append(encoder.end(), sync=True)


def is_recording(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(len(MAGIC))
    return bool(start) and MAGIC.startswith(start)


def open_recording(path: Path) -> Decoder:
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path.name} is larger than any recording ({MAX_BYTES // 10**6} MB).")
    return Decoder(path.read_bytes(), path.name)
