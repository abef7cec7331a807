"""Decodes a probe's bytes into events. It does no I/O and reads no clock, so the phone runs it too."""

import math
import struct
from itertools import groupby

from oxitriage.errors import Fault
from oxitriage.links.events import (
    Cause,
    Condition,
    Counters,
    Event,
    Gap,
    Identity,
    Interrupted,
    LedStep,
    Samples,
    Status,
)
from oxitriage_probe import wire

QUIET_S = 1.5
HELLO_EVERY_S = 0.5
KEEP_ALIVE_EVERY_S = 5.0

# Samples count LED changes modulo 4, and changes are at least 0.1 s apart, so a gap this long can hide them.
STEP_HIDING_GAP = int(0.3 * wire.RATE_HZ)
# Cap the gap: after a phone sleeps all night, every second of it would be processed.
MAX_RESTART_GAP = 600 * wire.RATE_HZ
MA_PER_STEP = 0.2

CAUSES = {wire.MISSING: Cause.sensor, wire.SETTLING: Cause.led_step, wire.ROOM_LIGHT: Cause.room_light}
CONDITIONS = dict(enumerate(Condition))
MESSAGES = {
    Condition.starting: "The sensor is starting.",
    Condition.red_check: "The probe is showing its red light for a check.",
    Condition.no_sensor: "No sensor answers the probe: check the sensor's cable and power.",
    Condition.wrong_part: "The sensor is not a MAX30102: its part ID is {part:#04x}, not 0x15{hint}.",
    Condition.bus_fault: "The sensor's data is garbled: check its cable, and that it has 3.3 V pull-ups.",
    Condition.settings_refused: "The sensor does not keep its settings: replace it.",
    Condition.wrong_rate: "The sensor gives {rate_hz:.0f} samples a second instead of 100: replace it.",
    Condition.brownout: "The sensor lost power for a moment: check the battery and the sensor's cable.",
}
PART_HINTS = {
    0x00: " (is the data wire shorted to ground?)",
    0x11: " (that is a MAX30100)",
    0xFF: " (is the data wire loose?)",
}
NOTES = {
    wire.BLANK: "This probe has not been commissioned, so it gives no SpO2.",
    wire.DAMAGED: "This probe's settings are damaged, so it gives no SpO2 until it is commissioned.",
    wire.NEWER: "This probe's settings come from newer firmware, so it gives no SpO2 until it is updated.",
}


