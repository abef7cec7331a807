"""Record and replay: logs the firmware's hardware reads to a tape, and replays it under real MicroPython."""

import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import mpy_cross

from oxitriage_probe import wire
from oxitriage_sim.board import Board
from oxitriage_sim.chip import Flaws
from oxitriage_sim.cpython import FIRMWARE, CPython
from oxitriage_sim.probe import Commissioning, VirtualProbe
from tests import toolchain

PLAYBACK = Path(__file__).with_name("playback.py")
WASM = "@micropython/micropython-webassembly-pyscript"


def compile_firmware(folder):
    """Compile to .mpy as `probe flash` does."""
    (folder / FIRMWARE.name).mkdir()
    for source in FIRMWARE.glob("*.py"):
        _compile(source, folder / FIRMWARE.name)
    _compile(PLAYBACK, folder)  # Compiling it at run time would take more heap than the firmware does.


def _compile(source, folder):
    target = folder / f"{source.stem}.mpy"
    assert mpy_cross.run("-s", source.name, "-o", target, source).wait() == 0


def record(folder, light, seconds, *, stalls_s=(), clock_error=0.015):
    """Lay out `folder` for playback. Returns what the firmware sent over USB under CPython."""
    tape, sent = bytearray(), bytearray()

    def log_calls(owner, name, encode):
        call = getattr(owner, name)

        def logged(*args):
            result = call(*args)
            tape.extend(encode(result, *args))
            return result

        setattr(owner, name, logged)

    def as_uint32(value, *_):
        return value.to_bytes(4, "little")

    class LoggingCPython(CPython):
        def __init__(self, modules):
            super().__init__(modules)
            log_calls(modules["time"], "ticks_us", as_uint32)
            log_calls(modules["machine"].ADC, "read_uv", as_uint32)
            log_calls(modules["os"], "urandom", lambda data, _: data)

        def resume(self, interrupt):
            tape.extend(b"z" if tape else b"")  # The end of a sleep, as opposed to the end of the tape.
            return super().resume(interrupt)

    with VirtualProbe(light, flaws=Flaws(clock_error=clock_error)) as virtual:
        board = virtual.board = Board(virtual.chip, LoggingCPython, virtual.board._rng)
        board.flash.files["settings.a"] = Commissioning().record()
        board.ticks_at_boot_us = 2**30 - 10_000_000
        log_calls(board.bus, "readfrom_mem_into", lambda _, *args: args[-1])
        log_calls(board.uart, "readinto", lambda _, buffer: buffer)
        log_calls(board.uart, "ipoll", lambda ready, _: [len(ready)])
        for second in range(seconds):
            if second % 5 == 4:
                board.uart.give(wire.command_line(0, ["stay"]))
            if second % 10 == 9 and second // 10 < len(stalls_s):
                board.stall(stalls_s[second // 10])
            virtual.run(1)
            sent += board.uart.take()
    assert "fault.txt" not in board.flash.files
    (folder / "tape").write_bytes(tape)
    (folder / "settings.a").write_bytes(Commissioning().record())
    return bytes(sent)


def play(folder, mode, *, heap="64K", wasm=False):
    """The figures that playback printed, by name."""
    if wasm:  # That build reads only source.
        shutil.rmtree(folder / FIRMWARE.name, ignore_errors=True)
        shutil.copytree(FIRMWARE, folder / FIRMWARE.name, ignore=shutil.ignore_patterns("__pycache__"))
        runtime = toolchain.npm(f"{WASM}@1.27.0") / WASM / "micropython.mjs"
        command = [toolchain.node(), PLAYBACK.with_suffix(".mjs"), runtime]
    else:
        if not (folder / FIRMWARE.name).exists():
            compile_firmware(folder)
        command = [toolchain.micropython(), "-X", f"heapsize={heap}", "-c", "import playback"]
    done = subprocess.run([*command, folder, mode], cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    figures = defaultdict(list)
    for name, value in map(str.split, done.stdout.splitlines()):
        figures[name].append(int(value))
    return figures
