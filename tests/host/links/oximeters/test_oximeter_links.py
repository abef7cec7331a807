"""Other makers' oximeters from the command line: through pyserial, and through bleak over bumble's radio."""

import asyncio
import json
import os
import threading
import tty
from functools import partial

import bleak
import numpy as np
import pytest
from bumble.core import UUID, AdvertisingData
from bumble.gatt import Characteristic, Service
from bumble.profiles.device_information_service import DeviceInformationService

from oxitriage.errors import Fault
from oxitriage.links.oximeters import bci as bci_protocol
from oxitriage.links.oximeters import plx as plx_protocol
from oxitriage.links.oximeters.connection import WaveformConnection
from oxitriage.links.oximeters.nonin import NoninDecoder
from oxitriage.measuring.meter import Meter
from oxitriage_models import default_pack
from oxitriage_sim.child import VirtualChild
from oxitriage_sim.medium import Transceiver
from oxitriage_sim.probe import VirtualProbe
from tests.host.links.oximeters.other_makers import bci, nonin, plx, real_pleth


@pytest.fixture
def child(tmp_path):
    answers = default_pack().all_clear(age_days=400, temp_c=37, muac_mm=140, breaths_per_min=30)
    (path := tmp_path / "child.json").write_text(json.dumps(answers))
    return path


def test_a_nonin_in_another_format_is_asked_for_format_2_and_its_spo2_decides(cli, child):
    pleth, pulse = real_pleth(75, 255, seconds=25)
    ours, theirs = os.openpty()
    tty.setraw(theirs)

    def oximeter():
        if os.read(ours, 6) == bytes.fromhex("02 70 02 02 02 03"):
            os.write(ours, b"\x06" + nonin(pleth, spo2=86, pulse=pulse))

    threading.Thread(target=oximeter, daemon=True).start()
    outcome = cli("assess", child, "--oximeter", "nonin", "--port", os.ttyname(theirs), "--json")
    os.close(ours), os.close(theirs)
    assert outcome.json["action"] == "refer"
    assert "SpO2 86%" in outcome.out
    assert "Nonin (format 2)" in outcome.out


class ScriptedTransport:
    """A scripted transport with a virtual clock, which gives one chunk every third of a second."""

    name = "a script"

    def __init__(self, chunks):
        self.chunks, self.reads = iter(chunks), 0

    def read(self):
        self.reads += 1
        return [("", next(self.chunks, b""))]

    def now_s(self):
        return self.reads / 3

    def identify(self, device):
        return device


def test_a_silence_clears_the_numbers_becomes_a_gap_and_at_last_a_fault():
    pleth, pulse = real_pleth(75, 255)
    packets = [nonin(pleth[at : at + 25], pulse=pulse) for at in range(0, len(pleth), 25)]
    packets[45:60] = [b""] * 15
    oximeter = WaveformConnection(ScriptedTransport(packets), NoninDecoder(), "Nonin")
    meter, shown = Meter(oximeter.device), {}
    while oximeter.now_s() < 30:
        meter.feed(oximeter.read())
        shown[oximeter.now_s()] = meter.now().spo2_pct
    assert (shown[14], shown[17], shown[30]) == (93, None, 93)
    assert np.isnan(meter.readings.spo2_pct[16:20]).all()
    assert len(meter.readings) == 30
    with pytest.raises(Fault, match="nothing for 30 s"):
        list(iter(oximeter.read, None))


def test_a_port_that_speaks_something_else_is_a_fault():
    with pytest.raises(Fault, match="Nothing in Nonin"):
        WaveformConnection(ScriptedTransport([bci([50] * 33)] * 99), NoninDecoder(), "Nonin")


@pytest.fixture
def switch_on(monkeypatch):
    """Adds an oximeter to the simulated radio, which replaces this computer's Bluetooth and clock."""
    with VirtualProbe(VirtualChild(), commissioning=None) as room:
        air, tasks = room.air, []
        monkeypatch.setattr(
            bleak, "get_platform_scanner_backend_type", lambda: (air.computer.scanner_backend, "bumble")
        )
        monkeypatch.setattr(
            bleak, "get_platform_client_backend_type", lambda: (air.computer.client_backend, "bumble")
        )
        monkeypatch.setattr(asyncio, "Runner", partial(asyncio.Runner, loop_factory=lambda: air.loop))

        async def start(name, service_uuid, uuid, values, every_s, *, advertise=True, hang_up=False):
            device = Transceiver(air.medium, f"D0:00:00:00:00:0{len(tasks)}").device
            indicates = uuid == plx_protocol.SPOT_CHECK_UUID
            properties = Characteristic.Properties.INDICATE if indicates else Characteristic.Properties.NOTIFY
            data = Characteristic(uuid, properties, Characteristic.READABLE, b"")
            device.add_services(
                [Service(service_uuid, [data]), DeviceInformationService("Acme", "OX-1", f"N{len(tasks)}")]
            )
            subscribed = asyncio.Event()
            data.on("subscription", lambda *_: subscribed.set())

            async def send():
                await subscribed.wait()
                for value in values:
                    await asyncio.sleep(every_s)
                    await (device.indicate_subscribers if indicates else device.notify_subscribers)(
                        data, value
                    )
                for connection in list(device.connections.values()) * hang_up:
                    await connection.disconnect()

            fields = [(AdvertisingData.COMPLETE_LOCAL_NAME, name.encode())]
            fields += [
                (AdvertisingData.COMPLETE_LIST_OF_128_BIT_SERVICE_CLASS_UUIDS, bytes(UUID(service_uuid)))
            ] * advertise
            await device.power_on()
            await device.start_advertising(advertising_data=bytes(AdvertisingData(fields)))
            tasks.append(asyncio.create_task(send()))

        yield lambda *args, **options: air.loop.run_until_complete(start(*args, **options))


