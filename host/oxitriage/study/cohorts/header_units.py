"""The unit that a column's header names, in English or French."""

import re
import unicodedata
from dataclasses import dataclass

# By quantity, each unit's spellings. Some cannot be converted, and are here so that they are refused.
_QUANTITIES = (
    {
        "days": "days day dys d jours jour jrs j",
        "weeks": "weeks week wks wk w semaines semaine sem",
        "months": "months month mths mth mnths mnth mons mon mos mo m mois",
        "years": "years year yrs yr yo y annees annee ans an a",
        "hours": "hours hour hrs hr h heures heure",
        "minutes": "minutes mins",
    },
    {
        "mm": "mm mms millimetres millimetre millimeters millimeter",
        "cm": "cm cms centimetres centimetre centimeters centimeter",
        "metres": "m metres metre meters meter",
        "inches": "in inch inches pouces pouce po",
    },
    {
        "C": "c degc celsius celcius centigrade centigrades",
        "F": "f degf fahrenheit farenheit",
        "kelvin": "k kelvin kelvins",
    },
    {
        "kg": "kg kgs kilo kilos kilogram kilograms kilogramme kilogrammes",
        "g": "g gr gm gms gram grams gramme grammes",
        "pounds": "lb lbs pound pounds livre livres",
        "ounces": "oz ounce ounces once onces",
    },
    {
        "%": "pct percent percentage pourcent pourcentage",
        "fraction": "fraction frac proportion",
    },
    {
        "/min": "min mn minute bpm",
        "seconds": "s sec secs second seconds seconde secondes hz",
    },
)
_UNIT_BY_WORD = {
    unit: {word: named for named, words in quantity.items() for word in words.split()}
    for quantity in _QUANTITIES
    for unit in quantity
}
# Unit spellings that are also ordinary words, or parts of "d'admission" and "child's". They count only in a
# unit's position.
_ORDINARY = {"a", "an", "d", "in", "mon", "once", "s"}
_BEFORE_UNIT = {"in", "en", "per", "par", "completed", "complete", "whole", "deg", "degrees", "degres"}
_AFTER_UNIT = {"old", "completed", "revolus", "revolues"}
_BRACKETS = set("()[]")

_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_RUN_TOGETHER = re.compile(
    r"months|years|weeks|days|mois|jours|semaines|annees|(?<![a-z])(?:age|muac|temp(?:erature)?|weight|poids)"
)
_WORD = re.compile(r"s[pa]o2|[^\W\d_]+|\d+|[()\[\]]")


@dataclass(frozen=True)
class Header:
    subject: str
    """What is measured: "age at admission" for "Age at admission (in months)"."""
    units: tuple[str, ...]
    """Every unit of the quantity that it mentions."""
    unit: str | None
    """The column's unit, if unambiguous. "Age at 6 months" mentions a unit, but is not in it."""


def _words(header: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", header.replace("%", " pct ").replace("º", "°"))
    plain = _CAMEL_CASE.sub(" ", "".join(letter for letter in letters if not unicodedata.combining(letter)))
    return _WORD.findall(_RUN_TOGETHER.sub(r" \g<0> ", plain.casefold()))


def _is_unit_position(words: list[str], index: int) -> bool:
    """Whether a word is in a unit's position: last, in brackets, or after "in"; but not next to a number."""
    before = words[index - 1] if index else "("
    after = next((word for word in words[index + 1 :] if word not in _AFTER_UNIT), ")")
    if before.isdigit() or after.isdigit():
        return False
    return after in _BRACKETS or (before in _BEFORE_UNIT and words[index] not in _ORDINARY)


def read_header(header: str, unit: str) -> Header:
    """Only units of the same quantity as `unit` count: "m" is months for an age, and metres for an arm."""
    words, known = _words(header), _UNIT_BY_WORD.get(unit, {})
    explicit = {
        index for index, word in enumerate(words) if word in known and _is_unit_position(words, index)
    }
    mentioned = explicit | {
        index for index, word in enumerate(words) if word in known and word not in _ORDINARY
    }
    units = tuple(dict.fromkeys(known[words[index]] for index in sorted(mentioned)))
    others = (word for index, word in enumerate(words) if index not in mentioned)
    subject = " ".join(word for word in others if word not in _BEFORE_UNIT | _AFTER_UNIT | _BRACKETS)
    return Header(subject, units, units[0] if explicit and len(units) == 1 else None)
