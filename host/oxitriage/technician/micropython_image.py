"""Putting MicroPython on an ESP32, through esptool."""

import hashlib
import re
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from esptool import cmds
from esptool.util import FatalError

from oxitriage.errors import BadInput, Fault
from oxitriage.links.serial_ports import port_error
from oxitriage_probe.boards import BOARDS

OLDEST_MICROPYTHON = (1, 23)  # the first to keep Bluetooth bonds
_PARTITIONS_AT = 0x8000
_FILES_AT = 0x200000  # an image that reached this far would overwrite the probe's settings
_FAST_BAUD = 460800


@dataclass(frozen=True)
class Image:
    name: str
    chip_id: int  # in its header
    flash_at: int  # where the chip's ROM looks for a bootloader
    # Over a chip's own USB, the reset lines do not leave a loader that the BOOT button started.
    reset: str


IMAGES = {
    "ESP32": Image("ESP32_GENERIC", 0, 0x1000, "hard-reset"),
    "ESP32-C3": Image("ESP32_GENERIC_C3", 5, 0, "watchdog-reset"),
    "ESP32-S3": Image("ESP32_GENERIC_S3", 9, 0, "watchdog-reset"),
}


def read_image(path: Path, sha256: str | None = None) -> bytes:
    """A whole image for one of our chips. Anything else is refused before the board is touched."""
    with path.open("rb") as file:
        image = file.read(_FILES_AT)
    if sha256 is not None and hashlib.sha256(image).hexdigest() != sha256.strip().lower():
        raise BadInput(f"{path.name} does not have that SHA-256: it is damaged, or another file.")
    if len(image) < 24 or image[0] != 0xE9:
        raise BadInput(f"{path.name} is not an ESP32 image: use MicroPython's ESP32_GENERIC .bin file.")
    if not (chip := _chip_of(image)):
        names = ", ".join(kind.name for kind in IMAGES.values())
        raise BadInput(f"{path.name} is for another chip of the family: use one of {names}.")
    image_at = IMAGES[chip].flash_at
    if image[_PARTITIONS_AT - image_at :][:2] != b"\xaa\x50":
        raise BadInput(f"{path.name} has no partition table: use the whole .bin file, not .app-bin.")
    if len(image) > _FILES_AT - image_at:
        raise BadInput(
            f"{path.name} is larger than MicroPython's share of the flash, and would cover its files."
        )
    if b"MicroPython" not in image:
        raise BadInput(f"{path.name} is an ESP32 image, but not of MicroPython.")
    if named := re.search(rb"MicroPython v(\d+)\.(\d+)", image):
        require_recent((int(named[1]), int(named[2])))
    return image


def _chip_of(image: bytes) -> str | None:
    chip_id = int.from_bytes(image[12:14], "little")
    return next((chip for chip, kind in IMAGES.items() if kind.chip_id == chip_id), None)


def require_supported(chip: str) -> None:
    if chip not in BOARDS:
        raise BadInput(f"The board is an {chip}, and the probe needs one of {', '.join(BOARDS)}.")


def require_image_for(chip: str, image: bytes) -> None:
    require_supported(chip)
    if _chip_of(image) != chip:
        raise BadInput(
            f"The board is an {chip}, and this image is for the {_chip_of(image)}: use {IMAGES[chip].name}."
        )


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
            require_image_for(rom.CHIP_NAME, image)
            kind = IMAGES[rom.CHIP_NAME]
            chip = cmds.run_stub(rom)
            chip.change_baud(_FAST_BAUD)
            cmds.attach_flash(chip)
            cmds.write_flash(chip, [(kind.flash_at, image)], erase_all=erase)
            cmds.verify_flash(chip, [(kind.flash_at, image)])
            cmds.reset_chip(chip, kind.reset)
    except (FatalError, OSError, StopIteration) as error:
        cause = (str(error).strip().splitlines() or ["the chip stopped answering"])[0].rstrip(".")
        if cause.startswith("Could not open"):
            raise port_error(port) from None
        raise Fault(
            f"Flashing failed ({cause}): try another cable, or hold BOOT while it connects."
        ) from None
