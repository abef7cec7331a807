"""Creating, migrating, backing up and restoring a hub."""

import json
import shutil
import stat
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from fastapi.testclient import TestClient
from sqlalchemy import select

from oxitriage.errors import BadInput
from oxitriage.hub.access import phones
from oxitriage.hub.formats.records import Revision
from oxitriage.hub.patients import erasure, intake, visits
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage.hub.storage import backup_file, migrations, schema
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.programme import open_hub
from oxitriage.hub.web.application import create_app
from tests.host.hub import postgres
from tests.host.hub.clients import (
    PASSWORD,
    Phone,
    Supervisor,
    count,
    make_visit,
    publish_a_pack,
    simulated_recording,
)
from tests.host.hub.conftest import on_one_database

FIXTURES = Path(__file__).parents[3] / "fixtures"
RELEASED_BACKUP = FIXTURES / "hub-v2-with-pack.backup"


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    monkeypatch.setenv("OXITRIAGE_HUB_PASSWORD", PASSWORD)
    monkeypatch.setenv("OXITRIAGE_BACKUP_PASSPHRASE", PASSWORD)
    monkeypatch.delenv("OXITRIAGE_DATABASE", raising=False)


def on(database_url):
    return ["--database", database_url] if database_url else []


def test_init_makes_a_closed_hub_and_never_overwrites_one(cli, tmp_path, database_url):
    folder = tmp_path / "a hub?"
    assert cli("hub", "init", folder, "--url", "https://hub.example.org/", *on(database_url)).status == 0
    link = cli("hub", "invite", folder, "--worker", "কর্মী ১", "--qr", tmp_path / "code.png").out.strip()
    assert link.startswith("https://hub.example.org/app/#enrol=")
    assert (Phone(link).invitation["worker"], (tmp_path / "code.png").read_bytes()[1:4]) == ("কর্মী ১", b"PNG")
    with open_hub(folder):
        modes = {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}
    assert (stat.S_IMODE(folder.stat().st_mode), modes) == (0o700, {0o600})

    keys = (folder / "keys.json").read_bytes()
    assert "not an empty folder" in cli("hub", "init", folder).err
    if database_url:
        assert "already holds tables" in cli("hub", "init", tmp_path / "other", *on(database_url)).err
    assert "already here" in cli("hub", "invite", folder, "--worker", "কর্মী  ১").err
    assert (folder / "keys.json").read_bytes() == keys


def test_an_init_that_fails_leaves_nothing_in_the_way(cli, tmp_path, monkeypatch):
    folder = tmp_path / "hub"
    for args, cause in [
        (["--url", "http://hub.example.org"], "https://"),
        (["--url", "https://example.org/hub"], "no path"),
        (["--database", "mysql://me@localhost/hub"], "postgresql://"),
        (["--database", f"postgresql://me:Secret@/hub?host={tmp_path}"], "database failed"),
        (["--user", " "], "plain text"),
    ]:
        result = cli("hub", "init", folder, *args)
        assert (result.status > 0, cause in result.err, "Secret" in result.err) == (True, True, False), (
            result.err
        )
    monkeypatch.setenv("OXITRIAGE_HUB_PASSWORD", "short")
    assert "12 characters" in cli("hub", "init", folder).err
    monkeypatch.delenv("OXITRIAGE_HUB_PASSWORD")
    assert "set OXITRIAGE_HUB_PASSWORD" in cli("hub", "init", folder).err
    assert list(folder.iterdir()) == []
    assert "not a hub's folder" in cli("hub", "log", folder).err


def test_a_files_only_programme_sends_phones_to_the_apps_own_host(cli, tmp_path):
    cli("hub", "init", tmp_path, "--app-url", "https://app.example.org/triage/")
    link = cli("hub", "invite", tmp_path, "--worker", "A").out
    assert (link.partition("#")[0], Phone(link.strip()).invitation["hub"]) == (
        "https://app.example.org/triage/",
        None,
    )


