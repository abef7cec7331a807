"""The firmware's CPU share and heap under real MicroPython, replaying a run recorded in the simulator."""

import subprocess
import tempfile
from pathlib import Path
from statistics import median

from oxitriage_sim.child import VirtualChild
from tests import toolchain
from tests.benchmarks.report import print_table
from tests.benchmarks.targets import at_most
from tests.firmware import tape

ESP32_PYSTONES = 1800  # MicroPython's own perfbench figure, at 160 MHz.
TIMED_S = 120
HOUR_S = 3600


def pystones(folder):
    """CPython's classic benchmark, of which the `future` package carries a copy."""
    source = (toolchain.pip("future==1.0.0") / "future/backports/test/pystone.py").read_text()
    source = source.replace("from __future__ import print_function", "").replace(
        "3 / IntLoc1", "3 // IntLoc1"
    )
    source = source.replace("from time import clock", "import time\nclock = lambda: time.ticks_us() / 1e6")
    (folder / "pystone.py").write_text(source)
    command = [toolchain.micropython(), "-c", "import pystone; print(pystone.pystones(15000)[1])"]
    return float(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


def runs_through(folder, mode, **options):
    try:
        tape.play(folder, mode, **options)
    except AssertionError:
        return False
    return True


def smallest_heap_kb(folder):
    return next(kb for kb in range(50, 200) if runs_through(folder, "heap", heap=f"{kb}K"))


def main():
    with tempfile.TemporaryDirectory() as short, tempfile.TemporaryDirectory() as long:
        short, long = Path(short), Path(long)
        tape.record(short, VirtualChild(), TIMED_S)
        # Interleave the two, so that a busy machine slows them alike.
        runs = [(tape.play(short, "timed", heap="1M")["microseconds"][0], pystones(short)) for _ in range(21)]
        share = median(busy_us / 1e6 / TIMED_S * speed / ESP32_PYSTONES for busy_us, speed in runs)
        speed = median(speed for _, speed in runs)
        smallest_kb = smallest_heap_kb(short)

        tape.record(long, VirtualChild(), HOUR_S)
        hour = tape.play(long, "heap")
        allocates = not runs_through(long, "locked")

    in_use_kb = (hour["heap"][0] - hour["harness"][0]) / 1024
    print_table(
        "Firmware, streaming to USB and to Bluetooth at MTU 23 at once",
        ["What", "Measured"],
        [["Pystones here", f"{speed:,.0f}"], ["Heap in use, 64-bit build", f"{in_use_kb:.0f} KB"]],
    )
    return [
        at_most("Firmware: processor share at 1,800 pystones", share, "{:.1%}", 0.10, 0.05),
        at_most("Firmware: smallest heap, 64-bit build, with the harness", smallest_kb, "{} KB", 64),
        at_most("Firmware: growth over an hour", hour["heap"][-1] - hour["heap"][0], "{} bytes", 0),
        at_most("Firmware: failures in an hour on a locked heap", int(allocates), "{}", 0),
    ]
