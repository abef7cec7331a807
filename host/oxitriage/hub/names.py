"""Normalises typed names, and hashes tokens and codes for storage."""

import hashlib
import re
import unicodedata

from oxitriage.errors import BadInput
from oxitriage.hub.languages import _

_MAX_NAME_LENGTH = 60  # An enrolment code holds two names, and must stay easy to scan.
_LINE_DIGITS = 8
_ACCENTS = re.compile("[\0\u0300-\u036f]")
_REPEATS = re.compile(r"(\D)(?=\1)")
# Latin and Bengali letters that sound alike, Bengali digits, and the marks that part words and numbers.
_SOUNDS_ALIKE = str.maketrans("eyoqzীূঈঊণশষয০১২৩৪৫৬৭৮৯", "iiukjিুইউনসসজ0123456789", " -.()'+\u200c\u200d")


def tidy_name(text: str, what: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    # Not `isprintable`, which refuses the joiners that Bengali and Persian spelling need.
    if not 0 < len(name) <= _MAX_NAME_LENGTH or any(
        unicodedata.category(letter) in ("Cc", "Cs") for letter in name
    ):
        raise BadInput(
            _("%(what)s must be 1 to %(most)s characters of plain text.", what=_(what), most=_MAX_NAME_LENGTH)
        )
    return name


def folded(text: str) -> str:
    """For matching: without letter case, extra spaces or Latin accents."""
    letters = unicodedata.normalize("NFKD", " ".join(text.split()).casefold())
    return _ACCENTS.sub("", letters)


def sound_key(text: str) -> str:
    """For names that are spelt by ear: Abdur Rahman as Abdurrahman, and Phatema as Fatima."""
    letters = folded(text).replace("ph", "f").translate(_SOUNDS_ALIKE)
    return _REPEATS.sub("", letters)


def telephone_key(text: str) -> str:
    """The end of the first number, which is the same with or without the country's prefix."""
    digits = re.sub(r"\D", "", re.split(r"[,;/]", text)[0].translate(_SOUNDS_ALIKE))
    return digits[-_LINE_DIGITS:] if len(digits) >= _LINE_DIGITS else ""


def digest(secret: str) -> str:
    """The SHA-256 of a random token. It is too long to guess, so it needs no slow password hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
