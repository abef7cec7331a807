"""The shipped firmware, over bumble's virtual radio, to real bleak."""

import asyncio
import errno
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from bleak import BleakClient
from bleak.exc import (
    BleakBluetoothNotAvailableError,
    BleakBluetoothNotAvailableReason,
    BleakError,
    BleakGATTProtocolError,
)
from bumble.pairing import PairingDelegate

from oxitriage.errors import BadInput, Fault
from oxitriage.links.events import Gap, Interrupted
from oxitriage.links.probe import connect
from oxitriage_probe import VERSION, wire
from oxitriage_sim.peripheral import ADDRESS
from oxitriage_sim.probe import Commissioning, VirtualProbe
from tests import toolchain
from tests.firmware.rig import SAMPLE_S, Dial, Timeline, rig

PASSKEY = Commissioning().passkey
STORE = wire.command_line(1, ["store", "KLA-7", "090210", "1", "ours", "110.0,-25.0"])


def on_air(virtual, computer, action):
    """Connect with plain bleak, and run `action(client)`."""

    async def visit():
        async with BleakClient(ADDRESS, backend=computer.client_backend, timeout=2) as client:
            return await action(client)

    return virtual.air.loop.run_until_complete(visit())


def listen(virtual, seconds=2):
    with connect("ble", simulated=virtual) as probe:
        return Timeline(probe).run(seconds)


def test_virtual_time_does_not_depend_on_how_coarse_the_computers_clock_is(monkeypatch):
    monkeypatch.setattr(time, "get_clock_info", lambda _: SimpleNamespace(resolution=0.0156))
    with VirtualProbe(Dial()) as virtual:
        virtual.air.run(0.31)  # The board boots at 0.3 s.
        assert virtual.now_s >= 0.31


@pytest.mark.parametrize("mtu", [23, 62, 63, 247])
def test_the_stream_is_whole_at_any_mtu(mtu):
    with rig(link="ble", before=lambda virtual: setattr(virtual.air.computer, "mtu", mtu)) as (_, timeline):
        assert timeline.probe.status.counters.rubbish_bytes == 0
    assert timeline.lost == {}
    assert timeline.worst_lateness_s < SAMPLE_S


def test_a_reconnection_with_another_handle_and_a_smaller_mtu_cuts_no_packet():
    with rig(link="ble") as (virtual, timeline):
        virtual.air.computer.mtu = 23
        virtual.air.drop_link()
        counters = timeline.run(5).probe.status.counters
        assert virtual.air.computer.prompts == 1
    assert counters.rubbish_bytes == counters.restarts == 0
    assert [gap.cause for gap in timeline.only(Gap)].count("link") == 1
    assert timeline.flowing
    assert timeline.worst_lateness_s < SAMPLE_S


@pytest.mark.parametrize("away_s", [0.1, 3, 256 / 25, 25])
def test_it_reconnects_by_itself_with_the_gap_placed_exactly(away_s):
    with rig(link="ble") as (virtual, timeline):
        virtual.air.drop_link(away_s)
        timeline.run(away_s + 4)
    assert away_s < timeline.lost["link"] * SAMPLE_S < away_s + 2
    assert len(timeline.only(Interrupted)) == (away_s > 1)  # Reconnecting takes 1.3 s of the 1.5 s allowed.
    assert timeline.worst_lateness_s < SAMPLE_S


def test_a_link_that_drops_at_any_moment_of_connecting_comes_back():
    with rig(link="ble") as (virtual, timeline):
        for after_ms in range(500, 1100, 30):
            virtual.air.drop_link(0.1)
            virtual.air.loop.call_later(0.1 + after_ms / 1000, virtual.air.drop_link, 0.1)
            assert timeline.run(13).flowing
        assert virtual.air.computer.prompts == 1
    assert timeline.worst_lateness_s < SAMPLE_S


@pytest.mark.parametrize("at_s", [1.5, 1.8, 2.1, 2.4, 2.7])
def test_a_link_that_drops_during_the_first_pairing_is_tried_again(at_s):
    with VirtualProbe(Dial()) as virtual:
        virtual.air.loop.call_at(at_s, virtual.air.drop_link)
        assert listen(virtual, 5).flowing
        assert not virtual.air.errors


