"""Small records that survive a power cut during a write: two copies, each with a CRC."""

from . import wire


class Damaged(Exception):
    """The record exists, but neither copy passes its CRC."""


def load(name: str) -> "str | None":
    """The record, or None if it was never written."""
    copies = (_read(name + ".a"), _read(name + ".b"))
    for copy in copies:
        if copy and _is_valid(copy):
            return copy[:-7].decode()
    if copies == (None, None):
        return None
    raise Damaged


def save(name: str, text: str) -> None:
    """Atomic: the copy that `load` would use is overwritten last. Raises OSError."""
    data = _with_crc(text.encode())
    primary = _read(name + ".a")
    for suffix in (".b", ".a") if primary and _is_valid(primary) else (".a", ".b"):
        with open(name + suffix, "wb") as file:
            file.write(data)
        if _read(name + suffix) != data:
            raise OSError("flash does not read back")


def _with_crc(text: bytes) -> bytes:
    return text + f"*{wire.crc(text):06x}".encode()


def _is_valid(copy: bytes) -> bool:
    return copy == _with_crc(copy[:-7])


def _read(path: str) -> "bytes | None":
    try:
        with open(path, "rb") as file:
            return bytes(file.read())
    except OSError:
        return None
