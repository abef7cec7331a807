"""The transport interface for other makers' oximeters, and its serial implementation."""

import time
from dataclasses import replace
from typing import Protocol

from serial.tools.list_ports import comports

from oxitriage.errors import Fault
from oxitriage.links.device import Device
from oxitriage.links.serial_ports import open_port


class Transport(Protocol):
    name: str

    def read(self) -> list[tuple[str, bytes]]:
        """What comes in about a tenth of a second, each with its characteristic's UUID if it has one."""

    def write(self, data: bytes) -> None: ...

    def identify(self, device: Device) -> Device:
        """The device, with whatever the link knows of its model and serial number."""

    def now_s(self) -> float: ...

    def close(self) -> None: ...


class SerialTransport:
    def __init__(self, port: str, baud: int) -> None:
        self.name = port
        self._port = open_port(port, baud)

    def read(self) -> list[tuple[str, bytes]]:
        try:
            return [("", self._port.read(1 << 16))]
        except OSError:
            raise Fault(f"The oximeter on {self.name} was unplugged.") from None

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError:
            raise Fault(f"The oximeter on {self.name} takes no commands: check its cable.") from None

    def identify(self, device: Device) -> Device:
        numbers = (port.serial_number for port in comports() if port.device == self.name)
        return replace(device, serial=next(numbers, None))

    def now_s(self) -> float:
        return time.monotonic()

    def close(self) -> None:
        self._port.close()