RUNNING = plx_protocol.SERVICE_UUID, plx_protocol.CONTINUOUS_UUID


def test_a_berrymed_is_found_by_name_recorded_and_replayed(cli, switch_on, tmp_path):
    pleth, pulse = real_pleth(100, 100)
    data = bci(pleth, spo2=91, pulse=pulse)
    notifications = [data[at : at + 20] for at in range(0, len(data), 20)]
    switch_on(
        "BerryMed", bci_protocol.SERVICE_UUID, bci_protocol.DATA_UUID, notifications, 0.04, advertise=False
    )
    live = cli("record", tmp_path / "berry.oxi", "--oximeter", "bci", "--seconds", 20, "--json").json
    again = cli("analyze", tmp_path / "berry.oxi", "--json", "--plot", tmp_path / "berry.svg").json
    assert (live["spo2_pct"], live["device"]["model"], live["device"]["serial"]) == (
        91,
        "BerryMed/BCI (Acme OX-1)",
        "N0",
    )
    assert [again[name] for name in ("spo2_pct", "pulse_bpm", "device")] == [
        91,
        live["pulse_bpm"],
        live["device"],
    ]


def test_the_pulse_oximeter_service_is_recorded_and_replayed(cli, switch_on, tmp_path):
    switch_on("Ox", *RUNNING, [plx(95)] * 30, 1)
    live = cli("record", tmp_path / "plx.oxi", "--oximeter", "plx", "--seconds", 15, "--json").json
    again = cli("analyze", tmp_path / "plx.oxi", "--json", "--plot", tmp_path / "plx.png").json
    assert (live["spo2_pct"], live["pulse_bpm"]) == (again["spo2_pct"], again["pulse_bpm"]) == (95, 150)


def test_a_spot_check_oximeter_that_hangs_up_after_its_result_is_heard(cli, switch_on, child):
    spot_check = plx_protocol.SERVICE_UUID, plx_protocol.SPOT_CHECK_UUID
    switch_on("Ox", *spot_check, [plx(85, spot_check=True)], 20, hang_up=True)
    assert cli("assess", child, "--oximeter", "plx", "--json").json["action"] == "refer"


def test_an_oximeter_that_goes_away_is_a_fault_and_its_recording_is_kept(cli, switch_on, tmp_path):
    switch_on("Ox", *RUNNING, [plx(95)] * 12, 1, hang_up=True)
    outcome = cli("record", tmp_path / "plx.oxi", "--oximeter", "plx", "--seconds", 60)
    assert (outcome.status, "disconnected" in outcome.err) == (1, True)
    kept = cli("analyze", tmp_path / "plx.oxi", "--json").json
    assert (kept["spo2_pct"], kept["cut"]) == (95, True)


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [([], 2, "Several"), (["--port", "bed 2"], 0, "82%"), (["--port", "Bed 3"], 2, "in range")],
)
def test_with_two_oximeters_in_range_it_must_be_told_which(cli, switch_on, tmp_path, args, status, message):
    switch_on("Bed 1", *RUNNING, [plx(99)] * 12, 1)
    switch_on("Bed 2", *RUNNING, [plx(82)] * 12, 1)
    outcome = cli("record", tmp_path / "plx.oxi", "--oximeter", "plx", "--seconds", 10, *args)
    assert (outcome.status, message in outcome.out + outcome.err) == (status, True)


@pytest.mark.parametrize(
    ("args", "cause"), [(["nonin"], "--port"), (["nonin", "--link", "ble"], "--link serial")]
)
def test_an_oximeter_needs_its_own_kind_of_link(cli, tmp_path, args, cause):
    outcome = cli("record", tmp_path / "x.oxi", "--oximeter", *args)
    assert (outcome.status, cause in outcome.err) == (2, True)
