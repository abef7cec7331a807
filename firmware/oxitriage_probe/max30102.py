"""Driver for the MAX30102. Page numbers refer to its datasheet (19-7740, rev. 1)."""

from micropython import const

from . import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import I2C

_ADDRESS = const(0x57)
_PART = const(0x15)
_DEPTH = const(32)

_STATUS = const(0x00)
_ENABLE = const(0x02)
_WRITE_POINTER = const(0x04)
_OVERFLOW = const(0x05)
_READ_POINTER = const(0x06)
_FIFO_DATA = const(0x07)
_FIFO_CONFIG = const(0x08)
_MODE = const(0x09)
_SPO2_CONFIG = const(0x0A)
_LED1 = const(0x0C)
_LED2 = const(0x0D)
_PART_ID = const(0xFF)

_FULL = const(0x80)
_ROOM_LIGHT = const(0x20)
_POWER_READY = const(0x01)

_SHUTDOWN = const(0x80)
_RESET = const(0x40)
_LED1_ONLY = const(2)
_BOTH_LEDS = const(3)

# 200 samples a second, averaged in twos. The average has a null at 100 Hz, where lamps flicker, and
# users report wrong rates at 400. No rollover: the datasheet does not say how it would count losses.
_AVERAGE_2_FLAG_AT_32 = const(0x20)
_4096_NA_200_HZ_18_BITS = const(0x2B)

SAMPLE_BYTES = const(6)
MAX_OVERFLOW = const(31)  # The overflow counter saturates here (p. 13).


class SensorFault(Exception):
    """The argument is one of the wire format's conditions."""


class Max30102:
    """Methods raise SensorFault, or OSError from the bus. After either, `start` again."""

    def __init__(self, i2c: "I2C") -> None:
        self.part_id = 0
        self.lost = 0
        self.room_light = False
        self.data = bytearray(_DEPTH * SAMPLE_BYTES)
        # A view for each number of samples, so that reading allocates no slice.
        whole = memoryview(self.data)
        self._views = [whole[: count * SAMPLE_BYTES] for count in range(_DEPTH + 1)]
        self._i2c = i2c
        self._byte = bytearray(1)
        self._status_registers = bytearray(_FIFO_DATA)  # One byte more would pop a sample.
        self._pointers = bytearray(3)
        self._expected = bytearray(_LED2 + 1 - _FIFO_CONFIG)
        self._actual = bytearray(len(self._expected))

    def start(self, led1: int, led2: int, led1_only: bool) -> None:
        # Probe the address with an empty write: some boards fail their first read without it. A full
        # scan of a stuck bus would outlast the watchdog.
        self._i2c.writeto(_ADDRESS, b"")
        self.part_id = self._read(_PART_ID)
        if self.part_id != _PART:
            raise SensorFault(wire.WRONG_PART)
        self._reset()
        self._read(_STATUS)  # Clears the power-ready flag. If it is set again, there was a brownout.
        self._write(_ENABLE, _FULL | _ROOM_LIGHT)
        self._configure(_FIFO_CONFIG, _AVERAGE_2_FLAG_AT_32)
        self._configure(_SPO2_CONFIG, _4096_NA_200_HZ_18_BITS)
        self._configure(_LED1, led1)
        self._configure(_LED2, led2)
        for register in (_WRITE_POINTER, _OVERFLOW, _READ_POINTER):
            self._write(register, 0)
        self._configure(_MODE, _LED1_ONLY if led1_only else _BOTH_LEDS)
        self.check_settings()

    def shut_down(self) -> None:
        self._write(_MODE, _SHUTDOWN)

    def available(self) -> int:
        """The number of samples in the FIFO. Sets `lost`, the number dropped after them, and `room_light`."""
        registers = self._status_registers
        self._i2c.readfrom_mem_into(_ADDRESS, _STATUS, registers)
        if registers[_WRITE_POINTER] | registers[_OVERFLOW] | registers[_READ_POINTER] >= _DEPTH:
            raise SensorFault(wire.BUS_FAULT)
        status = registers[_STATUS]
        if status & _POWER_READY:
            raise SensorFault(wire.BROWNOUT)
        self.lost = registers[_OVERFLOW]
        self.room_light = status & _ROOM_LIGHT != 0
        count = (registers[_WRITE_POINTER] - registers[_READ_POINTER]) % _DEPTH
        # Equal pointers mean empty or full.
        return _DEPTH if count == 0 and (self.lost or status & _FULL) else count

    def read(self, count: int) -> None:
        """Read whole samples into `data`, then check for a bus fault or a brownout during the read."""
        if count:
            data = self.data
            self._i2c.readfrom_mem_into(_ADDRESS, _FIFO_DATA, self._views[count])
            # If the chip releases the bus, the pull-ups make the remaining bytes 0xFF.
            end = count * SAMPLE_BYTES
            if data[end - 3] & data[end - 2] & data[end - 1] == 0xFF:
                raise SensorFault(wire.BUS_FAULT)
        self.check_settings()

    def set_currents(self, led1: int, led2: int) -> int:
        """Set the LED currents, in steps of 0.2 mA. Returns how many queued samples may predate them."""
        self._configure(_LED1, led1)
        self._configure(_LED2, led2)
        pointers = self._pointers
        self._i2c.readfrom_mem_into(_ADDRESS, _WRITE_POINTER, pointers)
        return _DEPTH if pointers[1] else (pointers[0] - pointers[2]) % _DEPTH

    def check_settings(self) -> None:
        """Read back: the chip silently lowers too high a rate (p. 19), and a brownout clears everything."""
        actual = self._actual
        self._i2c.readfrom_mem_into(_ADDRESS, _FIFO_CONFIG, actual)
        actual[_SPO2_CONFIG + 1 - _FIFO_CONFIG] = 0  # Reserved.
        if actual != self._expected:
            mode = actual[_MODE - _FIFO_CONFIG]
            raise SensorFault(
                wire.BUS_FAULT if mode == 0xFF else wire.SETTINGS_REFUSED if mode else wire.BROWNOUT
            )

    def _reset(self) -> None:
        self._write(_MODE, _RESET)
        for _ in range(200):  # About 20 ms. The datasheet gives no duration.
            if not self._read(_MODE) & _RESET:
                return
        raise SensorFault(wire.SETTINGS_REFUSED)

    def _configure(self, register: int, value: int) -> None:
        self._expected[register - _FIFO_CONFIG] = value
        self._write(register, value)

    def _write(self, register: int, value: int) -> None:
        self._byte[0] = value
        self._i2c.writeto_mem(_ADDRESS, register, self._byte)

    def _read(self, register: int) -> int:
        self._i2c.readfrom_mem_into(_ADDRESS, register, self._byte)
        return self._byte[0]
