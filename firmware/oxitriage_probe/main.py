"""Installed as the board's /main.py, which MicroPython runs at every boot: the watchdog and the main loop.

It imports the rest only once the watchdog runs, so that it can report a fault in any other file.
"""

import gc
import sys
from io import StringIO
from time import sleep_ms

import machine
from micropython import const

_FAULT_FILE = "fault.txt"
_LOOP_MS = const(60)
_CRASHED_LOOP_MS = const(1000)
_WATCHDOG_AT_BOOT_MS = const(15_000)
_WATCHDOG_MS = const(4000)
_WATCHDOG_AT_PROMPT_MS = const(3_600_000)

watchdog = machine.WDT(timeout=_WATCHDOG_AT_BOOT_MS)
probe = None
crash = ""


def last_fault() -> str:
    try:
        with open(_FAULT_FILE, "rb") as file:
            return str(file.read(), "utf-8")
    except (OSError, ValueError):
        return ""


def keep_fault(error: Exception) -> str:
    """Save the traceback, unless it is the last one again: a crash at every boot would wear out the flash."""
    text = StringIO()
    sys.print_exception(error, text)
    fault: str = text.getvalue()
    if fault != last_fault():
        try:
            with open(_FAULT_FILE, "wb") as file:
                file.write(fault.encode())
        except OSError:
            pass  # It is still printed.
    return fault


def step() -> int:
    """One turn of the loop. Returns the milliseconds to sleep."""
    global probe, crash
    if not crash:
        try:
            if not probe:
                gc.threshold(4096)  # Collect garbage often while importing, or it fragments the heap.
                from oxitriage_probe.probe import Probe

                probe = Probe(keep_fault, last_fault)
                gc.threshold(-1)
                machine.WDT(timeout=_WATCHDOG_MS)
            watchdog.feed()
            probe.step()
            return _LOOP_MS
        except Exception as error:
            machine.WDT(timeout=_WATCHDOG_MS)
            crash = keep_fault(error)
    # Repeat it until the watchdog restarts the board: a chip's own USB port misses the first lines.
    sys.stdout.write(crash)
    return _CRASHED_LOOP_MS


def run() -> None:
    try:
        while True:
            sleep_ms(step())
    except KeyboardInterrupt:
        # The watchdog cannot be disabled. Lengthen it, so that it does not interrupt mpremote.
        machine.WDT(timeout=_WATCHDOG_AT_PROMPT_MS)
        if probe:
            probe.stop()
        raise


run()
