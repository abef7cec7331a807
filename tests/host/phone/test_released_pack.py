"""A pack that version 0.1.0 stored on the phone gains the new protocol, and keeps the programme's changes."""

import json
from base64 import b64encode

from tests.host.phone.app_driver import _STORAGE
from tests.host.phone.encrypted_storage import _encrypt, data_key
from tests.models.children import FIXTURES

STORE_PACK = """(record) => new Promise((stored) => {
  indexedDB.open("oxitriage").onsuccess = ({ target: { result: database } }) => {
    const writing = database.transaction("sealed", "readwrite");
    writing.objectStore("sealed").put(Uint8Array.fromBase64(record), "pack");
    writing.oncomplete = () => stored(database.close());
  };
})"""
OLD_FORM = {
    "pack": {"name": "programme", "version": 1},
    "questions": [],
    "wording": {},
    "referral_advice": [],
    "hides_score": False,
}


def test_the_stored_form_is_made_again_after_an_upgrade(new_phone):
    text = (FIXTURES / "pack-v1-published.json").read_text()
    phone = new_phone().open().set_up()
    key = data_key(phone.page.evaluate(_STORAGE)["locks"]["passcode"], phone.passcode)
    record = _encrypt(key, "pack", json.dumps({"text": text, "form": OLD_FORM}).encode())
    phone.page.evaluate(STORE_PACK, b64encode(record).decode())
    phone.restart()
    phone.waits_for(lambda: phone.stored()["pack"]["form"]["questions"])
    stored = phone.stored()["pack"]
    emergencies = {question["name"] for question in stored["form"]["questions"] if question["refer_now"]}
    assert {"bleeding", "snake_bite"} <= emergencies
    assert ("chest_indrawing" in emergencies, stored["text"]) == (False, text)
