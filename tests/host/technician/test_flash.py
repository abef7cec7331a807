import hashlib
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from oxitriage.errors import BadInput, Fault
from oxitriage.links import usb
from oxitriage.technician import firmware_files, flashing
from oxitriage.technician.firmware_files import Build, build, install
from oxitriage.technician.micropython_image import write_image
from oxitriage_probe import VERSION
from oxitriage_sim.child import VirtualChild
from oxitriage_sim.probe import VirtualProbe
from tests import toolchain
from tests.host.technician.esp32 import Loader, Repl, plug_in

SMALL = Build({"lib/oxitriage_probe/wire.mpy": b"\0\3\4\r\n", "main.py": b"run()"}, build().mpy_version)


def image(*, chip=0, partitions=b"\xaa\x50", banner=b"MicroPython v1.29.0 on 2026-08-01", size=60_000):
    content = bytearray(np.random.default_rng(0).integers(192, 224, size, np.uint8))
    content[:24] = b"\xe9" + bytes(11) + bytes([chip]) + bytes(11)
    table_at = 0x8000 if chip else 0x7000
    content[table_at : table_at + 2] = partitions
    content[-len(banner) :] = banner
    return bytes(content)


def test_flash_installs_through_real_esptool_mpremote_and_micropython_and_keeps_the_settings(
    cli, tmp_path, monkeypatch
):
    (files := tmp_path / "board").mkdir()
    (files / "lib/oxitriage_probe").mkdir(parents=True)
    for name in ("settings.a", "main.py", "lib/oxitriage_probe/wire.py"):
        (files / name).write_text("old")
    (path := tmp_path / "ESP32_GENERIC.bin").write_bytes(image())
    loader = Loader()
    with VirtualProbe(VirtualChild()) as restarted:
        connect = flashing.connect
        monkeypatch.setattr(flashing, "connect", lambda **_: connect(simulated=restarted))
        sha256 = hashlib.sha256(image()).hexdigest()
        outcome = cli("probe", "flash", path, "--sha256", sha256, "--port", plug_in(loader, Repl(files)))

    assert outcome.status == 0, outcome.err
    assert outcome.out.splitlines() == [
        f"Firmware {VERSION} is installed, read back and running.",
        "It is still commissioned as SIM-0001.",
    ]
    assert loader.flash[0x1000:][: len(image())] == image()
    assert set(loader.flash[0x200000:]) == {0x5A}
    on_board = {
        file.relative_to(files).as_posix(): file.read_bytes() for file in files.rglob("*") if file.is_file()
    }
    assert on_board == build().files | {"settings.a": b"old"}
    script = (
        "import sys; sys.path[:] = ['lib']; from oxitriage_probe import VERSION, settings; print(VERSION)"
    )
    assert (
        subprocess.check_output([toolchain.micropython(), "-c", script], cwd=files, text=True).strip()
        == VERSION
    )


@pytest.mark.parametrize(("chip_id", "name"), [(5, "ESP32_GENERIC_C3"), (9, "ESP32_GENERIC_S3")])
def test_the_chip_is_recognised_and_takes_only_its_own_image(chip_id, name):
    loader = Loader(chip_id=chip_id)
    with pytest.raises(BadInput, match=f"use {name}"):
        write_image(plug_in(loader), image())
    assert set(loader.flash) == {0x5A}
    write_image(plug_in(loader), image(chip=chip_id))
    assert loader.flash.startswith(image(chip=chip_id))


def test_the_firmware_is_not_put_on_a_chip_that_has_no_row_in_the_table(tmp_path):
    with pytest.raises(BadInput, match="is an ESP32-C6"):
        install(plug_in(Repl(tmp_path, chip="ESP32C6")), SMALL)
    assert not list(tmp_path.iterdir())


def test_a_port_that_comes_back_under_another_name_is_followed(monkeypatch):
    listings = iter([["COM1"], ["COM1"], ["COM1", "COM9"]])
    monkeypatch.setattr(usb, "board_ports", lambda: next(listings))
    assert usb.port_after_restart("COM4", {"COM1"}, SimpleNamespace(run=lambda _: None)) == "COM9"


def test_erase_wipes_the_files_too():
    loader = Loader()
    write_image(plug_in(loader), image(), erase=True)
    assert set(loader.flash[0x200000:]) == {0xFF}


def test_flash_memory_that_does_not_hold_the_image_is_a_fault():
    with pytest.raises(Fault, match="MD5 of file does not match"):
        write_image(plug_in(Loader(stuck_at=0x9000)), image())


def test_a_file_that_reads_back_wrong_leaves_no_firmware_to_run(tmp_path):
    (tmp_path / "main.py").write_text("old")
    worn = "real = open\ndef open(name, mode): return real('/dev/null' if 'w' not in mode else name, mode)"
    with pytest.raises(Fault, match=r"wire\.mpy did not read back"):
        install(plug_in(Repl(tmp_path, worn)), SMALL)
    assert not (tmp_path / "main.py").exists()


def test_a_probe_that_fell_asleep_is_reset_before_it_is_given_up(monkeypatch):
    monkeypatch.setattr(firmware_files, "_ANSWER_WITHIN_S", 0.05)
    with VirtualProbe(VirtualChild()) as virtual:
        virtual.run(305)
        assert virtual.board.asleep
        with pytest.raises(Fault, match="No MicroPython answers"):  # The simulator has no raw prompt.
            install(virtual.url, SMALL)
        assert not virtual.board.asleep


def test_a_micropython_that_could_not_load_the_firmware_is_left_untouched(tmp_path):
    with pytest.raises(BadInput, match="cannot load"):
        install(plug_in(Repl(tmp_path)), Build(SMALL.files, (5, 0)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "args", "cause"),
    [
        (b"<html>Not found</html>", [], "not an ESP32 image"),
        (image(chip=2), [], "another chip"),
        (image(partitions=b"\0\0"), [], "no partition table"),
        (image(banner=b"Arduino"), [], "not of MicroPython"),
        (image(banner=b"MicroPython v1.22.2"), [], "1.22 is too old"),
        (image(size=3_000_000), [], "would cover its files"),
        (image(), ["--sha256", "00" * 32], "SHA-256"),
        (image(), [], "no-such-port does not exist"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_image_or_port_is_refused(cli, tmp_path, content, args, cause):
    (path := tmp_path / "image.bin").write_bytes(content)
    outcome = cli("probe", "flash", path, "--port", tmp_path / "no-such-port", *args)
    assert (outcome.status, cause in outcome.err) == (2, True)
