"""A hub that version 0.1.0 wrote (see write_released_hub.py), and restoring after a hub that has moved on."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from alembic import command

from oxitriage import history
from oxitriage.hub import upgrading
from oxitriage.hub.access import accounts, phones, sites
from oxitriage.hub.patients import intake, visits
from oxitriage.hub.storage import backup_file, migrations, schema
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.programme import open_hub
from tests.host.hub import postgres
from tests.host.hub.clients import PASSWORD, count, facts_in
from tests.host.hub.conftest import on_one_database
from tests.host.hub.history_phone import HistoryPhone

RELEASED = Path(__file__).parents[3] / "fixtures" / "hub-v2-histories.backup"


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    monkeypatch.setenv("OXITRIAGE_BACKUP_PASSPHRASE", PASSWORD)
    monkeypatch.delenv("OXITRIAGE_DATABASE", raising=False)


def copy_to_postgresql(path, url):
    tables = sqlalchemy.MetaData()
    with (
        closing(Database.in_file(path)) as source,
        closing(Database.at(url)) as target,
        source.reading() as old,
        target.writing() as new,
    ):
        command.upgrade(migrations.configuration(new), "0002")
        tables.reflect(old)
        for table in tables.sorted_tables:
            if table.name != "alembic_version" and (rows := old.execute(table.select()).mappings().all()):
                new.execute(table.insert(), [dict(row) for row in rows])
                if table.name in ("audit", "phones"):
                    new.exec_driver_sql(f"SELECT setval('{table.name}_id_seq', {len(rows)})")


@pytest.fixture
def upgraded(request, tmp_path, database_url):
    """Its parameter, if any, is SQL to run on the old hub first."""
    with RELEASED.open("rb") as file:
        contents = backup_file.read_secrets(file, PASSWORD, "backup")
        backup_file.read_tables(file, contents, tmp_path / "hub.sqlite3", "backup")
    with closing(sqlite3.connect(tmp_path / "hub.sqlite3")) as old:
        old.executescript(getattr(request, "param", ""))
    if database_url:
        copy_to_postgresql(tmp_path / "hub.sqlite3", database_url)
    (tmp_path / "hub.json").write_text(
        contents.settings.model_copy(update={"database": database_url}).model_dump_json()
    )
    (tmp_path / "keys.json").write_text(contents.keys.model_dump_json())
    with open_hub(tmp_path, upgrade=upgrading.upgrade) as hub:
        yield hub


def test_the_deaths_and_admissions_that_the_first_release_lost_come_back(upgraded):
    with upgraded.database.reading() as connection:
        cases = {case.visit.child.name: case for case in visits.cases(connection)}
        of_hers = sqlalchemy.select(schema.revisions).join(schema.visits).where(schema.visits.c.phone_id == 1)
        revisions = connection.execute(of_hers).all()
    assert {
        name: (
            case.summary.died,
            case.summary.admission,
            [conflict.kind for conflict in case.child.conflicts],
        )
        for name, case in cases.items()
    } == {
        "Office first": (True, True, []),
        "Restored phone": (True, None, []),
        "Ignored admission": (None, True, []),
        "Worker corrected": (False, False, []),
        "Office corrected": (False, None, []),
        "Disputed": (True, None, ["death"]),
        **dict.fromkeys(("Sibling", "Moved", "Reset clock", "Slow clock"), (None, None, [])),
    }
    office = cases["Office corrected"]
    assert (office.labels.viral, office.state.follow_up, cases["Office first"].labels.days.to_death) == (
        True,
        "lost",
        6,
    )
    assert (cases["Slow clock"].day, cases["Reset clock"].day) == (cases["Sibling"].day, None)
    assert count(upgraded, "recordings") == 1

    # Her phone converts the same revisions: it adds nothing, and gets the office's entries and the erasure.
    phone, held = HistoryPhone.invited(upgraded, again=True), count(upgraded, "facts")
    phone.facts = {
        fact["id"]: fact for fact in history.from_revisions(json.loads(row.document) for row in revisions)
    }
    phone.unsent = set(phone.facts)
    phone.take(phone.open_receipt(intake.receive_file(upgraded, phone.file(), by="test").file))
    assert (count(upgraded, "facts"), len(phone.erased["children"]), phone.unsent) == (held, 1, set())
    hers = {case.child.id: case.child for name, case in cases.items() if name != "Slow clock"}
    assert phone.children() == hers


def test_a_restore_after_the_old_hub_keeps_what_it_learned_since_and_says_so(
    hub, http, supervisor, cli, tmp_path, database_url
):
    phone = HistoryPhone.invited(hub, http)
    first, dropped = phone.see(), phone.see()
    phone.sync()
    cli("hub", "backup", hub.folder, tmp_path / "file")
    later = [phone.see() for _ in range(5)]
    phone.sync()
    supervisor.post(f"/visits/{first['visit']}/outcome", known_on=str(visits.today()), died="true")
    cli("hub", "revoke", hub.folder, "Worker A")
    settings = hub.folder / "hub.json"
    settings.write_text(settings.read_text().replace("Test programme", "Renamed"))
    expected = facts_in(hub)
    with hub.database.writing() as connection:  # The damage for which she restores.
        connection.execute(sqlalchemy.delete(schema.facts).where(schema.facts.c.child_id == dropped["child"]))
    target = ["--database", postgres.new_database()] if database_url else []
    result = cli("hub", "restore", tmp_path / "file", tmp_path / "new", "--after", hub.folder, *target)
    assert "12 entries made since the backup, with 5 visits among them" in result.out
    with open_hub(tmp_path / "new") as new, new.database.reading() as connection:
        assert (facts_in(new), new.settings.name, count(new, "visits")) == (
            expected,
            "Renamed",
            2 + len(later),
        )
        assert visits.case(connection, first["visit"]).summary.died


@on_one_database
def test_a_restore_after_a_hub_that_cannot_be_read_whole_says_what_may_be_missing(hub, http, cli, tmp_path):
    phone = HistoryPhone.invited(hub, http)
    phone.see()
    phone.sync()
    cli("hub", "backup", hub.folder, tmp_path / "file")
    with hub.database.writing() as connection:
        connection.exec_driver_sql("DROP TABLE facts")
    result = cli("hub", "restore", tmp_path / "file", tmp_path / "new", "--after", hub.folder)
    assert (result.status, "may be missing" in result.err) == (0, True)
    with open_hub(tmp_path / "new") as new:
        assert count(new, "facts") == 2


SITES_AS_TYPED = """
UPDATE phones SET site = 'Côte Nord';
INSERT INTO phones (worker, worker_key, site)
VALUES ('B', 'b', 'cote NORD'), ('C', 'c', 'Sud'), ('D', 'd', '');
"""


@pytest.mark.parametrize("upgraded", [SITES_AS_TYPED], indirect=True, ids=["sites"])
def test_sites_that_were_typed_become_the_programme_s_sites(upgraded):
    phones.invite(upgraded, "E", site="Est", by="test")
    with upgraded.database.reading() as connection:
        assert [site.name for site in sites.listed(connection)] == ["Côte Nord", "Est", "Sud"]
        assert [phone.site for phone in phones.listed(connection)][:4] == ["Côte Nord", "Sud", "", "Est"]
        assert {case.summary.site for case in visits.cases(connection)} == {"Côte Nord"}
        assert [login.sites for login in accounts.logins(connection)] == [None]
