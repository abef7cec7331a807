"""Bluetooth link: one central at a time, which gets no samples until it is authenticated by passkey.

MicroPython's flags protect reads and writes, but anyone may subscribe, and `gatts_notify` checks
nothing. So the stream goes only to a connection that the stack has reported as authenticated.

The event handler runs on the stack's own task, between any two lines of the main loop, so it only records
events. The handle to send to is set only on authentication, and advertising restarts only from the main
loop, so a second central cannot connect between a check and a send.
"""

import bluetooth
from micropython import const

from . import VERSION, wire
from .bonds import Bonds
from .outbox import GROUP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .outbox import Outbox
    from .settings import Settings

_CONNECT = const(1)
_DISCONNECT = const(2)
_WRITTEN = const(3)
_MTU_EXCHANGED = const(21)
_ENCRYPTION_UPDATE = const(28)
_GET_SECRET = const(29)
_SET_SECRET = const(30)
_PASSKEY_ACTION = const(31)

_READ = const(0x0002)
_WRITE = const(0x0008)
_NOTIFY = const(0x0010)
_PAIRED_READ = const(_READ | 0x0200 | 0x0400)
_PAIRED_WRITE = const(_WRITE | 0x1000 | 0x2000)
_DISPLAY_ONLY = const(0)  # The passkey is "displayed" on the probe's printed label.
_ACTION_DISPLAY = const(3)

_NO_CONNECTION = const(-1)
_GROUP_MTU = 3 + GROUP * wire.PACKET_BYTES
_ADVERTISING_US = const(100_000)
_SENDS_PER_LOOP = const(8)
_MAX_WRITES = const(32)
_TIME_TO_PAIR_S = const(60)
_FREE_ATTEMPTS = const(3)
_MAX_BACKOFF_S = const(256)


def _advertising_field(kind: int, data: bytes) -> bytes:
    return bytes((len(data) + 1, kind)) + data


