import errno
import re
import stat
from xml.etree import ElementTree

import pytest

from oxitriage.errors import Fault
from oxitriage.files.probe_list import read_probe_list
from oxitriage.links.device import Device
from oxitriage.links.probe import connect
from oxitriage.measuring.meter import Meter
from oxitriage.technician.commissioning import Order, commission
from oxitriage.terminal.session import spot_check_on
from oxitriage.terminal.sources import Feed
from oxitriage_signal import CURVES
from oxitriage_sim.child import State, VirtualChild
from oxitriage_sim.chip import Flaws
from oxitriage_sim.probe import VirtualProbe
from tests.shared import ROOT

HYPOXIC = VirtualChild(State(spo2_pct=72))
HEALTHY = VirtualChild(State(pulse_bpm=70))
EMPTY = VirtualChild(State(finger=False))


def by_eye(virtual, label, *, thinking_s=1, blind=False, knocked=False, hasty=False, finger=HEALTHY):
    """Commission with a simulated technician who reports what the virtual board's LEDs show."""

    def ask(_):
        if knocked:
            virtual.board.reset()
        virtual.run(thinking_s)
        return (virtual.glow in ("red", "both") and not blind) or hasty

    with connect(simulated=virtual) as probe:
        commission(
            probe,
            Order("KE-0042", CURVES["an6845"], label),
            ask=ask,
            report=print,
            ask_for_finger=lambda: virtual.show(finger),
        )
        return probe.identity


@pytest.mark.parametrize("swapped", [False, True])
def test_a_commissioned_probe_pairs_by_its_label_and_reads_true_even_if_its_leds_are_swapped(
    tmp_path, swapped, capsys
):
    label = tmp_path / "label.svg"
    with VirtualProbe(EMPTY, commissioning=None, flaws=Flaws(swapped=swapped)) as virtual:
        assert by_eye(virtual, label).swapped == swapped
        name, _, passkey, _ = (text.text for text in ElementTree.parse(label).findall("{*}text"))
        virtual.board.reset()
        virtual.show(HYPOXIC)
        virtual.air.computer.typed_passkey = int(passkey)
        with connect("ble", name.split()[-1], virtual) as probe:
            result = spot_check_on(Feed.of_probe(probe, simulated=True))
    assert (result.device.serial, result.spo2_pct) == ("KE-0042", pytest.approx(72, abs=1))
    assert stat.S_IMODE(label.stat().st_mode) == 0o600
    assert passkey not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("probe", "technician", "cause"),
    [
        ({"flaws": Flaws(rate_factor=0.25)}, {}, "samples a second instead of 100"),
        ({"flaws": Flaws(part_id=0x11)}, {}, "MAX30100"),
        ({"clock_error": 0.01}, {}, "Stream's rate"),
        ({"flaws": Flaws(swapped=True)}, {"hasty": True}, "healthy finger.*red glow"),
        ({}, {"finger": EMPTY}, "healthy finger.*Put the probe on a finger"),
        ({"flaws": Flaws(cover_counts=30_000)}, {}, "reflects less"),
        ({}, {"blind": True}, "Neither LED"),
        ({"flaws": Flaws(swapped=True)}, {"thinking_s": 125}, "check had ended"),
        ({"flaws": Flaws(swapped=True)}, {"thinking_s": 3, "knocked": True}, "check had ended"),
    ],
)
def test_a_probe_that_fails_a_check_is_left_uncommissioned(tmp_path, probe, technician, cause):
    with VirtualProbe(EMPTY, commissioning=None, **probe) as virtual:
        with pytest.raises(Fault, match=cause):
            by_eye(virtual, tmp_path / "label.svg", **technician)
        assert "settings.a" not in virtual.board.flash.files
    assert not list(tmp_path.iterdir())


def test_commissioning_measures_a_shiny_cover_so_that_an_empty_probe_idles(tmp_path):
    with VirtualProbe(EMPTY, commissioning=None, flaws=Flaws(cover_counts=6000)) as virtual:
        by_eye(virtual, tmp_path / "label.svg")
        virtual.show(EMPTY)
        virtual.board.reset()
        with connect(simulated=virtual) as probe:
            meter = Meter(Device.of_probe(probe.identity))
            meter.feed(list(probe.events(8)))
            assert (meter.result().reason, probe.status.ir_ma < 7) == ("no_finger", True)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def port(monkeypatch):
    with VirtualProbe(EMPTY) as virtual:
        monkeypatch.setattr("oxitriage.links.probe.WallClock", lambda: virtual)
        yield virtual.url


def test_a_fitted_curve_is_stored_without_a_new_passkey(cli, port, tmp_path):
    curve = ROOT / "tests/fixtures/curve-v1.json"
    outcome = cli(
        "probe",
        "commission",
        "sim-0001",
        "--port",
        port,
        "--curve",
        curve,
        "--keep-passkey",
        "--no-finger",
        stdin="y\n",
    )
    assert (outcome.status, [path.name for path in tmp_path.iterdir()]) == (0, ["probes.csv"])
    info = cli("probe", "info", "--port", port, "--json").json
    assert (info["curve_name"], info["coefficients"]) == ("example", [110, -25])


def test_commissioning_again_keeps_a_fitted_curve(cli, port, tmp_path):
    args = "probe", "commission", "SIM-0001", "--port", port, "--no-finger"
    cli(*args, "--curve", ROOT / "tests/fixtures/curve-v1.json", "--keep-passkey", stdin="y\n")
    assert cli(*args, "--label", tmp_path / "label.svg", stdin="y\ny\n").status == 0
    assert cli("probe", "info", "--port", port, "--json").json["coefficients"] == [110, -25]


