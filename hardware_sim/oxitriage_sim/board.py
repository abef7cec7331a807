"""An ESP32 board in virtual time: the MicroPython modules that the firmware imports.

Time passes while the firmware sleeps or uses the I2C bus. Computation takes no time.
"""

import math
import traceback
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np

from oxitriage_sim.ble import Ble, Stack, uuid_bytes
from oxitriage_sim.bond_record import Record, ShortRecord
from oxitriage_sim.bus import Bus
from oxitriage_sim.chip import Chip
from oxitriage_sim.flash import Flash, PowerCut
from oxitriage_sim.processors import PROCESSORS, Processor, UsbPort
from oxitriage_sim.uart import CTRL_D, Uart

TICKS_PERIOD = 1 << 30
BOOT_S = 0.3
BOOT_TEXT = (
    b"\xe0\x00\xf8ets Jul 29 2019 12:21:46\r\n\r\nrst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\n"
)
PROMPT = b"Traceback (most recent call last):\r\nKeyboardInterrupt: \r\n>>> "
POWER_ON_RESET, WATCHDOG_RESET = 1, 3

Modules = dict[str, Any]


def traceback_text(error: BaseException) -> str:
    """As MicroPython prints it, with no source lines."""
    frames = [
        f'  File "{Path(frame.filename).name}", line {frame.lineno}, in {frame.name}\n'
        for frame in traceback.extract_tb(error.__traceback__)
    ]
    return f"Traceback (most recent call last):\n{''.join(frames)}{type(error).__name__}: {error}\n"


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
        processor: Processor = PROCESSORS["esp32"],
    ) -> None:
        self.processor = processor
        self.micropython_version = (1, 29, 0)
        self.radio_error: int | None = None  # From the next reset, the radio fails to start with this errno.
        self.in_loader = False
        self.now_s = 0.0
        self.clock_error = clock_error
        self.ticks_at_boot_us = 0
        self.battery_v = 3.95
        self.led = False
        self.asleep = False
        self.boots = 0
        self._rng = rng
        self.bus = Bus(chip, self._advance)
        self.uart = Uart(self._hold_write if self.own_usb else None)
        self.flash = Flash()
        self.ble = self._new_ble()
        self._interpreter = interpreter
        self._firmware: Interpreter | None = None
        self._booted_s = 0.0
        self._watchdog_timeout_s = math.inf
        self.reset()

    @property
    def own_usb(self) -> bool:
        return self.processor.usb is not UsbPort.BRIDGE

    @property
    def port_exists(self) -> bool:
        return self.uart.plugged and not (self.own_usb and self.asleep)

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
        self.asleep = self.in_loader = False
        self._cause = cause
        self._wake_s = self.now_s + BOOT_S

    def power_off(self) -> None:
        self._halt()
        self._watchdog_due_s = math.inf
        self.led = False
        stack = self.ble.stack
        self.ble = self._new_ble()
        if stack:
            self.attach(stack)

    def receive(self, data: bytes) -> None:
        """The host writes. At MicroPython's prompt, Ctrl-D starts main.py again."""
        if self._at_prompt and CTRL_D in data:
            self.reset()
        else:
            self.uart.give(data)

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

    def _hold_write(self) -> None:
        """TinyUSB waits only for a host that has the port open."""
        if self.processor.usb is UsbPort.SERIAL_JTAG:
            self._advance(0.2)
        elif self.uart.host_open:
            self._advance(0.5)

    def _new_ble(self) -> Ble:
        record_type = Record if self.micropython_version >= (1, 24) else ShortRecord
        return Ble(
            self._rng.bytes,
            self._print_exception,
            record_type,
            self.processor.controller_resolves,
            start_error=self.radio_error,
        )

    def _print_exception(self, error: Exception) -> None:
        self._print(traceback_text(error))

    def _print(self, text: str) -> None:
        self.uart.write(text.replace("\n", "\r\n").encode())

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
                self._at_prompt = True
            else:
                self._sleep_start_s = self.now_s
                self._wake_s = self.now_s + sleep_ms / 1000 / (1 + self.clock_error)

    def _halt(self) -> None:
        if self._firmware:
            self._firmware.close()
        self._firmware = None
        self._at_prompt = False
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
        board, processor = self, self.processor

        class Pin:
            OUT = 3

            def __init__(self, number: int, mode: int | None = None) -> None:
                if number not in processor.gpios:
                    raise ValueError("invalid pin")
                self.number = number
                self._is_led = number == processor.led and mode == Pin.OUT

            def value(self, level: int) -> None:
                if self._is_led:
                    board.led = bool(level)

        class Adc:
            ATTN_11DB = 3

            def __init__(self, pin: Pin, *, atten: int) -> None:
                if pin.number not in processor.adc_gpios:
                    raise ValueError("invalid pin")
                self._wired = pin.number == processor.battery

            def read_uv(self) -> int:
                return round(board.battery_v / 2 * 1e6) * self._wired

        def i2c(number: int, *, sda: Pin, scl: Pin, freq: int) -> Bus:
            self.bus.plugged &= (sda.number, scl.number) == (processor.sda, processor.scl)
            return self.bus

        def watchdog(*, timeout: int) -> SimpleNamespace:
            self._watchdog_timeout_s = timeout / 1000
            self._feed_watchdog()
            return SimpleNamespace(feed=self._feed_watchdog)

        def deepsleep() -> None:
            raise DeepSleep

        def ticks_diff(end: int, start: int) -> int:
            return (end - start + TICKS_PERIOD // 2) % TICKS_PERIOD - TICKS_PERIOD // 2

        console = SimpleNamespace(buffer=self.uart, write=self._print)
        return {
            "bluetooth": SimpleNamespace(BLE=lambda: self.ble, UUID=uuid_bytes),
            "builtins": SimpleNamespace(open=self.flash.open),
            "machine": SimpleNamespace(
                ADC=Adc,
                I2C=i2c,
                Pin=Pin,
                WDT=watchdog,
                WDT_RESET=WATCHDOG_RESET,
                deepsleep=deepsleep,
                reset_cause=lambda: self._cause,
            ),
            "os": SimpleNamespace(
                urandom=self._rng.bytes, uname=lambda: SimpleNamespace(machine=processor.machine)
            ),
            "select": SimpleNamespace(poll=lambda: self.uart, POLLIN=1),
            "sys": SimpleNamespace(
                stdin=console,
                stdout=console,
                implementation=SimpleNamespace(name="micropython", version=self.micropython_version),
            ),
            # The interpreter adds `sys.print_exception`, and `sleep_ms`, where the simulator takes over.
            "time": SimpleNamespace(ticks_us=self._ticks_us, ticks_diff=ticks_diff),
        }