class Radio:
    def __init__(self, settings: "Settings | None") -> None:
        self.authenticated = False
        self.send_errors = 0
        self.error: Exception | None = None  # The event handler's latest, for the main loop to keep.
        self.writes: list[bytes] = []
        self._settings = settings
        self._bonds = Bonds(settings.passkey if settings else "")
        self._central = self._send_to = _NO_CONNECTION
        self._grouped = self._advertising = False
        self._commit_bonds = self._pairing_tried = self._disconnected = False
        self._timeout_s = 0  # Counts down to 1, where the central is disconnected. 0 is off.
        self._backoff_s = self._attempts = 0
        self._battery_pct = -1

        self._ble = ble = bluetooth.BLE()
        # The type stubs omit the connection handle that these two take first.
        self._notify: Any = ble.gatts_notify
        self._disconnect: Any = ble.gap_disconnect
        ble.irq(self._on_event)  # First: the stack asks for its keys as it starts.
        ble.active(True)
        ble.config(bond=True, mitm=True, le_secure=True, io=_DISPLAY_ONLY)
        self._bonds.commit()
        self._register()
        self.configure(settings)

    def configure(self, settings: "Settings | None") -> None:
        """Without settings there is no passkey, and so no advertising."""
        previous, self._settings = self._settings, settings
        if settings:
            if not previous or previous.passkey != settings.passkey:
                self._bonds.change_passkey(settings.passkey)
                self._timeout_s = 3  # Disconnect once the reply has been sent.
            self._ble.config(gap_name=wire.NAME_PREFIX + settings.serial)
            self._ble.gatts_write(self._serial, settings.serial.encode())
            self._advertising = False

    def send(self, outbox: "Outbox") -> None:
        reader = outbox.radio
        for _ in range(_SENDS_PER_LOOP):
            data = outbox.peek(reader, self._grouped)
            if not data or not self.authenticated:
                return
            try:
                self._notify(self._send_to, self._stream, data)
            except OSError:  # Out of buffers, or disconnected. Retry on the next loop.
                self.send_errors += 1
                return
            reader.advance(data)

    def poll(self) -> bool:
        """Act on the event handler's flags. True if the central has disconnected since the last call."""
        disconnected = self._disconnected
        if self._commit_bonds:
            self._bonds.commit()
        if disconnected:
            pairing_tried, self._pairing_tried = self._pairing_tried, False
            self._disconnected = self._commit_bonds = False
            self._bonds.roll_back()
            self.writes.clear()
            # Exponential backoff, because each attempt at a fixed passkey leaks some of its bits.
            if pairing_tried and self._attempts >= _FREE_ATTEMPTS:
                self._backoff_s = min(4 << min(self._attempts - _FREE_ATTEMPTS, 8), _MAX_BACKOFF_S)
        if (
            not self._advertising
            and self._central == _NO_CONNECTION
            and not self._backoff_s
            and not self._disconnected
        ):
            self._advertise()
        return disconnected

    def each_second(self, battery_pct: int) -> None:
        self._backoff_s = max(self._backoff_s - 1, 0)
        try:
            if battery_pct != self._battery_pct:
                self._battery_pct = battery_pct
                self._ble.gatts_write(self._battery, bytes((min(battery_pct, 100),)), self.authenticated)
            if self._central != _NO_CONNECTION and self._timeout_s:
                self._timeout_s = max(self._timeout_s - 1, 1)
                if self._timeout_s == 1:
                    self.authenticated = False
                    self._disconnect(self._central)
        except OSError:
            self.send_errors += 1

    def stop(self) -> None:
        self._ble.active(False)

    def _register(self) -> None:
        uuid = bluetooth.UUID
        stream = (
            (uuid(wire.STREAM_UUID), _NOTIFY),
            (uuid(wire.COMMAND_UUID), _PAIRED_WRITE),
            (uuid(wire.GATE_UUID), _PAIRED_READ),
        )
        battery = ((uuid(0x2A19), _READ | _NOTIFY),)
        device = ((uuid(0x2A24), _READ), (uuid(0x2A25), _READ), (uuid(0x2A26), _READ))
        handles: Any = self._ble.gatts_register_services(
            ((uuid(wire.SERVICE_UUID), stream), (uuid(0x180F), battery), (uuid(0x180A), device))
        )
        (self._stream, self._command, gate), (self._battery,), (model, self._serial, firmware) = handles
        self._ble.gatts_set_buffer(self._command, wire.LONGEST_LINE)
        self._ble.gatts_write(gate, bytes((wire.VERSION,)))
        self._ble.gatts_write(model, b"oxitriage probe")
        self._ble.gatts_write(firmware, VERSION.encode())

    def _advertise(self) -> None:
        if self._settings:
            service = bytes(bluetooth.UUID(wire.SERVICE_UUID))  # type: ignore[call-overload]
            name = (wire.NAME_PREFIX + self._settings.serial).encode()
            self._advertising = True
            try:
                self._ble.gap_advertise(
                    _ADVERTISING_US,
                    _advertising_field(0x01, b"\x06") + _advertising_field(0x07, service),
                    resp_data=_advertising_field(0x09, name),
                )
            except OSError:
                self._advertising = False
                self._backoff_s = 1

    def _on_event(self, event: int, data: "Any") -> "Any":
        try:
            return self._handle(event, data)
        except Exception as error:  # MicroPython would remove the handler until the next boot.
            self.error = error
            self.authenticated = False
            self._timeout_s = 1  # The connection's state is unknown, so drop it.
            return None

    def _handle(self, event: int, data: "Any") -> "Any":
        # The stack may report the MTU or encryption before the connection, so a disconnection resets them.
        if event == _CONNECT:
            self._central = data[0]
            self._timeout_s = 0 if self.authenticated else _TIME_TO_PAIR_S
        elif event == _DISCONNECT:
            self.authenticated = self._grouped = self._advertising = False
            self._central = self._send_to = _NO_CONNECTION
            self._disconnected = True
        elif event == _MTU_EXCHANGED:
            self._grouped = data[1] >= _GROUP_MTU
        elif event == _ENCRYPTION_UPDATE:
            central, encrypted, authenticated, _, key_bytes = data
            self._central = central
            self.authenticated = self._commit_bonds = bool(encrypted and authenticated and key_bytes == 16)
            self._send_to = central if self.authenticated else _NO_CONNECTION
            if self.authenticated:
                self._timeout_s = self._attempts = 0
            elif not self._timeout_s:
                self._timeout_s = _TIME_TO_PAIR_S
        elif event == _PASSKEY_ACTION:
            if self._pairing_tried and self._attempts >= _FREE_ATTEMPTS:
                self._timeout_s = 1  # One attempt for each connection, or the backoff could be bypassed.
            elif data[1] == _ACTION_DISPLAY and self._settings:
                self._pairing_tried = True
                self._attempts += 1
                self._ble.gap_passkey(data[0], _ACTION_DISPLAY, int(self._settings.passkey))
        elif event == _WRITTEN:
            written = self._ble.gatts_read(data[1])
            if data[0] == self._send_to and data[1] == self._command and len(self.writes) < _MAX_WRITES:
                self.writes.append(written)
        elif event == _GET_SECRET:
            return self._bonds.get(data[0], data[1], None if data[2] is None else bytes(data[2]))
        elif event == _SET_SECRET:
            return self._bonds.set(data[0], bytes(data[1]), None if data[2] is None else bytes(data[2]))
        return None
