"""A probe as the host sees it, real or simulated, over USB or Bluetooth."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from statistics import linear_regression
from typing import TYPE_CHECKING

from oxitriage.errors import BadInput, Fault
from oxitriage.links.board_text import crash_in
from oxitriage.links.events import Event, Identity, Status
from oxitriage.links.line import Clock, Line, WallClock
from oxitriage.links.receiver import Receiver
from oxitriage_probe import wire
from oxitriage_probe.settings import Settings

if TYPE_CHECKING:
    from oxitriage_sim.probe import VirtualProbe

WAKE_AT_FIRST_S = 3.0
WAKE_LATER_S = 6.0  # Longer than the probe's watchdog timeout, so that it can recover first.
ANSWER_WITHIN_S = 10.0
REPEAT_EVERY_S = 1.5
KEPT_TEXT_BYTES = 8192

REFUSALS = {
    wire.UNKNOWN_COMMAND: "The probe does not know this command: update its firmware.",
    wire.BAD_VALUE: "The probe refused these settings, and stored none of them.",
    wire.NOT_STORED: "The probe could not write to its flash memory: check its settings, and try again.",
}
_SETTINGS_RULES = {
    "serial": "A serial number is 1 to 12 capital letters, digits and hyphens.",
    "passkey": "A passkey is six digits.",
    "swapped": "The channels are swapped (1) or not (0).",
    "curve_name": "A curve's name is 1 to 32 letters, digits and the signs . _ + -",
    "coefficients": "A curve has 2 to 4 coefficients, each under a million.",
}


def require_valid_settings(*values: str) -> None:
    """By the firmware's own code."""
    try:
        Settings(*values)
    except ValueError as error:
        raise BadInput(_SETTINGS_RULES[error.args[0]]) from None


@dataclass(frozen=True)
class Rates:
    chip_hz: float | None  # By the ESP32's clock. Nominally 100.
    stream_hz: float  # By the host's clock. Should be 75.


def open_usb(port: str | None, simulated: VirtualProbe | None) -> Line:
    from oxitriage.links.usb import UsbLine, find_port, has_own_usb

    if simulated:
        return UsbLine(simulated.url, simulated, own_usb=simulated.board.own_usb)
    port = port or find_port()
    return UsbLine(port, WallClock(), own_usb=has_own_usb(port))


@contextmanager
def connect(
    link: str = "serial",
    port: str | None = None,
    simulated: VirtualProbe | None = None,
    *,
    patience_s: float = 30,
) -> Iterator[Probe]:
    """Open a probe. `port` is a serial port, or for Bluetooth the serial number on the label."""
    clock: Clock = simulated or WallClock()
    line: Line
    if link == "serial":
        line = open_usb(port, simulated)
    elif link == "ble":
        from oxitriage.links.bluetooth import BluetoothLine

        line = BluetoothLine(port, simulated.air if simulated else None)
    else:
        raise BadInput(f"The link is serial or ble, not {link!r}.")
    with closing(line):
        yield Probe(line, clock, patience_s)


