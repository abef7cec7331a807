"""Encoder and decoder of the wire format. The probe, the host and the phone all import this file.

The probe sends 20-byte packets, the same over USB and Bluetooth: a kind, 16 bytes, and a CRC. Commands
are lines of text, because a byte 0x03 would stop MicroPython. See docs/engineer/wire-protocol.md.

The CRC is seeded with values that sample packets do not carry: the run (a random ID drawn at boot) and
the high bits of the sequence number. So after a reboot, or a loss long enough to wrap the low bits,
packets fail their CRC until a status packet resynchronises the receiver. They cannot be misplaced in time.

The code that the probe runs for each sample never allocates, and stays within 31-bit integers.
"""

import struct
import sys
from array import array

VERSION = 1
RATE_HZ = 75
FULL_SCALE = 0x3FFFF
BAUD = 115200
DEFAULT_CURRENT = 35  # Of an LED: 7 mA, in the chip's steps of 0.2 mA.

NAME_PREFIX = "oxitriage "
SERVICE_UUID = "b7a50001-6f78-4c1d-9a3e-75c0de5a7e02"
STREAM_UUID = "b7a50002-6f78-4c1d-9a3e-75c0de5a7e02"
COMMAND_UUID = "b7a50003-6f78-4c1d-9a3e-75c0de5a7e02"
GATE_UUID = "b7a50004-6f78-4c1d-9a3e-75c0de5a7e02"

PACKET_BYTES = 20
PACKET_SAMPLES = 3
LONGEST_LINE = 240  # The UART's input buffer holds 260 bytes.

# Kinds of packet. None of these bytes occurs in text, so boot messages are skipped at once.
SAMPLES = 0xF5
STATUS = 0xF6
COUNTERS = 0xF7
IDENTITY = 0xF8
REPLY = 0xF9

# A sample's mark. Only a good sample carries a measurement.
GOOD = 0
MISSING = 1
SETTLING = 2
ROOM_LIGHT = 3

# The sensor's condition.
OK = 0
STARTING = 1
RED_CHECK = 2
NO_SENSOR = 3
WRONG_PART = 4
BUS_FAULT = 5
SETTINGS_REFUSED = 6
WRONG_RATE = 7
BROWNOUT = 8

# A status packet's flags, and its battery level when there is no battery.
BATTERY_LOW = 1
WATCHDOG_RESET = 2
NO_BATTERY = 0xFF

# Why a probe has no settings, as its identity reports it.
BLANK = "blank"
DAMAGED = "damaged"
NEWER = "newer"

# A command's result.
DONE = 0
UNKNOWN_COMMAND = 1
BAD_VALUE = 2
NOT_STORED = 3

# version, run, next packet's number, condition, part ID, LED 1, LED 2, battery, flags, identity's revision.
# Every later version must keep this packet's size, seed and first two bytes, so that it is recognised.
STATUS_LAYOUT = "<BBIIBBBBBBB"
# samples lost in the chip, bus errors, sensor restarts, samples lost in the queue, send errors, rate_chz
COUNTERS_LAYOUT = "<BIHHIHH"
# revision, this part's index, the last part's index, text
IDENTITY_LAYOUT = "<BBBB13s"
# the command's tag, its result
REPLY_LAYOUT = "<BHB13s"

SEED = 0xB704CE  # With the polynomial below, this is OpenPGP's CRC-24.
_BODY_BYTES = 17
_PART_BYTES = 13


def _crc_table_entry(byte: int) -> int:
    value = byte << 16
    for _ in range(8):
        value = (value << 1) ^ (0x1864CFB if value & 0x800000 else 0)
    return value


_CRC_TABLE = array("i", [_crc_table_entry(byte) for byte in range(256)])


def crc(data: "bytes | bytearray | memoryview", seed: int = SEED) -> int:
    table = _CRC_TABLE
    for byte in data:
        seed = ((seed & 0xFFFF) << 8) ^ table[(seed >> 16) ^ byte]
    return seed


def samples_seed(run: int, number: int) -> int:
    return (run + (number >> 8)) & 0xFFFFFF


