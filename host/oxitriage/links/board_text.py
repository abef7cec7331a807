"""The text that a board prints among its packets: boot messages, the system's errors and tracebacks."""

import re

from oxitriage.links.line import Clock, Line
from oxitriage_probe import wire

_WAKE_AFTER_S = 2
_ASK_EVERY_S = 1
_LINE = re.compile(rb"[\x20-\x7e]+(?=\r\n)")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")  # ESP-IDF colours its error lines.
_TRACEBACK = "Traceback (most recent call last):"
_MESSAGE = re.compile(rf".*{re.escape(_TRACEBACK)}\n(?:  .*\n)*.+|.+")


def messages_in(data: bytes) -> list[str]:
    """Each different line or whole traceback, in order, in printable ASCII."""
    for packet, _ in wire.PacketFinder().feed(data):
        data = data.replace(packet, b"", 1)
    text = b"\n".join(_LINE.findall(_COLOUR.sub(b"", data))).decode()
    return list(dict.fromkeys(_MESSAGE.findall(text)))


def crash_in(data: bytes) -> str | None:
    """The last exception that stopped the firmware, other than Ctrl-C."""
    errors = [message.splitlines()[-1] for message in messages_in(data) if _TRACEBACK + "\n" in message]
    return next((error for error in reversed(errors) if not error.startswith(("  ", "Keyboard"))), None)


def read_log(line: Line, clock: Clock, seconds: float) -> list[str]:
    """Listen, and ask the firmware for the fault that it kept. A silent board is restarted."""
    data, start_s, asked_s, woken = b"", clock.now_s, float("-inf"), False
    while clock.now_s - start_s < seconds:
        if clock.now_s - asked_s > _ASK_EVERY_S:
            asked_s = clock.now_s
            line.write(wire.command_line(0, ["log"]))
        data += line.read()
        if not data and not woken and clock.now_s - start_s > _WAKE_AFTER_S:
            woken = True
            line.wake()
    return messages_in(data)