def test_logins_are_added_as_callers_and_a_supervisor_always_remains(hub, http, cli):
    def user(*args):
        return cli("hub", "user", hub.folder, *args)

    assert user("=second").out == user("admin").out == user().out == "=second: caller\nadmin: supervisor\n"
    assert "only supervisor" in user("admin", "--remove").err
    assert "only supervisor" in user("admin", "--role", "caller").err
    user("=second", "--role", "supervisor")
    assert user("admin", "--remove").out == "=second: supervisor\n"
    assert [Supervisor(http).log_in(name).status_code for name in ("admin", "=second")] == [401, 303]
    assert "'=second,logged in" in cli("hub", "log", hub.folder).out


def test_the_migrations_make_exactly_the_schema(hub):
    with hub.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        assert ScriptDirectory.from_config(migrations.configuration(connection)).get_heads() == [
            schema.REVISION
        ]


NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = "9000", "{}"
def upgrade():
    op.add_column("visits", sa.Column("added", sa.Text))
    op.execute("UPDATE visits SET added = action")
    {}
"""


def test_an_upgrade_keeps_the_data_and_is_all_or_nothing(hub, phone, cli, tmp_path, monkeypatch):
    def columns():
        with hub.database.reading() as connection:
            return [column["name"] for column in sqlalchemy.inspect(connection).get_columns("visits")]

    phone.sync(make_visit())
    copy = shutil.copytree(Path(migrations.__file__).parent, tmp_path / "migrations")
    script, shipped = copy / "versions" / "9000_next.py", schema.REVISION
    with monkeypatch.context() as newer:
        newer.setattr(migrations, "__file__", str(copy / "__init__.py"))
        for module in (schema, migrations):
            newer.setattr(module, "REVISION", "9000")
        assert "hub upgrade" in cli("hub", "log", hub.folder).err
        script.write_text(NEXT_MIGRATION.format(shipped, "op.execute('SELECT nonsense')"))
        assert (cli("hub", "upgrade", hub.folder).status, "added" in columns()) == (1, False)
        script.write_text(NEXT_MIGRATION.format(shipped, ""))
        assert [cli("hub", word, hub.folder).status for word in ("upgrade", "upgrade", "log")] == [0] * 3
    with hub.database.reading() as connection:
        assert connection.exec_driver_sql("SELECT added FROM visits").all() == [("home",)]
    assert "newer oxitriage" in cli("hub", "upgrade", hub.folder).err


def rows(hub, *names):
    with hub.database.reading() as connection:
        return [sorted(map(tuple, connection.execute(select(getattr(schema, name))))) for name in names]


def test_a_backup_restores_onto_the_other_database_and_phones_carry_on(
    hub, phone, supervisor, cli, tmp_path, database_url
):
    data, reading = simulated_recording()
    before = phone.sync(visit := make_visit(name="Zzprivate", oximetry=[reading]))
    phone.put(visit, data)
    supervisor.post(f"/visits/{visit['id']}/outcome", stool_lab="viral")
    supervisor.post(f"/visits/{visit['id']}/calls")
    publish_a_pack(hub)
    file, other = tmp_path / "hub.backup", None if database_url else postgres.new_database()
    assert cli("hub", "backup", hub.folder, file).status == 0
    assert "already exists" in cli("hub", "backup", hub.folder, file).err
    assert not any(secret in file.read_bytes() for secret in (b"zprivate", hub.keys.age_identity.encode()))
    lost_pack = publish_a_pack(hub)

    assert cli("hub", "restore", file, tmp_path / "new", "--hub-lost", *on(other)).status == 0
    with open_hub(tmp_path / "new") as new, TestClient(create_app(new)) as phone.http:
        tables = "visits", "revisions", "attempts", "recordings", "facts", "children", "phones"
        assert (rows(new, *tables), new.keys, count(new, "sessions")) == (rows(hub, *tables), hub.keys, 0)
        assert count(new, "submissions") == 0 < count(hub, "submissions")
        assert phone.sync(visit, make_visit())["epoch"] != before["epoch"]
        # No change, but it must replace the lost pack on the phones.
        assert packs.publish(new, PackChange(), note="", by="test") > lost_pack
        Phone.invited(new, phone.http, "Worker B").sync()
        again = Supervisor(phone.http)
        again.log_in()
        assert again.post(f"/visits/{visit['id']}/outcome", stool_lab="other").status_code == 303
    assert {path.name for path in (tmp_path / "new").iterdir()} <= {"hub.json", "keys.json", "hub.sqlite3"}


def test_a_restore_after_the_old_hub_undoes_no_erasure_or_revocation(
    hub, http, phone, cli, tmp_path, database_url
):
    phone.sync(early := make_visit(), make_visit())
    cli("hub", "backup", hub.folder, tmp_path / "file")
    newcomer = Phone.invited(hub, http, "Worker B")
    intake.receive_file(hub, encrypted := newcomer.file(late := make_visit()), by="test")
    for visit in (early, late):
        erasure.erase_child(hub.database, visit["child"]["id"], by="test")
    cli("hub", "revoke", hub.folder, "Worker A")
    cli("hub", "publish", hub.folder, "--limit", "hypoxaemia=92")
    unsafe = cli("hub", "restore", tmp_path / "file", tmp_path / "new")
    assert (unsafe.status, "--after" in unsafe.err, (tmp_path / "new").exists()) == (2, True, False)

    target = on(database_url and postgres.new_database())
    assert (
        cli("hub", "restore", tmp_path / "file", tmp_path / "new", "--after", hub.folder, *target).status == 0
    )
    with open_hub(tmp_path / "new") as new:
        assert intake.receive_file(new, encrypted, by="test").receipt.erased == [late["child"]["id"]]
        assert count(new, "visits") == 1
        with pytest.raises(BadInput, match="not enrolled"):
            intake.receive_file(new, phone.file(early), by="test")
        assert rows(new, "packs", "users") == rows(hub, "packs", "users")
        assert publish_a_pack(new) == 2
    assert "revoked a phone" in cli("hub", "log", tmp_path / "new").out


@on_one_database
def test_a_hub_from_before_the_backup_cannot_stand_for_the_one_after_it(hub, cli, tmp_path):
    cli("hub", "backup", hub.folder, tmp_path / "file")
    with hub.database.writing() as connection:
        connection.execute(sqlalchemy.update(schema.audit).values(at_s=schema.audit.c.at_s - 60))
    result = cli("hub", "restore", tmp_path / "file", tmp_path / "new", "--after", hub.folder)
    assert "knows less than this backup" in result.err


@on_one_database
def test_nor_can_one_restored_since_from_an_older_backup(hub, cli, tmp_path):
    cli("hub", "backup", hub.folder, tmp_path / "monday")
    publish_a_pack(hub)
    cli("hub", "backup", hub.folder, tmp_path / "thursday")
    assert cli("hub", "restore", tmp_path / "monday", tmp_path / "older", "--hub-lost").status == 0
    result = cli("hub", "restore", tmp_path / "thursday", tmp_path / "new", "--after", tmp_path / "older")
    assert "knows less than this backup" in result.err


@on_one_database
def test_after_a_lost_hub_no_old_login_or_code_works_and_phones_erase_again(hub, phone, cli, tmp_path):
    phone.sync(visit := make_visit())
    unused = Phone.invited(hub, worker="Worker B")
    cli("hub", "backup", hub.folder, tmp_path / "file")
    assert (
        cli("hub", "restore", tmp_path / "file", tmp_path / "new", "--hub-lost", "--user", "next").status == 0
    )
    assert cli("hub", "user", tmp_path / "new").out == "next: supervisor\n"
    with open_hub(tmp_path / "new") as new:
        intake.receive_file(new, phone.file(erase=[visit["child"]["id"]]), by="test")
        assert count(new, "visits") == 0
        with pytest.raises(BadInput, match="not enrolled"):
            intake.receive_file(new, unused.file(), by="test")


def test_a_database_that_the_first_release_made_is_upgraded_in_place(cli, tmp_path):
    with RELEASED_BACKUP.open("rb") as file:  # It holds that release's SQLite file.
        contents = backup_file.read_secrets(file, PASSWORD, "backup")
        backup_file.read_tables(file, contents, tmp_path / "hub.sqlite3", "backup")
    (tmp_path / "hub.json").write_text(contents.settings.model_dump_json())
    (tmp_path / "keys.json").write_text(contents.keys.model_dump_json())
    with closing(Database.in_file(tmp_path / "hub.sqlite3")) as database, database.reading() as connection:
        assert migrations.revision_of(connection) == "0002"
    assert "hub upgrade" in cli("hub", "user", tmp_path).err
    assert cli("hub", "upgrade", tmp_path).status == 0
    assert cli("hub", "user", tmp_path).out == "admin: supervisor\n"
    with open_hub(tmp_path) as hub, hub.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        assert (count(hub, "visits"), count(hub, "packs")) == (1, 1)


def test_a_damaged_backup_or_a_wrong_passphrase_restores_nothing(cli, tmp_path, monkeypatch):
    whole, path, folder = RELEASED_BACKUP.read_bytes(), tmp_path / "file", tmp_path / "new"
    for data, cause in [
        (whole[:-20], "cut short"),
        (whole.replace(b'"format_version":1', b'"format_version":2', 1), "newer version"),
        (b"", "not a hub's backup"),
        (whole[:100], "not valid JSON"),
    ]:
        path.write_bytes(data)
        result = cli("hub", "restore", path, folder, "--hub-lost")
        assert (result.status, cause in result.err) == (2, True), result.err
    monkeypatch.setenv("OXITRIAGE_BACKUP_PASSPHRASE", "another passphrase")
    assert "passphrase is wrong" in cli("hub", "restore", RELEASED_BACKUP, folder, "--hub-lost").err
    assert list(folder.iterdir()) == []


def test_the_first_version_of_each_format_still_opens(cli, tmp_path, database_url):
    """The backup holds a hub's first released schema, and keys that were made for this test alone."""
    assert cli("hub", "restore", RELEASED_BACKUP, tmp_path, "--hub-lost", *on(database_url)).status == 0
    visit = Revision.of(json.loads((FIXTURES / "visit-v1.json").read_text())).visit
    with open_hub(tmp_path) as hub:
        reply = intake.receive_file(hub, (FIXTURES / "sync-v1.age").read_bytes(), by="test")
        reader = Phone(phones.invite(hub, "Reader", by="test"))
        with hub.database.reading() as connection:
            case, pack = visits.case(connection, visit.id), packs.newest(connection)
    assert (reply.worker, len(reply.receipt.stored), case.labels.admission) == ("Worker A", 1, True)
    assert (case.visit.child, case.visit.decision) == (visit.child, visit.decision)
    old_receipt = reader.open((FIXTURES / "receipt-v1.json").read_text())
    assert (old_receipt["stored"][0]["id"], pack.document["limits"]) == (visit.id, {"hypoxaemia": 88})


@pytest.mark.parametrize("name", ["hub-v2.backup", "hub-v4.backup"])
def test_a_backup_of_each_schema_still_opens(cli, tmp_path, name):
    assert cli("hub", "restore", FIXTURES / name, tmp_path, "--hub-lost").status == 0
    with open_hub(tmp_path) as hub, hub.database.reading() as connection:
        [case] = visits.cases(connection)
    assert ([call.result for call in case.calls], case.state.follow_up) == (["unreachable"], "lost")


@on_one_database
def test_a_hub_with_a_part_missing_or_newer_says_so(hub, cli):
    settings = hub.folder / "hub.json"
    text = settings.read_text()
    for changed, cause in [
        (text.replace('"format_version": 1', '"format_version": 2'), "newer version"),
        (text.replace(hub.settings.id, "another"), "not this programme's"),
        (text.replace('"url"', '"ulr"'), "ulr"),
        (text[:-5], "not valid JSON"),
    ]:
        settings.write_text(changed)
        assert cause in cli("hub", "log", hub.folder).err
    settings.write_text(text)
    (hub.folder / "hub.sqlite3").unlink()
    assert "is missing" in cli("hub", "log", hub.folder).err
