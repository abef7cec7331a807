"""Builds packets directly, including ones that working firmware would never send."""

import struct

from oxitriage_probe import wire


class Sender:
    def __init__(self, run=0x123456, number=0):
        self.run = run
        self.number = number

    def packet(self, layout, *fields):
        builder = wire.PacketBuilder()
        struct.pack_into(layout, builder.packet, 0, *fields)
        return bytes(builder.finish(wire.SEED if fields[0] == wire.STATUS else self.run))

    def status(self, version=wire.VERSION):
        return self.packet(
            wire.STATUS_LAYOUT, wire.STATUS, version, self.run, self.number, 0, 0x15, 35, 35, 80, 0, 0
        )

    def greeting(self, text="0.1.0 T-1 0 line 110,-25"):
        parts = wire.identity_parts(text)
        return self.status() + b"".join(
            self.packet(wire.IDENTITY_LAYOUT, wire.IDENTITY, 0, index, len(parts) - 1, part)
            for index, part in enumerate(parts)
        )

    def samples(self, three=None):
        """By default each sample's red is its own index."""
        builder = wire.PacketBuilder()
        for position, sample in enumerate(
            three or [((3 * self.number + n) % 2**18, 7, 0, 0) for n in range(3)]
        ):
            builder.put_sample(position, *sample)
        self.number += 1
        return bytes(builder.finish_samples(self.run, self.number - 1))
