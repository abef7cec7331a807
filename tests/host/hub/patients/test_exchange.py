"""Facts in both directions: who gets what, what a sync costs, and joining again."""

import json
from concurrent.futures import ThreadPoolExecutor

import pyrage
import pytest

from oxitriage.errors import BadInput
from oxitriage.hub.access import phones
from oxitriage.hub.patients import intake, office
from tests.host.hub.clients import b64, count, facts_in, simulated_recording
from tests.host.hub.conftest import on_one_database
from tests.host.hub.history_phone import HistoryPhone, new_id


@pytest.fixture
def phone(hub, http):
    return HistoryPhone.invited(hub, http)


def note_call(hub, visit):
    with hub.database.writing() as connection:
        office.note_call(connection, visit["visit"], "no_answer", by="admin")


def test_a_sync_carries_only_what_is_new_and_a_new_phone_gets_everything_in_pages(
    hub, http, phone, monkeypatch
):
    visits = [phone.see() for _ in range(12)]
    assert (phone.sync()["facts"], phone.sync()["stored"]) == ([], [])
    note_call(hub, visits[0])
    assert [[fact["kind"] for fact in phone.sync()["facts"]] for _ in range(2)] == [["call"], []]
    monkeypatch.setattr(intake, "MAX_REPLY_BYTES", 5000)
    new = HistoryPhone.invited(hub, http, again=True)
    assert new.take(new.post(new.message()).json())
    assert 0 < len(new.facts) < len(phone.facts)
    new.sync()
    assert new.facts == phone.facts


def test_entries_made_at_once_by_the_office_and_the_phone_all_reach_the_phone(hub, phone):
    visit = phone.see()
    phone.sync()
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(note_call, hub, visit) for _ in range(12)]
        while not all(call.done() for call in calls):
            phone.write("call", visit, result="no_answer")
            phone.sync()
    phone.sync()
    assert [call.result() for call in calls] == [None] * 12
    assert phone.facts == {fact["id"]: fact for fact in facts_in(hub)}


def test_a_phone_can_neither_read_nor_change_nor_erase_a_colleagues_child(hub, http, phone):
    hers = phone.see("Zzprivate")
    phone.sync()
    other = HistoryPhone.invited(hub, http, "Worker B")
    own = other.see()
    other.sync()
    attempts = [
        other.write("news", hers, news={"died": True}),
        other.write("merge", {"child": own["child"]}, into=hers["child"]),
        other.write("move", own | {"visit": hers["visit"]}, to=own["child"]),
        other.write("move", own, to=hers["child"]),
        other.write("call", own, result="reached", id=hers["id"]),
    ]
    erase = {"children": [hers["child"]], "visits": [hers["visit"]]}
    response = other.post(other.message(facts=attempts, erase=erase, cursor=phone.cursor[:-1] + "0"))
    assert [refused["id"] for refused in response.json()["refused"]] == [fact["id"] for fact in attempts]
    assert ("Zzprivate" in response.text, count(hub, "facts"), phone.sync()["erased"]["children"]) == (
        False,
        4,
        [],
    )


@on_one_database
def test_a_bad_fact_is_refused_by_itself_and_an_unknown_kind_is_kept(hub, phone, supervisor):
    visit = phone.see()
    later = phone.write("instructions", visit, text="From a newer app.")
    bad = {
        "without consent": visit | {"record": visit["record"] | {"consent": False}},
        "decision.action": visit | {"record": visit["record"] | {"decision": {"action": "Secret"}}},
        "news.died_on": visit | {"kind": "news", "news": {"died_on": "Secret"}},
        "does not follow": later | {"text": "Secret\ud83d"},
        "larger than the limit": later | {"text": "x" * 300_000},
        "not finite": later | {"text": float("inf")},
    }
    facts = [*(fact | {"id": new_id()} for fact in bad.values()), *phone.facts.values()]
    receipt = phone.post(phone.message(facts=facts)).json()
    for cause, refused in zip(bad, receipt["refused"], strict=True):
        assert cause in refused["reason"]
    assert ("Secret" in json.dumps(receipt), facts_in(hub, "instructions")) == (False, [later])
    assert "cannot read (instructions)" in supervisor.words(f"/children/{visit['child']}")


