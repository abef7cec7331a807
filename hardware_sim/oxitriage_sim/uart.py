"""The UART that MicroPython's REPL and the firmware share: the host's end and the board's."""

from collections.abc import Callable

INPUT_BYTES = 260  # MicroPython's buffer. The excess is dropped.
OUTPUT_BYTES = 1 << 16  # The receive buffer of the host's operating system.
OWN_USB_OUTPUT_BYTES = 4096  # Beyond this the host stops taking data from a chip's own USB port.
CTRL_C, CTRL_D = 3, 4


class Uart:
    def __init__(self, hold: Callable[[], object] | None = None) -> None:
        """A chip's own USB port calls `hold` to delay a write that nobody reads, and then drops it."""
        self._hold = hold
        self.host_open = False
        self.plugged = True
        self.resets_on_open = False
        self.noise: Callable[[bytes], bytes] | None = None  # Applied to each write towards the host.
        self.interrupted = False
        self.input = bytearray()
        self.output = bytearray()

    def take(self, max_bytes: int = OUTPUT_BYTES) -> bytes:
        """The host reads."""
        data = bytes(self.output[:max_bytes])
        del self.output[:max_bytes]
        return data

    def give(self, data: bytes) -> None:
        """The host writes."""
        self.interrupted |= CTRL_C in data
        self.input += data.replace(bytes([CTRL_C]), b"")
        del self.input[INPUT_BYTES:]

    # The rest is the firmware's end: `sys.stdin.buffer`, `sys.stdout.buffer`, and a poller of the first.

    def write(self, data: bytes) -> int:
        if self._hold and not (self.plugged and self.host_open and len(self.output) < OWN_USB_OUTPUT_BYTES):
            self._hold()
        elif self.plugged and len(self.output) < OUTPUT_BYTES:
            self.output += self.noise(bytes(data)) if self.noise else data
        return len(data)

    def readinto(self, buffer: bytearray) -> int:
        assert len(self.input) >= len(buffer), "this read would block for ever"
        buffer[:] = self.input[: len(buffer)]
        del self.input[: len(buffer)]
        return len(buffer)

    def register(self, stream: object, events: int) -> None:
        pass

    def ipoll(self, timeout_ms: int) -> list[tuple[None, int]]:
        return [(None, 1)] if self.input else []
