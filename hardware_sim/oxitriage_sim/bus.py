"""The I2C bus between board and chip, as `machine.I2C`, with fault injection."""

import errno
from collections.abc import Callable

from oxitriage_sim.chip import FIFO_DATA, Chip

ADDRESS = 0x57
BYTE_S = 9 / 400_000
TIMEOUT_S = 0.05
ETIMEDOUT = 116  # The ESP32's value.


class Bus:
    def __init__(self, chip: Chip, advance: Callable[[float], float]) -> None:
        """`advance` adds seconds to the board's clock, and returns the new time."""
        self.plugged = True
        self.stuck = False  # Every transfer times out, as with no pull-ups.
        self.ones = False  # Every byte reads 0xFF.
        self.needs_scan = False  # Reads fail until the address has been probed, as on some boards.
        self.timeout_after: int | None = None  # The next read of the FIFO times out after this many bytes.
        self.ones_after: int | None = None  # The next read of the FIFO turns to 0xFF after this many bytes.
        self.pause_s = 0.0  # The processor stalls just before the next read of the FIFO.
        self._chip = chip
        self._advance = advance

    def writeto(self, address: int, data: bytes) -> None:
        self.needs_scan = False
        self._begin(address, 1 + len(data))

    def writeto_mem(self, address: int, register: int, data: bytes) -> None:
        self._begin(address, 2 + len(data))
        for offset, value in enumerate(data):
            self._chip.write(register + offset, value)

    def readfrom_mem_into(self, address: int, register: int, buffer: bytearray) -> None:
        valid_bytes = 0 if self.ones else len(buffer)
        if register == FIFO_DATA:
            self._advance(self.pause_s)
            self.pause_s = 0.0
        self._begin(address, 3)
        if register == FIFO_DATA and self.timeout_after is not None:
            self._chip.read(register, self.timeout_after)
            self.timeout_after = None
            self._time_out()
        if register == FIFO_DATA and self.ones_after is not None:
            valid_bytes, self.ones_after = min(valid_bytes, self.ones_after), None
        buffer[:] = self._chip.read(register, valid_bytes).ljust(len(buffer), b"\xff")
        self._advance(len(buffer) * BYTE_S)

    def _begin(self, address: int, size: int) -> None:
        self._chip.run_until(self._advance(size * BYTE_S))
        if self.stuck:
            self._time_out()
        if address != ADDRESS or not self.plugged or self.needs_scan:
            raise OSError(errno.ENODEV, "ENODEV")

    def _time_out(self) -> None:
        self._advance(TIMEOUT_S)
        raise OSError(ETIMEDOUT, "ETIMEDOUT")