class PacketBuilder:
    """Builds packets in one reused buffer."""

    def __init__(self) -> None:
        self.packet = bytearray(PACKET_BYTES)
        self._body = memoryview(self.packet)[:_BODY_BYTES]

    def put_sample(self, position: int, led1: int, led2: int, mark: int, steps: int) -> None:
        """Five bytes: 18 bits from each LED, the mark, and the count of LED changes modulo 4."""
        packet = self.packet
        offset = 2 + 5 * position
        packet[offset] = led1 >> 10
        packet[offset + 1] = (led1 >> 2) & 0xFF
        packet[offset + 2] = (led1 & 3) << 6 | led2 >> 12
        packet[offset + 3] = (led2 >> 4) & 0xFF
        packet[offset + 4] = (led2 & 15) << 4 | mark << 2 | steps & 3

    def finish_samples(self, run: int, number: int) -> bytearray:
        self.packet[0] = SAMPLES
        self.packet[1] = number & 0xFF
        return self.finish(samples_seed(run, number))

    def finish(self, seed: int) -> bytearray:
        checksum = crc(self._body, seed)
        struct.pack_into(">BH", self.packet, _BODY_BYTES, checksum >> 16, checksum & 0xFFFF)
        return self.packet


def identity_parts(text: str) -> "list[bytes]":
    data = text.encode()
    return [data[offset : offset + _PART_BYTES] for offset in range(0, len(data), _PART_BYTES)]


def read_samples(packet: bytes) -> "list[tuple[int, int, int, int]]":
    """LED 1, LED 2, mark and LED changes, for each of a packet's samples."""
    words = [int.from_bytes(packet[offset : offset + 5], "big") for offset in range(2, _BODY_BYTES, 5)]
    return [(word >> 22, (word >> 4) & FULL_SCALE, (word >> 2) & 3, word & 3) for word in words]


class PacketFinder:
    """Finds packets in a byte stream with any chunking and any other data. Buffers under 20 bytes."""

    def __init__(self) -> None:
        self.rubbish_bytes = 0
        self.duplicates = 0
        self._run = -1
        self._next = 0
        self._unparsed = b""

    def feed(self, data: bytes) -> "list[tuple[bytes, int]]":
        """Each valid packet with its sequence number; for other kinds than samples, the next number."""
        data = self._unparsed + data
        found = []
        offset = 0
        while offset + PACKET_BYTES <= len(data):
            if SAMPLES <= data[offset] <= REPLY:
                packet = data[offset : offset + PACKET_BYTES]
                if self._accept(packet):
                    found.append((packet, self._next - (packet[0] == SAMPLES)))
                    offset += PACKET_BYTES
                    continue
                if self._is_duplicate(packet):
                    self.duplicates += 1
                    offset += PACKET_BYTES
                    continue
            self.rubbish_bytes += self._run >= 0  # Joining a stream in the middle is no fault.
            offset += 1
        self._unparsed = data[offset:]
        return found

    # The CRC of a whole packet, its own CRC included, is zero.
    def _accept(self, packet: bytes) -> bool:
        if packet[0] == STATUS:
            if crc(packet):
                return False
            run, number = struct.unpack_from(STATUS_LAYOUT, packet)[2:4]
            run &= 0xFFFFFF
            self._next = max(number, self._next) if run == self._run else number
            self._run = run
            return True
        if self._run < 0:
            return False
        if packet[0] != SAMPLES:
            return not crc(packet, self._run)
        number = self._full_number(packet)
        if crc(packet, samples_seed(self._run, number)):
            return False
        self._next = number + 1
        return True

    def _is_duplicate(self, packet: bytes) -> bool:
        return packet[0] == SAMPLES and not crc(
            packet, samples_seed(self._run, self._full_number(packet) - 256)
        )

    def _full_number(self, packet: bytes) -> int:
        return self._next + ((packet[1] - self._next) & 0xFF)


def command_line(tag: int, words: "list[str]") -> bytes:
    """The first newline ends any partial line. The # makes it a comment if the board is at its REPL."""
    text = " ".join([str(tag)] + words).encode()
    return b"\n#" + text + f"*{crc(text):06x}\n".encode()


class CommandFinder:
    """Parses bytes into commands. A line that is truncated, damaged or too long is dropped."""

    def __init__(self) -> None:
        self._line = bytearray(LONGEST_LINE)
        self._length = 0

    def take(self, byte: int) -> "tuple[int, list[str]] | None":
        """The tag and the words of the command that this byte completes, if any."""
        length = self._length
        if byte != 0x0A:
            if length < LONGEST_LINE and 0x20 <= byte < 0x7F:
                self._line[length] = byte
                self._length += 1
            else:
                self._length = LONGEST_LINE
            return None
        self._length = 0
        if not 8 < length < LONGEST_LINE:
            return None
        line = bytes(self._line[:length])
        text = line[1:-7]
        if line != b"#" + text + f"*{crc(text):06x}".encode():
            return None
        words = text.decode().split()
        if len(words) < 2 or not words[0].isdigit():
            return None
        return int(words[0]) & 0xFFFF, words[1:]


if sys.implementation.name == "micropython":  # The probe never receives packets, and needs the heap.
    del _crc_table_entry, PacketFinder, read_samples, command_line
