"""Whole visits with other makers' oximeters, in a real browser."""

import json
from pathlib import Path

from playwright.sync_api import expect

from oxitriage.hub.formats.records import Record
from oxitriage.links.oximeters import bci as bci_protocol
from oxitriage.links.oximeters import nonin_le as nonin_le_protocol
from oxitriage.links.oximeters import plx as plx_protocol
from tests.host.links.oximeters.other_makers import bci, bluetooth_oximeter, nonin, nonin_le, plx, real_pleth


def begin_visit(phone, name, device):
    phone.register(name)
    phone.tap("next", "danger.none")
    phone.tap("device.change", f"device.name.{device}")


def end_visit(phone, spo2):
    expect(phone.button("probe.again")).to_be_visible()
    expect(phone.field("spo2")).to_contain_text(str(spo2))
    phone.tap("next")
    phone.breathe(36)
    phone.tap("yes")
    phone.next_step()
    assert phone.action() == "refer"
    phone.finish()


def devices_recorded(phone, cli, folder):
    """Each visit's SpO2 and device, once the hub's reader and the laptop have agreed with them."""
    replayed = []
    for number, recording in enumerate(phone.records("recording")):
        (path := folder / f"{number}.oxi").write_bytes(recording)
        replayed.append(cli("analyze", path, "--json").json)
    found = {}
    for visit in phone.records("visit"):
        [attempt] = Record.model_validate_json(json.dumps(visit)).attempts
        assert attempt.spo2_pct == visit["answers"]["spo2_pct"]
        found[attempt.spo2_pct] = attempt.device.model
    assert {result["spo2_pct"]: result["device"]["model"] for result in replayed} == found
    return found


def test_a_visit_with_each_low_energy_oximeter_and_a_dropped_link(new_phone, radios, cli, tmp_path):
    phone = new_phone()
    radio = radios(phone)
    pleth, pulse = real_pleth(100, 100, seconds=100)
    frames = bci(pleth, spo2=86, pulse=pulse)
    berry = [frames[at : at + 20] for at in range(0, len(frames), 20)]
    spot_check = plx(84, spot_check=True)
    in_range = {
        "bci": ("BerryMed", bci_protocol.SERVICE_UUID, bci_protocol.DATA_UUID, berry, 0.04),
        "nonin_le": (
            "Nonin3230_5",
            nonin_le_protocol.SERVICE_UUID,
            nonin_le_protocol.DATA_UUID,
            [nonin_le(85)] * 300,
            1,
        ),
        "plx": ("Ox", plx_protocol.SERVICE_UUID, plx_protocol.SPOT_CHECK_UUID, [spot_check], 20),
    }
    oximeters = {
        kind: radio.run(bluetooth_oximeter(radio.air, *args, advertise=kind != "bci", hang_up=kind == "plx"))
        for kind, args in in_range.items()
    }
    phone.open().set_up()

    begin_visit(phone, "Amina", "bci")
    phone.waits_for(lambda: radio.packets_received > 20)
    radio.run(next(iter(oximeters["bci"].connections.values())).disconnect())
    end_visit(phone, 86)
    assert (radio.choices, radio.connections) == (1, 2)

    begin_visit(phone, "Bashir", "nonin_le")
    phone.sees("coach.good")
    expect(phone.page.locator("canvas")).to_have_count(0)
    end_visit(phone, 85)

    begin_visit(phone, "Chanda", "plx")
    end_visit(phone, 84)
    assert devices_recorded(phone, cli, tmp_path) == {
        86: "BerryMed/BCI (BerryMed)",
        85: "Nonin (Nonin3230_5)",
        84: "Bluetooth oximeter (Ox)",
    }
    assert radio.overlaps == 0


def test_a_nonin_9560_on_android_is_asked_for_its_waveform_reconnected_and_remembered(
    new_phone, radios, cli, tmp_path
):
    pleth, pulse = real_pleth(75, 255, seconds=60)
    packets = [list(nonin(pleth[at : at + 25], spo2=83, pulse=pulse)) for at in range(0, len(pleth), 25)]
    packets.insert(6, None)
    commands = bytearray()

    def oximeter(written):
        commands.extend(written)
        return packets.pop(0) if commands == bytes.fromhex("02 70 02 02 02 03") else []

    phone = new_phone()
    radios(phone)
    phone.context.expose_function("nonin", oximeter)
    phone.context.add_init_script(path=Path(__file__).with_name("nonin_9560.js"))
    phone.open().set_up()
    begin_visit(phone, "Amina", "nonin_9560")
    end_visit(phone, 83)
    assert phone.page.evaluate("noninOpened") == 2
    assert devices_recorded(phone, cli, tmp_path) == {83: "Nonin (format 2)"}

    phone.restart()
    phone.register("Bashir")
    phone.tap("next", "danger.none")
    phone.sees("device.change", name="Nonin 9560")
