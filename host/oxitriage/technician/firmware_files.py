"""Compiling our firmware, and putting it on a board that runs MicroPython, through mpremote."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpy_cross
from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport

import oxitriage_probe
from oxitriage.errors import BadInput, Fault
from oxitriage.links.line import WallClock
from oxitriage.links.serial_ports import port_error
from oxitriage.links.usb import has_own_usb, reset_board
from oxitriage.technician.micropython_image import require_recent, require_supported
from oxitriage_probe.boards import chip_of

_FOLDER = "lib/oxitriage_probe"
_MAIN = "main.py"
_LAST_FAULT = "fault.txt"  # of the firmware that is being replaced
_TRIES = 4  # the board may still be booting, or formatting its file system for the first time
_ANSWER_WITHIN_S = 4


@dataclass(frozen=True)
class Build:
    files: dict[str, bytes]  # by their paths on the board
    mpy_version: tuple[int, int]


def build() -> Build:
    """Bytecode alone, which every chip loads."""

    def run_mpy_cross(*arguments: str) -> str:
        process = mpy_cross.run(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output: str = process.communicate()[0].decode(errors="replace")
        if process.returncode:
            raise Fault(f"The firmware does not compile: {' '.join(output.split())}")
        return output

    sources = Path(oxitriage_probe.__file__).parent
    files = {}
    with tempfile.TemporaryDirectory() as scratch:
        compiled = Path(scratch, "module.mpy")
        for source in sorted(sources.glob("*.py")):
            if source.name != _MAIN:
                run_mpy_cross("-s", source.name, "-o", str(compiled), str(source))
                files[f"{_FOLDER}/{source.stem}.mpy"] = compiled.read_bytes()
    files[_MAIN] = (sources / _MAIN).read_bytes()
    version = re.search(r"mpy v(\d+)\.(\d+)", run_mpy_cross("--version"))
    assert version
    return Build(files, (int(version[1]), int(version[2])))


def install(port: str, firmware: Build, progress: Callable[[str], None] = lambda _: None) -> None:
    """Copy the files, read each back, and restart the board. Its settings and bonds are left alone."""
    with _raw_repl(port) as board:
        _require_compatible(board, firmware)
        copy_files(
            board, firmware, lambda old, new: board.exec(f"import os\nos.rename('{old}', '{new}')"), progress
        )
        board.exec_raw_no_follow("import machine\nmachine.reset()")


def copy_files(
    board: Any, firmware: Build, rename: Callable[[str, str], object], progress: Callable[[str], None]
) -> None:
    """main.py is removed first and appears last, so a copy that is cut short leaves no firmware to run."""
    for path in (_MAIN, _LAST_FAULT):
        if board.fs_exists(path):
            board.fs_rmfile(path)
    for folder in ("lib", _FOLDER):
        if not board.fs_exists(folder):
            board.fs_mkdir(folder)
    for old in board.fs_listdir(_FOLDER):
        board.fs_rmfile(f"{_FOLDER}/{old.name}")
    for path, content in firmware.files.items():
        progress(path)
        target = f"{path}.new" if path == _MAIN else path
        board.fs_writefile(target, content)
        if board.fs_readfile(target) != content:
            raise Fault(f"{path} did not read back as it was written: flash again, or try another board.")
    rename(f"{_MAIN}.new", _MAIN)


def _require_compatible(board: Any, firmware: Build) -> None:
    board.exec("import os, sys")
    version, mpy = board.eval("(sys.implementation.version[:2], getattr(sys.implementation, '_mpy', 0))")
    require_recent(version)
    require_supported(chip_of(board.eval("os.uname().machine")))
    if (mpy & 0xFF, mpy >> 8 & 3) != firmware.mpy_version:
        raise BadInput(
            "The board's MicroPython {}.{} cannot load what this mpy-cross compiles: ".format(*version)
            + "install the mpy-cross of the same version, or flash another image."
        )


@contextmanager
def _raw_repl(port: str) -> Iterator[Any]:
    try:
        board = SerialTransport(port, timeout=_ANSWER_WITHIN_S)
    except (TransportError, ValueError):
        raise port_error(port) from None
    try:
        for tried in range(_TRIES):
            # It may be asleep, unless the port is its own. Resetting sooner could interrupt formatting.
            if tried == _TRIES // 2 and not has_own_usb(port):
                reset_board(board.serial, WallClock())
            # mpremote prints whatever came instead of a prompt, which may be a child's samples.
            with suppress(TransportError), redirect_stdout(None):
                board.enter_raw_repl(soft_reset=False, timeout_overall=_ANSWER_WITHIN_S)
                break
        else:
            raise Fault(
                f"No MicroPython answers on {port}: give an image to flash, with --erase on a new board."
            )
        with redirect_stdout(sys.stderr):
            yield board
    except (TransportError, OSError) as error:
        cause = (str(error).strip().splitlines() or ["no answer"])[-1][:80]
        raise Fault(f"Copying the firmware failed ({cause}): check the cable and flash again.") from None
    finally:
        with suppress(OSError):
            board.close()
