"""A register-level model of the MAX30102, from the datasheet (19-7740, rev. 1).

It shares no code with the firmware's driver. Where the datasheet is silent or ambiguous, it takes the
worst case for a driver. FIFO rollover, multi-LED mode and the thermometer are not modelled.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from oxitriage_sim.child import LightSource

STATUS, ENABLE, WRITE_POINTER, OVERFLOW, READ_POINTER, FIFO_DATA = 0x00, 0x02, 0x04, 0x05, 0x06, 0x07
FIFO_CONFIG, MODE, SPO2_CONFIG, LED1, LED2, REVISION, PART_ID = 0x08, 0x09, 0x0A, 0x0C, 0x0D, 0xFE, 0xFF
ALMOST_FULL, NEW_SAMPLE, ROOM_LIGHT, POWER_READY = 0x80, 0x40, 0x20, 0x01
SHUTDOWN, RESET = 0x80, 0x40

DEPTH = 32
FULL_SCALE = 2**18 - 1
RATES_HZ = (50, 100, 200, 400, 800, 1000, 1600, 3200)
HIGHEST_RATES_HZ = (1600, 1000, 800, 400)  # With both LEDs, by pulse width (p. 23).
NA_PER_STEP = 200_000
MAX_CANCELLED_NA = 200_000  # Ambient light cancellation removes up to this (p. 9), except for ROOM_LEAK.
ROOM_LEAK = 10 ** (-70 / 20)
NOISE_NA = 0.17  # RMS in one conversion: about 8 counts after averaging two. Not a datasheet figure.
RESET_S = 0.001  # The datasheet gives none.
COUNTS_PER_SHARE = 7e6 * 2**18 / 4096  # At 7 mA, in the 4096 nA range.
BLOCK = 400  # Conversions computed at once.


@dataclass(frozen=True)
class Flaws:
    swapped: bool = False  # LED 1 is the infrared one, as on some clones.
    clock_error: float = 0.0  # 0.015 is 1.5% fast.
    rate_factor: float = 1.0  # Delivers this share of the rate that its register shows.
    highest_rate_hz: int | None = None  # Stores this rate when asked for a higher one.
    part_id: int = 0x15
    cover_counts: float = 0  # What a cover reflects with or without a finger, at 7 mA in the 4096 nA range.


class Chip:
    """Evaluated lazily: `run_until` does the conversions that are due since its last call."""

    def __init__(self, light: LightSource, flaws: Flaws, rng: np.random.Generator) -> None:
        self.flaws = flaws
        self._light = light
        self._light_start_s = self._now_s = 0.0
        self._rng = rng
        self._registers = bytearray(256)
        self._fifo = [bytes(6)] * DEPTH
        self._conversions: deque[tuple[float, float, float, float, float, bool]] = deque()
        self._next_s = self._sum1 = self._sum2 = 0.0
        self._summed = 0
        self.brown_out()

    @property
    def glow(self) -> str | None:
        """Which LEDs are lit: "red", "infrared", "both" or None."""
        colours = ("infrared", "red") if self.flaws.swapped else ("red", "infrared")
        lit = [colours[led] for led in range(self._leds) if self._registers[LED1 + led]]
        return "both" if len(lit) == 2 else lit[0] if lit else None

    @property
    def shut_down(self) -> bool:
        return bool(self._registers[MODE] & SHUTDOWN)

    def show(self, light: LightSource) -> None:
        self._light, self._light_start_s = light, self._now_s
        self._conversions.clear()

    def brown_out(self) -> None:
        self._reset()
        self._registers[STATUS] = POWER_READY

    def run_until(self, now_s: float) -> None:
        self._now_s = now_s
        registers = self._registers
        if registers[MODE] & RESET and now_s >= self._reset_done_s:
            registers[MODE] = 0
        if not self._leds:
            return
        counts_per_na = (FULL_SCALE + 1) / (2048 << (registers[SPO2_CONFIG] >> 5 & 3))
        led1_na, led2_na = registers[LED1] * NA_PER_STEP, registers[LED2] * NA_PER_STEP
        averaged = 1 << min(registers[FIFO_CONFIG] >> 5, 5)
        while self._next_s <= now_s:
            if not self._conversions:
                self._precompute()
            self._next_s, share1, share2, stray1_na, stray2_na, room_overflow = self._conversions.popleft()
            self._sum1 += min(max((share1 * led1_na + stray1_na) * counts_per_na, 0), FULL_SCALE)
            self._sum2 += min(max((share2 * led2_na + stray2_na) * counts_per_na, 0), FULL_SCALE)
            self._summed += 1
            if room_overflow:
                self._raise_flag(ROOM_LIGHT)
            if self._summed >= averaged:
                self._push(round(self._sum1 / self._summed), round(self._sum2 / self._summed))
                self._sum1 = self._sum2 = self._summed = 0

    def read(self, register: int, count: int) -> bytes:
        """A burst read auto-increments the register address, except at FIFO_DATA."""
        registers = self._registers
        registers[PART_ID], registers[REVISION] = self.flaws.part_id, 0x03
        register_bytes = count if register > FIFO_DATA else min(count, FIFO_DATA - register)
        data = bytes(registers[register : register + register_bytes]).ljust(register_bytes, b"\0")
        if register == STATUS:
            registers[STATUS] = 0
        while len(data) < count:
            data += self._pop()  # Reading a sample's first byte pops the whole sample.
        return data[:count]

    def write(self, register: int, value: int) -> None:
        registers = self._registers
        if register == MODE and value & RESET:
            self._reset()
            registers[MODE] = RESET
            return
        if register in (STATUS, STATUS + 1, FIFO_DATA, REVISION, PART_ID) or registers[MODE] & RESET:
            return
        if register == SPO2_CONFIG:
            highest_hz = min(HIGHEST_RATES_HZ[value & 3], self.flaws.highest_rate_hz or RATES_HZ[-1])
            value = value & 0x63 | min(value >> 2 & 7, RATES_HZ.index(highest_hz)) << 2
        if WRITE_POINTER <= register <= READ_POINTER:
            value %= DEPTH
            self._full = False
        registers[register] = value
        if register in (MODE, SPO2_CONFIG):
            self._conversions.clear()
            self._next_s = self._now_s + self._period_s

    @property
    def _leds(self) -> int:
        return {2: 1, 3: 2}.get(self._registers[MODE], 0)

    @property
    def _period_s(self) -> float:
        rate_hz = RATES_HZ[self._registers[SPO2_CONFIG] >> 2 & 7]
        return 1 / (rate_hz * self.flaws.rate_factor * (1 + self.flaws.clock_error))

    def _reset(self) -> None:
        self._registers[:] = bytes(256)
        self._reset_done_s = self._now_s + RESET_S
        self._next_s = self._now_s
        self._full = False
        self._sum1 = self._sum2 = 0.0
        self._summed = 0
        self._conversions.clear()

    def _precompute(self) -> None:
        t_s = self._next_s + self._period_s * np.arange(BLOCK + 1)
        light = self._light.light(t_s[:-1] - self._light_start_s)
        cover = self.flaws.cover_counts / COUNTS_PER_SHARE
        red, ir = light.red + cover, light.ir + cover
        shares = (ir, red) if self.flaws.swapped else (red, ir)
        room_na = light.room_na * ROOM_LEAK + np.maximum(light.room_na - MAX_CANCELLED_NA, 0)
        stray_na = room_na + self._rng.normal(0, NOISE_NA, (2, BLOCK))
        columns = (t_s[1:], *shares, *stray_na, light.room_na > MAX_CANCELLED_NA)
        self._conversions.extend(zip(*(column.tolist() for column in columns), strict=True))

    def _raise_flag(self, flag: int) -> None:
        self._registers[STATUS] |= flag & self._registers[ENABLE]

    def _push(self, led1: int, led2: int) -> None:
        registers = self._registers
        if self._full:
            registers[OVERFLOW] = min(registers[OVERFLOW] + 1, DEPTH - 1)
            return
        resolution_mask = FULL_SCALE << (3 - (registers[SPO2_CONFIG] & 3))  # Short pulses lose low bits.
        self._fifo[registers[WRITE_POINTER]] = (
            (led1 & resolution_mask) << 24 | led2 & resolution_mask
        ).to_bytes(6)
        registers[WRITE_POINTER] = (registers[WRITE_POINTER] + 1) % DEPTH
        self._full = registers[WRITE_POINTER] == registers[READ_POINTER]
        free = (registers[READ_POINTER] - registers[WRITE_POINTER]) % DEPTH
        self._raise_flag(NEW_SAMPLE | (ALMOST_FULL if free == registers[FIFO_CONFIG] & 15 else 0))

    def _pop(self) -> bytes:
        """An empty FIFO returns a stale sample."""
        registers = self._registers
        sample = self._fifo[registers[READ_POINTER]]
        if self._full or registers[READ_POINTER] != registers[WRITE_POINTER]:
            registers[READ_POINTER] = (registers[READ_POINTER] + 1) % DEPTH
        self._full = False
        registers[OVERFLOW] = registers[STATUS] = 0  # Page 13 has all flags cleared, page 12 only one.
        return sample[: 3 * max(self._leds, 1)]
