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

from oxitriage.errors import Fault
from oxitriage.links.oximeters import bci as bci_protocol
from oxitriage.links.oximeters import nonin_le as nonin_le_protocol
from oxitriage.links.oximeters import plx as plx_protocol
from oxitriage.links.oximeters.connection import Connection
from oxitriage.links.source import Oximeter
from oxitriage.measuring.meter import Meter
from oxitriage_models import default_pack
from oxitriage_sim.child import VirtualChild
from oxitriage_sim.probe import VirtualProbe
from tests.host.links.oximeters.other_makers import bci, bluetooth_oximeter, nonin, nonin_le, plx, real_pleth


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

    def write(self, data):
        pass

    def identify(self, device):
        return device


def test_a_silence_clears_the_numbers_becomes_a_gap_and_at_last_a_fault():
    pleth, pulse = real_pleth(75, 255)
    packets = [nonin(pleth[at : at + 25], pulse=pulse) for at in range(0, len(pleth), 25)]
    packets[45:60] = [b""] * 15
    oximeter = Connection(ScriptedTransport(packets), Oximeter.NONIN)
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
        Connection(ScriptedTransport([bci([50] * 33)] * 99), Oximeter.NONIN)


@pytest.fixture
def switch_on(monkeypatch):
    """Adds an oximeter to the simulated radio, which replaces this computer's Bluetooth and clock."""
    with VirtualProbe(VirtualChild(), commissioning=None) as room:
        air = room.air
        monkeypatch.setattr(
            bleak, "get_platform_scanner_backend_type", lambda: (air.computer.scanner_backend, "bumble")
        )
        monkeypatch.setattr(
            bleak, "get_platform_client_backend_type", lambda: (air.computer.client_backend, "bumble")
        )
        monkeypatch.setattr(
            bleak, "get_platform_adapter_backend_type", lambda: (air.computer.adapter_backend, "bumble")
        )
        monkeypatch.setattr(asyncio, "Runner", partial(asyncio.Runner, loop_factory=lambda: air.loop))

        yield lambda *args, **options: air.loop.run_until_complete(bluetooth_oximeter(air, *args, **options))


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


def test_a_low_energy_nonin_is_found_by_name_and_its_spo2_decides(cli, switch_on, child):
    service = nonin_le_protocol.SERVICE_UUID, nonin_le_protocol.DATA_UUID
    switch_on("Nonin3230_502", *service, [nonin_le(86, 260)] * 30, 1, advertise=False)
    outcome = cli("assess", child, "--oximeter", "nonin-le", "--json")
    assert (outcome.json["action"], "SpO2 86%" in outcome.out) == ("refer", True)


def test_an_oximeter_that_the_computer_is_already_connected_to_is_found(cli, switch_on, tmp_path):
    oximeter = switch_on("Ox", *RUNNING, [plx(95)] * 30, 1)
    settings_app = bleak.BleakClient(str(oximeter.random_address))
    asyncio.Runner().get_loop().run_until_complete(settings_app.connect())
    live = cli("record", tmp_path / "plx.oxi", "--oximeter", "plx", "--seconds", 12, "--json").json
    assert live["spo2_pct"] == 95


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
