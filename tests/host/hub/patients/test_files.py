"""Phones with no network: their files, their receipts, recovery, and erasure by every way in."""

import hashlib
import json
import re
from datetime import datetime, timedelta

import pyrage
import pytest
from cryptography.exceptions import InvalidSignature
from sqlalchemy import select

from oxitriage.errors import BadInput
from oxitriage.hub.access import phones
from oxitriage.hub.patients import erasure, intake
from oxitriage.hub.storage import schema
from tests.host.hub.clients import (
    DHAKA,
    b64,
    count,
    make_visit,
    publish_a_pack,
    revised,
    simulated_recording,
    unb64,
)
from tests.host.hub.conftest import on_one_database

DATA_TABLES = ("visits", "revisions", "attempts", "recordings", "facts")


def test_a_file_enrols_stores_and_brings_a_signed_receipt_with_the_pack(hub, phone, cli, tmp_path):
    data, reading = simulated_recording()
    visit, unconsented = make_visit(name="Zzprivate", oximetry=[reading]), make_visit(consent=False)
    publish_a_pack(hub)
    (path := tmp_path / "a.age").write_bytes(
        phone.file(visit, unconsented, recordings=[(visit, data), (visit, b"x")])
    )
    for _ in range(2):
        result = cli("hub", "import", hub.folder, path)
        assert (result.status, "1 record and 1 waveform from Worker A" in result.out) == (0, True)
        assert "without consent" in result.err
        text = (tmp_path / "a.receipt.json").read_text()
        receipt = phone.open(text)
        assert receipt["for"] == hashlib.sha256(phone.credential.encode()).hexdigest()
        assert [stored["id"] for stored in receipt["stored"]] == [visit["id"]]
        assert receipt["recordings"] == [{"visit": visit["id"], "sha256": reading["recording"]}]
        assert phone.open(receipt["pack"])["version"] == 1
        assert [count(hub, table) for table in DATA_TABLES] == [1, 1, 1, 1, 2]
    assert "Zzprivate" not in text
    with pytest.raises(InvalidSignature):
        phone.open(text.replace(visit["id"], unconsented["id"]))
    assert len(phone.sync(visit)["stored"]) == count(hub, "revisions") == 1


def test_a_file_larger_than_a_message_goes_in_whole(hub, phone):
    template = make_visit()
    many = [template | {"id": f"{template['id'][:-4]}{number:04}"} for number in range(450)]
    receipt = intake.receive_file(hub, phone.file(*many), by="test").receipt
    assert len(receipt.stored) == count(hub, "visits") == 450


def test_an_old_file_does_not_undo_newer_news_of_the_phone(hub, phone):
    phone.state = {"clock": (datetime.now(DHAKA) - timedelta(9)).isoformat(), "app_version": "old"}
    old = phone.file()
    intake.receive_file(hub, old, by="test")
    with hub.database.reading() as connection:
        row = phones.by_worker(connection, "Worker A")
    assert (row.app_version, row.by_file, row.clock_error_s) == ("old", True, None)
    phone.state = {"app_version": "new"}
    phone.sync()
    intake.receive_file(hub, old, by="test")
    with hub.database.reading() as connection:
        assert phones.by_worker(connection, "Worker A").app_version == "new"


@on_one_database
def test_a_bad_file_is_named_with_its_cause_and_the_others_go_in(hub, phone, cli, tmp_path, monkeypatch):
    good = phone.file(make_visit())
    stranger = phone.message(credential="x" * 43, code="wrong")
    files = {
        "not a file from a phone": b"",
        "another programme": pyrage.encrypt(b"{}", [pyrage.x25519.Identity.generate().to_public()]),
        "cut short or damaged": good[:-1],
        "not enrolled": phone.encrypt(json.dumps(stranger).encode()),
        "which phone": phone.encrypt(json.dumps(phone.message()).encode()),
        "recover with it": phone.encrypt(b"ABCD-EFGH"),
        "nested deeper": phone.encrypt(b'{"format": "oxitriage-sync", "phone":' * 4000 + b"0" + b"}" * 4000),
        "limit of 10,000 visits": phone.file(*[0] * 10_001),
        "larger than the limit": bytes(200_001),
    }
    monkeypatch.setattr(intake, "MAX_FILE_BYTES", 200_000)
    paths = [tmp_path / f"{number}.age" for number in range(len(files) + 1)]
    for path, data in zip(paths, [*files.values(), good], strict=True):
        path.write_bytes(data)
    result = cli("hub", "import", hub.folder, *paths, tmp_path / "absent.age")
    for cause, line in zip(files, result.err.splitlines(), strict=False):
        assert cause in line
    assert (result.status, count(hub, "visits")) == (2, 1)


@on_one_database
def test_a_file_that_is_cut_or_changed_at_any_byte_stores_nothing(hub, phone):
    encrypted = phone.file(make_visit(answers={}, decision={"action": "review"}))
    for offset in range(len(encrypted)):
        for damaged in (
            encrypted[:offset],
            encrypted[:offset] + bytes([encrypted[offset] ^ 1]) + encrypted[offset + 1 :],
        ):
            with pytest.raises(BadInput):
                intake.receive_file(hub, damaged, by="test")
    assert count(hub, "visits") == 0


