"""Which device to measure with, and over which link."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from oxitriage.errors import BadInput


class Link(StrEnum):
    SERIAL = "serial"
    BLE = "ble"


class Oximeter(StrEnum):
    NONIN = "nonin"
    NONIN_LE = "nonin-le"
    BCI = "bci"
    PLX = "plx"


class Chip(StrEnum):
    ESP32 = "esp32"
    C3 = "esp32-c3"
    S3 = "esp32-s3"


@dataclass(frozen=True)
class Source:
    port: str | None = None
    link: Link | None = None
    simulate: str | None = None
    oximeter: Oximeter | None = None
    keep: Path | None = None
    board: Chip | None = None

    def __post_init__(self) -> None:
        if self.simulate is not None and (self.port is not None or self.oximeter):
            raise BadInput("--simulate makes its own probe, so it goes with neither --port nor --oximeter.")
        if self.simulate is None and (self.keep or self.board):
            raise BadInput("--keep and --board are for a simulated probe: add --simulate.")

    @property
    def chosen(self) -> bool:
        return self != Source()