class Receiver:
    """Keep one instance across reconnections, so that it can measure the gap."""

    def __init__(self) -> None:
        self.identity: Identity | None = None
        self.status: Status | None = None
        self.reply: tuple[int, int] | None = None  # The latest command's tag and result.
        self.index = 0  # Of the next sample.
        self._finder = wire.PacketFinder()
        self._events: list[Event] = []
        self._samples: list[tuple[int, int, int, int]] = []
        self._status_fields: tuple[int, ...] = ()  # The latest status packet's fields.
        self._identity_key: tuple[int, int] | None = None  # The probe's run ID and settings revision.
        self._parts: dict[int, bytes] = {}
        self._identified = False
        self._run: int | None = None  # The run ID of the latest samples.
        self._next_number = 0
        self._steps: int | None = None
        self._link_lost = self._restarts = 0
        self._sampled_s: float | None = None
        self._interrupted = False
        self._wrote_s = float("-inf")

    def feed(self, data: bytes, now_s: float) -> list[Event]:
        """Decode bytes, in chunks of any size. Raises Fault if the probe uses another protocol version."""
        packets = self._finder.feed(bytes(data))
        packets_left = sum(packet[0] == wire.SAMPLES for packet, _ in packets)
        for packet, number in packets:
            if packet[0] == wire.SAMPLES:
                self._on_samples(packet, number, now_s, packets_left)
                packets_left -= 1
                continue
            self._flush()
            match packet[0]:
                case wire.STATUS:
                    self._on_status(packet)
                case wire.COUNTERS:
                    self._on_counters(packet)
                case wire.IDENTITY:
                    self._on_identity(packet)
                case _:
                    _, tag, result, _ = struct.unpack_from(wire.REPLY_LAYOUT, packet)
                    self.reply = (tag, result) if tag else self.reply
        self._flush()
        if self._sampled_s is not None and now_s - self._sampled_s > QUIET_S and not self._interrupted:
            self._interrupted = True
            self._events.append(Interrupted())
        events, self._events = self._events, []
        return events

    def outgoing(self, now_s: float) -> bytes:
        """The keep-alive to write now, if one is due. Without it the probe stops sending, then sleeps."""
        streaming = self._identified and not self._interrupted
        if 0 <= now_s - self._wrote_s < (KEEP_ALIVE_EVERY_S if streaming else HELLO_EVERY_S):
            return b""
        self._wrote_s = now_s
        return wire.command_line(0, ["stay" if streaming else "hello"])

    def _on_status(self, packet: bytes) -> None:
        _, version, run, *fields, revision = struct.unpack_from(wire.STATUS_LAYOUT, packet)
        if version != wire.VERSION:
            raise Fault(
                f"The probe speaks version {version} of the wire format and this program version "
                f"{wire.VERSION}: update {'the program' if version > wire.VERSION else 'its firmware'}."
            )
        self._status_fields = tuple(fields)
        if (run, revision) != self._identity_key:
            # It may be another probe, or have another curve. Drop samples until its identity arrives.
            self._identity_key = (run, revision)
            self._identified = False
            self._parts.clear()

    def _on_identity(self, packet: bytes) -> None:
        _, revision, index, last, text = struct.unpack_from(wire.IDENTITY_LAYOUT, packet)
        if self._identified or self._identity_key is None or revision != self._identity_key[1]:
            return
        self._parts[index] = text.rstrip(b"\0")
        if all(part in self._parts for part in range(last + 1)):
            identity = _read_identity(b"".join(self._parts[part] for part in range(last + 1)))
            self._identified = True
            if identity != self.identity:
                self.identity = identity
                self._events.append(identity)

    def _on_counters(self, packet: bytes) -> None:
        if not self._identified or self.identity is None:
            return
        _, chip_lost, bus_errors, sensor_restarts, queue_lost, send_errors, rate_chz = struct.unpack_from(
            wire.COUNTERS_LAYOUT, packet
        )
        number, code, part, led1, led2, battery, flags = self._status_fields
        condition = CONDITIONS.get(code, Condition.bus_fault)
        message = MESSAGES.get(condition)
        red, ir = (led2, led1) if self.identity.swapped else (led1, led2)
        self.status = Status(
            condition=condition,
            message=message
            and message.format(part=part, hint=PART_HINTS.get(part, ""), rate_hz=rate_chz / 100),
            battery_pct=None if battery == wire.NO_BATTERY else battery,
            battery_low=bool(flags & wire.BATTERY_LOW),
            red_ma=round(red * MA_PER_STEP, 1),
            ir_ma=round(ir * MA_PER_STEP, 1),
            chip_rate_hz=rate_chz / 100 or None,
            uptime_s=number * wire.PACKET_SAMPLES / wire.RATE_HZ,
            counters=Counters(
                chip_lost=chip_lost,
                bus_errors=bus_errors,
                sensor_restarts=sensor_restarts,
                queue_lost=queue_lost,
                send_errors=send_errors,
                link_lost=self._link_lost,
                restarts=self._restarts,
                rubbish_bytes=self._finder.rubbish_bytes,
                duplicates=self._finder.duplicates,
                watchdog_reset=bool(flags & wire.WATCHDOG_RESET),
            ),
        )
        self._events.append(self.status)

    def _on_samples(self, packet: bytes, number: int, now_s: float, packets_left: int) -> None:
        if not self._identified or self._identity_key is None:
            return
        run = self._identity_key[0]
        if run == self._run:
            lost = (number - self._next_number) * wire.PACKET_SAMPLES
            self._link_lost += lost
            self._record_gap(lost, Cause.link)
        elif self._sampled_s is not None:
            self._restarts += 1
            gap = round((now_s - self._sampled_s) * wire.RATE_HZ) - packets_left * wire.PACKET_SAMPLES
            self._record_gap(min(max(gap, STEP_HIDING_GAP), MAX_RESTART_GAP), Cause.restart)
        self._run, self._next_number = run, number + 1
        self._sampled_s, self._interrupted = now_s, False
        self._samples += wire.read_samples(packet)

    def _record_gap(self, count: int, cause: Cause) -> None:
        if count > 0:
            self._flush()
            self._events.append(Gap(self.index, count, cause))
            self.index += count
            if count >= STEP_HIDING_GAP and self._steps is not None:
                self._steps = -1

    def _flush(self) -> None:
        for (mark, steps), group in groupby(self._samples, key=lambda sample: sample[2:]):
            led1, led2, _, _ = zip(*group, strict=True)
            if mark == wire.GOOD:
                if self._steps not in (None, steps):
                    self._events.append(LedStep(self.index))
                self._steps = steps
                swapped = self.identity is not None and self.identity.swapped
                self._events.append(Samples(self.index, *((led2, led1) if swapped else (led1, led2))))
            else:
                self._events.append(Gap(self.index, len(led1), CAUSES[mark]))
            self.index += len(led1)
        self._samples.clear()


def _read_identity(text: bytes) -> Identity:
    try:
        line = text.decode("ascii")
        match line.split(" ") if line.isprintable() else []:
            case [firmware, reason] if reason in NOTES:
                return Identity(firmware, note=NOTES[reason])
            case [firmware, serial, "0" | "1" as swapped, name, terms]:
                coefficients = tuple(map(float, terms.split(",")))
                if all(map(math.isfinite, coefficients)):
                    return Identity(firmware, serial, swapped == "1", name, coefficients)
    except ValueError:
        pass
    raise Fault("The probe's account of itself cannot be read: flash its firmware again.")
