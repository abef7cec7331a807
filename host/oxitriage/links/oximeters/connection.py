"""A live connection to another maker's oximeter, read in the same way as our probe."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Protocol

from oxitriage.errors import BadInput, Fault
from oxitriage.links.device import Device, Event
from oxitriage.links.events import Interrupted
from oxitriage.links.oximeters import bci, nonin, plx
from oxitriage.links.oximeters.stream import StreamDecoder
from oxitriage.links.oximeters.transports import SerialTransport, Transport
from oxitriage.links.source import Link, Oximeter

_LINKS = {Oximeter.NONIN: [Link.SERIAL], Oximeter.BCI: [Link.BLE, Link.SERIAL], Oximeter.PLX: [Link.BLE]}
_ANSWER_WITHIN_S = 6
_PROMPT_AFTER_S = 2
_INTERRUPTED_AFTER_S = 1.5
_SILENCE_TIMEOUT_S = 30


class Connection(Protocol):
    device: Device

    def read(self) -> list[Event]: ...

    def now_s(self) -> float: ...


@contextmanager
def connect_oximeter(kind: Oximeter, link: Link | None, port: str | None) -> Iterator[Connection]:
    """`port` is a serial port or, over Bluetooth, the oximeter's name or address."""
    link = link or _LINKS[kind][0]
    if link not in _LINKS[kind]:
        raise BadInput(f"A {kind} oximeter is read over --link {_LINKS[kind][0]}, not {link}.")
    with closing(_transport(kind, link, port)) as transport:
        if kind is Oximeter.PLX:
            yield NumericConnection(transport)
        elif kind is Oximeter.NONIN:
            yield WaveformConnection(
                transport, nonin.NoninDecoder(), "Nonin format 2 or 7", nonin.SELECT_FORMAT_2
            )
        else:
            yield WaveformConnection(transport, bci.BciDecoder(), "BCI")


def _transport(kind: Oximeter, link: Link, port: str | None) -> Transport:
    if link is Link.SERIAL:
        if port is None:
            raise BadInput("Name the oximeter's serial port with --port.")
        return SerialTransport(port, nonin.BAUD if kind is Oximeter.NONIN else bci.BAUD)

    from oxitriage.links.oximeters.bluetooth import BluetoothTransport, Profile

    if kind is Oximeter.BCI:
        return BluetoothTransport(Profile(bci.SERVICE_UUID, (bci.DATA_UUID,), usual_name=bci.NAME), port)
    return BluetoothTransport(Profile(plx.SERVICE_UUID, (plx.CONTINUOUS_UUID, plx.SPOT_CHECK_UUID)), port)


class WaveformConnection:
    """An oximeter that streams a waveform.

    Its samples are not numbered, so gaps are timed by the host's clock.
    """

    def __init__(
        self, transport: Transport, decoder: StreamDecoder, protocol: str, prompt: bytes = b""
    ) -> None:
        self._transport, self._decoder = transport, decoder
        self._pending: list[Event] = []
        self._silent_s = 0.0
        self._interrupted = False
        began_s = self.now_s()
        while decoder.device is None:
            if self.now_s() - began_s > _ANSWER_WITHIN_S:
                raise Fault(
                    f"Nothing in {protocol} comes from {transport.name}: is it on, with a finger in it?"
                )
            if prompt and self.now_s() - began_s > _PROMPT_AFTER_S:
                transport.write(prompt)
                prompt = b""
            self._pending += self._decode()
        self.device = transport.identify(decoder.device)

    def now_s(self) -> float:
        return self._transport.now_s()

    def _decode(self) -> list[Event]:
        return self._decoder.feed(b"".join(value for _, value in self._transport.read()))

    def read(self) -> list[Event]:
        events, self._pending = self._pending, []
        began_s = self.now_s()
        if events := events + self._decode():
            self._silent_s, self._interrupted = 0.0, False
            return events
        # Count only time spent reading: data that arrives between calls is buffered by the port.
        self._silent_s += self.now_s() - began_s
        if self._silent_s > _SILENCE_TIMEOUT_S:
            raise Fault(
                f"The oximeter has sent nothing for {_SILENCE_TIMEOUT_S} s: check its power and its link."
            )
        if self._interrupted:
            return self._record_gap(self._silent_s - (self.now_s() - began_s))
        if self._silent_s > _INTERRUPTED_AFTER_S:
            self._interrupted = True
            return [*self._record_gap(0), Interrupted()]
        return []

    def _record_gap(self, since_s: float) -> list[Event]:
        rate_hz = self.device.rate_hz
        return self._decoder.lose(round(self._silent_s * rate_hz) - round(since_s * rate_hz))


class NumericConnection:
    """An oximeter that sends only numbers. Long silences are normal for one that makes spot checks."""

    def __init__(self, transport: Transport) -> None:
        self._transport, self._decoder = transport, plx.PlxDecoder()
        self._began_s = self.now_s()
        self.device = transport.identify(plx.DEVICE)

    def now_s(self) -> float:
        return self._transport.now_s()

    def read(self) -> list[Event]:
        events: list[Event] = []
        for uuid, value in self._transport.read():
            events += self._decoder.feed(value, spot_check=uuid == plx.SPOT_CHECK_UUID, now=datetime.now())
        return events + self._decoder.tick(self.now_s() - self._began_s)
