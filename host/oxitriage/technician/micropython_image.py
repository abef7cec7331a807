"""Putting MicroPython on an ESP32, through esptool."""

import hashlib
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

from esptool import cmds
from esptool.util import FatalError

from oxitriage.errors import BadInput, Fault
from oxitriage.links.serial_ports import port_error

OLDEST_MICROPYTHON = (1, 23)  # the first to keep Bluetooth bonds
_FLASH_AT = 0x1000  # where the ESP32's ROM looks for a bootloader
_PARTITIONS_AT = 0x8000
_FILES_AT = 0x200000  # an image that reached this far would overwrite the probe's settings
_FAST_BAUD = 460800


def read_image(path: Path, sha256: str | None = None) -> bytes:
    """The bytes of a whole ESP32_GENERIC image. Anything else is refused before the board is touched."""
    with path.open("rb") as file:
        image = file.read(_FILES_AT)
    if sha256 is not None and hashlib.sha256(image).hexdigest() != sha256.strip().lower():
        raise BadInput(f"{path.name} does not have that SHA-256: it is damaged, or another file.")
    if len(image) < 24 or image[0] != 0xE9:
        raise BadInput(f"{path.name} is not an ESP32 image: use MicroPython's ESP32_GENERIC .bin file.")
    if image[12:14] != b"\0\0":
        raise BadInput(f"{path.name} is for another chip of the family: use the ESP32_GENERIC image.")
    if image[_PARTITIONS_AT - _FLASH_AT :][:2] != b"\xaa\x50":
        raise BadInput(f"{path.name} has no partition table: use the whole .bin file, not .app-bin.")
    if len(image) > _FILES_AT - _FLASH_AT:
        raise BadInput(
            f"{path.name} is larger than MicroPython's share of the flash, and would cover its files."
        )
    if b"MicroPython" not in image:
        raise BadInput(f"{path.name} is an ESP32 image, but not of MicroPython.")
    if named := re.search(rb"MicroPython v(\d+)\.(\d+)", image):
        require_recent((int(named[1]), int(named[2])))
    return image


def require_recent(version: tuple[int, int]) -> None:
    if version < OLDEST_MICROPYTHON:
        raise BadInput(
            "MicroPython {}.{} is too old: flash an image of {}.{} or later.".format(
                *version, *OLDEST_MICROPYTHON
            )
        )


def write_image(port: str, image: bytes, *, erase: bool = False) -> None:
    """Write the image, verify its hash on the chip, and restart. The files stay unless `erase` is set."""
    try:
        # One connection for both steps: MicroPython writes inside the image's span as soon as it boots.
        with redirect_stdout(sys.stderr), cmds.detect_chip(port) as rom:
            if rom.CHIP_NAME != "ESP32":
                raise BadInput(
                    f"The board on {port} is an {rom.CHIP_NAME}; the probe needs the original ESP32."
                )
            chip = cmds.run_stub(rom)
            chip.change_baud(_FAST_BAUD)
            cmds.attach_flash(chip)
            cmds.write_flash(chip, [(_FLASH_AT, image)], erase_all=erase)
            cmds.verify_flash(chip, [(_FLASH_AT, image)])
            cmds.reset_chip(chip, "hard-reset")
    except (FatalError, OSError, StopIteration) as error:
        cause = (str(error).strip().splitlines() or ["the chip stopped answering"])[0].rstrip(".")
        if cause.startswith("Could not open"):
            raise port_error(port) from None
        raise Fault(
            f"Flashing failed ({cause}): try another cable, or hold BOOT while it connects."
        ) from None
