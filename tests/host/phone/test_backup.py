"""A phone's records in a file, and back again."""

import random

from playwright.sync_api import expect

from tests.host.hub.clients import simulated_recording
from tests.host.phone import encrypted_storage
from tests.host.phone.app_driver import PASSCODE
from tests.host.phone.caseload import caseload
from tests.shared import ROOT


def at_backup(new_phone):
    phone = new_phone(numpy=False).open().set_up()
    phone.tap("settings", "backup.title")
    return phone


def flipped(backup, *names):
    header, records = encrypted_storage.unbundled(backup)
    for name in names:
        records[name] = records[name][:-1] + bytes([records[name][-1] ^ 1])
    return encrypted_storage.bundled(header, records.values())


def test_a_backup_opens_to_its_code_alone_and_brings_no_erased_child_back(new_phone, tmp_path):
    old = new_phone(python=False).open().set_up()
    old.refer_at_once("Amina")
    old.refer_at_once("Binta", consent=False)
    old.register("Chloe")
    old.tap("step.leave", "settings", "backup.title")
    _, first_code = old.back_up(tmp_path)
    old.restart()
    old.tap("settings", "backup.title")
    backup, code = old.back_up(tmp_path)
    assert code == first_code
    assert b"Amina" not in backup
    header, records = encrypted_storage.unbundled(backup)
    assert list(header["locks"]) == ["backup"]
    key = encrypted_storage.data_key(header["locks"]["backup"], code.replace("-", ""))
    assert "Amina" in str(encrypted_storage.decrypted(key, records))

    new = at_backup(new_phone)
    new.restore(backup, PASSCODE)
    new.sees("trouble.backup_code")
    new.tap("cancel")
    for count in (2, 0):
        new.restore(backup, code.lower().replace("-", " "))
        new.sees("backup.restored", count=count)
    assert (new.facts(), new.records("draft")) == (old.facts(), old.records("draft"))
    assert new.back_up(tmp_path)[1] == code

    new.tap("back", "back", "home.new_visit")
    new.row("Amina")
    new.tap("erase.offer", "erase.do", "settings", "backup.title")
    new.restore(backup, code)
    new.sees("backup.restored", count=0)
    assert "Amina" not in str(new.stored())


def test_each_version_of_the_backup_still_opens(new_phone):
    phone = at_backup(new_phone)
    phone.restore((ROOT / "tests/fixtures/phone-backup-v2.oxibackup").read_bytes(), "9EK7-W0KW-Q3B2")
    phone.sees("backup.restored", count=1)
    assert len({visit["id"] for visit in phone.records("visit")}) == 1


def test_damage_costs_only_the_visit_that_it_touches(new_phone):
    recording, reading = simulated_recording()
    visits = caseload(3, reading=reading)
    backup = encrypted_storage.backup_of(visits, recording=recording)
    phone = at_backup(new_phone)
    phone.restore(
        flipped(
            backup,
            f"history/{visits[1]['child']['id']}",
            f"recording/{visits[2]['id']}/{reading['recording']}",
        )
    )
    phone.sees("backup.damaged", count=2, damaged=1)
    phone.restore(backup)
    phone.sees("backup.restored", count=1)
    assert {visit["id"] for visit in phone.records("visit")} == {visit["id"] for visit in visits}
    assert phone.records("recording") == [recording] * 2


def test_what_is_no_whole_backup_is_refused_and_changes_nothing(new_phone):
    backup = encrypted_storage.backup_of(caseload(2))
    header, records = encrypted_storage.unbundled(backup)
    lock = header["locks"]["backup"]
    faults = [{"locks": None}, {"entries": 3}, {"entries": [[]]}, {"format": "other"}]
    faults += [{"locks": {"backup": lock | fault}} for fault in ({"rounds": -1}, {"salt": "?"})]
    files = [b"", backup[:-1], backup + b"\n", b"name,age\nAmina,3\n"]
    files += [encrypted_storage.bundled(header | fault, records.values()) for fault in faults]
    files.append(random.Random(1).randbytes(1000))
    phone = at_backup(new_phone)
    for data in files:
        phone.restore(data)
        phone.sees("trouble.not_backup")
    phone.restore(encrypted_storage.backup_of([], version=4))
    phone.sees("trouble.newer")
    expect(phone.page.locator(".notice.good")).to_have_count(0)
    assert set(phone.stored()) == {"settings"}