def test_a_revoked_phones_file_is_refused_until_a_supervisor_vouches_for_its_visits(
    hub, phone, cli, tmp_path
):
    phone.sync(earlier := make_visit())
    (tmp_path / "last.age").write_bytes(encrypted := phone.file(make_visit(), erase=[earlier["child"]["id"]]))
    assert cli("hub", "revoke", hub.folder, "WORKER A").status == 0
    with pytest.raises(BadInput, match="not enrolled"):
        intake.receive_file(hub, encrypted, by="test")
    assert cli("hub", "salvage", hub.folder, tmp_path / "last.age", "--worker", "Worker A").status == 0
    assert (count(hub, "visits"), phone.post(phone.message()).status_code) == (2, 401)


def test_the_dashboard_imports_a_file_and_offers_its_receipt(hub, phone, supervisor):
    uploads = [("files", ("a.age", phone.file(visit := make_visit()))), ("files", ("<b>.age", b"rubbish"))]
    page = supervisor.post("/files/import", uploads).text
    assert phone.open(unb64(re.search(r'base64,([^"]+)"', page)[1]))["stored"][0]["id"] == visit["id"]
    assert "&lt;b&gt;.age" in page


def test_the_programmes_key_recovers_a_phone(hub, phone, supervisor, cli, tmp_path):
    code = "7K3M-Q9TX-2B4D-8HNP-R5VW-C6YZ"
    (path := tmp_path / "recovery.age").write_bytes(phone.encrypt(code.encode()))
    assert "no recovery code" in cli("hub", "recover", hub.folder, "Worker A").err
    assert cli("hub", "recover", hub.folder, path).out == code + "\n"
    assert code in supervisor.post("/files/recover", {"file": path.read_bytes()}).text
    phone.state = {"recovery": b64(path.read_bytes())}
    phone.sync()
    phone.state = {}
    phone.sync()
    assert cli("hub", "recover", hub.folder, "Worker A").out == code + "\n"
    assert code not in supervisor.page("/phones/1")
    assert code in supervisor.post("/phones/1/recover").text
    assert supervisor.words("/audit").count("read a recovery code") == 4
    path.write_bytes(phone.file(make_visit()))
    assert "no recovery code" in cli("hub", "recover", hub.folder, path).err
    phone.state = {"recovery": "A"}
    phone.sync()
    assert cli("hub", "recover", hub.folder, "Worker A").status == 2


@pytest.mark.parametrize("way", ["command", "dashboard", "phone"])
def test_an_erased_child_is_gone_and_no_import_brings_her_back(hub, phone, supervisor, cli, way):
    data, reading = simulated_recording()
    visit = make_visit(name="Zzprivate", oximetry=[reading])
    child_id = visit["child"]["id"]
    encrypted = phone.file(visit, revised(visit), make_visit(child_id=child_id), recordings=[(visit, data)])
    intake.receive_file(hub, encrypted, by="test")
    supervisor.post(f"/visits/{visit['id']}/outcome", malaria_lab="positive")
    assert [count(hub, table) for table in DATA_TABLES] == [2, 3, 1, 1, 5]
    if way == "command":
        assert child_id in cli("hub", "erase", hub.folder, visit["id"], "--yes").err
        assert visit["id"] in cli("hub", "erase", hub.folder, child_id, "--yes").out
    elif way == "dashboard":
        assert supervisor.post(f"/children/{child_id}/erase").status_code == 422
        assert supervisor.post(f"/children/{child_id}/erase", sure="on").status_code == 200
    else:
        phone.sync(erase=[child_id])

    for path in hub.folder.iterdir():
        assert b"zprivate" not in path.read_bytes(), path.name
        assert data[200:260] not in path.read_bytes(), path.name
    assert intake.receive_file(hub, encrypted, by="test").receipt.erased == [child_id]
    assert phone.sync(revised(revised(visit)), make_visit(child_id=child_id))["erased"] == [child_id]
    assert phone.put(visit, data).status_code == 404
    assert [count(hub, table) for table in DATA_TABLES] == [0] * 5
    with hub.database.reading() as connection:
        assert "zprivate" not in str(
            [connection.execute(select(t)).all() for t in schema.metadata.sorted_tables]
        )


@pytest.mark.parametrize("was_sent", [True, False])
def test_an_erased_childs_waveform_is_dropped_and_raises_no_alert(hub, phone, supervisor, was_sent):
    data, reading = simulated_recording()
    visit = make_visit(oximetry=[reading])
    phone.sync(*[visit] * was_sent)
    erasure.erase_child(hub.database, visit["child"]["id"], by="test")
    intake.receive_file(hub, phone.file(*[visit] * (not was_sent), recordings=[(visit, data)]), by="test")
    assert (count(hub, "recordings"), "Phones to check 0" in supervisor.words("/")) == (0, True)


def test_a_child_erased_while_her_file_is_on_the_road_never_comes_in(hub, phone):
    by_supervisor, by_phone = make_visit(), make_visit()
    encrypted = phone.file(by_supervisor, by_phone)
    assert erasure.erase_child(hub.database, by_supervisor["child"]["id"], by="test") == []
    phone.sync(erase=[by_phone["child"]["id"]])
    assert len(intake.receive_file(hub, encrypted, by="test").receipt.erased) == 2
    assert count(hub, "visits") == 0


@pytest.mark.parametrize(("erased", "revisions_left"), [(0, 1), (1, 0)])
def test_erasure_follows_a_visit_that_was_moved_to_another_child(hub, phone, erased, revisions_left):
    first = make_visit()
    both = first, revised(first, child=make_visit()["child"])
    phone.sync(*both)
    erasure.erase_child(hub.database, both[erased]["child"]["id"], by="test")
    phone.sync(*both)
    assert count(hub, "revisions") == count(hub, "visits") == revisions_left