class Probe:
    """A connected probe.

    The link is read and reconnected only inside these methods, and none drops an event.
    """

    def __init__(self, line: Line, clock: Clock, patience_s: float) -> None:
        self._line = line
        self._clock = clock
        self._patience_s = patience_s
        self._receiver = Receiver()
        self._events: list[Event] = []
        self._silent_s = 0.0
        self._woken = False
        self._tag = secrets.randbelow(0xFFFF)
        self._expected: Identity | None = None
        self._text = b""  # What the board sent since its last samples.
        if not self._wait(lambda: self._receiver.status is not None, ANSWER_WITHIN_S):
            raise self._silence(
                f"No probe answers on {line.name}: check that it is a probe, with its firmware flashed."
            )
        self._expected = self.identity

    @property
    def identity(self) -> Identity:
        assert self._receiver.identity
        return self._receiver.identity

    @property
    def status(self) -> Status:
        assert self._receiver.status
        return self._receiver.status

    def now_s(self) -> float:
        return self._clock.now_s

    def read(self) -> list[Event]:
        """The events of about the next tenth of a second."""
        self._poll()
        events, self._events = self._events, []
        return events

    def events(self, seconds: float | None = None) -> Iterator[Event]:
        start_s = self.now_s()
        while seconds is None or self.now_s() - start_s < seconds:
            self._poll()
            while self._events:  # One at a time, so that a caller who stops early loses none.
                yield self._events.pop(0)

    def red_check(self, on: bool) -> None:
        """Light LED 1 alone. A correct board glows red; one with swapped LEDs looks dark."""
        self._command("red", "on" if on else "off")
        if on and self.status.fault:
            raise Fault(self.status.message)

    def measure_rate(self, seconds: float = 10) -> Rates:
        self._poll()  # Drain the backlog, whose arrival times are unknown.
        times_s, counts = [self.now_s()], [self._receiver.index]
        while times_s[-1] - times_s[0] < seconds:
            self._poll()
            if self._receiver.index > counts[-1]:
                times_s.append(self.now_s())
                counts.append(self._receiver.index)
        return Rates(self.status.chip_rate_hz, linear_regression(times_s, counts).slope)

    def commission(
        self,
        *,
        serial: str,
        passkey: int | None,
        swapped: bool,
        curve_name: str,
        coefficients: Sequence[float],
    ) -> Identity:
        """Store the settings atomically.

        With no passkey, the probe keeps its passkey and its paired phones.
        """
        if passkey is None and not self.identity.commissioned:
            raise BadInput("This probe has no passkey yet, so it needs one.")
        terms = tuple(map(float, coefficients))
        digits = f"{passkey or 0:06d}"
        rest = (str(int(swapped)), curve_name, ",".join(map(repr, terms)))
        require_valid_settings(serial, digits, *rest)
        wanted = Identity(self.identity.firmware, serial, swapped, curve_name, terms)
        self._expected = None
        try:
            self._command("store", serial, "-" if passkey is None else digits, *rest)
            if not self._wait(lambda: self.identity == wanted, ANSWER_WITHIN_S):
                raise Fault("The probe does not report the settings that it was given.")
        finally:
            self._expected = self.identity
        return self.identity

    def store_empty_level(self, red: int, ir: int) -> None:
        """The counts of the empty sensor at the default current, by which the probe finds a finger."""
        self._command("empty", *map(str, (ir, red) if self.identity.swapped else (red, ir)))

    def _silence(self, message: str) -> Fault:
        if crash := crash_in(self._text):
            return Fault(f"The probe's firmware has crashed ({crash}): `oxitriage probe log` shows where.")
        return Fault(message)

    def _command(self, *words: str) -> None:
        self._tag = self._tag % 0xFFFF + 1  # Skip tag 0, which the receiver's keep-alives use.

        def answered() -> bool:
            return self._receiver.reply is not None and self._receiver.reply[0] == self._tag

        for _ in range(round(ANSWER_WITHIN_S / REPEAT_EVERY_S)):
            # Send only while samples arrive: a board at the REPL would echo the line, including the passkey.
            if self._silent_s < REPEAT_EVERY_S:
                self._line.write(wire.command_line(self._tag, list(words)))
            if self._wait(answered, REPEAT_EVERY_S) and self._receiver.reply:
                if result := self._receiver.reply[1]:
                    raise Fault(REFUSALS.get(result, "The probe refused the command."))
                return
        raise Fault("The probe did not answer the command.")

    def _wait(self, done: Callable[[], bool], seconds: float) -> bool:
        start_s = self.now_s()
        while not done() and self.now_s() - start_s < seconds:
            self._poll()
        return done()

    def _poll(self) -> None:
        receiver, start_s = self._receiver, self.now_s()
        index = receiver.index
        data = self._line.read()
        events = receiver.feed(data, self.now_s())
        if self._expected not in (None, receiver.identity):
            raise Fault("Another probe is answering, or this one's settings have changed: start again.")
        self._events += events
        if outgoing := receiver.outgoing(self.now_s()):
            self._line.write(outgoing)

        if receiver.index > index:
            self._silent_s, self._woken, self._text = 0.0, False, b""
            return
        self._text = (self._text + data)[-KEPT_TEXT_BYTES:]
        # Count only time spent reading: minutes may pass between calls.
        self._silent_s += self.now_s() - start_s
        if self._silent_s > (WAKE_LATER_S if receiver.status else WAKE_AT_FIRST_S) and not self._woken:
            self._woken = True
            self._line.wake()
        if self._silent_s > self._patience_s and receiver.status:
            raise self._silence(
                f"The probe has not answered for {self._patience_s:g} s: check its power and its link."
            )
