"""An ESP32 board in virtual time: the MicroPython modules that the firmware imports.

Time passes while the firmware sleeps or uses the I2C bus. Computation takes no time.
"""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np

from oxitriage_sim.ble import Ble, Stack, uuid_bytes
from oxitriage_sim.bus import Bus
from oxitriage_sim.chip import Chip
from oxitriage_sim.flash import Flash, PowerCut
from oxitriage_sim.uart import Uart

TICKS_PERIOD = 1 << 30
BOOT_S = 0.3
BOOT_TEXT = (
    b"\xe0\x00\xf8ets Jul 29 2019 12:21:46\r\n\r\nrst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\n"
)
PROMPT = b"Traceback (most recent call last):\r\nKeyboardInterrupt: \r\n>>> "
POWER_ON_RESET, WATCHDOG_RESET = 1, 3
LED_PIN = 2

Modules = dict[str, Any]


class DeepSleep(BaseException):
    """Unwinds the firmware, since `machine.deepsleep` does not return."""


class Interpreter(Protocol):
    """One boot of the firmware."""

    def resume(self, interrupt: bool) -> int | None:
        """Run until it next sleeps, and return for how many milliseconds. None if it has stopped."""

    def close(self) -> None: ...


class Board:
    def __init__(
        self,
        chip: Chip,
        interpreter: Callable[[Modules], Interpreter],
        rng: np.random.Generator,
        clock_error: float = 0.0,
    ) -> None:
        self.now_s = 0.0
        self.clock_error = clock_error
        self.ticks_at_boot_us = 0
        self.battery_v = 3.95
        self.led = False
        self.asleep = False
        self.boots = 0
        self.bus = Bus(chip, self._advance)
        self.uart = Uart()
        self.flash = Flash()
        self.ble = Ble(rng.bytes)
        self._rng = rng
        self._interpreter = interpreter
        self._firmware: Interpreter | None = None
        self._booted_s = 0.0
        self._watchdog_timeout_s = math.inf
        self.reset()

    @property
    def next_s(self) -> float:
        """The time of the next wake-up or watchdog reset."""
        return min(self._wake_s, self._watchdog_due_s)

    def attach(self, stack: Stack) -> None:
        self.ble.stack = stack
        stack.refresh()

    def reset(self, cause: int = POWER_ON_RESET) -> None:
        """Reboot. The sensor has its own supply, and keeps running."""
        self.power_off()
        self.asleep = False
        self._cause = cause
        self._wake_s = self.now_s + BOOT_S

    def power_off(self) -> None:
        self._halt()
        self._watchdog_due_s = math.inf
        self.led = False
        stack = self.ble.stack
        self.ble = Ble(self._rng.bytes)
        if stack:
            self.attach(stack)

    def stall(self, seconds: float) -> None:
        """Delay the main loop, so that its next iteration starts this long after its last."""
        self._wake_s = max(self._wake_s, self._sleep_start_s + seconds)

    def run_until(self, end_s: float) -> None:
        while self.next_s <= end_s:
            self.now_s = max(self.now_s, self.next_s)
            if self._watchdog_due_s <= self._wake_s:
                self.reset(WATCHDOG_RESET)
            else:
                self._resume()
        self.now_s = max(self.now_s, end_s)

    def _resume(self) -> None:
        if self._firmware is None:
            self.boots += 1
            self._booted_s = self.now_s
            self.uart.write(BOOT_TEXT)
            self.uart.input.clear()
            self.uart.interrupted = False
            self._firmware = self._interpreter(self._modules())
        interrupt, self.uart.interrupted = self.uart.interrupted, False
        try:
            sleep_ms = self._firmware.resume(interrupt)
        except PowerCut:
            self.reset()
        except DeepSleep:
            self.power_off()
            self.asleep = True
        else:
            if sleep_ms is None:
                self.uart.write(PROMPT)
                self._halt()
            else:
                self._sleep_start_s = self.now_s
                self._wake_s = self.now_s + sleep_ms / 1000 / (1 + self.clock_error)

    def _halt(self) -> None:
        if self._firmware:
            self._firmware.close()
        self._firmware = None
        self.ble.handler = None
        self._wake_s = math.inf
        self._sleep_start_s = self.now_s

    def _advance(self, seconds: float) -> float:
        self.now_s += seconds
        return self.now_s

    def _ticks_us(self) -> int:
        since_boot_us = int((self.now_s - self._booted_s) * (1 + self.clock_error) * 1e6)
        return (self.ticks_at_boot_us + since_boot_us) % TICKS_PERIOD

    def _feed_watchdog(self) -> None:
        self._watchdog_due_s = self.now_s + self._watchdog_timeout_s

    def _modules(self) -> Modules:
        board = self

        class Pin:
            OUT = 3

            def __init__(self, number: int, mode: int | None = None) -> None:
                self._is_led = number == LED_PIN and mode == Pin.OUT

            def value(self, level: int) -> None:
                if self._is_led:
                    board.led = bool(level)

        class Adc:
            ATTN_11DB = 3

            def __init__(self, pin: Pin, *, atten: int) -> None:
                pass

            def read_uv(self) -> int:
                return round(board.battery_v / 2 * 1e6)

        def watchdog(*, timeout: int) -> SimpleNamespace:
            self._watchdog_timeout_s = timeout / 1000
            self._feed_watchdog()
            return SimpleNamespace(feed=self._feed_watchdog)

        def deepsleep() -> None:
            raise DeepSleep

        def ticks_diff(end: int, start: int) -> int:
            return (end - start + TICKS_PERIOD // 2) % TICKS_PERIOD - TICKS_PERIOD // 2

        console = SimpleNamespace(buffer=self.uart)
        return {
            "bluetooth": SimpleNamespace(BLE=lambda: self.ble, UUID=uuid_bytes),
            "builtins": SimpleNamespace(open=self.flash.open),
            "machine": SimpleNamespace(
                ADC=Adc,
                I2C=lambda number, *, sda, scl, freq: self.bus,
                Pin=Pin,
                WDT=watchdog,
                WDT_RESET=WATCHDOG_RESET,
                deepsleep=deepsleep,
                reset_cause=lambda: self._cause,
            ),
            "os": SimpleNamespace(urandom=self._rng.bytes),
            "select": SimpleNamespace(poll=lambda: self.uart, POLLIN=1),
            "sys": SimpleNamespace(stdin=console, stdout=console),
            # The interpreter adds `sleep_ms`, where control returns to the simulator.
            "time": SimpleNamespace(ticks_us=self._ticks_us, ticks_diff=ticks_diff),
        }
