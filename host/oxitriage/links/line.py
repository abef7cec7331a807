"""The transport and clock interfaces that `Probe` uses."""

import time
from typing import Protocol

READ_S = 0.1


class Clock(Protocol):
    @property
    def now_s(self) -> float: ...

    def run(self, seconds: float) -> None:
        """Let this much time pass."""


class WallClock:
    @property
    def now_s(self) -> float:
        return time.monotonic()

    def run(self, seconds: float) -> None:
        time.sleep(seconds)


class Line(Protocol):
    """A two-way byte stream that reconnects by itself. Bytes sent while it is down are lost."""

    name: str

    def read(self) -> bytes:
        """What arrives in the next `READ_S`, or has arrived since the last call."""

    def write(self, data: bytes) -> None: ...

    def wake(self) -> None:
        """Try to revive a probe that does not answer."""

    def close(self) -> None: ...
