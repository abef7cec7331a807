"""A live connection to another maker's oximeter, read in the same way as our probe."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime

from oxitriage.errors import BadInput, Fault
from oxitriage.links.device import Event
from oxitriage.links.oximeters import bci, nonin
from oxitriage.links.oximeters.receivers import PROFILES, receiver_for
from oxitriage.links.oximeters.transports import SerialTransport, Transport
from oxitriage.links.source import Link, Oximeter

_BAUDS = {Oximeter.NONIN: nonin.BAUD, Oximeter.BCI: bci.BAUD}
_PROTOCOLS = {Oximeter.NONIN: "Nonin format 2 or 7", Oximeter.BCI: "BCI"}
_ANSWER_WITHIN_S = 6
_SILENCE_TIMEOUT_S = 30


class Connection:
    def __init__(self, transport: Transport, kind: Oximeter) -> None:
        self._transport, self._receiver = transport, receiver_for(kind)
        self._pending: list[Event] = []
        while self._receiver.device is None:
            if self._receiver.silent_s > _ANSWER_WITHIN_S:
                raise Fault(
                    f"Nothing in {_PROTOCOLS[kind]} comes from {transport.name}: "
                    "is it on, with a finger in it?"
                )
            self._pending = self.read()
        self.device = transport.identify(self._receiver.device)

    def now_s(self) -> float:
        return self._transport.now_s()

    def read(self) -> list[Event]:
        events, self._pending = self._pending, []
        began_s = self.now_s()
        values = self._transport.read()
        # Count only time spent reading: data that arrives between calls is buffered.
        events += self._receiver.feed(values, self.now_s() - began_s, datetime.now())
        if outgoing := self._receiver.outgoing():
            self._transport.write(outgoing)
        if self._receiver.silent_s > _SILENCE_TIMEOUT_S:
            raise Fault(
                f"The oximeter has sent nothing for {_SILENCE_TIMEOUT_S} s: check its power and its link."
            )
        return events


@contextmanager
def connect_oximeter(kind: Oximeter, link: Link | None, port: str | None) -> Iterator[Connection]:
    """`port` is a serial port or, over Bluetooth, the oximeter's name or address."""
    links = [Link.BLE] * (kind in PROFILES) + [Link.SERIAL] * (kind in _BAUDS)
    link = link or links[0]
    if link not in links:
        raise BadInput(f"A {kind} oximeter is read over --link {links[0]}, not {link}.")
    with closing(_transport(kind, link, port)) as transport:
        yield Connection(transport, kind)


def _transport(kind: Oximeter, link: Link, port: str | None) -> Transport:
    if link is Link.SERIAL:
        if port is None:
            raise BadInput("Name the oximeter's serial port with --port.")
        return SerialTransport(port, _BAUDS[kind])

    from oxitriage.links.oximeters.bluetooth import BluetoothTransport

    return BluetoothTransport(PROFILES[kind], port)
