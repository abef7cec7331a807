"""MicroPython's `bluetooth.BLE`, with the behaviour of its NimBLE binding.

This is the API that the firmware calls. It does not import bumble, so a probe on USB starts quickly.
`peripheral.py` connects it to bumble.
"""

import errno
import itertools
import uuid
from collections.abc import Callable, Sequence
from ctypes import sizeof
from dataclasses import dataclass, field
from typing import Any, Protocol

from oxitriage_sim.bond_record import Record, ShortRecord

RESOLVING_LIST_PEERS = 3
DEFAULT_BUFFER_BYTES = 20
ADVERTISEMENT_BYTES = 31
ENOTCONN = 128  # The ESP32's value.

CONNECT, DISCONNECT, WRITTEN, MTU_EXCHANGED = 1, 2, 3, 21
ENCRYPTION_UPDATE, GET_SECRET, SET_SECRET, PASSKEY_ACTION = 28, 29, 30, 31
OUR_KEYS, PEER_KEYS, OUR_IDENTITY = 1, 2, 10


def uuid_bytes(value: int | str) -> bytes:
    """`bluetooth.UUID`, as little-endian bytes."""
    return value.to_bytes(2, "little") if isinstance(value, int) else uuid.UUID(value).bytes[::-1]


@dataclass
class Attribute:
    handle: int
    uuid: bytes
    flags: int
    value: bytes = b""
    size: int = DEFAULT_BUFFER_BYTES


class Stack(Protocol):
    def refresh(self) -> None:
        """Called when the radio was turned on or off, or its advertisement changed."""

    def notify(self, central: int | None, handle: int, data: bytes) -> None: ...

    def disconnect(self, central: int) -> bool: ...

    def passkey(self, central: int, passkey: int) -> None: ...


@dataclass
class Ble:
    """Bluetooth state, created anew at each boot."""

    random_bytes: Callable[[int], bytes]
    print_exception: Callable[[Exception], None]
    record_type: type[Record | ShortRecord]
    controller_resolves: bool
    resolving_list: dict[bytes, bytes] = field(default_factory=dict)  # Each identity address's IRK.
    start_error: int | None = None  # Switching the radio on fails with this errno.
    stack: Stack | None = None
    on: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    services: list[tuple[bytes, list[Attribute]]] = field(default_factory=list)
    attributes: dict[int, Attribute] = field(default_factory=dict)
    advertisement: tuple[int, bytes, bytes] | None = None  # Interval in microseconds, data, scan response.
    handler: Callable[[int, tuple[Any, ...]], Any] | None = None

    def raise_event(self, event: int, *data: Any) -> Any:
        """An exception that the handler does not catch removes it until the next boot."""
        try:
            return self.handler(event, data) if self.on and self.handler else None
        except Exception as error:
            self.print_exception(error)
            self.handler = None
            return None

    def read_bond(self, kind: int, index: int, address: bytes | None) -> Record | ShortRecord | None:
        """A record of another size, which another version wrote, is rejected."""
        secret = self.raise_event(GET_SECRET, kind, index, address)
        if secret and len(secret) == sizeof(self.record_type):
            return self.record_type.from_buffer_copy(secret)
        return None

    def add_to_resolving_list(self, record: Record | ShortRecord) -> None:
        if record.irk_present and len(self.resolving_list) < RESOLVING_LIST_PEERS:
            self.resolving_list[bytes(record.peer_addr)] = bytes(record.irk)

    def irq(self, handler: Callable[[int, tuple[Any, ...]], Any]) -> None:
        self.handler = handler

    def active(self, on: bool) -> None:
        if on and self.start_error is not None:
            raise OSError(self.start_error, errno.errorcode[self.start_error])
        self.on = on
        if on and not self.raise_event(GET_SECRET, OUR_IDENTITY, 0, b"irk"):
            self.raise_event(SET_SECRET, OUR_IDENTITY, b"irk", self.random_bytes(16))
        if on and self.controller_resolves:  # The original ESP32 resolves only phones paired since its boot.
            records = (self.read_bond(PEER_KEYS, index, None) for index in itertools.count())
            for record in itertools.takewhile(bool, records):
                assert record
                self.add_to_resolving_list(record)
        self._refresh()

    def config(self, **settings: Any) -> None:
        self._require_active()
        self.settings |= settings

    def gatts_register_services(self, services: Sequence[Any]) -> tuple[tuple[int, ...], ...]:
        self._require_active()
        for service, characteristics in services:
            members = [
                Attribute(len(self.attributes) + offset, *characteristic)
                for offset, characteristic in enumerate(characteristics, 1)
            ]
            self.attributes |= {member.handle: member for member in members}
            self.services.append((service, members))
        return tuple(tuple(member.handle for member in members) for _, members in self.services)

    def gatts_set_buffer(self, handle: int, size: int) -> None:
        self.attributes[handle].size = size

    def gatts_read(self, handle: int) -> bytes:
        return self.attributes[handle].value

    def gatts_write(self, handle: int, data: bytes, send_update: bool = False) -> None:
        self._require_active()
        self.attributes[handle].value = bytes(data)
        if send_update and self.stack:
            self.stack.notify(None, handle, bytes(data))

    def gatts_notify(self, central: int, handle: int, data: bytes) -> None:
        if not self.stack:
            raise OSError(ENOTCONN, "ENOTCONN")
        self.stack.notify(central, handle, bytes(data))

    def gap_advertise(self, interval_us: int, adv_data: bytes, *, resp_data: bytes) -> None:
        self._require_active()
        if max(len(adv_data), len(resp_data)) > ADVERTISEMENT_BYTES:
            raise OSError(errno.EINVAL, "EINVAL")
        self.advertisement = (interval_us, adv_data, resp_data)
        self._refresh()

    def gap_disconnect(self, central: int) -> bool:
        return self.stack.disconnect(central) if self.stack else False

    def gap_passkey(self, central: int, action: int, passkey: int) -> None:
        if self.stack:
            self.stack.passkey(central, passkey)

    def _require_active(self) -> None:
        if not self.on:
            raise OSError(errno.ENODEV, "ENODEV")

    def _refresh(self) -> None:
        if self.stack:
            self.stack.refresh()
