"""Settings are stored atomically, despite power cuts and damaged commands."""

from pathlib import Path

import pytest

from oxitriage.errors import BadInput, Fault
from oxitriage.links.events import Identity
from oxitriage.links.probe import connect
from oxitriage_probe import VERSION, wire
from oxitriage_sim.probe import Commissioning, VirtualProbe
from tests.firmware.rig import Dial, rig

FIXTURES = Path(__file__).parent.parent / "fixtures"
NEW = {"serial": "KLA-7", "passkey": 90210, "swapped": True, "curve_name": "ours", "coefficients": (110, -25)}
STORE = wire.command_line(1, ["store", "KLA-7", "090210", "1", "ours", "110.0,-25.0"])
NEW_IDENTITY = Identity(VERSION, "KLA-7", True, "ours", (110, -25))
OLD_IDENTITY = Identity(VERSION, "SIM-0001", False, "an6845", Commissioning().coefficients)


def identity_after_reboot(virtual):
    virtual.board.reset()
    with connect(simulated=virtual) as probe:
        return probe.identity


def with_crc(text):
    return text + b"*%06x" % wire.crc(text)


@pytest.mark.parametrize("link", ["serial", "ble"])
def test_settings_survive_a_reboot_and_the_passkey_is_never_sent(link):
    with rig(link=link) as (virtual, timeline):
        sent = bytearray()
        virtual.board.uart.noise = lambda data: sent.extend(data) or data  # Every packet goes to both links.
        assert timeline.probe.commission(**NEW) == NEW_IDENTITY
        assert identity_after_reboot(virtual) == NEW_IDENTITY
    payload = b"".join(packet[4:17] for packet, _ in wire.PacketFinder().feed(bytes(sent)))
    assert b"KLA-7" in payload
    assert b"90210" not in sent + payload


def test_a_curve_can_change_while_the_passkey_stays():
    with rig() as (virtual, timeline):
        timeline.probe.commission(**NEW | {"passkey": None})
        assert b" 428913 " in virtual.board.flash.files["settings.a"]
    with rig(commissioning=None) as (_, timeline), pytest.raises(BadInput, match="no passkey yet"):
        timeline.probe.commission(**NEW | {"passkey": None})


def test_the_longest_settings_fit_a_command_and_keep_every_digit():
    terms = (-1.2345678901234567e-05,) * 4
    longest = NEW | {"serial": "X" * 12, "curve_name": "c" * 32, "coefficients": terms}
    with rig(link="ble") as (_, timeline):
        assert timeline.probe.commission(**longest).coefficients == terms


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"serial": "kla 7"}, "serial number"),
        ({"serial": ""}, "serial number"),
        ({"passkey": 1_000_000}, "six digits"),
        ({"passkey": -1}, "six digits"),
        ({"curve_name": "a\x03b"}, "curve's name"),
        ({"coefficients": (1,)}, "coefficients"),
        ({"coefficients": (110, float("nan"))}, "coefficients"),
    ],
)
def test_a_bad_value_is_named_before_anything_is_sent(change, words):
    with rig(warm_up_s=0) as (_, timeline), pytest.raises(BadInput, match=words):
        timeline.probe.commission(**NEW | change)


@pytest.mark.parametrize(
    "line",
    [
        STORE[:-12] + b"\n",
        STORE.replace(b"110.0", b"119.0"),
        STORE[:20] + b"x" * 300 + STORE[20:],
        wire.command_line(1, ["store", "KLA-7", "090210", "1", "ours", "110.0," + "0" * 300]),
        wire.command_line(1, ["store", "KLA-7", "90210", "1", "ours", "110.0,-25.0"]),
        wire.command_line(1, ["store", "KLA-7", "090210", "1", "ours"]),
    ],
    ids=["cut", "damaged", "padded", "longer than the buffer", "bad value", "a value short"],
)
def test_a_broken_command_changes_nothing_and_the_next_one_works(line):
    with rig() as (virtual, timeline):
        before = dict(virtual.board.flash.files)
        virtual.board.uart.give(line)
        timeline.run(1)
        assert virtual.board.flash.files == before
        assert timeline.probe.commission(**NEW) == NEW_IDENTITY


@pytest.mark.parametrize("torn", [None, "settings.a", "settings.b"])
def test_a_power_cut_at_any_byte_leaves_the_old_settings_or_the_new(torn):
    seen = []
    for written in range(0, 90, 3):
        with VirtualProbe(Dial()) as virtual:
            if torn:  # An earlier power cut left this copy incomplete.
                virtual.board.flash.files[torn] = virtual.board.flash.files[torn][:20]
            virtual.run(0.4)
            virtual.board.flash.cut_after = written
            virtual.board.uart.give(STORE)
            virtual.run(0.1)
            virtual.board.flash.cut_after = None
            seen.append(identity_after_reboot(virtual))
    old = seen.count(OLD_IDENTITY)
    assert 0 < old < len(seen)
    assert seen[old:] == [NEW_IDENTITY] * (len(seen) - old)


def test_flash_that_cannot_be_written_is_reported_and_the_old_settings_are_kept():
    with rig() as (virtual, timeline):
        virtual.board.flash.full = True
        with pytest.raises(Fault, match="could not write"):
            timeline.probe.commission(**NEW)
        assert identity_after_reboot(virtual) == OLD_IDENTITY


@pytest.mark.parametrize(
    ("record", "words"),
    [
        (with_crc(b"2 KLA-7 090210 anything"), "newer firmware"),
        (with_crc(b"1 KLA-7 090210"), "damaged"),
        (b"\xff" * 64, "damaged"),
        (b"", "damaged"),
    ],
)
def test_settings_that_cannot_be_used_give_no_curve_and_say_why(record, words):
    with VirtualProbe(Dial()) as virtual:
        virtual.board.flash.files |= {"settings.a": record, "settings.b": record}
        identity = identity_after_reboot(virtual)
        assert not identity.commissioned
        assert words in identity.note
        assert virtual.board.ble.advertisement is None


def test_version_1_settings_open():
    with VirtualProbe(Dial(), commissioning=None) as virtual:
        virtual.board.flash.files["settings.a"] = (FIXTURES / "probe-settings-v1.txt").read_bytes()
        assert identity_after_reboot(virtual) == NEW_IDENTITY
