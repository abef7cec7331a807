"""What version 0.1.0 stored opens whole.

tests/fixtures/phone-v1 was written by that version's app in Chromium, and its hub. Each child was referred:

| Child | Then |
|---|---|
| Sadia | measured with the probe |
| Amina | reported dead, after the phone's backup was made |
| Binta | reported dead, and then corrected to alive |
| Chloe | no consent |
| Dalia | no answer, and then "Stop trying" |
| Esi | erased on the phone, which has not yet told the hub |
| Gita | erased at the hub, in a receipt that the phone has not yet opened |

There is also an unnamed emergency, and Fatou's unfinished visit.
"""

import json

from playwright.sync_api import expect

from tests.host.phone import encrypted_storage
from tests.host.phone.app_driver import PASSCODE
from tests.host.phone.caseload import caseload
from tests.host.phone.test_programme import counts
from tests.shared import ROOT

RELEASED = ROOT / "tests/fixtures/phone-v1"
BACKUP_CODE = "Q99X-TRR8-H7MD"
STORAGE = json.loads((RELEASED / "storage.json").read_bytes())
KEY = encrypted_storage.data_key(STORAGE["locks"]["passcode"], PASSCODE)
# Python converts the first batch, and never answers about the second.
STALL = """const send = Worker.prototype.postMessage;
let batches = 0;
Worker.prototype.postMessage = function (call) {
  if (call.input?.includes('"revision":1') && ++batches > 1) return;
  send.call(this, call);
}"""


def released(new_phone, records=STORAGE["records"], **options):
    phone = new_phone(**options).open()
    expect(phone.button("welcome.set_up")).to_be_visible()
    phone.put_storage(records, STORAGE["locks"])
    return phone


def upgraded(new_phone, **options):
    phone = released(new_phone, **options)
    phone.restart()
    return phone


def test_a_released_phone_its_receipt_its_backup_and_its_hub_lose_nothing(new_phone, programmes, tmp_path):
    phone = upgraded(new_phone, numpy=False)
    phone.waits_for(lambda: not phone.records("cards"))
    before = encrypted_storage.decrypted(KEY, encrypted_storage.from_base64(STORAGE["records"]))
    after, children = phone.stored(), phone.children()
    assert sorted(children) == ["", "Amina", "Binta", "Chloe", "Dalia", "Gita", "Sadia"]
    assert [name for name, child in children.items() if child.died] == ["Amina"]
    assert (children["Dalia"].visits[0].follow_up, children["Dalia"].visits[0].calls) == ("lost", 2)
    for visit in phone.records("visit"):
        first = before[f"visit/{visit['id']}/1"]
        assert all(visit[name] == first[name] for name in ("decision", "answers", "oximetry", "started_at"))
    kept = [name for name in before if name.startswith(("recording/", "draft/"))]
    assert len(kept) == 2
    assert [after[name] for name in kept] == [before[name] for name in kept]
    assert not [name for name in after if name.startswith("visit/")]
    assert after["settings"]["format_version"] == 2  # So the released app refuses it.

    phone.tap("home.unsent")
    phone.sees("sending.erasures", count=1)
    phone.choose_file((RELEASED / "receipt.json").read_bytes())
    phone.sees("sending.receipt_taken")
    assert "Gita" not in str(phone.stored())
    phone.tap("back", "settings", "backup.title")
    phone.restore((RELEASED / "phone.oxibackup").read_bytes(), BACKUP_CODE)
    phone.sees("backup.restored", count=0)
    assert phone.children().keys() == children.keys() - {"Gita"}

    hub = programmes(backup=RELEASED / "hub.backup")
    phone.tap("back", "sending.title")
    facts = phone.facts()
    for _ in range(2):  # The first reply says that the hub was restored, so her recording goes again.
        hub.answer(phone, tmp_path)
    counts(phone, unsent=0, sent=4, private=2)
    assert phone.facts() == facts  # The hub made the very same facts.
    assert {name: child.died for name, child in hub.children().items()} == {
        "Amina": True,
        "Binta": False,
        "Dalia": False,
        "Sadia": False,
    }
    phone.tap("back")
    phone.open_child("Sadia")
    phone.row("Refer now")
    expect(phone.page.locator(".banner")).to_contain_text("Very low oxygen")


def test_an_emergency_does_not_wait_for_the_upgrade(new_phone):
    phone = upgraded(new_phone, python=False)
    phone.sees("storage.upgrading")
    phone.refer_at_once("Hawa")
    assert list(phone.children()) == ["Hawa"]
    assert STORAGE["records"].keys() <= phone.stored().keys()


def test_the_newest_children_come_first_and_a_stopped_upgrade_goes_on(new_phone):
    visits = caseload(130, days_ago=lambda number: 5 + number, names=["Amina"])
    visits[-1] |= {"child": visits[0]["child"], "outcome": {"died": True}}
    phone = released(new_phone, encrypted_storage.released_records(KEY, visits), numpy=False)
    phone.page.add_init_script(STALL)
    phone.page.reload()
    phone.unlock()
    phone.sees("storage.upgrading", count=30)
    converted = phone.children()
    assert {visit["id"] for visit in phone.records("visit")} == {v["id"] for v in (*visits[:99], visits[-1])}
    assert (converted["Amina"].died, converted["Amina"].tasks) == (True, [])

    phone.restart()
    phone.waits_for(lambda: not phone.records("cards"))
    expect(phone.page.get_by_text(phone.text("storage.upgrading"))).to_have_count(0)
    assert len(phone.records("visit")) == len(visits)


def test_a_released_backup_restores_on_a_new_phone(new_phone):
    phone = new_phone(numpy=False).open().set_up()
    phone.load(caseload(1, names=["Hawa"]))
    phone.tap("settings", "backup.title")
    phone.restore((RELEASED / "phone.oxibackup").read_bytes(), BACKUP_CODE)
    phone.sees("backup.restored", count=7)
    assert (len(phone.children()), len(phone.records("recording"))) == (8, 1)
