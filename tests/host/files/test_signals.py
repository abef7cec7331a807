"""Ctrl-C gives one accurate message, and the next command cleans up after `kill -9`."""

from signal import SIGINT, SIGKILL

import pytest

from oxitriage.hub.patients import erasure
from tests.host.files.fault_injection import contents, signalled
from tests.host.hub.clients import make_visit, simulated_recording

NAME = "Zzprivate"
A_VISIT_IS_READ = "oxitriage.hub.patients.visits.Case"


@pytest.fixture
def visit(phone):
    data, reading = simulated_recording()
    phone.sync(visit := make_visit(name=NAME, oximetry=[reading]), make_visit())
    phone.put(visit, data)
    return visit


def holding_the_name(folder):
    return [path for path in folder.rglob("*") if path.is_file() and NAME.encode() in path.read_bytes()]


def kill(after, *args):
    done = signalled(SIGKILL, after, *args)
    assert done.returncode == -SIGKILL, done.stderr


@pytest.mark.parametrize(
    ("kind", "after"),
    [
        ("cohort", A_VISIT_IS_READ),
        ("fhir", A_VISIT_IS_READ),
        ("waveforms", "oxitriage.hub.exports.waveforms.waveform_of"),
    ],
)
def test_ctrl_c_in_an_export(kind, after, hub, visit, out):
    done = signalled(SIGINT, after, "export", kind, hub.folder, out / "x")
    assert (done.returncode, done.stdout, done.stderr) == (
        130,
        "",
        f"Interrupted; {out / 'x'} was not written.\n",
    )
    assert contents(out) == []


def test_ctrl_c_before_anything_is_written(hub, out):
    done = signalled(
        SIGINT, "oxitriage.hub.storage.audit.shell_user", "export", "cohort", hub.folder, out / "x"
    )
    assert (done.returncode, done.stderr, contents(out)) == (130, "Interrupted.\n", [])


def test_any_next_command_sweeps_a_killed_exports_names(cli, hub, visit, out):
    kill("os.fsync", "export", "cohort", hub.folder, out / "x.csv", "--identifiers")
    assert holding_the_name(out)
    assert not (out / "x.csv").exists()
    cli("models")
    assert contents(out) == []


def test_with_no_note_of_a_draft_the_next_output_beside_it_sweeps_it(cli, hub, visit, out, monkeypatch):
    kill("os.fsync", "export", "cohort", hub.folder, out / "x.csv", "--identifiers")
    monkeypatch.setenv("XDG_STATE_HOME", str(hub.folder.parent / "another account"))
    assert cli("export", "cohort", hub.folder, out / "x.csv").status == 0
    assert contents(out) == ["x.csv", "x.dictionary.csv"]


@pytest.mark.parametrize("by", ["a command", "the running hub"])
def test_an_erased_child_does_not_live_on_in_a_killed_backups_copy(by, cli, hub, visit, out, monkeypatch):
    kill("shutil.copyfileobj", "hub", "backup", hub.folder, out / "backup")
    assert any(path.parent != hub.folder for path in holding_the_name(hub.folder))
    (older := hub.folder / ".copy-abcd1234").mkdir()  # as 0.1.0 left them
    (older / "tables.sqlite3").write_text(NAME)
    monkeypatch.setenv("XDG_STATE_HOME", str(hub.folder.parent / "another account"))
    if by == "a command":
        cli("hub", "erase", hub.folder, visit["child"]["id"], "--yes")
    else:
        erasure.erase_child(hub.database, visit["child"]["id"], by="admin")
    assert holding_the_name(hub.folder) == []
    assert not [name for name in contents(hub.folder) if name.startswith(".")]


def test_a_killed_restore_leaves_no_keys_and_can_be_repeated(cli, hub, visit, out):
    cli("hub", "backup", hub.folder, out / "backup")
    args = "hub", "restore", out / "backup", out / "restored", "--hub-lost"
    kill("oxitriage.hub.backup._copy", *args)
    assert list(out.rglob("keys.json"))
    assert "not a hub's folder" in cli("hub", "log", out / "restored").err
    assert contents(out) == ["backup", "restored"]

    kill("oxitriage.hub.backup._copy", *args)
    assert cli(*args).status == 0
    assert contents(out / "restored") == ["hub.json", "hub.sqlite3", "keys.json"]
    assert holding_the_name(out / "restored")