def test_a_new_passkey_for_a_commissioned_probe_needs_consent(cli, port, tmp_path):
    args = "probe", "commission", "KE-7", "--no-finger", "--port", port, "--label", tmp_path / "label.svg"
    assert (cli(*args, stdin="n\n").status, list(tmp_path.iterdir())) == (1, [])
    assert cli(*args, stdin="y\n\ny\n").status == 0  # Enter alone is no answer to the LED check
    assert "already exists" in cli(*args).err
    assert cli("probe", "info", "--port", port, "--json").json["serial"] == "KE-7"


@pytest.mark.parametrize(
    ("args", "cause"), [(["../x"], "serial number"), (["A", "--curve", "mine"], "an6845")]
)
def test_bad_settings_are_refused_before_the_probe_is_opened(cli, args, cause):
    outcome = cli("probe", "commission", *args, "--simulate", "well")
    assert (outcome.status, cause in outcome.err) == (2, True)


@pytest.mark.parametrize("link", ["serial", "ble"])
def test_info_shows_identity_battery_and_counters(cli, link):
    output = cli("probe", "info", "--simulate", "well", "--link", link).out
    assert re.search(
        r"SIM-0001 \(simulated\).*an6845.*Light +red 9\d,\d+ .*Battery +\d+%.*0 I2C errors", output, re.DOTALL
    )


@pytest.mark.parametrize("board", ["esp32", "esp32-c3", "esp32-s3"])
def test_a_kept_probe_is_flashed_commissioned_and_benched_as_a_chain(cli, tmp_path, board):
    kept = "--simulate", "well", "--keep", "rehearsal"
    assert "Next:" in cli("probe", "flash", *kept, "--erase", "--board", board, "--swapped").out
    wrong = cli("probe", "commission", "KE-1", *kept, stdin="y\n")
    assert (wrong.status, "( ) dark" in wrong.err, "red glow right" in wrong.err) == (1, True, True)
    assert not cli("probe", "info", *kept, "--json").json["commissioned"]
    right = cli("probe", "commission", "KE-1", *kept, "--label", "label.svg", stdin="n\ny\n")
    assert (right.status, "a bright red glow" in right.err) == (0, True)
    assert "still commissioned as KE-1" in cli("probe", "flash", *kept).out
    link = "ble" if board == "esp32-c3" else "serial"
    bench = cli("bench", "--quick", "--keep", "rehearsal", "--link", link, "--json").json
    assert (bench["passed"], bench["device"]["serial"], bench["board"]) == (True, "KE-1", board.upper())
    assert cli("probe", "log", *kept).out.endswith("Last fault: none\n")


def test_a_curve_from_simulated_recordings_goes_onto_the_kept_probe(cli, tmp_path):
    kept = "--keep", "rehearsal"
    cli("probe", "commission", "KE-1", "--simulate", "well", *kept, stdin="y\n")
    rows = ["subject,reference_pct,recording,time_s"]
    for subject, spo2 in enumerate((72, 80, 88, 97)):
        cli("record", f"{spo2}.oxi", "--simulate", spo2, *kept, "--seconds", 20)
        rows += [f"{subject},{spo2},{spo2}.oxi,{time_s}" for time_s in range(10, 15)]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    assert cli("probe", "calibrate", "pairs.csv", "--name", "clip").status == 0
    cli(
        "probe",
        "commission",
        "KE-1",
        "--simulate",
        "well",
        *kept,
        "--curve",
        "clip.json",
        "--keep-passkey",
        stdin="y\n",
    )
    reading = cli("record", "--simulate", 85, *kept, "--seconds", 15, "--json").json
    assert (reading["device"]["curve"]["name"], reading["spo2_pct"]) == ("clip", pytest.approx(85, abs=1))


def test_commissioned_probes_are_listed_once_each_and_without_passkeys(cli, tmp_path):
    for number, serial in enumerate(("B-2", "-A1", "B-2")):
        args = "--simulate", "well", "--no-finger", "--list", "list.csv", "--label", f"{number}.svg"
        assert cli("probe", "commission", *args, "--", serial, stdin="y\n").status == 0
    assert [probe.serial for probe in read_probe_list(tmp_path / "list.csv")] == ["-A1", "B-2"]
    text = (tmp_path / "list.csv").read_text()
    assert (",'-A1," in text, re.search(r"\d{6}", text)) == (True, None)


@pytest.mark.parametrize(
    ("args", "cause"),
    [(["--list", "other.csv"], "version"), (["--keep", "."], "not a simulated board")],
)
def test_a_file_that_is_something_else_is_left_alone(cli, tmp_path, args, cause):
    for name in ("other.csv", "board.json"):
        (tmp_path / name).write_text("name,age\nAmina,3\n")
    outcome = cli("probe", "commission", "A", "--simulate", "well", *args, stdin="y\n")
    assert (outcome.status, cause in outcome.err) == (2, True)
    assert {path.read_text() for path in tmp_path.iterdir()} == {"name,age\nAmina,3\n"}


def test_the_log_shows_a_crash_once_and_still_has_it_when_the_probe_runs_again(cli, monkeypatch):
    with VirtualProbe(HEALTHY) as virtual:
        monkeypatch.setattr("oxitriage.links.probe.WallClock", lambda: virtual)
        monkeypatch.setattr("oxitriage.technician.info.WallClock", lambda: virtual)
        virtual.board.radio_error = errno.ENOMEM
        virtual.board.reset()
        crashing = cli("probe", "log", "--port", virtual.url).out
        virtual.board.radio_error = None
        virtual.run(6)
        running = cli("probe", "log", "--port", virtual.url).out
    assert (crashing.count("ENOMEM"), "rst:0x1" in crashing, "radio.py" in crashing) == (1, True, True)
    assert re.fullmatch(r"Last fault: Traceback .*\n(  File .*\n)+OSError.*ENOMEM\n", running)