def test_losses_repeats_and_delays_in_the_air_are_the_links_and_not_the_sensors():
    def bad_air(virtual):
        vars(virtual.air.medium).update(loss=0.2, duplication=0.1, jitter_s=0.4)
        virtual.air.computer.mtu = 23

    with rig(link="ble", before=bad_air, warm_up_s=30) as (_, timeline):
        counters = timeline.probe.status.counters
    assert set(timeline.lost) == {"link"}
    assert counters.link_lost == pytest.approx(0.2 * timeline.end, rel=0.25)
    assert counters.duplicates > 0
    assert counters.chip_lost == counters.queue_lost == 0
    assert timeline.worst_lateness_s < SAMPLE_S


@pytest.mark.parametrize("error", [errno.ENOMEM, -128])
@pytest.mark.parametrize(("jammed_s", "overflows"), [(2, False), (5.5, True)])
def test_sampling_goes_on_while_notifications_fail(error, jammed_s, overflows):
    with rig(link="ble") as (virtual, timeline):
        virtual.air.peripheral.notify_error = error
        timeline.run(jammed_s)
        virtual.air.peripheral.notify_error = None
        counters = timeline.run(2).probe.status.counters
    assert counters.send_errors > 0
    assert counters.chip_lost == 0
    assert counters.queue_lost == counters.link_lost == timeline.lost.get("link", 0)
    assert (counters.queue_lost > 0) == overflows
    assert timeline.worst_lateness_s < SAMPLE_S


def test_the_standard_services_give_the_battery_and_the_label():
    async def read_all(client):
        return [bytes(await client.read_gatt_char(short)) for short in ("2a19", "2a24", "2a25", "2a26")]

    with VirtualProbe(Dial()) as virtual:
        virtual.run(2)
        found = on_air(virtual, virtual.air.computer, read_all)
    assert found == [bytes([73]), b"oxitriage probe", b"SIM-0001", VERSION.encode()]


def test_a_probe_is_chosen_by_the_serial_number_on_its_label():
    with VirtualProbe(Dial()) as virtual:
        other = virtual.air.add_computer(None).device
        virtual.run(1)
        _, data, response = virtual.board.ble.advertisement
        advertising = other.start_advertising(
            advertising_interval_min=100,
            advertising_interval_max=100,
            advertising_data=data,
            scan_response_data=response[:-1] + b"2",
        )
        virtual.air.loop.run_until_complete(advertising)
        with pytest.raises(BadInput, match="SIM-0001, SIM-0002"), connect("ble", simulated=virtual):
            pass
        with pytest.raises(BadInput, match="SIM-9 was not found"), connect("ble", "SIM-9", virtual):
            pass
        with connect("ble", "sim-0001", virtual) as probe:
            assert probe.identity.serial == "SIM-0001"


def test_a_probe_with_no_passkey_of_its_own_stays_off_the_air_until_it_has_one():
    with VirtualProbe(Dial(), commissioning=None) as virtual:
        with pytest.raises(BadInput, match="commissioned"):
            listen(virtual)
        with connect(simulated=virtual) as probe:
            probe.commission(serial="A-1", passkey=42, swapped=False, curve_name="c", coefficients=(110, -25))
        virtual.air.computer.typed_passkey = 42
        assert listen(virtual).flowing


@pytest.mark.parametrize("typed", [PASSKEY + 1, None], ids=["wrong", "cancelled"])
def test_without_the_passkey_the_user_is_asked_once_and_told(typed):
    with VirtualProbe(Dial()) as virtual:
        virtual.air.computer.typed_passkey = typed
        with pytest.raises(BadInput, match="passkey on its label"):
            listen(virtual)
        assert virtual.air.computer.prompts == 1
        virtual.air.computer.typed_passkey = PASSKEY
        assert listen(virtual).flowing


