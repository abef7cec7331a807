"""The backup file: a JSON header line, then the gzipped database as an age stream.

The header holds the stream's key and the hub's keys, encrypted with a key derived from the passphrase by
Argon2id at a fixed cost. age's passphrase mode is not used: it tunes its cost to the computer that encrypts,
and a much slower one refuses to decrypt.
"""

import gzip
import os
import secrets
import shutil
from pathlib import Path
from typing import BinaryIO, Literal

import argon2
import pyrage
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from oxitriage.errors import BadInput, Fault
from oxitriage.hub.formats.documents import StrictModel, read
from oxitriage.hub.formats.keys import Keys, from_base64, to_base64
from oxitriage.hub.storage.programme import Settings

_HEADER_BYTES = 10_000
_NONCE = bytes(12)  # A fixed nonce is safe: each salt derives a new key, which is used once.


class _Header(StrictModel):
    format: Literal["oxitriage-backup"] = "oxitriage-backup"
    format_version: Literal[1] = 1
    salt: str
    locked: str


class Secrets(StrictModel):
    stream_identity: str
    settings: Settings
    keys: Keys


def _cipher(passphrase: str, salt: str) -> AESGCM:
    """RFC 9106's second recommended cost."""
    key = argon2.low_level.hash_secret_raw(
        passphrase.encode(),
        salt.encode(),
        time_cost=3,
        memory_cost=2**16,
        parallelism=4,
        hash_len=32,
        type=argon2.Type.ID,
    )
    return AESGCM(key)


def write(path: Path, tables: Path, settings: Settings, keys: Keys, passphrase: str) -> None:
    """Uses the folder of `tables` as scratch space."""
    identity, salt = pyrage.x25519.Identity.generate(), secrets.token_hex(16)
    compressed = tables.with_suffix(".gz")
    contents = Secrets(stream_identity=str(identity), settings=settings, keys=keys).model_dump_json().encode()
    header = _Header(salt=salt, locked=to_base64(_cipher(passphrase, salt).encrypt(_NONCE, contents, None)))
    with tables.open("rb") as reader, gzip.open(compressed, "wb", compresslevel=1) as compressor:
        shutil.copyfileobj(reader, compressor)
    with compressed.open("rb") as reader, path.open("wb") as writer:
        writer.write(header.model_dump_json().encode() + b"\n")
        try:
            pyrage.encrypt_io(reader, writer, [identity.to_public()])
        except pyrage.EncryptError as error:  # It wraps the I/O error as text.
            raise OSError(str(error)) from None
    # Verify by decrypting, since pyrage does not report a failure of its last write.
    with path.open("rb") as reader, Path(os.devnull).open("wb") as sink:
        reader.readline()
        if not _decrypt(reader, sink, identity):
            raise Fault("The backup did not read back whole, as happens when the disk fills.")


def _decrypt(reader: BinaryIO, writer: BinaryIO, identity: pyrage.x25519.Identity) -> bool:
    """Decrypt the stream. Returns False if it is truncated or damaged."""
    try:
        pyrage.decrypt_io(reader, writer, [identity])
    except (pyrage.DecryptError, OSError) as error:
        if getattr(error, "errno", None):  # A disk error. pyrage's errors have no errno.
            raise
        return False
    return True


def read_secrets(file: BinaryIO, passphrase: str, name: str) -> Secrets:
    line = file.readline(_HEADER_BYTES)
    if not line.startswith(b'{"format":"oxitriage-backup"'):
        raise BadInput(f"{name} is not a hub's backup, or it was changed on the way.")
    header = read(_Header, line, "oxitriage-backup", what=name)
    try:
        contents = _cipher(passphrase, header.salt).decrypt(_NONCE, from_base64(header.locked), None)
    except (InvalidTag, argon2.exceptions.HashingError):
        raise BadInput(f"The passphrase is wrong, or {name} is damaged.") from None
    return Secrets.model_validate_json(contents)


def read_tables(file: BinaryIO, contents: Secrets, tables: Path, name: str) -> None:
    """The rest of the file, after `read_secrets`."""
    compressed = tables.with_suffix(".gz")
    with compressed.open("wb") as writer:
        if not _decrypt(file, writer, pyrage.x25519.Identity.from_str(contents.stream_identity)):
            raise BadInput(f"{name} is cut short or damaged.")
    with gzip.open(compressed, "rb") as reader, tables.open("wb") as writer:
        shutil.copyfileobj(reader, writer)
