"""The dashboard's languages: gettext messages, and numbers and dates as each language writes them.

The language is that of the request being answered. Elsewhere, as on the command line, it is English.
A message is a %-format: `%(name)s` for a value, and `%%` for a percent sign.
"""

import gettext
import io
import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from functools import cache
from importlib.resources import files

from oxitriage_models import Pack
from oxitriage_models.messages import Message

LANGUAGES = {"en": "English", "fr": "Français", "bn": "বাংলা"}

_BENGALI_DIGITS = str.maketrans("0123456789", "০১২৩৪৫৬৭৮৯")
_language = ContextVar("language", default="en")
language = _language.get


@contextmanager
def speaking(code: str) -> Iterator[None]:
    token = _language.set(code)
    try:
        yield
    finally:
        _language.reset(token)


@cache
def _catalogue(code: str) -> gettext.NullTranslations:
    """Compiled in memory, so that there is no .mo file to fall out of date."""
    if code == "en":
        return gettext.NullTranslations()
    from babel.messages import mofile, pofile

    compiled = io.BytesIO()
    mofile.write_mo(
        compiled, pofile.read_po(io.BytesIO(files(__package__).joinpath(f"messages/{code}.po").read_bytes()))
    )
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


def translated(message: str) -> str:
    """The message with its placeholders still in it."""
    return _catalogue(language()).gettext(message) if message else ""


def translated_plural(singular: str, plural: str, count: int) -> str:
    return _catalogue(language()).ngettext(singular, plural, count)


def local_values(values: Mapping[str, object]) -> dict[str, object]:
    return {
        name: digits(value) if isinstance(value, int | float) else value for name, value in values.items()
    }


def _(message: str, /, **values: object) -> str:
    return translated(message) % local_values(values)


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    """The count is `%(num)s` in the message."""
    return translated_plural(singular, plural, count) % local_values({"num": number(count), **values})


def N_(message: str) -> str:
    """Mark a constant for the catalogues. `_` translates it where it is shown."""
    return message


class Labels(Mapping[str, str]):
    """A table of messages, each translated as it is looked up."""

    def __init__(self, **messages: str) -> None:
        self._messages = messages

    def __getitem__(self, key: str) -> str:
        return _(self._messages[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._messages)

    def __len__(self) -> int:
        return len(self._messages)


def digits(value: object) -> str:
    """A number that is already rounded, as the phone writes it. Among Bengali words, 8 is read as 4."""
    match language():
        case "bn":
            return str(value).translate(_BENGALI_DIGITS)
        case "fr":
            return str(value).replace(".", ",").replace("%", "\N{NO-BREAK SPACE}%")
    return str(value)


def _local_digits(text: str) -> str:
    """Babel always writes Latin digits."""
    return text.translate(_BENGALI_DIGITS) if language() == "bn" else text


def number(value: float, decimals: int = 0) -> str:
    """With the language's separators for thousands and decimals."""
    if language() == "en":
        return f"{value:,.{decimals}f}"
    from babel.numbers import format_decimal

    whole = "#,##,##0" if language() == "bn" else "#,##0"
    return _local_digits(format_decimal(value, f"{whole}.{'0' * decimals}".rstrip("."), language()))


_UNITS = {
    "C": N_("%(value)s °C"),
    "%": N_("%(value)s%%"),
    "/min": N_("%(value)s/min"),
    "kg": N_("%(value)s kg"),
    "mm": N_("%(value)s mm"),
}


def amount(value: float, unit: str) -> str:
    """A measurement, in one of a protocol's units."""
    shown = digits(f"{value:.10g}")
    if unit == "days":
        return ngettext("%(value)s day", "%(value)s days", math.ceil(value), value=shown)
    return _(_UNITS[unit], value=shown) if unit in _UNITS else f"{shown} {unit}".rstrip()


def show_day(day: date, pattern: str = "d MMM y") -> str:
    """The pattern is CLDR's. The month is a word, so that no date can be read two ways."""
    from babel.dates import format_date

    return _local_digits(format_date(day, pattern, language()))


@cache
def _phone_wording(code: str) -> dict[str, str]:
    if code == "en":
        return {}
    wording: dict[str, str] = json.loads(
        files("oxitriage.phone").joinpath(f"web/messages/clinical.{code}.json").read_bytes()
    )
    return wording


def wording(pack: Pack) -> Mapping[str, str]:
    """The clinical words as the phone has them: the pack's own, and else the app's translation."""
    own = pack.document.get("wording", {}).get("en", {})
    return pack.english if language() == "en" else pack.wording(language(), _phone_wording(language()) | own)


def say(message: Message, words: Mapping[str, str]) -> str:
    """A clinical message. A pack's own may be in English alone, and then keeps Latin digits."""
    is_english = language() == "bn" and words[message.key].isascii()

    def local(value: str | tuple[Message, ...]) -> str:
        if not isinstance(value, str):
            return words["list.separator"].join(say(item, words) for item in value)
        return digits(value) if re.fullmatch(r"-?[\d.]+", value) and not is_english else value

    return Message(message.key, **{name: local(value) for name, value in message.values.items()}).text(words)
