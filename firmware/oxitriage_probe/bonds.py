"""Bluetooth bonds: the keys of paired phones, which MicroPython leaves to the application to store.

The stack changes keys before authentication: it deletes a phone's bond as soon as any device with that
phone's address asks to pair. So changes are a transaction, committed if the connection becomes
authenticated and rolled back if not.
"""

from binascii import hexlify, unhexlify

from micropython import const

from . import flash

_FORMAT = "1"
_OUR_IDENTITY = const(10)  # The probe's own key, which belongs to no phone.
_MAX_KEYS = const(8)  # Two for each phone. The oldest phone is evicted.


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
                    self._saved.append((int(kind), unhexlify(key), unhexlify(value)))
        except (flash.Damaged, ValueError):
            pass  # Phones will be asked to pair again.
        self._secrets = self._saved

    def get(self, kind: int, index: int, key: "bytes | None") -> "bytes | None":
        matches = [entry[2] for entry in self._secrets if entry[0] == kind and key in (None, entry[1])]
        return matches[index] if index < len(matches) else None

    def set(self, kind: int, key: bytes, value: "bytes | None") -> bool:
        """Store a key, or delete it if there is no value. Copy on write: the main loop may be reading."""
        secrets = [entry for entry in self._secrets if entry[0] != kind or entry[1] != key]
        if value is None and len(secrets) == len(self._secrets):
            return False
        if value is not None:
            secrets.append((kind, key, value))
        phone_keys = [entry for entry in secrets if entry[0] != _OUR_IDENTITY]
        if len(phone_keys) > _MAX_KEYS:
            secrets = [entry for entry in secrets if entry[1] != phone_keys[0][1]]
        self._secrets = secrets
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
