"""The settings that a technician stores. The host validates them with this same code before sending."""

from . import flash, wire

_FORMAT = "1"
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
    """The curve's coefficients stay text: the ESP32's floats would round them to seven digits."""

    def __init__(self, serial: str, passkey: str, swapped: str, curve_name: str, coefficients: str) -> None:
        if not _matches(serial, _CAPITALS + _DIGITS + "-", 12):
            raise ValueError("A serial number is 1 to 12 capital letters, digits and hyphens.")
        if len(passkey) != 6 or not _matches(passkey, _DIGITS, 6):
            raise ValueError("A passkey is six digits.")
        if swapped not in ("0", "1"):
            raise ValueError("The channels are swapped (1) or not (0).")
        if not _matches(curve_name, _CAPITALS + _CAPITALS.lower() + _DIGITS + "._+-", 32):
            raise ValueError("A curve's name is 1 to 32 letters, digits and the signs . _ + -")
        terms = coefficients.split(",")
        if not 2 <= len(terms) <= 4 or not all(_is_number(term) for term in terms):
            raise ValueError("A curve has 2 to 4 coefficients, each under a million.")
        self.serial = serial
        self.passkey = passkey
        self.public = " ".join((serial, swapped, curve_name, coefficients))
        self._record = " ".join((_FORMAT, serial, passkey, swapped, curve_name, coefficients))

    def save(self) -> None:
        flash.save("settings", self._record)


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
