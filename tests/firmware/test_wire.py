"""Round trips through the wire codec."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxitriage_probe import wire
from tests.firmware.packets import Sender

counts = st.integers(0, wire.FULL_SCALE)
samples = st.tuples(counts, counts, st.integers(0, 3), st.integers(0, 3))
# Random bytes, mixed with the first bytes of real packets.
rubbish = st.lists(st.binary(max_size=30) | st.sampled_from([b"\xf5", b"\xf6\x01", b"\xf8", b"\xf9"])).map(
    b"".join
)


def test_the_crc_matches_openpgps_check_value():
    assert wire.crc(b"123456789") == 0x21CF02


@given(st.lists(samples, min_size=3, max_size=3), st.integers(0, 2**24 - 1), st.integers(0, 2**30))
def test_samples_come_back_with_all_18_bits_and_their_full_number(triple, run, number):
    sender = Sender(run, number)
    _, (packet, found) = wire.PacketFinder().feed(sender.status() + sender.samples(triple))
    assert (len(packet), found, wire.read_samples(packet)) == (20, number, triple)


@given(st.lists(rubbish, min_size=1, max_size=6), st.integers(1, 50))
def test_every_packet_is_found_after_any_rubbish_however_it_is_cut(between, size):
    sender, finder = Sender(), wire.PacketFinder()
    data = b"".join(
        junk + (sender.samples() if index else sender.status()) for index, junk in enumerate(between)
    )
    found = [
        packet for index in range(0, len(data), size) for packet in finder.feed(data[index : index + size])
    ]
    assert [number for _, number in found[1:]] == list(range(len(between) - 1))
    assert finder.rubbish_bytes == sum(map(len, between[1:]))


def test_no_flipped_bit_gets_through():
    for bit in range(160):
        sender = Sender()
        status, packet = sender.status(), bytearray(sender.samples())
        packet[bit // 8] ^= 1 << bit % 8
        found = wire.PacketFinder().feed(status + packet + sender.samples())
        assert [number for _, number in found[1:]] == [1]


words = st.lists(st.text("abc012.,-*#", min_size=1, max_size=20), min_size=1, max_size=6)


def commands_in(data):
    finder = wire.CommandFinder()
    return [command for byte in data if (command := finder.take(byte))]


@given(st.binary(max_size=600), st.integers(0, 0xFFFF), words)
def test_a_command_is_found_after_any_rubbish(junk, tag, words):
    line = wire.command_line(tag, words)
    assert b"\x03" not in line
    assert commands_in(junk + line) == [(tag, words)]


@given(words, st.data())
def test_a_command_with_anything_missing_is_no_command(words, data):
    line = wire.command_line(7, words)
    start = data.draw(st.integers(1, len(line) - 2))
    end = data.draw(st.integers(start + 1, len(line) - 1))
    assert commands_in(line[:start] + line[end:]) == []


@pytest.mark.parametrize("text", [b"", b"7", b"seven hello", b" "])
def test_a_line_with_a_valid_crc_but_no_command_is_ignored(text):
    assert commands_in(b"#%s*%06x\n" % (text, wire.crc(text))) == []