@pytest.mark.parametrize("just_works", [False, True], ids=["unpaired", "paired with no passkey"])
def test_a_central_that_has_not_proved_the_passkey_gets_no_samples_and_changes_nothing(just_works):
    received = []

    async def try_everything(client):
        if just_works:
            await client.pair()
        await client.start_notify(wire.STREAM_UUID, lambda _, data: received.append(data))
        with pytest.raises(BleakGATTProtocolError):
            await client.read_gatt_char(wire.GATE_UUID)
        with pytest.raises(BleakGATTProtocolError):
            await client.write_gatt_char(wire.COMMAND_UUID, STORE, response=True)
        await asyncio.sleep(55)
        assert client.is_connected
        await asyncio.sleep(10)
        assert not client.is_connected  # A stranger must not block the health worker.

    with VirtualProbe(Dial()) as virtual:
        stranger = virtual.air.add_computer(None)
        stranger.io_capability = PairingDelegate.IoCapability.NO_OUTPUT_NO_INPUT
        virtual.run(1)
        before = dict(virtual.board.flash.files)
        on_air(virtual, stranger, try_everything)
        assert received == []
        assert listen(virtual).flowing
        assert virtual.board.flash.files["settings.a"] == before["settings.a"]
        assert virtual.board.flash.files["bonds.a"].count(b" 1:") == 1


def test_a_stranger_gets_nothing_that_was_queued_for_the_phone_before():
    received = []

    async def subscribe(client):
        await client.start_notify(wire.STREAM_UUID, lambda _, data: received.append(data))
        await asyncio.sleep(2)

    with VirtualProbe(Dial()) as virtual:
        with connect("ble", simulated=virtual):
            virtual.air.peripheral.notify_error = errno.ENOMEM
            virtual.run(1)
        virtual.air.peripheral.notify_error = None
        on_air(virtual, virtual.air.add_computer(None), subscribe)
    assert received == []


def test_wrong_passkeys_earn_growing_pauses():
    async def pair(client):
        await client.pair()

    with VirtualProbe(Dial()) as virtual:
        wrong_passkey = virtual.air.add_computer(PASSKEY + 1)
        while not virtual.board.asleep:
            with suppress(BleakError, TimeoutError):
                on_air(virtual, wrong_passkey, pair)
        assert 3 < wrong_passkey.prompts < 10


def test_a_failed_attempt_to_pair_again_does_not_cost_the_bond():
    async def pair(client):
        with pytest.raises(BleakError):
            await client.pair()

    with VirtualProbe(Dial()) as virtual:
        computer = virtual.air.computer
        listen(virtual)
        bond, computer.keys.all_keys, computer.typed_passkey = computer.keys.all_keys, {}, None
        on_air(virtual, computer, pair)
        computer.keys.all_keys = bond
        assert listen(virtual).flowing


def cut_short(*names):
    return lambda virtual: virtual.board.flash.files.update(
        {n: virtual.board.flash.files[n][:50] for n in names}
    )


@pytest.mark.parametrize(
    ("fault", "prompts"),
    [
        pytest.param(lambda virtual: None, 1, id="nothing"),
        pytest.param(cut_short("bonds.a"), 1, id="one copy cut short"),
        pytest.param(cut_short("bonds.a", "bonds.b"), 2, id="both cut short"),
        pytest.param(lambda v: [v.board.flash.files.pop(f"bonds.{c}") for c in "ab"], 2, id="missing"),
        pytest.param(lambda virtual: virtual.air.computer.keys.all_keys.clear(), 2, id="wiped on the host"),
    ],
)
def test_after_a_reboot_it_reconnects_or_asks_to_pair_again(fault, prompts):
    with rig(link="ble") as (virtual, timeline):
        fault(virtual)
        virtual.board.reset()
        assert timeline.run(6).flowing
        assert virtual.air.computer.prompts == prompts
        assert timeline.probe.status.counters.restarts == 1
    assert timeline.worst_lateness_s < 0.2


