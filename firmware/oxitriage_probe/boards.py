"""The supported boards, by chip. The technician's tools have each one's MicroPython image.

A chip with its own USB has no bridge. Its port holds a write that nobody reads, and vanishes in deep sleep.
"""

BOARDS = {
    # GPIO of SDA, SCL, status LED and battery; whether the chip has its own USB.
    "ESP32": (21, 22, 2, 35, False),
    "ESP32-C3": (6, 7, 10, 3, True),
    "ESP32-S3": (5, 6, 2, 1, True),
}


def chip_of(machine: str) -> str:
    """The chip in `os.uname().machine`, which ends "with ESP32C3" or "with ESP32-C3"."""
    chip = machine.split()[-1].replace("-", "")
    return chip if len(chip) <= 5 else chip[:5] + "-" + chip[5:]
