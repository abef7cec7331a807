"""The settings that a technician stores. The host validates them with this same code before sending."""

from . import flash, wire

_FORMAT = "1"
MAX_EMPTY_COUNTS = 20_000  # A sixth of a typical finger's light. More than this would distort SpO2.
_DIGITS = "0123456789"
_CAPITALS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def _matches(text: str, allowed: str, longest: int) -> bool:
    return 0 < len(text) <= longest and all(character in allowed for character in text)


def _is_number(text: str) -> bool:
    try:
        return _matches(text, _DIGITS + "+-.e", 24) and abs(float(text)) < 1e6
    except ValueError:
        return False


class Settings:
    """Raises ValueError with the name of a bad field.

    The curve's coefficients stay text: the ESP32's floats would round them to seven digits.
    """

    def __init__(self, serial: str, passkey: str, swapped: str, curve_name: str, coefficients: str) -> None:
        if not _matches(serial, _CAPITALS + _DIGITS + "-", 12):
            raise ValueError("serial")
        if len(passkey) != 6 or not _matches(passkey, _DIGITS, 6):
            raise ValueError("passkey")
        if swapped not in ("0", "1"):
            raise ValueError("swapped")
        if not _matches(curve_name, _CAPITALS + _CAPITALS.lower() + _DIGITS + "._+-", 32):
            raise ValueError("curve_name")
        terms = coefficients.split(",")
        if not 2 <= len(terms) <= 4 or not all(_is_number(term) for term in terms):
            raise ValueError("coefficients")
        self.serial = serial
        self.passkey = passkey
        self.public = " ".join((serial, swapped, curve_name, coefficients))

    def save(self) -> None:
        flash.save("settings", " ".join([_FORMAT, self.serial, self.passkey] + self.public.split(" ")[1:]))


def load() -> "Settings | str":
    """The stored settings, or the reason why there are none."""
    try:
        record = flash.load("settings")
        if record is None:
            return wire.BLANK
        words = record.split(" ")
        return Settings(*words[1:]) if words[0] == _FORMAT else wire.NEWER
    except (flash.Damaged, ValueError, TypeError):
        return wire.DAMAGED


def parse_empty(words: "list[str]") -> "tuple[int, int]":
    """The counts that LED 1 and LED 2 give with nothing on the sensor, at the default current."""
    led1, led2 = map(int, words)
    if min(led1, led2) < 0 or max(led1, led2) > MAX_EMPTY_COUNTS:
        raise ValueError
    return led1, led2


def save_empty(empty: "tuple[int, int]") -> None:
    flash.save("empty", f"{_FORMAT} {empty[0]} {empty[1]}")


def load_empty() -> "tuple[int, int]":
    """Zeros, as for a bare sensor, if the level was never measured."""
    try:
        words = (flash.load("empty") or "").split(" ")
        return parse_empty(words[1:]) if words[0] == _FORMAT else (0, 0)
    except (flash.Damaged, ValueError):
        return 0, 0
