"""Status, counters, identity and reply packets."""

import struct

from . import VERSION, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .battery import Battery
    from .outbox import Outbox
    from .radio import Radio
    from .sampler import Sampler
    from .settings import Settings


class Reports:
    def __init__(
        self, outbox: "Outbox", sampler: "Sampler", radio: "Radio", battery: "Battery", flags: int
    ) -> None:
        self.revision = 0
        self._outbox = outbox
        self._sampler = sampler
        self._radio = radio
        self._battery = battery
        self._flags = flags
        self._builder = wire.PacketBuilder()

    def status(self) -> None:
        outbox, sampler, builder = self._outbox, self._sampler, self._builder
        struct.pack_into(
            wire.STATUS_LAYOUT,
            builder.packet,
            0,
            wire.STATUS,
            wire.VERSION,
            outbox.run,
            outbox.number,
            sampler.condition,
            sampler.chip.part_id,
            sampler.leds.led1,
            sampler.leds.led2,
            self._battery.pct,
            self._flags | (wire.BATTERY_LOW if self._battery.low else 0),
            self.revision & 0xFF,
        )
        outbox.add(builder.finish(wire.SEED))
        struct.pack_into(
            wire.COUNTERS_LAYOUT,
            builder.packet,
            0,
            wire.COUNTERS,
            sampler.lost,
            min(sampler.bus_errors, 0xFFFF),
            min(sampler.restarts, 0xFFFF),
            outbox.lost,
            min(self._radio.send_errors, 0xFFFF),
            sampler.clock.rate_chz,
        )
        outbox.add(builder.finish(outbox.run))

    def identity(self, settings: "Settings | str") -> None:
        """Send all settings but the passkey. A status goes first, since it carries the CRC's seed."""
        self.status()
        parts = wire.identity_parts(
            VERSION + " " + (settings if isinstance(settings, str) else settings.public)
        )
        for index, part in enumerate(parts):
            self._send(wire.IDENTITY_LAYOUT, wire.IDENTITY, self.revision & 0xFF, index, len(parts) - 1, part)

    def reply(self, tag: int, result: int) -> None:
        self._send(wire.REPLY_LAYOUT, wire.REPLY, tag, result, b"")

    def _send(self, layout: str, *fields: "int | bytes") -> None:
        struct.pack_into(layout, self._builder.packet, 0, *fields)
        self._outbox.add(self._builder.finish(self._outbox.run))
