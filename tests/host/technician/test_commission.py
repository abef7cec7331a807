import re
import stat
from xml.etree import ElementTree

import pytest

from oxitriage.errors import Fault
from oxitriage.links.probe import connect
from oxitriage.technician.commissioning import Order, commission
from oxitriage.terminal.session import spot_check_on
from oxitriage.terminal.sources import Feed
from oxitriage_signal import CURVES
from oxitriage_sim.child import State, VirtualChild
from oxitriage_sim.chip import Flaws
from oxitriage_sim.probe import VirtualProbe
from tests.shared import ROOT

HYPOXIC = VirtualChild(State(spo2_pct=72))


def by_eye(virtual, label, *, thinking_s=1, blind=False, knocked=False):
    """Commission with a simulated technician who reports what the virtual board's LEDs show."""

    def ask(_):
        if knocked:
            virtual.board.reset()
        virtual.run(thinking_s)
        return virtual.glow in ("red", "both") and not blind

    with connect(simulated=virtual) as probe:
        commission(probe, Order("KE-0042", CURVES["an6845"], label), ask=ask, report=print)
        return probe.identity


@pytest.mark.parametrize("swapped", [False, True])
def test_a_commissioned_probe_pairs_by_its_label_and_reads_true_even_if_its_leds_are_swapped(
    tmp_path, swapped, capsys
):
    label = tmp_path / "label.svg"
    with VirtualProbe(HYPOXIC, commissioning=None, flaws=Flaws(swapped=swapped)) as virtual:
        assert by_eye(virtual, label).swapped == swapped
        name, _, passkey, _ = (text.text for text in ElementTree.parse(label).findall("{*}text"))
        virtual.board.reset()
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
        ({}, {"blind": True}, "Neither LED"),
        ({"flaws": Flaws(swapped=True)}, {"thinking_s": 125}, "check had ended"),
        ({"flaws": Flaws(swapped=True)}, {"thinking_s": 3, "knocked": True}, "check had ended"),
    ],
)
def test_a_probe_that_fails_a_check_is_left_uncommissioned(tmp_path, probe, technician, cause):
    with VirtualProbe(HYPOXIC, commissioning=None, **probe) as virtual:
        with pytest.raises(Fault, match=cause):
            by_eye(virtual, tmp_path / "label.svg", **technician)
        assert "settings.a" not in virtual.board.flash.files
    assert not list(tmp_path.iterdir())


@pytest.fixture
def port(monkeypatch):
    with VirtualProbe(HYPOXIC) as virtual:
        monkeypatch.setattr("oxitriage.links.probe.WallClock", lambda: virtual)
        yield virtual.url


def test_a_fitted_curve_is_stored_without_a_new_passkey(cli, port, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    curve = ROOT / "tests/fixtures/curve-v1.json"
    outcome = cli(
        "probe", "commission", "sim-0001", "--port", port, "--curve", curve, "--keep-passkey", stdin="y\n"
    )
    assert (outcome.status, list(tmp_path.iterdir())) == (0, [])
    info = cli("probe", "info", "--port", port, "--json").json
    assert (info["curve_name"], info["coefficients"]) == ("example", [110, -25])


def test_commissioning_again_keeps_a_fitted_curve(cli, port, tmp_path):
    args = "probe", "commission", "SIM-0001", "--port", port
    cli(*args, "--curve", ROOT / "tests/fixtures/curve-v1.json", "--keep-passkey", stdin="y\n")
    assert cli(*args, "--label", tmp_path / "label.svg", stdin="y\ny\n").status == 0
    assert cli("probe", "info", "--port", port, "--json").json["coefficients"] == [110, -25]


def test_a_new_passkey_for_a_commissioned_probe_needs_consent(cli, port, tmp_path):
    args = "probe", "commission", "KE-7", "--port", port, "--label", tmp_path / "label.svg"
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
    assert re.search(r"SIM-0001 \(simulated\).*an6845.*Battery +\d+%.*0 I2C errors", output, re.DOTALL)
