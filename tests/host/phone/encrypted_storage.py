"""The phone's encrypted storage and backup file, implemented from docs/engineer/phone.md."""

import hashlib
import io
import json
import os
from base64 import b64decode, b64encode
from functools import cache

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from oxitriage import history

CARDS_PER_SHARD = 250
BACKUP_CODE = "ABCD2345EFGH"


def _decrypt(key, name, ciphertext):
    return AESGCM(key).decrypt(ciphertext[:12], ciphertext[12:], name.encode())


def _encrypt(key, name, plain):
    nonce = os.urandom(12)
    return nonce + AESGCM(key).encrypt(nonce, plain, name.encode())


def from_base64(records):
    return {name: b64decode(text) for name, text in records.items()}


@cache
def _wrapping_key(secret, salt, rounds):
    return hashlib.pbkdf2_hmac("sha256", secret.encode(), b64decode(salt), rounds)


def data_key(lock, secret):
    wrapping_key = _wrapping_key(secret, lock["salt"], lock["rounds"])
    return _decrypt(wrapping_key, "key", b64decode(lock["key"]))


def decrypted(key, records):
    """Decrypt the records: a recording to bytes, and the others to parsed JSON."""
    plain = {name: _decrypt(key, name, ciphertext) for name, ciphertext in records.items()}
    return {
        name: data if name.startswith(("recording/", "partial/")) else json.loads(data)
        for name, data in plain.items()
    }


def card_shards(key, visits):
    """A card for each visit's child, as if the hub had acknowledged it."""
    cards = [
        {
            "child": visit["child"],
            "visits": [
                {name: visit[name] for name in ("id", "started_at", "consent")}
                | {name: visit["decision"][name] for name in ("action", "result")}
                | {"fact": visit["id"], "delivery": "sent"}
            ],
        }
        for visit in visits
    ]
    shards = {
        f"children/{at}": cards[at : at + CARDS_PER_SHARD] for at in range(0, len(cards), CARDS_PER_SHARD)
    }
    return {name: _encrypt(key, name, json.dumps(shard).encode()) for name, shard in shards.items()}


def released_records(key, visits):
    """As version 0.1.0 stored these revisions, in base64. Its cards held more, which nothing now reads."""
    cards = [
        {name: visit[name] for name in ("id", "child", "started_at")}
        | {"revisions": [{"delivery": "sent"}], "recordings": []}
        for visit in visits
    ]
    plain = {"cards/0": cards} | {f"visit/{visit['id']}/{visit['revision']}": visit for visit in visits}
    return {
        name: b64encode(_encrypt(key, name, json.dumps(value).encode())).decode()
        for name, value in plain.items()
    }


def backup_of(visits, *, recording=b"", version=3):
    """`visits` are as `caseload` makes them. `recording` stands for each one that they name."""
    key, salt, rounds = os.urandom(32), os.urandom(16), 1000
    wrapping_key = hashlib.pbkdf2_hmac("sha256", BACKUP_CODE.encode(), salt, rounds)
    lock = {
        "rounds": rounds,
        "salt": b64encode(salt).decode(),
        "key": b64encode(_encrypt(wrapping_key, "key", key)).decode(),
    }
    plain = {}
    for visit in reversed(visits):
        plain |= {
            f"recording/{visit['id']}/{attempt['recording']}": recording for attempt in visit["oximetry"]
        }
        stored = {"facts": history.from_revisions([visit]), "links": [], "pending": {}, "round": 0}
        name = f"history/{visit['child']['id']}"
        stored["facts"] += json.loads(plain[name])["facts"] if name in plain else []
        plain[name] = json.dumps(stored).encode()
    records = {name: _encrypt(key, name, data) for name, data in plain.items()}
    header = {"format": "oxitriage-backup", "format_version": version, "locks": {"backup": lock}}
    return bundled(
        header | {"entries": [[name, len(record)] for name, record in records.items()]}, records.values()
    )


def bundled(header, records):
    index = json.dumps(header).encode()
    return b"".join([len(index).to_bytes(4, "little"), index, *records])


def unbundled(backup):
    """A backup's header, and its encrypted records by name."""
    file = io.BytesIO(backup)
    header = json.loads(file.read(int.from_bytes(file.read(4), "little")))
    return header, {name: file.read(length) for name, length in header["entries"]}
