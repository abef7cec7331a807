"""USB link, on the same port as MicroPython's REPL. Ctrl-C stays enabled, for mpremote."""

import select
import sys
from time import ticks_diff, ticks_us

from micropython import const

from . import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .outbox import Outbox

_HELD_US = const(100_000)


class Usb:
    def __init__(self, own_usb: bool) -> None:
        self._own_usb = own_usb
        # The text streams would alter newlines.
        self._input = sys.stdin.buffer
        self._output = sys.stdout.buffer
        self._poller = select.poll()
        self._poller.register(sys.stdin, select.POLLIN)
        self._byte = bytearray(1)
        self._commands = wire.CommandFinder()

    def send(self, outbox: "Outbox") -> None:
        reader = outbox.usb
        while packet := outbox.peek(reader, False):
            start_us = ticks_us() if self._own_usb else 0
            self._output.write(packet)
            reader.advance(packet)
            if self._own_usb and ticks_diff(ticks_us(), start_us) > _HELD_US:
                # Nobody is reading, and each further write could stall the loop. A command starts it again.
                outbox.listen(reader, False)

    def print(self, text: str) -> None:
        sys.stdout.write(text)

    def command(self) -> "tuple[int, list[str]] | None":
        """The next whole command. Reads a bounded amount, so that a flood cannot starve the sensor."""
        for _ in range(wire.LONGEST_LINE):
            if not self._has_input():
                break
            self._input.readinto(self._byte)
            command = self._commands.take(self._byte[0])
            if command:
                return command
        return None

    def _has_input(self) -> bool:
        for _ in self._poller.ipoll(0):  # Unlike `poll`, this makes no list.
            return True
        return False
