"""A failed write gives one accurate error message, and leaves no partial file."""

import os
from contextlib import closing

import pytest

from oxitriage.errors import Fault
from oxitriage.files.recordings import open_recording
from oxitriage.hub.storage import backup_file
from oxitriage.hub.storage.database import Database
from tests.host.files.fault_injection import contents, with_file_size_limit
from tests.host.hub.clients import PASSWORD, count, make_visit, simulated_recording

FULL = "file too large"
ROOM_FOR_THE_LOG = 40_000  # An export first adds to the hub's log, through SQLite's 32 KB index file.


def copies(visit, number):
    return [visit | {"id": f"{visit['id'][:-4]}{index:04}"} for index in range(number)]


def stopped(done):
    assert done.returncode == 1, done.stderr
    return done.stderr.removesuffix("\n")


@pytest.mark.parametrize("kind", ["cohort", "fhir", "waveforms"])
def test_an_export(kind, hub, phone, out):
    data, reading = simulated_recording()
    visits = copies(make_visit(oximetry=[reading]), 200)
    phone.sync(*visits)
    phone.put(visits[0], data)
    hub.database.scrub()
    done = with_file_size_limit(ROOM_FOR_THE_LOG // 2, "export", kind, hub.folder, out / "x")
    assert (stopped(done), contents(out)) == (f"{out / 'x'} was not written: {FULL}.", [])


def test_score_keeps_the_earlier_file(out, tmp_path):
    (cohort := tmp_path / "cohort.csv").write_text("muac_mm,breaths_per_min\n" + "110,50\n" * 5000)
    (scored := out / "scored.csv").write_text("earlier")
    done = with_file_size_limit(5000, "score", "diarrhoea-mortality", cohort, "-o", scored)
    assert stopped(done).splitlines()[-1] == f"{scored} is left as it was: {FULL}."
    assert (contents(out), scored.read_text()) == (["scored.csv"], "earlier")


def test_analyze_writes_all_of_its_files_or_none(out, tmp_path):
    (recording := tmp_path / "a.oxi").write_bytes(simulated_recording()[0])
    done = with_file_size_limit(5000, "analyze", recording, "--readings", out / "r", "--samples", out / "s")
    assert stopped(done) == f"{out / 's'} was not written: {FULL}; {out / 'r'} was not written."
    assert contents(out) == []


@pytest.mark.parametrize(
    ("args", "state"),
    [
        (
            ["probe", "commission", "A1", "--simulate", "well", "--label"],
            "; the probe's settings are unchanged",
        ),
        (["record", "--simulate", "well", "--seconds", 5], ""),
    ],
)
def test_a_small_file(args, state, out):
    done = with_file_size_limit(20, *args, out / "x.oxi", input="y\n")
    assert stopped(done).splitlines()[-1].endswith(f"{out / 'x.oxi'} was not written: {FULL}{state}.")
    assert contents(out) == []


def test_a_live_recording_keeps_what_it_had(out):
    done = with_file_size_limit(6000, "record", out / "a.oxi", "--simulate", "well", "--seconds", 60)
    saved, message = stopped(done).splitlines()
    assert message == f"Saving stopped ({FULL}); {out / 'a.oxi'} holds the recording up to here."
    recording = open_recording(out / "a.oxi")
    list(recording.events())
    assert recording.sample_count / recording.device.rate_hz >= int(saved.split()[1]) > 5


@pytest.mark.parametrize("command", ["models", "log"])
def test_standard_output(command, hub, out):
    hub.database.scrub()
    with (out / "x").open("w") as file:
        file.seek(ROOM_FOR_THE_LOG)
        args = ["hub", "log", hub.folder] if command == "log" else [command]
        done = with_file_size_limit(ROOM_FOR_THE_LOG, *args, stdout=file)
    assert stopped(done) == f"Stopped, and any output is incomplete: {FULL}."


def test_an_import_says_how_many_it_stored_and_can_be_repeated(cli, hub, phone, out):
    (file := out / "a.age").write_bytes(phone.file(*copies(make_visit(), 600)))
    message = stopped(with_file_size_limit(2_500_000, "hub", "import", hub.folder, file))
    stored = count(hub, "visits")
    assert 0 < stored < 600
    assert message == (
        "The hub's database failed: disk I/O error; "
        f"at least {stored} of 600 records are stored, and a retry is safe."
    )
    assert contents(out) == ["a.age"]
    assert (cli("hub", "import", hub.folder, file).status, count(hub, "visits")) == (0, 600)


def test_a_receipt_that_does_not_fit_leaves_the_earlier_one(hub, phone, out):
    # Refused records make a long receipt, and take no room in the database.
    (file := out / "a.age").write_bytes(phone.file(make_visit(), *copies(make_visit(consent=False), 2000)))
    (receipt := out / "a.receipt.json").write_text("earlier")
    hub.database.scrub()
    assert stopped(with_file_size_limit(200_000, "hub", "import", hub.folder, file)) == (
        f"{receipt} is left as it was: {FULL}; {file} is stored, so import it again for its receipt."
    )
    assert (receipt.read_text(), count(hub, "visits")) == ("earlier", 1)


def test_a_backup_and_a_restore(cli, hub, out):
    before, backup, restored = contents(hub.folder), out / "backup", out / "restored"
    hub.database.scrub()
    message = stopped(with_file_size_limit(ROOM_FOR_THE_LOG, "hub", "backup", hub.folder, backup))
    assert message == f"The working copy in {hub.folder} failed: disk I/O error; {backup} was not written."
    assert (contents(out), contents(hub.folder)) == ([], before)

    cli("hub", "backup", hub.folder, backup)
    args = "hub", "restore", backup, restored, "--hub-lost"
    assert stopped(with_file_size_limit(ROOM_FOR_THE_LOG, *args)) == f"{restored} is left as it was: {FULL}."
    assert (contents(restored), cli(*args).status) == ([], 0)


def test_a_failure_names_the_database_that_failed(hub, out):
    with (
        closing(Database.in_file(out / "copy", "The copy")) as copy,
        pytest.raises(Fault, match=r"^The copy failed"),
        copy.writing() as target,
        hub.database.reading(),
    ):
        target.exec_driver_sql("SELECT * FROM nowhere")


def test_a_backup_that_loses_its_last_bytes_is_not_taken_for_whole(hub, out, monkeypatch):
    """pyrage drops an error in its last write, which holds up to 8 KB."""
    encrypt = backup_file.pyrage.encrypt_io

    def losing_the_end(reader, writer, recipients):
        encrypt(reader, writer, recipients)
        writer.truncate(writer.tell() - 5000)

    monkeypatch.setattr(backup_file.pyrage, "encrypt_io", losing_the_end)
    (out / "tables").write_bytes(os.urandom(20_000))
    with pytest.raises(Fault, match="did not read back whole"):
        backup_file.write(out / "backup", out / "tables", hub.settings, hub.keys, PASSWORD)
