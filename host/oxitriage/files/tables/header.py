"""Finds the header row, below any title rows."""

import re
import unicodedata
from collections.abc import Sequence, Set
from dataclasses import dataclass

HEADER_WITHIN_ROWS = 100
MAX_COLUMNS = 2000

Row = Sequence[str]

_PUNCTUATION = re.compile(
    r"[\s\x00-/:-@\[-`{-\xbf\u2000-\u206f\ufeff]"
)  # not \W, which takes vowel signs too
_LETTER = re.compile(r"[^\W\d_]")
_NUMBER = re.compile(r"[-+]?[\d.,]+e[-+]?\d+", re.IGNORECASE)


def key(name: str) -> str:
    """A column's name without its case, spacing and punctuation: "Age (days)" and "age_days" share a key."""
    folded = unicodedata.normalize("NFKC", name).casefold().replace("%", "pct").replace("μ", "u")
    return _PUNCTUATION.sub("", folded)


def extent(row: Row) -> int:
    """The number of cells up to the last one that is filled."""
    return next((count for count in range(len(row), 0, -1) if row[count - 1].strip()), 0)


@dataclass(frozen=True, order=True)
class HeaderScore:
    """How much a row looks like a header. Scores compare field by field, in order."""

    expected: int
    spans_the_rows_below: bool
    words: int


def find_header(rows: Sequence[Row], expect: Set[str]) -> tuple[HeaderScore, int]:
    """The first of the rows that look most like a header, and its index."""
    extents = [extent(row) for row in rows]
    best = HeaderScore(0, False, 0), 0
    for index, row in enumerate(rows[:HEADER_WITHIN_ROWS]):
        words = [
            cell for cell in row[: MAX_COLUMNS + 1] if _LETTER.search(cell) and not _NUMBER.fullmatch(cell)
        ]
        expected = len(expect & set(map(key, words)))
        if not words or HeaderScore(expected, True, len(words)) <= best[0]:
            continue
        spanned = [width <= len(row) for width in extents[index + 1 :] if width]
        score = HeaderScore(expected, 2 * sum(spanned) >= len(spanned), len(words))
        if score > best[0]:
            best = score, index
    return best


def column_names(header: Row, below: Sequence[Row]) -> list[str]:
    """The header's cells, without the empty columns that spreadsheets leave on the right."""
    width = min(len(header), max(map(extent, [header, *below])))
    return [cell.strip() or f"column {number}" for number, cell in enumerate(header[:width], 1)]


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with repeats numbered."""
    taken: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        while name in taken:
            name = f"{name} (column {number})"
        taken[name] = None
    return list(taken)
