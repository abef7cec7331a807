import itertools
import json
import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oxitriage.hub.access import phones
from oxitriage.hub.patients import recordings, visits
from oxitriage.hub.web import api
from oxitriage.links.events import Cause, Gap
from oxitriage.measuring.recording_format import Decoder, Encoder
from tests.host.hub.clients import DHAKA, Phone, attempt, count, make_visit, revised, simulated_recording
from tests.host.hub.conftest import on_one_database


def current(hub, visit):
    with hub.database.reading() as connection:
        return visits.case(connection, visit["id"])


def row_of(hub, worker="Worker A"):
    with hub.database.reading() as connection:
        return phones.by_worker(connection, worker)


def test_a_code_enrols_one_phone_and_a_lost_answer_can_be_asked_for_again(hub, http):
    link = phones.invite(hub, "Worker A", by="test")
    first, second = Phone(link, http), Phone(link, http)
    visit = make_visit()
    for _ in range(2):
        assert first.post(first.message(visit)).json()["stored"] == [
            {"id": visit["id"], "revision": 1, "saved_at": visit["saved_at"]}
        ]
    assert second.post(second.message(make_visit())).status_code == 401
    assert count(hub, "visits") == count(hub, "revisions") == 1


def test_of_many_phones_with_one_code_at_once_one_enrols(hub, http):
    link = phones.invite(hub, "Worker A", by="test")
    rivals = [Phone(link, http) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda rival: rival.post(rival.message()).status_code, rivals))
    assert statuses == [200] + [401] * 7


def test_a_code_expires(phone, monkeypatch):
    later = time.time() + (phones.CODE_DAYS + 1) * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert phone.post(phone.message()).status_code == 401


def test_a_replacement_phone_takes_over_the_children_and_shuts_the_old_one_out(hub, http, phone):
    phone.sync(visit := make_visit())
    replacement = Phone.invited(hub, http, "worker a", again=True)
    phone.sync()
    assert len(replacement.sync(revised(visit))["stored"]) == 1
    assert phone.post(phone.message()).status_code == 401


def test_the_same_message_sent_many_times_at_once_is_stored_once(hub, phone):
    message = phone.message(*(make_visit(oximetry=[attempt()]) for _ in range(5)))
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(phone.post, [message] * 8))
    assert [len(response.json()["stored"]) for response in responses] == [5] * 8
    assert [count(hub, table) for table in ("visits", "revisions", "attempts", "children")] == [5] * 4


def test_the_highest_revision_is_current_in_whatever_order_they_come(hub, phone):
    for order in itertools.permutations(range(3)):
        first = make_visit(oximetry=[attempt(reason="motion")])
        second = revised(first, raised_to="review")
        chain = [first, second, revised(second, raised_to="refer", oximetry=[attempt(), attempt()])]
        for index in order:
            phone.sync(chain[index])
        assert (current(hub, first).visit.revision, current(hub, first).summary.action) == (3, "refer")
    assert (count(hub, "visits"), count(hub, "revisions"), count(hub, "attempts")) == (6, 18, 12)


def test_a_revision_number_that_a_restored_phone_uses_twice_loses_neither(hub, phone):
    visit = make_visit()
    later = revised(visit, raised_to="refer", saved_at=datetime.now(DHAKA).isoformat())
    phone.sync(later)
    phone.sync(revised(visit, raised_to="review"))
    assert (count(hub, "revisions"), current(hub, visit).summary.action) == (2, "refer")


def test_a_worker_cannot_lower_an_action(hub, phone):
    phone.sync(visit := make_visit(found={"convulsions": True}, raised_to="home"))
    assert current(hub, visit).summary.action == "refer"


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def test_a_bad_visit_is_refused_by_itself_with_its_cause_and_without_its_content(hub, phone):
    bad = {
        "without consent": make_visit(consent=False),
        "A visit without": make_visit(consent="true"),
        "newer version": make_visit(format_version=2),
        "started_at: input should have timezone": make_visit(started_at="2027-01-02T09:00:00"),
        "year must be": make_visit(saved_at="0001-01-01T00:00:00+14:00"),
        "child.name": make_visit(name="Secret" * 100),
        "decision.action": make_visit(decision={"action": "Secret"}),
        "not finite": make_visit(answers={"temp_c": float("nan")}),
        "deeper than 16": make_visit(extra=nested(20)),
        "larger than the limit": make_visit(extra="x" * 300_000),
        "does not follow": make_visit(name="Secret\ud83d"),
        'lacks "format"': [1, 2],
    }
    receipt = phone.sync(*bad.values(), good := make_visit(name="nul\0", extra={"kept": [1]}))
    assert [stored["id"] for stored in receipt["stored"]] == [good["id"]]
    for cause, refused in zip(bad, receipt["refused"], strict=True):
        assert cause in refused["reason"]
    assert "Secret" not in json.dumps(receipt)
    assert (count(hub, "visits"), count(hub, "children")) == (1, 1)
    assert current(hub, good).own_facts("visit")[0]["record"]["extra"] == good["extra"]
    assert row_of(hub).refused == len(bad)


