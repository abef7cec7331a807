"""The probe's USB serial port."""

from contextlib import suppress

import serial
from serial.tools.list_ports import comports

from oxitriage.errors import BadInput
from oxitriage.links.line import READ_S, Clock
from oxitriage.links.serial_ports import open_port
from oxitriage_probe import wire

# Vendor and product of the USB bridges on ESP32 boards: CP210x, CH340, CH9102, FT232R, FT231X.
BRIDGES = {(0x10C4, 0xEA60), (0x1A86, 0x7523), (0x1A86, 0x55D4), (0x0403, 0x6001), (0x0403, 0x6015)}
ESPRESSIF = 0x303A
_APPLES_DRIVERS = ("/dev/cu.usbserial", "/dev/cu.usbmodem")


def find_port() -> str:
    """The port of the only board that is plugged in. Nothing is opened to find out."""
    bridges = [port for port in comports() if (port.vid, port.pid) in BRIDGES or port.vid == ESPRESSIF]
    # macOS lists a board twice once the vendor's driver is installed. Sort that entry last so that it is
    # kept: Apple's driver cannot flash a CH9102.
    bridges.sort(key=lambda port: not port.device.startswith(_APPLES_DRIVERS))
    ports = sorted({port.location or port.device: port.device for port in bridges}.values())
    if not ports:
        raise BadInput(
            "No probe is plugged in: connect one with a USB data cable, or name its port with --port."
        )
    if len(ports) > 1:
        raise BadInput(f"Several boards are plugged in ({', '.join(ports)}): choose one with --port.")
    return ports[0]


def reset_board(port: serial.Serial, clock: Clock) -> None:
    """Restart a board, which may be asleep or at its prompt: RTS without DTR pulls EN low."""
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


class UsbLine:
    def __init__(self, port: str, clock: Clock) -> None:
        self.name = port
        self._clock = clock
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
        reset_board(self._port, self._clock)

    def close(self) -> None:
        with suppress(OSError):
            self._port.rts = False  # Before DTR, or the board would reset.
        self._port.close()
