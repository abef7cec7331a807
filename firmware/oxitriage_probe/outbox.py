"""Ring buffer of packets to send over USB and Bluetooth, allocated once.

Sampling never waits for a link. If the buffer is full for a link, that link loses its oldest packets.
"""

from io import BytesIO

from micropython import const

from . import wire

GROUP = const(3)  # Packets in one notification, where the MTU allows.
_SLOTS = const(120)  # Over 4 s, the longest stall that the watchdog permits.


class Reader:
    """One link's read position in the ring buffer."""

    def __init__(self) -> None:
        self.listening = False
        self.slot = 0
        self.pending = 0

    def advance(self, sent: bytearray) -> None:
        count = len(sent) // wire.PACKET_BYTES
        self.slot = (self.slot + count) % _SLOTS
        self.pending -= count


class Outbox:
    def __init__(self, run: int) -> None:
        self.run = run
        self.number = 0  # Sequence number of the next sample packet. At 25 a second, also the uptime.
        self.steps = 0  # Changes of LED current so far.
        self.lost = 0
        self.usb = Reader()
        self.radio = Reader()
        self._readers = (self.usb, self.radio)
        self._ring = BytesIO()  # Unlike a bytearray, it copies in and out with no slice to allocate.
        self._ring.seek(_SLOTS * wire.PACKET_BYTES - 1)
        self._ring.write(b"\0")
        self._single = bytearray(wire.PACKET_BYTES)
        self._group = bytearray(GROUP * wire.PACKET_BYTES)
        self._head = 0
        self._builder = wire.PacketBuilder()
        self._position = 0

    def listen(self, reader: Reader, listening: bool) -> None:
        """A new listener starts from now: old samples must not be taken for current ones."""
        if listening != reader.listening:
            reader.listening = listening
            reader.slot = self._head
            reader.pending = 0

    def peek(self, reader: Reader, grouped: bool) -> "bytearray | None":
        """The reader's oldest packet or group, valid until the next call. None if too few are pending."""
        grouped = grouped and reader.slot + GROUP <= _SLOTS
        if reader.pending < (GROUP if grouped else 1):
            return None
        data = self._group if grouped else self._single
        self._ring.seek(reader.slot * wire.PACKET_BYTES)
        self._ring.readinto(data)
        return data

    def add_sample(self, led1: int, led2: int, mark: int) -> None:
        self._builder.put_sample(self._position, led1, led2, mark, self.steps)
        self._position += 1
        if self._position == wire.PACKET_SAMPLES:
            self._position = 0
            self.add(self._builder.finish_samples(self.run, self.number))
            self.number += 1

    def add(self, packet: bytearray) -> None:
        head = self._head
        for reader in self._readers:
            if reader.listening:
                if reader.pending == _SLOTS and (oldest := self.peek(reader, False)):
                    if oldest[0] == wire.SAMPLES:
                        self.lost += wire.PACKET_SAMPLES
                    reader.advance(oldest)
                reader.pending += 1
        self._ring.seek(head * wire.PACKET_BYTES)
        self._ring.write(packet)
        self._head = (head + 1) % _SLOTS