def test_a_refusal_to_pair_again_ends_the_stream_with_the_reason():
    with rig(link="ble") as (virtual, timeline):
        virtual.air.computer.keys.all_keys.clear()
        virtual.air.computer.typed_passkey = None
        virtual.air.drop_link()
        with pytest.raises(BadInput, match="passkey"):
            timeline.run(10)


def test_a_probe_that_stays_away_is_a_fault():
    with rig(link="ble") as (virtual, timeline):
        virtual.board.power_off()
        with pytest.raises(Fault, match="not answered"):
            timeline.run(40)


def test_a_new_passkey_ends_old_bonds_and_the_present_connection():
    with rig(link="ble") as (virtual, timeline):
        timeline.probe.commission(
            serial="SIM-0001", passkey=1, swapped=False, curve_name="c", coefficients=(9, -1)
        )
        with pytest.raises(BadInput, match="passkey"):
            timeline.run(10)
        virtual.board.reset()
        virtual.air.computer.typed_passkey = 1
        assert listen(virtual).flowing


def test_a_new_serial_number_is_followed_across_a_reconnection():
    with rig(link="ble") as (virtual, timeline):
        timeline.probe.commission(
            serial="B-2", passkey=None, swapped=False, curve_name="c", coefficients=(9, -1)
        )
        virtual.air.drop_link()
        assert timeline.run(5).only(Interrupted)
        assert timeline.probe.status.uptime_s > virtual.now_s - 2


def test_the_last_three_phones_stay_paired():
    async def enter(client):
        await client.pair()
        await client.read_gatt_char(wire.GATE_UUID)
        await asyncio.sleep(0.1)

    with VirtualProbe(Dial()) as virtual:
        phones = [virtual.air.add_computer(PASSKEY) for _ in range(4)]
        for phone in phones:
            on_air(virtual, phone, enter)
        virtual.board.reset()
        for phone in phones[1:]:
            on_air(virtual, phone, enter)
        assert [phone.prompts for phone in phones] == [1] * 4
        with pytest.raises(BleakGATTProtocolError):
            on_air(virtual, phones[0], enter)


def test_a_write_longer_than_the_buffer_is_not_carried_out_in_part():
    async def write(client, data):
        await client.pair()
        await client.write_gatt_char(wire.COMMAND_UUID, data, response=True)
        await asyncio.sleep(0.5)
        return bytes(await client.read_gatt_char("2a25"))

    with VirtualProbe(Dial()) as virtual:
        too_long = b"\n" * (wire.LONGEST_LINE + 4 - len(STORE)) + STORE
        assert on_air(virtual, virtual.air.computer, lambda client: write(client, too_long)) == b"SIM-0001"
        virtual.air.computer.keys.all_keys.clear()
        assert on_air(virtual, virtual.air.computer, lambda client: write(client, STORE)) == b"KLA-7"


def test_version_1_bonds_open():
    with VirtualProbe(Dial()) as virtual:
        virtual.board.micropython_version = (1, 23, 0)  # Its records are of that version's size.
        virtual.board.flash.files["bonds.a"] = (
            Path(__file__).parents[2] / "fixtures/probe-bonds-v1.txt"
        ).read_bytes()
        virtual.run(1)
        assert virtual.board.ble.raise_event(29, 1, 0, None)[:16] == bytes(range(16))


def test_pairing_and_bonds_work_under_real_micropython():
    with rig(link="ble", micropython=toolchain.micropython()) as (virtual, timeline):
        virtual.board.reset()
        assert timeline.run(5).flowing
        assert virtual.air.computer.prompts == 1


@pytest.mark.parametrize(
    "error",
    [
        BleakBluetoothNotAvailableError("It is turned off.", BleakBluetoothNotAvailableReason.POWERED_OFF),
        FileNotFoundError("no system bus"),
    ],
)
def test_a_computer_with_no_bluetooth_is_told_so(monkeypatch, error):
    async def start(self):
        raise error

    with VirtualProbe(Dial()) as virtual:
        monkeypatch.setattr(virtual.air.computer.scanner_backend, "start", start)
        with pytest.raises(BadInput, match=f"Bluetooth cannot be used.*{error.args[0].rstrip('.')}"):
            listen(virtual)