@on_one_database
def test_a_files_receipt_opens_on_that_phone_alone_and_a_revoked_phone_gets_nothing(
    hub, phone, cli, tmp_path
):
    data, reading = simulated_recording()
    visit = phone.see("Zzprivate", record={"oximetry": [reading]})
    (tmp_path / "a.age").write_bytes(phone.file(recordings=[({"id": visit["visit"]}, data)]))
    assert "2 records and 1 waveform " in cli("hub", "import", hub.folder, tmp_path / "a.age").out
    phone.take(phone.open_receipt((tmp_path / "a.receipt.age").read_bytes()))
    note_call(hub, visit)
    reply = intake.receive_file(hub, phone.file(cursor=None), by="test").file
    assert (b"Zzprivate" in reply, len(phone.open_receipt(reply)["facts"])) == (False, 3)
    with pytest.raises(pyrage.DecryptError):
        pyrage.decrypt(reply, [pyrage.x25519.Identity.generate()])
    with pytest.raises(BadInput, match="no key"):
        intake.receive_file(hub, phone.file(phone=phone.message()["phone"] | {"recipient": "x"}), by="test")
    cli("hub", "revoke", hub.folder, "Worker A")
    assert phone.post(phone.message(cursor=None)).status_code == 401
    with pytest.raises(BadInput, match="not enrolled"):
        intake.receive_file(hub, phone.file(), by="test")


def test_joining_again_never_cuts_a_working_phone_off(hub, http):
    phone = HistoryPhone(spent := phones.invite(hub, "Worker A", by="test"), http)
    phone.see()
    phone.sync()
    colleagues = phones.invite(hub, "Worker B", by="test")
    for link in (spent, colleagues):
        phone.join_again(link)
        receipt = phone.sync()
        assert (receipt["joined"], receipt["worker"]) == (False, "Worker A")
    assert HistoryPhone(colleagues, http).sync()["worker"] == "Worker B"
    with hub.database.writing() as connection:
        phones.revoke(connection, phones.by_worker(connection, "Worker A"), by="test")
    revoked = phone.headers
    phone.join_again(phones.invite(hub, "Worker A", again=True, by="test"))
    phone.post(phone.message())  # Its reply is lost.
    assert (phone.sync()["joined"], http.get("/api/v1/pack", headers=revoked).status_code) == (True, 401)


@on_one_database
def test_an_earlier_recovery_code_is_kept_for_the_backups_of_its_time(hub, phone, supervisor, cli):
    for code in (b"FIRST", b"SECOND", b"THIRD"):
        phone.state["recovery"] = b64(phone.encrypt(code))
        phone.sync(), phone.sync()
    shown = cli("hub", "recover", hub.folder, "Worker A")
    assert (shown.out, [line.split()[-1] for line in shown.err.splitlines()]) == (
        "THIRD\n",
        ["SECOND", "FIRST"],
    )
    assert "FIRST" in supervisor.post("/phones/1/recover").text


@on_one_database
def test_an_erasure_from_a_phone_takes_a_merge_that_it_had_not_heard_of_and_not_one_that_it_undid(hub, phone):
    visits = [phone.see() for _ in range(4)]
    kept, twin, other, mistaken = (visit["child"] for visit in visits)
    phone.sync()
    with hub.database.writing() as connection:
        office.merge(connection, mistaken, other, by="admin")
    [merge] = phone.sync()["facts"]
    with hub.database.writing() as connection:
        office.merge(connection, twin, kept, by="admin")
    phone.write("retraction", merge, replaces=[merge["id"]])
    phone.erase(mistaken), phone.erase(kept)
    phone.sync()
    assert {fact["child"] for fact in facts_in(hub)} == set(phone.children()) == {other}
