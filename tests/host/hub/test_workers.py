"""Sites' and workers' names, moves, and handing over every child."""

from datetime import timedelta

from sqlalchemy import select

from oxitriage.hub import workers
from oxitriage.hub.access import phones
from oxitriage.hub.storage import schema
from tests.host.hub.clients import Phone, make_visit
from tests.host.hub.conftest import on_one_database
from tests.host.hub.history_phone import HistoryPhone


def sites_of_visits(hub):
    with hub.database.reading() as connection:
        return connection.scalars(select(schema.visits.c.site).order_by(schema.visits.c.started_s)).all()


def test_a_visit_counts_where_it_was_made_however_late_it_arrives(hub, http, supervisor):
    phone = HistoryPhone.invited(hub, http, site="North")
    phone.see(ago=9)
    phone.sync()
    phone.see(ago=2)
    assert supervisor.post("/phones/1/site", site="South").status_code == 404
    supervisor.post("/sites", site="South")
    assert supervisor.post("/phones/1/site", site="SOUTH").is_redirect
    phone.see(record={"started_at": (phone.now() + timedelta(minutes=5)).isoformat()}, ago=0)
    phone.sync()
    assert sites_of_visits(hub) == ["North", "North", "South"]

    assert "stays" in supervisor.post("/sites/1/remove").text
    supervisor.post("/phones/1/site", site="South", with_visits="on")
    assert sites_of_visits(hub) == ["South"] * 3
    assert supervisor.post("/sites/1/remove").is_redirect


def test_a_site_has_one_spelling_and_a_new_name_reaches_its_past(hub, http, phone, cli):
    phone.sync()
    Phone.invited(hub, http, "Worker B", site=" nörth ").sync(make_visit())
    cli("hub", "invite", hub.folder, "--worker", "Worker A", "--again", "--site", "South")
    assert cli("hub", "worker", hub.folder).out == "Worker A: South\nWorker B: North\n"
    assert "Another site" in cli("hub", "site", hub.folder, "North", "--rename", "south").err
    assert cli("hub", "site", hub.folder, "north", "--rename", "NORTH").status == 0
    phone.sync(make_visit())
    assert sites_of_visits(hub) == ["NORTH", "NORTH"]


@on_one_database
def test_a_renamed_worker_keeps_her_phone_her_code_and_her_children(hub, http, supervisor):
    phone = HistoryPhone.invited(hub, http, "Fatma")
    Phone.invited(hub, http, "Worker B")
    visit = phone.see()
    phone.sync()
    unused = phones.invite(hub, "Fatma", again=True, by="test")
    assert "Another worker" in supervisor.post("/phones/1/name", worker="worker  b").text
    for name in ("FATMA", "Fatima"):
        assert supervisor.post("/phones/1/name", worker=name).is_redirect
        assert phone.sync()["worker"] == name
    replacement = HistoryPhone(unused, http)
    assert (replacement.sync()["worker"], list(replacement.children())) == ("Fatima", [visit["child"]])
    assert Phone(phones.invite(hub, "fatima", again=True, by="test")).invitation["worker"] == "Fatima"
    namesake = HistoryPhone.invited(hub, http, "Fatma")
    assert (namesake.sync()["worker"], namesake.children()) == ("Fatma", {})


def test_all_her_children_go_to_a_colleague_with_what_she_had_yet_to_send(hub, http, supervisor, monkeypatch):
    monkeypatch.setattr(workers, "_BATCH_SIZE", 2)
    leaver, colleague, lost = (HistoryPhone.invited(hub, http, f"Worker {name}") for name in "ABC")
    first, second, erased, *_ = (leaver.see(f"Child {number}") for number in range(6))
    leaver.write("merge", {"child": second["child"]}, into=first["child"])
    leaver.sync()
    leaver.erase(erased["child"])
    leaver.sync()
    leaver.hear(first, died=True)
    assert "4 children are in her care" in supervisor.words("/phones/1")

    supervisor.post("/phones/3/revoke")
    for typed, cause in (("1", "herself"), ("3", "revoked"), ("", "Choose")):
        assert cause in supervisor.post("/phones/1/hand-over", phone=typed, sure="on").text
    assert supervisor.post("/phones/1/hand-over", phone="2", sure="on").is_redirect
    assert not leaver.sync()["refused"]
    colleague.sync()
    assert (len(leaver.children()), len(colleague.children()), lost.children()) == (0, 4, {})
    assert any(visit.outcome.died for visit in colleague.child(first).visits)
    with hub.database.reading() as connection:
        assert set(connection.scalars(select(schema.visits.c.phone_id))) == {1}