def json_paths(document, path=()):
    yield path
    if isinstance(document, dict | list):
        for key in document if isinstance(document, dict) else range(len(document)):
            yield from json_paths(document[key], (*path, key))


ODD = st.sampled_from(
    [None, True, -1, 0, 0.5, 1e300, 10**30, "", "\0", "<b>", "x" * 201, [], {}, [None], {"a": None}]
) | st.sampled_from(["0001-01-01", "9999-12-31", "1970-01-01T00:00:00Z", "9000-01-01T00:00:00-23:59"])


def test_no_odd_value_anywhere_in_a_visit_breaks_the_sync_or_a_page(hub, phone, supervisor):
    facts = {
        "known_on": "2026-12-30",
        "admitted": "later",
        "admitted_on": "2026-12-29",
        "died": True,
        "died_on": "2026-12-30",
    }
    calls = [{"at": "2026-12-30T10:00:00Z", "result": "reached"}]
    full = make_visit(
        found={"spo2_pct": 88}, oximetry=[attempt(pulse_bpm=99, sqi=80)], outcome=facts, calls=calls
    )
    full["answers"] = {name: full["answers"][name] for name in ("age_days", "spo2_pct", "cough")}
    full["decision"]["models"]["admission"] = {"version": "1", "risk": 0.2}
    full["decision"]["advice"] = []
    changes = st.lists(st.tuples(st.sampled_from(list(json_paths(full))[1:]), ODD), min_size=10, max_size=10)

    @settings(max_examples=15, suppress_health_check=list(HealthCheck))
    @given(changes)
    def check(changes):
        batch = []
        for (*path, key), value in changes:
            batch.append(node := json.loads(json.dumps(full)) | {"id": str(uuid.uuid4())})
            node["child"]["id"] = str(uuid.uuid4())
            for step in path:
                node = node[step]
            node[key] = value
        receipt = phone.sync(*batch)
        assert len(receipt["stored"]) + len(receipt["refused"]) == len(batch)
        for stored in receipt["stored"]:
            supervisor.page(re.search(r"/children/[\w-]+", supervisor.page(f"/visits/{stored['id']}"))[0])

    check()
    for address in (
        "/?days=0",
        "/visits",
        "/visits?page=1",
        "/follow-up?days=0",
        "/readings?days=0",
        "/settle",
    ):
        supervisor.page(address)
    assert len(supervisor.post("/files/export").text.splitlines()) == count(hub, "visits") + 1


@on_one_database
def test_a_malformed_or_oversized_message_is_refused_with_its_cause(hub, http, phone):
    phone.sync()
    for body, status, cause in [
        (b"", 422, "not valid JSON"),
        (b"\xff\xfe\xfd", 422, "not UTF-8"),
        (b"[" * 100_000, 422, "nested deeper"),
        (b"[" + b"0," * 400_000, 413, "400,000 values"),
        (b"1" * 100_000, 422, "thousands of digits"),
        (phone.message(phone=nested(30)), 422, "nested deeper"),
        (phone.message(format_version=3), 422, "update the hub"),
        (phone.message(phone={}), 422, "phone.clock"),
        (phone.message(visits="all"), 422, "must be a list"),
        (phone.message(erase=["me"]), 422, "erase.children.0"),
        (phone.message(*[{}] * 201), 413, "limit of 200 visits"),
        (b" " * 8_000_001, 413, "limit of 8 MB"),
    ]:
        response = phone.post(body)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), cause
    undeclared = http.post("/api/v1/sync", content=iter([b" " * 1_000_000] * 9), headers=phone.headers)
    assert undeclared.status_code == 413
    assert http.post("/login", data={"token": "x" * 30_000}).status_code == 413


