"""The Bluetooth simulation: the probe's radio and computers in range, on a virtual-time event loop."""

import asyncio
import logging
import math
import selectors
from collections.abc import Callable
from typing import Any

import numpy as np

from oxitriage_sim.board import Board
from oxitriage_sim.computer import Computer
from oxitriage_sim.medium import Medium
from oxitriage_sim.peripheral import Peripheral

SUPERVISION_TIMEOUT_S = 1.0  # How long either end takes to detect a lost link.

# bumble warns about each packet for a closed connection, which is expected when links are dropped.
logging.getLogger("bumble").setLevel(logging.ERROR)


class BoardSelector(selectors.SelectSelector):
    """Runs the board for as long as the event loop would have blocked."""

    def __init__(self, board: Board, advance: Callable[[float], None]) -> None:
        super().__init__()
        self._board = board
        self._advance = advance

    def select(self, timeout: float | None = None) -> list[Any]:
        if timeout != 0:
            end_s = min(self._board.next_s, math.inf if timeout is None else self._board.now_s + timeout)
            if end_s == math.inf:
                raise RuntimeError("Nothing will ever happen: the board is off and no timer is set.")
            self._advance(end_s)
        return []


class BoardLoop(asyncio.SelectorEventLoop):
    def __init__(self, board: Board, advance: Callable[[float], None]) -> None:
        self._board = board
        super().__init__(BoardSelector(board, advance))
        self._clock_resolution = 1e-9  # With the real clock's, timers fire up to 16 ms early on Windows.

    def time(self) -> float:
        return self._board.now_s


class Air:
    def __init__(
        self, board: Board, advance: Callable[[float], None], rng: np.random.Generator, passkey: int | None
    ) -> None:
        self.loop = BoardLoop(board, advance)
        self.medium = Medium(rng)
        self.errors: list[BaseException] = []  # Raised in callbacks, such as the firmware's handler.
        self.loop.set_exception_handler(self._on_error)
        self._computers: list[Computer] = []

        async def start() -> Peripheral:
            return Peripheral(board, self.medium, self.drop_link)

        self.peripheral = self.loop.run_until_complete(start())
        self._serving = self.loop.create_task(self.peripheral.serve())
        self.computer = self.add_computer(passkey)

    def add_computer(self, typed_passkey: int | None) -> Computer:
        async def start() -> Computer:
            computer = Computer(self.medium, f"C0:00:00:00:00:{len(self._computers) + 1:02X}", typed_passkey)
            await computer.device.power_on()
            return computer

        self._computers.append(self.loop.run_until_complete(start()))
        return self._computers[-1]

    def run(self, seconds: float) -> None:
        self.loop.run_until_complete(asyncio.sleep(seconds))

    def drop_link(self, seconds: float = SUPERVISION_TIMEOUT_S) -> None:
        """Take the probe out of range. Neither end knows until its supervision timeout."""
        self.medium.in_range = False
        for transceiver in (
            self.peripheral.transceiver,
            *(computer.transceiver for computer in self._computers),
        ):
            self.loop.call_later(min(seconds, SUPERVISION_TIMEOUT_S), transceiver.time_out)
        self.loop.call_later(seconds + 0.001, setattr, self.medium, "in_range", True)

    def close(self) -> None:
        if not self.loop.is_closed():
            self._serving.cancel()
            tasks = asyncio.all_tasks(self.loop)
            for task in tasks:
                task.cancel()
            self.loop.run_until_complete(asyncio.gather(self._serving, *tasks, return_exceptions=True))
            self.loop.close()

    def _on_error(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if "handle" in context:
            self.errors.append(context["exception"])
