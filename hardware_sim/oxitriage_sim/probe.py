"""A whole virtual probe: light, chip, board and radio under the shipped firmware."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from oxitriage_probe import wire
from oxitriage_sim.board import Board
from oxitriage_sim.child import LightSource
from oxitriage_sim.chip import Chip, Flaws
from oxitriage_sim.cpython import CPython
from oxitriage_sim.processors import PROCESSORS
from oxitriage_sim.protocol_sim import url_of
from oxitriage_sim.unix_port import MicroPython

if TYPE_CHECKING:
    from oxitriage_sim.air import Air


@dataclass(frozen=True)
class Commissioning:
    """What a technician has stored on the probe. The curve is that of Maxim's application note 6845."""

    serial: str = "SIM-0001"
    passkey: int = 428913
    swapped: bool = False
    curve_name: str = "an6845"
    coefficients: tuple[float, ...] = (112.6898759, -34.6596622, 1.5958422)

    def record(self) -> bytes:
        terms = ",".join(repr(float(term)) for term in self.coefficients)
        text = f"1 {self.serial} {self.passkey:06d} {self.swapped:d} {self.curve_name} {terms}".encode()
        return text + f"*{wire.crc(text):06x}".encode()


COMMISSIONED = Commissioning()
FLAWLESS = Flaws()


class VirtualProbe:
    """Virtual time advances only in `run`, which reading from the port or the radio also calls."""

    def __init__(
        self,
        light: LightSource,
        *,
        seed: int = 0,
        real_time: bool = False,
        commissioning: Commissioning | None = COMMISSIONED,
        flaws: Flaws = FLAWLESS,
        clock_error: float = 0.0,
        micropython: Path | None = None,
        board: str = "esp32",
    ) -> None:
        chip_rng, board_rng, self._air_rng = np.random.default_rng(seed).spawn(3)
        self.chip = Chip(light, flaws, chip_rng)
        interpreter = partial(MicroPython, micropython) if micropython else CPython
        self.board = Board(self.chip, interpreter, board_rng, clock_error, PROCESSORS[board])
        self.url = url_of(self)
        self._started_s = time.monotonic() if real_time else None
        if commissioning:
            self.board.flash.files |= dict.fromkeys(("settings.a", "settings.b"), commissioning.record())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def now_s(self) -> float:
        return self.board.now_s

    @property
    def glow(self) -> str | None:
        return self.chip.glow

    @cached_property
    def air(self) -> Air:
        """The radio and a computer in range of it. Built on first use, since bumble is slow to import."""
        from oxitriage_sim.air import Air

        # Its user types the passkey on the label, which is the one in the settings.
        label = re.match(rb"1 \S+ (\d{6}) ", self.board.flash.files.get("settings.a", b""))
        return Air(self.board, self._advance, self._air_rng, int(label[1]) if label else None)

    def show(self, light: LightSource) -> None:
        """Replace the light source. The new one's time starts at zero."""
        self.chip.run_until(self.now_s)
        self.chip.show(light)

    def run(self, seconds: float) -> None:
        if "air" in vars(self):
            self.air.run(seconds)
        else:
            self._advance(self.now_s + seconds)

    def close(self) -> None:
        self.board.power_off()
        if "air" in vars(self):
            self.air.close()

    def _advance(self, end_s: float) -> None:
        if self._started_s is not None:
            ahead_s = end_s - (time.monotonic() - self._started_s)
            time.sleep(max(ahead_s, 0))
            if "air" not in vars(self):  # The radio's event loop catches up in its own steps.
                end_s -= min(ahead_s, 0)
        self.board.run_until(end_s)