def test_strangers_are_slowed_and_enrolled_phones_at_their_address_are_not(http, phone, monkeypatch):
    monkeypatch.setattr(api, "MAX_FAILED_ENROLMENTS", 3)
    phone.sync()
    stranger = Phone.__new__(Phone)
    stranger.__dict__ = phone.__dict__ | {"credential": "x" * 43, "code": "wrong"}
    assert [stranger.post(stranger.message()).status_code for _ in range(4)] == [401, 401, 401, 429]
    phone.sync()


@on_one_database
def test_a_phone_that_asks_too_often_is_told_to_wait(phone, monkeypatch):
    phone.sync()
    monkeypatch.setattr(api, "REQUESTS_PER_MINUTE", 2)
    monkeypatch.setattr(time, "time", lambda: 1_800_000_020.0)
    responses = [phone.post(phone.message()) for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert responses[2].headers["Retry-After"] == "40"


def test_a_visit_that_is_sent_again_need_not_bring_its_recording(phone):
    data, reading = simulated_recording()
    visit = make_visit(oximetry=[reading])
    assert phone.sync(visit)["recordings"] == []
    phone.put(visit, data)
    assert phone.sync(visit)["recordings"] == [{"visit": visit["id"], "sha256": reading["recording"]}]


def test_a_recording_follows_its_visit_and_is_stored_once(hub, phone):
    data, reading = simulated_recording()
    visit = make_visit(oximetry=[reading])
    phone.sync()
    assert phone.put(visit, data).status_code == 404
    phone.sync(visit)
    assert [phone.put(visit, data).status_code for _ in range(2)] == [204, 204]
    with hub.database.reading() as connection:
        assert recordings.find(connection, visit["id"], reading["recording"]) == data

    encoder = Encoder(Decoder(data).device, started="")
    endless = encoder.begin() + encoder.feed([Gap(0, 5_000_000, Cause("link"))])
    refusals = [
        phone.put(visit, bad).json()["detail"]
        for bad in (b"rubbish", simulated_recording(80)[0], endless, bytes(4_000_001))
    ]
    for refusal, cause in zip(
        refusals, ["not an oxitriage", "names no", "1,000,000 samples", "4 MB"], strict=True
    ):
        assert cause in refusal
    address = f"/api/v1/visits/{visit['id']}/recordings/{reading['recording']}"
    assert phone.http.put(address, content=data[:-50], headers=phone.headers).status_code == 422
    assert count(hub, "recordings") == 1


@pytest.mark.parametrize("started", ["1970-01-01T06:00:00+06:00", "2099-01-01T06:00:00+06:00"])
def test_a_visit_with_an_impossible_date_is_kept_flagged_and_counted_today(hub, phone, started):
    phone.sync(visit := make_visit(started_at=started))
    case = current(hub, visit)
    assert (case.summary.day, case.summary.clock_doubtful, case.day) == (visits.today(), True, None)


def test_a_visit_that_comes_from_a_clock_days_out_is_moved_by_that_error(hub, phone):
    phone.sync(before := make_visit())
    phone.state = {"clock": (datetime.now(DHAKA) - timedelta(40)).isoformat()}
    phone.sync(revised(before), during := make_visit(ago=40))
    phone.state = {}
    phone.sync(revised(during))
    assert [(visits.today() - current(hub, visit).day).days for visit in (before, during)] == [10, 0]


def test_each_contact_notes_the_clock_and_versions(hub, phone):
    slow = datetime.now(DHAKA) - timedelta(hours=3)
    phone.state = {"clock": slow.isoformat(), "app_version": "9.9", "pack_version": 4, "unsent": 7}
    phone.sync()
    row = row_of(hub)
    assert row.clock_error_s == pytest.approx(-3 * 3600, abs=60)
    assert (row.app_version, row.pack_version, row.unsent, row.by_file) == ("9.9", 4, 7, False)


@on_one_database
def test_a_failing_database_is_never_reported_as_sent(hub, phone, caplog):
    phone.sync()
    with hub.database.writing() as connection:
        connection.exec_driver_sql(
            "CREATE TRIGGER full BEFORE INSERT ON revisions BEGIN SELECT RAISE(FAIL, 'disk is full'); END"
        )
    assert phone.post(phone.message(make_visit(name="Secret"))).status_code == 503
    assert (count(hub, "visits"), count(hub, "children")) == (0, 0)
    assert "disk is full" in caplog.text
    assert "Secret" not in caplog.text
