"""What a real board does and a careless simulator would hide, on each chip."""

import errno
import subprocess
from ctypes import sizeof

import pytest
from bleak import BleakClient

from oxitriage.errors import BadInput, Fault
from oxitriage.links.probe import connect
from oxitriage_probe import wire
from oxitriage_sim.bond_record import Record, ShortRecord
from oxitriage_sim.cpython import FIRMWARE
from oxitriage_sim.peripheral import ADDRESS
from oxitriage_sim.probe import VirtualProbe
from oxitriage_sim.processors import PROCESSORS
from tests import toolchain
from tests.firmware.rig import SAMPLE_S, Dial, Timeline, rig

each_board = pytest.mark.parametrize("board", PROCESSORS)
own_usb = pytest.mark.parametrize("board", ["esp32-c3", "esp32-s3"])


def flows(virtual, link="ble"):
    with connect(link, simulated=virtual) as probe:
        return Timeline(probe).run(2).flowing


@each_board
def test_a_phone_with_a_rotating_address_gets_samples_after_ten_resets_with_one_passkey(board):
    addresses = set()
    with VirtualProbe(Dial(), board=board) as virtual:
        for _ in range(11):
            assert flows(virtual)
            addresses.add(str(virtual.air.computer.device.random_address))
            virtual.board.reset()
        assert (virtual.air.computer.prompts, virtual.board.boots, len(addresses)) == (1, 11, 11)


def test_private_addresses_resolve_as_in_the_bluetooth_specifications_example():
    """Core specification, volume 3, part H, D.7, on MicroPython's own AES."""
    script = """
from oxitriage_probe.bonds import resolves
irk = bytes.fromhex("9b7d390aa610103405adc857a33402ec")
print(resolves(irk, bytes.fromhex("aafb0d948170")), resolves(irk, bytes.fromhex("abfb0d948170")))
"""
    printed = subprocess.check_output([toolchain.micropython(), "-c", script], cwd=FIRMWARE.parent, text=True)
    assert printed.split() == ["True", "False"]


@each_board
def test_bonds_survive_an_upgrade_from_micropython_1_23(board):
    assert (sizeof(ShortRecord), sizeof(Record), Record.irk.offset) == (80, 88, 41)
    with VirtualProbe(Dial(), board=board) as virtual:
        for version in ((1, 23, 0), (1, 23, 0), (1, 29, 0), (1, 29, 0)):
            virtual.board.micropython_version = version
            virtual.board.reset()
            assert flows(virtual)
        assert virtual.air.computer.prompts == 1


def test_of_the_four_phones_that_0_1_0_kept_the_newest_three_stay():
    keys = [f"{kind}:01{phone:02x}00000000c0:{'00' * 88}" for phone in range(4) for kind in (1, 2)]
    text = " ".join(["1 428913", *keys]).encode()
    with VirtualProbe(Dial()) as virtual:
        virtual.board.flash.files["bonds.a"] = text + b"*%06x" % wire.crc(text)
        virtual.run(1)
        kept = [virtual.board.ble.read_bond(1, 0, bytes([1, phone, 0, 0, 0, 0, 0xC0])) for phone in range(4)]
    assert [record is not None for record in kept] == [False, True, True, True]


def test_an_exception_in_the_bluetooth_handler_is_kept_and_the_next_phone_pairs():
    with VirtualProbe(Dial()) as virtual:
        virtual.air.peripheral.passkey_error = errno.EINVAL
        with pytest.raises(Fault, match="Could not connect"):
            flows(virtual)
        virtual.air.peripheral.passkey_error = None
        assert flows(virtual)
        assert virtual.board.boots == 1
        assert b"EINVAL" in virtual.board.flash.files["fault.txt"]


@pytest.mark.parametrize("serial", [None, "SIM-0001"])
def test_a_probe_that_the_computer_is_already_connected_to_is_found(serial):
    with VirtualProbe(Dial()) as virtual:
        assert flows(virtual)
        settings_app = BleakClient(ADDRESS, backend=virtual.air.computer.client_backend)
        virtual.air.loop.run_until_complete(settings_app.connect())
        with connect("ble", serial, virtual) as probe:
            assert Timeline(probe).run(2).flowing


@each_board
@pytest.mark.parametrize("link", ["serial", "ble"])
def test_each_board_streams_without_loss_and_has_its_light_and_battery(board, link):
    with rig(board=board, link=link, warm_up_s=7) as (virtual, timeline):
        assert (virtual.board.led, timeline.probe.status.battery_pct) == (True, 73)
    assert timeline.lost == {}
    assert timeline.worst_lateness_s < SAMPLE_S


@pytest.mark.parametrize(("board", "most_lost_s"), [("esp32-c3", 0), ("esp32-s3", 0.3)])
def test_a_usb_host_that_stops_reading_holds_the_loop_only_once(board, most_lost_s):
    with rig(board=board, link="ble") as (virtual, timeline), connect(simulated=virtual) as cabled:
        timeline.run(15)
        assert sum(timeline.lost.values()) * SAMPLE_S <= most_lost_s
        assert Timeline(cabled).run(4).flowing


@each_board
def test_a_board_left_at_its_prompt_is_restarted_and_never_sent_to_its_loader(board):
    with VirtualProbe(Dial(), board=board) as virtual:
        virtual.run(1)
        virtual.board.uart.give(b"\x03")
        assert flows(virtual, "serial")
        assert not virtual.board.in_loader


@own_usb
def test_a_board_whose_port_vanishes_in_sleep_sleeps_only_on_a_battery(board):
    with VirtualProbe(Dial(), board=board) as virtual:
        virtual.board.battery_v = 0
        virtual.run(305)
        assert not virtual.board.asleep
        virtual.board.battery_v = 3.9
        virtual.run(2)
        with pytest.raises(BadInput, match="reset button"):
            flows(virtual, "serial")


@each_board
def test_a_crash_at_boot_is_named_and_the_watchdog_tries_again(board):
    with VirtualProbe(Dial(), board=board) as virtual:
        virtual.board.radio_error = errno.ENOMEM
        virtual.board.reset()
        with pytest.raises(Fault, match=r"firmware has crashed \(.*ENOMEM\).*probe log"):
            flows(virtual, "serial")
        virtual.board.radio_error = None
        virtual.run(6)
        assert flows(virtual)


def test_a_crashed_board_can_be_stopped_for_flashing_under_real_micropython():
    with VirtualProbe(Dial(), micropython=toolchain.micropython()) as virtual:
        virtual.board.radio_error = errno.ENOMEM
        virtual.board.reset()
        virtual.run(2)
        assert b"radio.py" in virtual.board.flash.files["fault.txt"]
        virtual.board.uart.give(b"\x03")
        virtual.run(60)
        assert virtual.board.boots == 1
