"""The probe's parts joined together, one turn of the main loop, and the commands."""

import os

import machine
from micropython import const

from . import settings, wire
from .battery import Battery
from .boards import BOARDS, chip_of
from .max30102 import Max30102
from .outbox import Outbox
from .radio import Radio
from .reports import Reports
from .sampler import Sampler
from .usb import Usb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_USB_TIMEOUT_S = const(60)
_IDLE_S = const(300)
_PACKETS_PER_S = const(25)

# Blink patterns of the status LED: two seconds, one bit for each 80 ms, lowest bit first.
_BLINK_IDLE = const(0b1)
_BLINK_CONNECTED = const(0b1111_1111_1111_1111_1111_1111_1)
_BLINK_BATTERY_LOW = const(0b1001)
_BLINK_FAULT = const(0b0011_0011_0011_0011_0011_0011)


class Probe:
    def __init__(self, keep_fault: "Callable[[Exception], str]", last_fault: "Callable[[], str]") -> None:
        sda, scl, led, battery, self._own_usb = BOARDS[chip_of(os.uname().machine)]
        self._keep_fault = keep_fault
        self._last_fault = last_fault
        self._settings = stored = settings.load()
        # Start the radio first: it needs memory that the heap would otherwise grow into, and the ESP32's
        # random number generator has entropy only while the radio is on.
        self._radio = Radio(None if isinstance(stored, str) else stored)
        self._outbox = Outbox(int.from_bytes(os.urandom(3), "big"))
        self._usb = Usb(self._own_usb)
        bus = machine.I2C(0, sda=machine.Pin(sda), scl=machine.Pin(scl), freq=400_000)
        self._sampler = Sampler(Max30102(bus), self._outbox, settings.load_empty())
        self._battery = Battery(machine.ADC(machine.Pin(battery), atten=machine.ADC.ATTN_11DB))
        self._led = machine.Pin(led, machine.Pin.OUT)
        flags = wire.WATCHDOG_RESET if machine.reset_cause() == machine.WDT_RESET else 0
        self._reports = Reports(self._outbox, self._sampler, self._radio, self._battery, flags)
        self._radio_commands = wire.CommandFinder()
        self._second = self._usb_active_s = self._last_active_s = 0
        self._condition = wire.STARTING

        self._battery.measure()
        self._outbox.listen(self._outbox.usb, not self._own_usb)
        self._reports.identity(stored)

    def step(self) -> None:
        outbox, radio = self._outbox, self._radio
        self._sampler.poll()
        self._poll_commands()
        second = outbox.number // _PACKETS_PER_S
        if second != self._second:
            self._second = second
            self._each_second()
        elif self._sampler.condition != self._condition:
            self._reports.status()
        self._condition = self._sampler.condition
        radio.send(outbox)
        self._usb.send(outbox)
        self._led.value(self._blink_pattern() >> ((outbox.number >> 1) % 25) & 1)

    def _poll_commands(self) -> None:
        outbox, radio = self._outbox, self._radio
        command = self._usb.command()
        if command:
            self._usb_active_s = self._last_active_s = self._second
            outbox.listen(outbox.usb, True)
            self._execute(*command)

        if radio.poll() or not radio.authenticated:
            outbox.listen(outbox.radio, False)
        elif not outbox.radio.listening:
            outbox.listen(outbox.radio, True)
            self._reports.identity(self._settings)
        elif radio.writes:
            for byte in radio.writes.pop(0):
                command = self._radio_commands.take(byte)
                if command:
                    self._execute(*command)

    def _each_second(self) -> None:
        if self._radio.error:
            self._keep_fault(self._radio.error)
            self._radio.error = None
        self._battery.measure()
        self._radio.each_second(self._battery.pct)
        self._reports.status()
        if self._second - self._usb_active_s > _USB_TIMEOUT_S:
            self._outbox.listen(self._outbox.usb, False)
        if self._radio.authenticated:
            self._last_active_s = self._second
        elif self._second - self._last_active_s > _IDLE_S and not (
            self._own_usb and self._battery.pct == wire.NO_BATTERY  # It runs from a port that would vanish.
        ):
            self.stop()
            machine.deepsleep()

    def _blink_pattern(self) -> int:
        if self._condition >= wire.NO_SENSOR:
            return _BLINK_FAULT
        if self._battery.low:
            return _BLINK_BATTERY_LOW
        active = self._last_active_s and self._second - self._last_active_s < 10
        return _BLINK_CONNECTED if active else _BLINK_IDLE

    def stop(self) -> None:
        self._sampler.stop()
        self._radio.stop()
        self._led.value(0)

    def _execute(self, tag: int, words: "list[str]") -> None:
        """Every command is idempotent, because the host repeats it when a reply is lost."""
        result = wire.DONE
        if words == ["stay"]:
            return
        if words == ["hello"]:
            self._reports.identity(self._settings)
        elif words in (["red", "on"], ["red", "off"]):
            self._sampler.red_check(words[1] == "on")
            self._reports.status()
        elif words == ["log"]:
            self._usb.print("Last fault: " + (self._last_fault() or "none\n"))
        elif words[0] == "empty":
            result = self._store_empty(words[1:])
        elif words[0] == "store" and len(words) == 6:
            result = self._store(words[1:])
        else:
            result = wire.UNKNOWN_COMMAND
        self._reports.reply(tag, result)

    def _store_empty(self, values: "list[str]") -> int:
        try:
            settings.save_empty(settings.parse_empty(values))
        except ValueError:
            return wire.BAD_VALUE
        except OSError:
            return wire.NOT_STORED
        self._sampler.leds.empty = settings.load_empty()
        return wire.DONE

    def _store(self, values: "list[str]") -> int:
        if values[1] == "-" and not isinstance(self._settings, str):
            values[1] = self._settings.passkey
        try:
            requested = settings.Settings(*values)
        except ValueError:
            return wire.BAD_VALUE
        try:
            requested.save()
            result = wire.DONE
        except OSError:
            result = wire.NOT_STORED
        self._settings = stored = settings.load()  # Use what the next boot will load, even after a failure.
        self._radio.configure(None if isinstance(stored, str) else stored)
        self._reports.revision += 1
        self._reports.identity(stored)
        return result
