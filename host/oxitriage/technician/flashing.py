"""Flashing from start to end, on a real board or a simulated one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from oxitriage.errors import Fault
from oxitriage.links.line import WallClock
from oxitriage.links.probe import connect
from oxitriage.links.usb import board_ports, find_port, has_own_usb, port_after_restart
from oxitriage.technician.firmware_files import build, copy_files, install
from oxitriage.technician.health import check_sensor
from oxitriage.technician.micropython_image import require_image_for, write_image
from oxitriage.technician.prompts import tell
from oxitriage_probe import VERSION
from oxitriage_probe.boards import chip_of

if TYPE_CHECKING:
    from oxitriage_sim.probe import VirtualProbe


def flash_and_check(
    port: str | None, virtual: "VirtualProbe | None", image: bytes | None, *, erase: bool
) -> str:
    """Flash, then ask the restarted board what it runs. Returns what was done, and the next step."""

    def progress(path: str) -> None:
        tell(f"Copying {path}")

    if virtual:
        flash_simulated(virtual, image, erase=erase, progress=progress)
    else:
        port = flash(port, image, erase=erase, progress=progress)
    with connect(port=port, simulated=virtual) as probe:
        identity, sensor = probe.identity, check_sensor(probe)
    if identity.firmware != VERSION:
        raise Fault(
            f"The board runs firmware {identity.firmware}, not {VERSION}: flash it again with --erase."
        )
    where = " on a simulated probe" if virtual else ""
    lines = [f"Firmware {VERSION} is installed, read back and running{where}."]
    if not sensor.passed:
        lines.append(sensor.found)
    if identity.commissioned:
        lines.append(f"It is still commissioned as {identity.serial}.")
    else:
        lines.append("Next: oxitriage probe commission SERIAL")
    return "\n".join(lines)


def flash(port: str | None, image: bytes | None, *, erase: bool, progress: Callable[[str], None]) -> str:
    """Returns the port on which the restarted board is found."""
    firmware = build()
    port = port or find_port()
    own_usb, others = has_own_usb(port), set(board_ports()) - {port}
    if image:
        write_image(port, image, erase=erase)
        port = port_after_restart(port, others, WallClock()) if own_usb else port
    install(port, firmware, progress)
    return port_after_restart(port, others, WallClock()) if own_usb else port


def flash_simulated(
    virtual: "VirtualProbe", image: bytes | None, *, erase: bool, progress: Callable[[str], None]
) -> None:
    """An image is checked against the chip, but the simulator has its own MicroPython."""
    from oxitriage.technician.simulated_flashing import SimulatedFiles

    if image:
        require_image_for(chip_of(virtual.board.processor.machine), image)
    if erase:
        virtual.board.flash.files.clear()
    files = SimulatedFiles(virtual.board.flash)
    copy_files(files, build(), files.rename, progress)
    virtual.board.reset()
