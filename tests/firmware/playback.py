"""Runs under any MicroPython: the firmware's main.py, on a tape (a log) of simulated hardware reads.

    playback.py FOLDER MODE      FOLDER holds `tape`, `settings.a` and the firmware, and gets `usb`

Unlike the simulator's shim this allocates nothing and needs no pipe, so it can run on a locked heap,
in WebAssembly, and for timing. A paired central listens at the smallest MTU throughout.

    locked   any allocation, and so any integer beyond the small ones, is a MemoryError
    heap     print the bytes in use, once a minute or so
    timed    print the microseconds taken
"""

import gc
import io
import os
import sys
import time

import micropython

folder, mode = sys.argv[1:3]
os.chdir(folder)
sys.path.insert(0, "")  # Relative, as on a board: each module keeps its path on the heap.
tape = open("tape", "rb")  # noqa: PTH123, SIM115
usb = open("usb", "wb")  # noqa: PTH123, SIM115
if mode == "timed":  # Without the system calls.
    tape, usb = io.BytesIO(tape.read()), io.BytesIO(200_000)
word = bytearray(4)
flag = bytearray(1)
READY = ((None, 1),)


def next_number():
    tape.readinto(word)
    return word[0] | word[1] << 8 | word[2] << 16 | word[3] << 24


class MockHardware:
    """One mock for every module and device."""

    OUT = ATTN_11DB = POLLIN = WDT_RESET = 1
    machine = "ESP32"
    name, version = "micropython", (1, 29)
    loops = 0
    locked = False
    notified = 0

    def __init__(self):
        self.stdin = self.stdout = self.buffer = self
        self.write, self.readinto, self.urandom = usb.write, tape.readinto, tape.read
        self.ticks_us = self.read_uv = next_number

    def __call__(self, *args, **kwargs):
        return self

    def __getattr__(self, name):  # Anything else is called only at boot, and does nothing.
        return self

    def readfrom_mem_into(self, address, register, buffer):
        tape.readinto(buffer)

    def writeto_mem(self, address, register, data):
        pass

    def ticks_diff(self, end, start):
        return (end - start) & 0x3FFFFFFF

    def print_exception(self, error, file):
        raise error

    def feed(self):
        pass

    def value(self, level):
        pass

    def ipoll(self, timeout_ms):
        tape.readinto(flag)
        if not flag[0]:
            return ()
        self.lock(False)  # A command may allocate.
        return READY

    def UUID(self, value):
        return bytes(16)

    def irq(self, handler):
        self.handler = handler

    def gatts_register_services(self, services):
        return (1, 2, 3), (4,), (5, 6, 7)

    def gap_advertise(self, interval_us, data, resp_data):
        self.handler(1, (0, 0, b""))
        self.handler(28, (0, True, True, True, 16))

    def gatts_notify(self, central, handle, data):
        self.notified += 1

    def lock(self, locked):
        if locked != self.locked:
            self.locked = locked
            micropython.heap_lock() if locked else micropython.heap_unlock()

    def sleep_ms(self, milliseconds):
        self.loops += 1
        if not tape.readinto(flag):
            self.lock(False)
            raise EOFError
        if mode == "locked":
            self.lock(self.loops > 50)
        elif mode == "heap" and self.loops % 1000 == 0:
            gc.collect()
            print("heap", gc.mem_alloc())


hardware = MockHardware()
ticks_us, ticks_diff = time.ticks_us, time.ticks_diff
for name in ("bluetooth", "machine", "os", "select", "sys", "time"):
    sys.modules[name] = hardware
gc.collect()
print("harness", gc.mem_alloc())
if mode == "timed":
    __import__("oxitriage_probe.probe")
started_us = ticks_us()
try:
    __import__("oxitriage_probe.main")
except MemoryError as error:
    hardware.lock(False)  # Or the WebAssembly build hangs in reporting it.
    raise AssertionError(f"{error} in loop {hardware.loops}") from None
except EOFError:
    print("microseconds", ticks_diff(ticks_us(), started_us))
    print("notified", hardware.notified)
    print("word_bits", len(bin(sys.maxsize)) - 1)
usb.close()
