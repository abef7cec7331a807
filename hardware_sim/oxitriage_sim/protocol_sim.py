"""pyserial's handler for `sim://` URLs. pyserial finds it by this module's name."""

from __future__ import annotations

import errno
from typing import TYPE_CHECKING, Protocol
from weakref import WeakValueDictionary

import serial

from oxitriage_sim.board import Board
from oxitriage_sim.processors import UsbPort

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class SerialDevice(Protocol):
    """What a `sim://` port is connected to."""

    board: Board

    def run(self, seconds: float) -> None: ...


_probes: WeakValueDictionary[str, SerialDevice] = WeakValueDictionary()
serial.protocol_handler_packages.append("oxitriage_sim")


def url_of(probe: SerialDevice) -> str:
    url = f"sim://{id(probe):x}"
    _probes[url] = probe
    return url


class Serial(serial.SerialBase):
    """A read that has to wait advances the probe's virtual time."""

    _held_in_reset = False

    @property
    def _probe(self) -> SerialDevice:
        probe = _probes.get(self.port or "")
        if probe is None or not probe.board.port_exists:
            raise serial.SerialException(errno.ENOENT, f"could not open port {self.port}")
        return probe

    def open(self) -> None:
        board = self._probe.board
        board.uart.take()
        if board.uart.resets_on_open:
            board.reset()
        self.is_open = board.uart.host_open = True

    def close(self) -> None:
        if self.is_open and (probe := _probes.get(self.port or "")):
            probe.board.uart.host_open = False
        self.is_open = False

    @property
    def in_waiting(self) -> int:
        return len(self._probe.board.uart.output)

    def read(self, size: int = 1, /) -> bytes:
        if self.in_waiting < size:
            self._probe.run(self.timeout or 0)
        return self._probe.board.uart.take(size)

    def write(self, data: ReadableBuffer, /) -> int:
        self._probe.board.receive(bytes(data))
        return len(bytes(data))

    def reset_input_buffer(self) -> None:
        self._probe.board.uart.take()

    def _reconfigure_port(self) -> None:
        pass

    def _update_rts_state(self) -> None:
        """RTS without DTR holds the chip in reset. To TinyUSB, clearing RTS next asks for the loader."""
        board, held = self._probe.board, self.rts and not self.dtr
        if board.processor.usb is UsbPort.TINYUSB:
            if self._held_in_reset and not (self.rts or self.dtr):
                board.power_off()
                board.in_loader = True
        elif held:
            board.power_off()
        elif self._held_in_reset:
            board.reset()
        self._held_in_reset = held

    _update_dtr_state = _update_rts_state
