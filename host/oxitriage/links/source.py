"""Which device to measure with, and over which link."""

from dataclasses import dataclass
from enum import StrEnum

from oxitriage.errors import BadInput


class Link(StrEnum):
    SERIAL = "serial"
    BLE = "ble"


class Oximeter(StrEnum):
    NONIN = "nonin"
    BCI = "bci"
    PLX = "plx"


@dataclass(frozen=True)
class Source:
    port: str | None = None
    link: Link | None = None
    simulate: str | None = None
    oximeter: Oximeter | None = None

    def __post_init__(self) -> None:
        if self.simulate is not None and (self.port is not None or self.oximeter):
            raise BadInput("--simulate makes its own probe, so it goes with neither --port nor --oximeter.")

    @property
    def chosen(self) -> bool:
        return self != Source()
