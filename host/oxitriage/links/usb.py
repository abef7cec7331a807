"""The probe's USB serial port."""

import os
from contextlib import suppress

import serial
from serial.tools.list_ports import comports

from oxitriage.errors import BadInput, Fault
from oxitriage.links.line import READ_S, Clock
from oxitriage.links.serial_ports import open_port
from oxitriage_probe import wire

# Vendor and product of the USB bridges on ESP32 boards: CP210x, CH340, CH9102, FT232R, FT231X.
BRIDGES = {(0x10C4, 0xEA60), (0x1A86, 0x7523), (0x1A86, 0x55D4), (0x0403, 0x6001), (0x0403, 0x6015)}
ESPRESSIF = 0x303A
_APPLES_DRIVERS = ("/dev/cu.usbserial", "/dev/cu.usbmodem")
_BACK_WITHIN_S = 15
_SOFT_REBOOT = (
    b"\r\x02\x04"  # Ctrl-B leaves the raw prompt, and Ctrl-D runs main.py. Running firmware ignores them.
)


def board_ports() -> list[str]:
    bridges = [port for port in comports() if (port.vid, port.pid) in BRIDGES or port.vid == ESPRESSIF]
    # macOS lists a board twice once the vendor's driver is installed. Sort that entry last so that it is
    # kept: Apple's driver cannot flash a CH9102.
    bridges.sort(key=lambda port: not port.device.startswith(_APPLES_DRIVERS))
    return sorted({port.location or port.device: port.device for port in bridges}.values())


def find_port() -> str:
    """The port of the only board that is plugged in. Nothing is opened to find out."""
    ports = board_ports()
    if not ports:
        raise BadInput(
            "No probe is plugged in: connect one with a USB data cable, or name its port with --port. "
            "A sleeping ESP32-C3 or S3 has no port: press its reset button."
        )
    if len(ports) > 1:
        raise BadInput(f"Several boards are plugged in ({', '.join(ports)}): choose one with --port.")
    return ports[0]


def reset_board(port: serial.Serial, clock: Clock) -> None:
    """Restart a board through its USB bridge, even from sleep: RTS without DTR pulls EN low."""
    with suppress(OSError):  # Some ports have no such lines.
        port.dtr = False
        clock.run(READ_S)
        port.rts = False
        port.dtr = False  # Windows' usbser.sys holds a change of RTS back until DTR is written.
        # Restore pyserial's default line state, after a wait: DTR alone at boot selects the bootloader.
        clock.run(READ_S)
        port.dtr = True
        port.rts = True
        port.dtr = True


def has_own_usb(port: str) -> bool:
    """Whether the port is the chip's own, and not a bridge's."""
    return any(
        listed.vid == ESPRESSIF and listed.device in (port, os.path.realpath(port)) for listed in comports()
    )


def port_after_restart(port: str, others: set[str], clock: Clock) -> str:
    """A chip's own port vanishes at a restart, and may come back renamed, but not as `others`."""
    for _ in range(_BACK_WITHIN_S):
        clock.run(1)
        if back := set(board_ports()) - others:
            return port if port in back else min(back)
    raise Fault("The board's port did not come back: press its reset button, and flash again with no image.")


class UsbLine:
    def __init__(self, port: str, clock: Clock, *, own_usb: bool) -> None:
        self.name = port
        self._clock = clock
        self._own_usb = own_usb
        self._port = open_port(port, wire.BAUD)

    def read(self) -> bytes:
        try:
            if not self._port.is_open:
                self._port.open()
            return self._port.read(1 << 16)
        except OSError:  # Unplugged. Try again on the next read.
            self._port.close()
            self._clock.run(READ_S)
            return b""

    def write(self, data: bytes) -> None:
        with suppress(OSError):
            self._port.write(data)

    def wake(self) -> None:
        if self._own_usb:  # It has a port, so it is awake. The reset lines would send an S3 to its loader.
            self.write(_SOFT_REBOOT)
        else:
            reset_board(self._port, self._clock)

    def close(self) -> None:
        with suppress(OSError):
            self._port.rts = False  # Before DTR, or the board would reset.
        self._port.close()
