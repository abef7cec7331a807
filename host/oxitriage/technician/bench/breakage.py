"""The ways to break a simulated probe, so that a technician can see the bench fail."""

from enum import StrEnum


class Breakage(StrEnum):
    SWAPPED = "swapped"
    CHIP_RATE = "chip-rate"
    CLOCK = "clock"
