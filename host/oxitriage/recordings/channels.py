"""Which of a file's columns or signals is red, infrared, pleth or time."""

import re
from collections.abc import Mapping, Sequence

from oxitriage.errors import BadInput
from oxitriage.files.tables import key
from oxitriage.recordings.time_column import TIME_COLUMNS

Chosen = Mapping[str, str]
"""From `--columns`: by channel or name of a time column, a column's name or number."""

NO_TIME = "none"
_USABLE = (("red", "ir"), ("ir",), ("pleth",), ("red",))
_PATTERNS = "{}, {} raw, raw {}, {} counts, {} count, {} adc, {} led, led {}, {} value, {} au"
NAMES = {
    channel: [pattern.format(name) for name in names for pattern in _PATTERNS.split(", ")]
    for channel, names in {
        "red": ["red", "ppg red", "red ppg"],
        "ir": ["ir", "infrared", "ppg ir", "ir ppg"],
        "pleth": ["pleth", "ppg", "plethysmogram", "bvp"],
    }.items()
}
EXPECTED = [*TIME_COLUMNS, *(name for names in NAMES.values() for name in names)]
# A sensor's name before the channel's, and a unit after it: "Reflect: Red", "max30102_ir (V)".
_PREFIXED = re.compile(r"(?:(.*)[\s:._/-])?([^\W_]+)\s*(?:[(\[](?:counts?|adu|au|a\.u\.|nu|m?v)[)\]])?", re.I)
# A channel that is computed from the light would give a wrong ratio.
_PROCESSED = re.compile(r"filt|smooth|norm|mean|av[eg]|diff|std|min|ratio|gain|curr|infra|\b[ad]c\b|max\b")


def parse_columns(option: str) -> Chosen:
    """`red,ir,-` names the columns in order. `red=2,ir=ppg0` gives each by number or by name."""
    chosen = {}
    for number, part in enumerate(option.split(","), 1):
        role, _, column = (word.strip() for word in part.partition("="))
        if role in ("", "-") and not column:
            continue
        role = next((channel for channel, names in NAMES.items() if key(role) in map(key, names)), key(role))
        if role in chosen or role not in (*NAMES, *TIME_COLUMNS):
            raise BadInput(
                f"--columns has {part.strip()!r}: name red, ir, pleth or time_ms, each at most once, "
                "in order as in time_ms,red,ir,- or as in red=2,ir=ppg0."
            )
        chosen[role] = column or str(number)
    if set(chosen) & set(NAMES) not in map(set, _USABLE) or len(set(chosen) - set(NAMES)) > 1:
        raise BadInput("--columns must name red and ir, or one channel alone, and at most one time.")
    return chosen


def _only(found: Sequence[str], what: str, file_name: str) -> str | None:
    if len(found) > 1:
        raise BadInput(
            f"{file_name} has more than one column for {what} ({found[0]!r} and {found[1]!r}): "
            "choose with --columns."
        )
    return found[0] if found else None


def chosen_column(columns: Sequence[str], word: str, file_name: str) -> str:
    if named := _only([column for column in columns if key(column) == key(word)], word, file_name):
        return named
    if word.isdecimal() and 1 <= int(word[:9]) <= len(columns):
        return columns[int(word) - 1]
    raise BadInput(f"{file_name} has no column {word!r}; it has {_listing(columns)}.")


def _listing(columns: Sequence[str]) -> str:
    return ", ".join(repr(column[:40]) for column in columns[:12]) + " and more" * (len(columns) > 12)


def _prefix_of(column: str, channel: str) -> str | None:
    """What stands before the channel's name in this column's, or None if it is not that channel."""
    parts = _PREFIXED.fullmatch(column.strip(" ,"))
    if not parts or key(parts[2]) not in map(key, NAMES[channel]):
        return None
    prefix = (parts[1] or "").lower().replace("_", " ")
    return None if _PROCESSED.search(prefix) else key(prefix)


def _find(columns: Sequence[str], channel: str, file_name: str) -> tuple[str, str] | None:
    """The channel's column, and the sensor that its name mentions."""
    for name in map(key, NAMES[channel]):
        # A repeated name has been numbered, as in "red (column 3)".
        same = [column for column in columns if key(re.sub(r" \(column \d+\)$", "", column)) == name]
        if column := _only(same, channel, file_name):
            return column, ""
    prefixes = {column: prefix for column in columns if (prefix := _prefix_of(column, channel)) is not None}
    column = _only(list(prefixes), channel, file_name)
    return (column, prefixes[column]) if column else None


def channel_columns(columns: Sequence[str], chosen: Chosen | None, file_name: str) -> dict[str, str]:
    """By channel, the column to read."""
    if chosen:
        return {name: chosen_column(columns, chosen[name], file_name) for name in NAMES if name in chosen}
    for usable in _USABLE:
        found = {channel: match for channel in usable if (match := _find(columns, channel, file_name))}
        if len(found) == len(usable) and len({sensor for _, sensor in found.values()}) == 1:
            return {channel: column for channel, (column, _) in found.items()}
    raise BadInput(
        f"{file_name} needs columns called red and ir, or pleth; it has {_listing(columns)}. "
        "Say which is which, as in --columns red,ir or --columns pleth=2."
    )


def choice_notes(columns: Sequence[str], read: Mapping[str, str], chosen: Chosen | None) -> list[str]:
    """Say what was read, where the file's names left room for a mistake."""
    unused = [name for name in columns if name not in read.values() and key(name) not in TIME_COLUMNS]
    reading = "Reading " + " and ".join(f"{channel} from {name[:40]!r}" for channel, name in read.items())
    if chosen:
        return []
    if len(read) == 1 and "pleth" not in read and unused:
        return [
            f"{reading} alone, so there is no SpO2. If one of {_listing(unused)} is light, use --columns."
        ]
    return (
        [f"{reading}."] if any(key(name) not in map(key, NAMES[role]) for role, name in read.items()) else []
    )
