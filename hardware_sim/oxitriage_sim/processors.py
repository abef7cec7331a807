"""The ESP32 chips that the simulator knows, each wired as the technician's manual says.

The firmware's own table of boards is not used here, so that a wrong pin in it fails.
"""

from collections.abc import Container
from dataclasses import dataclass
from enum import Enum


class UsbPort(Enum):
    BRIDGE = "a separate USB serial chip, which stays up while the ESP32 sleeps"
    SERIAL_JTAG = "the chip's USB Serial/JTAG controller"
    TINYUSB = "the chip's USB controller, driven by MicroPython"


@dataclass(frozen=True)
class Processor:
    machine: str  # As `os.uname` gives it.
    gpios: Container[int]
    adc_gpios: Container[int]  # ADC1, the converter that works while the radio is on.
    usb: UsbPort
    controller_resolves: bool  # Private addresses are resolved from a list that is restored at boot.
    sda: int
    scl: int
    led: int
    battery: int


PROCESSORS = {
    "esp32": Processor(
        "Generic ESP32 module with ESP32",
        gpios=range(40),
        adc_gpios=range(32, 40),
        usb=UsbPort.BRIDGE,
        controller_resolves=False,
        sda=21,
        scl=22,
        led=2,
        battery=35,
    ),
    "esp32-c3": Processor(
        "ESP32C3 module with ESP32C3",
        gpios=range(22),
        adc_gpios=range(5),
        usb=UsbPort.SERIAL_JTAG,
        controller_resolves=True,
        sda=6,
        scl=7,
        led=10,
        battery=3,
    ),
    "esp32-s3": Processor(
        "Generic ESP32S3 module with ESP32-S3",
        gpios={*range(22), *range(26, 49)},
        adc_gpios=range(1, 11),
        usb=UsbPort.TINYUSB,
        controller_resolves=True,
        sda=5,
        scl=6,
        led=2,
        battery=1,
    ),
}
