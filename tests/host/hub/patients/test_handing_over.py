"""A child who is handed over leaves one phone, whole and alone, and reaches the other."""

from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient

from oxitriage.errors import BadInput
from oxitriage.files.output import Output
from oxitriage.hub import backup
from oxitriage.hub.access import phones
from oxitriage.hub.patients import office, visits
from oxitriage.hub.storage.programme import open_hub
from oxitriage.hub.web.application import create_app
from tests.host.hub.clients import PASSWORD
from tests.host.hub.conftest import on_one_database
from tests.host.hub.history_phone import HistoryPhone


@pytest.fixture
def pair(hub, http):
    return [HistoryPhone.invited(hub, http, worker) for worker in ("Worker A", "Worker B")]


def names_after_sync(*fleet):
    for phone in fleet * 2:
        phone.sync()
    return [sorted(child.details.name for child in phone.children().values()) for phone in fleet]


def at_office(hub, act, *arguments):
    with hub.database.writing() as connection:
        act(connection, *arguments, by="admin")


@contextmanager
def restored(file, after, fleet):
    backup.restore(file, file.with_name("restored"), PASSWORD, after=after, by="admin")
    with open_hub(file.with_name("restored")) as hub, TestClient(create_app(hub)) as http:
        for phone in fleet:
            phone.http = http
        yield hub


def test_after_a_mistaken_merge_is_split_only_that_child_is_handed_back(hub, pair):
    first, second = pair
    amina, binta = first.see("Amina"), second.see("Binta")
    assert names_after_sync(*pair) == [["Amina"], ["Binta"]]
    at_office(hub, office.merge, amina["child"], binta["child"])
    at_office(hub, office.enter_outcome, amina["visit"], {"known_on": first.day(), "died": True})
    assert [len(names) for names in names_after_sync(*pair)] == [0, 1]
    [merge] = (fact for fact in second.facts.values() if fact["kind"] == "merge")
    at_office(hub, office.retract, binta["child"], merge["id"])
    assert names_after_sync(*pair) == [[], ["Amina", "Binta"]]
    at_office(hub, office.hand_over, amina["child"], 1)
    assert names_after_sync(*pair) == [["Amina"], ["Binta"]]
    assert (first.child(amina).died, second.child(binta).died) == (True, False)

    # The withdrawn merge names Binta. Sending it again, as after a restore, gives no right to her.
    first.restore(first.backup())
    assert first.sync()["refused"] == []
    first.see("Binta", child=binta["child"])
    assert len(first.sync()["refused"]) == 2


@on_one_database
def test_a_visit_finished_after_the_hand_over_follows_the_child(hub, pair):
    """Otherwise it would keep its call on a phone that can never hear of her death."""
    first, second = pair
    amina = first.see("Amina")
    names_after_sync(*pair)
    at_office(hub, office.hand_over, amina["child"], 2)
    assert names_after_sync(*pair) == [[], ["Amina"]]
    first.see("Amina", child=amina["child"], ago=0)
    assert names_after_sync(*pair) == [[], ["Amina"]]
    assert len(second.child(amina).visits) == 2


@on_one_database
def test_no_child_is_handed_to_a_revoked_phone(hub, pair):
    amina = pair[0].see("Amina")
    names_after_sync(*pair)
    with hub.database.writing() as connection:
        phones.revoke(connection, phones.by_id(connection, 2), by="admin")
    with pytest.raises(BadInput, match="Worker B is revoked"):
        at_office(hub, office.hand_over, amina["child"], 2)


@on_one_database
def test_facts_that_only_the_backup_has_follow_a_child_who_was_handed_over_since(hub, pair, tmp_path):
    amina = pair[0].see("Amina")
    pair[0].hear(amina, died=True)
    names_after_sync(*pair)
    backup.back_up(hub, Output(tmp_path / "backup"), PASSWORD, by="admin")
    at_office(hub, office.hand_over, amina["child"], 2)
    assert names_after_sync(pair[0]) == [[]]
    with hub.database.writing() as connection:
        connection.exec_driver_sql("DROP TABLE facts")
    with restored(tmp_path / "backup", hub, pair):
        assert names_after_sync(*pair) == [[], ["Amina"]]
    assert pair[1].child(amina).died


@on_one_database
def test_a_death_waits_on_the_phone_until_a_hand_over_that_was_lost_with_the_hub_is_repeated(
    hub, pair, tmp_path
):
    amina = pair[0].see("Amina")
    names_after_sync(*pair)
    backup.back_up(hub, Output(tmp_path / "backup"), PASSWORD, by="admin")
    at_office(hub, office.hand_over, amina["child"], 2)
    names_after_sync(*pair)
    pair[1].hear(amina, died=True)
    with restored(tmp_path / "backup", backup.LostHub("admin", PASSWORD), pair) as new:
        assert "hand the child over" in pair[1].sync()["refused"][0]["reason"]
        at_office(new, office.hand_over, amina["child"], 2)
        assert (names_after_sync(*pair), pair[1].unsent) == ([[], ["Amina"]], set())
        with new.database.reading() as connection:
            assert visits.case(connection, amina["visit"]).summary.died
