"""Bluetooth bonds: the keys of paired phones, which MicroPython leaves to the application to store.

The stack changes keys before authentication: it deletes a phone's bond as soon as any device with that
phone's address asks to pair. So changes are a transaction, committed if the connection becomes
authenticated and rolled back if not.

A phone connects from a private address that rotates. After a reset the original ESP32 no longer knows
whose it is, and asks for the keys under that address, so it is resolved here.
"""

import sys
from binascii import hexlify, unhexlify

from micropython import const

from . import flash

_FORMAT = "1"
_PEER_KEYS = const(2)
_OUR_IDENTITY = const(10)  # The probe's own key, which belongs to no phone.
_MAX_KEYS = const(6)  # Two for each of the three phones that the stack can resolve. The oldest is evicted.
_RANDOM_ADDRESS = const(1)
_ECB = const(1)

# A bond is NimBLE's `struct ble_store_value_sec`.
_IRK_AT = const(41)
_IRK_PRESENT_AT = const(57)
_BYTES_IN_1_23 = const(80)


def resolves(irk: bytes, address: bytes) -> bool:
    """Whether the private address was made with this identity resolving key. Both are low byte first.

    This is the hash `ah` of the Bluetooth core specification (volume 3, part H, 2.2.2).
    """
    from cryptolib import aes

    block = aes(bytes(reversed(irk)), _ECB).encrypt(bytes(13) + bytes(reversed(address[3:])))
    return bytes(reversed(block[13:])) == address[:3]


def _upgraded(record: bytes) -> bytes:
    """MicroPython 1.24 added a bond count and a sign counter to the record, and rejects the old size."""
    if len(record) != _BYTES_IN_1_23 or sys.implementation.version[:2] < (1, 24):
        return record
    new = bytearray(88)
    new[:7] = record[:7]  # Address.
    new[10] = record[7]  # Key size.
    new[12:14] = record[8:10]  # Diversifier.
    new[16:74] = record[16:74]  # Keys.
    new[74] = record[74] & 1  # Signing key present.
    new[80] = record[74] >> 1 & 3  # Authenticated, and Secure Connections.
    return bytes(new)


def _newest(secrets: "list[tuple[int, bytes, bytes]]") -> "list[tuple[int, bytes, bytes]]":
    phone_keys = [entry for entry in secrets if entry[0] != _OUR_IDENTITY]
    if len(phone_keys) > _MAX_KEYS:
        return [entry for entry in secrets if entry[1] != phone_keys[0][1]]
    return secrets


class Bonds:
    """Entries are (kind, key, value). A bond is valid only for the passkey that it was made with."""

    def __init__(self, passkey: str) -> None:
        self._passkey = passkey
        self._saved: list[tuple[int, bytes, bytes]] = []
        try:
            words = (flash.load("bonds") or "").split(" ")
            if words[:2] == [_FORMAT, passkey]:
                for word in words[2:]:
                    kind, key, value = word.split(":")
                    self._saved.append((int(kind), unhexlify(key), _upgraded(unhexlify(value))))
        except (flash.Damaged, ValueError):
            pass  # Phones will be asked to pair again.
        self._secrets = self._saved = _newest(self._saved)

    def get(self, kind: int, index: int, key: "bytes | None") -> "bytes | None":
        if key and len(key) == 7 and key[0] == _RANDOM_ADDRESS and key[6] >> 6 == 1:
            key = self._identity(key)
        matches = [entry[2] for entry in self._secrets if entry[0] == kind and key in (None, entry[1])]
        return matches[index] if index < len(matches) else None

    def _identity(self, private: bytes) -> bytes:
        """Addresses here are a type and six bytes. One that no bonded phone made is returned as it is."""
        for kind, identity, record in self._secrets:
            has_irk = kind == _PEER_KEYS and record[_IRK_PRESENT_AT] & 1
            if has_irk and resolves(record[_IRK_AT:_IRK_PRESENT_AT], private[1:]):
                return identity
        return private

    def set(self, kind: int, key: bytes, value: "bytes | None") -> bool:
        """Store a key, or delete it if there is no value. Copy on write: the main loop may be reading."""
        secrets = [entry for entry in self._secrets if entry[0] != kind or entry[1] != key]
        if value is None and len(secrets) == len(self._secrets):
            return False
        if value is not None:
            secrets.append((kind, key, value))
        self._secrets = _newest(secrets)
        return True

    def commit(self) -> None:
        secrets = self._secrets
        if secrets is self._saved:
            return
        self._saved = secrets
        words = [f"{kind}:{hexlify(key).decode()}:{hexlify(value).decode()}" for kind, key, value in secrets]
        try:
            flash.save("bonds", " ".join([_FORMAT, self._passkey] + words))
        except OSError:
            pass  # The bonds still work from memory until the next boot.

    def roll_back(self) -> None:
        self._secrets = self._saved

    def change_passkey(self, passkey: str) -> None:
        self._passkey = passkey
        self._saved = self._secrets = [entry for entry in self._saved if entry[0] == _OUR_IDENTITY]
