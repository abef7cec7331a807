"""The phone's encrypted storage and backup file, implemented from docs/engineer/phone.md."""

import hashlib
import io
import json
import os
from base64 import b64decode, b64encode

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

DRAWER = 250
BACKUP_CODE = "ABCD2345EFGH"


def _unseal(key, name, sealed):
    return AESGCM(key).decrypt(sealed[:12], sealed[12:], name.encode())


def _seal(key, name, plain):
    nonce = os.urandom(12)
    return nonce + AESGCM(key).encrypt(nonce, plain, name.encode())


def data_key(lock, secret):
    outer = hashlib.pbkdf2_hmac("sha256", secret.encode(), b64decode(lock["salt"]), lock["rounds"])
    return _unseal(outer, "key", b64decode(lock["key"]))


def opened(key, pieces):
    """Each piece by name: a recording as bytes, and the others as what their JSON holds."""
    plain = {name: _unseal(key, name, sealed) for name, sealed in pieces.items()}
    return {
        name: data if name.startswith(("recording/", "partial/")) else json.loads(data)
        for name, data in plain.items()
    }


def drawers(key, visits, delivery="unsent"):
    cards = [
        {name: visit[name] for name in ("id", "child", "started_at", "consent")}
        | {"action": visit["decision"]["action"], "follow_up": "known", "calls": 1}
        | {"revisions": [{"revision": 1, "saved_at": visit["saved_at"], "delivery": delivery}]}
        | {"recordings": [{"sha256": each["recording"], "delivery": delivery} for each in visit["oximetry"]]}
        for visit in visits
    ]
    named = {f"cards/{at}": cards[at : at + DRAWER] for at in range(0, len(cards), DRAWER)}
    return {name: _seal(key, name, json.dumps(drawer).encode()) for name, drawer in named.items()}


def backup_of(visits, *, recording=b"", version=2):
    """`recording` stands for each one that the visits name."""
    key, salt, rounds = os.urandom(32), os.urandom(16), 1000
    outer = hashlib.pbkdf2_hmac("sha256", BACKUP_CODE.encode(), salt, rounds)
    lock = {
        "rounds": rounds,
        "salt": b64encode(salt).decode(),
        "key": b64encode(_seal(outer, "key", key)).decode(),
    }
    plain = {}
    for visit in reversed(visits):
        plain |= {f"recording/{visit['id']}/{each['recording']}": recording for each in visit["oximetry"]}
        plain[f"visit/{visit['id']}/1"] = json.dumps(visit).encode()
    pieces = drawers(key, visits) | {name: _seal(key, name, data) for name, data in plain.items()}
    header = {"format": "oxitriage-backup", "format_version": version, "locks": {"backup": lock}}
    return bundled(
        header | {"entries": [[name, len(piece)] for name, piece in pieces.items()]}, pieces.values()
    )


def bundled(header, pieces):
    index = json.dumps(header).encode()
    return b"".join([len(index).to_bytes(4, "little"), index, *pieces])


def unbundled(backup):
    """A backup's header, and its sealed pieces by name."""
    file = io.BytesIO(backup)
    header = json.loads(file.read(int.from_bytes(file.read(4), "little")))
    return header, {name: file.read(length) for name, length in header["entries"]}
