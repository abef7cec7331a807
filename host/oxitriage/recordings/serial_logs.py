"""Text that a terminal or a script logged from a sensor, where it is not a table under a header.

A line may start with the time that Arduino's serial monitor adds. Its numbers are either labelled, as in
`red=1, ir=2`, or bare. The first lines settle the layout.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from oxitriage.files.tables import Batch, DecimalMark, Table, key
from oxitriage.files.tables.delimited import MAX_LINE_CHARS
from oxitriage.files.tables.header import Row
from oxitriage.files.tables.numbers import Notation, marks_shown
from oxitriage.files.tables.rows import HEAD_ROWS
from oxitriage.files.tables.text import encoding_of, open_text
from oxitriage.recordings.channels import EXPECTED
from oxitriage.recordings.time_column import TIME_COLUMNS

_BLOCK_CHARS = 1 << 21
_MAX_CELLS = 100
_STAMP = r"^\[?(\d\d:\d\d:\d\d[.,:]\d+)(?: ->|\]) ?"
_NUMBER = r"[-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?"
_BARE_CELL = rf"(?:{_NUMBER}|[0-9:.]+|(?i:nan))"
# "red=1", "red: 1" and SparkFun's "R[1]". A comma after the digits separates, and is no decimal mark.
_AFTER_LABEL = r" *[=:\[] *([-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)"
_LABEL = re.compile(rf"([A-Za-z]\w*(?: [A-Za-z]\w*)?){_AFTER_LABEL}")
_GARBLED = r"^[^A-Za-z]*[0-9][^A-Za-z]*$"  # Digits and no words.
# BioSPPy's header.
_STATED_RATE = re.compile(r"# Sampling Rate \(Hz\):= *([0-9]+(?:\.[0-9]+)?)")
_STATED_NAMES = "# Labels:="


@dataclass(frozen=True)
class _Layout:
    names: Sequence[str]
    patterns: Sequence[str]
    """With a group for each name between them. The first matches every line of samples."""
    separator: str = ","


def _commonest(shapes: Iterable[str], lines: int) -> str:
    """The shape of a line of samples, if over a third of the lines have it."""
    [(shape, count)] = Counter(filter(None, shapes)).most_common(1) or [("", 0)]
    return shape if 3 * count > lines and len(shape) <= _MAX_CELLS else ""


def _labelled_layout(lines: Sequence[str]) -> _Layout | None:
    """Lines of samples start with one label. They may gain others, once the device has a result to print."""
    labels = [[name for name, _ in _LABEL.findall(line)] for line in lines if _LABEL.match(line.lstrip("> "))]
    if not (first := _commonest((names[0] for names in labels), len(lines))):
        return None
    names = list(dict.fromkeys(name for names in labels if names[0] == first for name in names))[:_MAX_CELLS]
    return _Layout(
        names, [f"^[> ]*{first}{_AFTER_LABEL}", *(rf"\b{name}{_AFTER_LABEL}" for name in names[1:])]
    )


def _split(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in line.rstrip(separator).split(None if separator == " " else separator)]


def _shape(row: Row) -> str:
    """For each cell, n for a number or t for text. Empty unless half are numbers."""
    shape = "".join("n" if re.fullmatch(_BARE_CELL, cell) else "t" for cell in row)
    return shape if 2 * shape.count("n") >= len(shape) else ""


def _bare_layout(lines: Sequence[str], *, is_stamped: bool) -> _Layout | None:
    """None for an ordinary table, which has a header and no stamps, and is not separated by spaces."""
    separator = next((mark for mark in ";\t|," if 3 * sum(mark in line for line in lines) > len(lines)), " ")
    shapes = [_shape(_split(line, separator)) for line in lines]
    if not (shape := _commonest(shapes, len(lines))):
        return None
    above = lines[: shapes.index(shape)]
    stated = [line.removeprefix(_STATED_NAMES).strip() for line in above if line.startswith(_STATED_NAMES)]
    rows = (_split(line, separator) for line in stated or above)
    headers = [row for row in rows if len(row) == len(shape) and not _shape(row)]
    known = set(map(key, EXPECTED))
    has_header = headers or any(known & set(map(key, re.split(r"[,;\t|]", line))) for line in above)
    is_spaced = headers and separator == " " and len(shape) > 1
    if has_header and not (is_stamped or stated or is_spaced):
        return None
    numbered = [f"column {number}" for number in range(1, len(shape) + 1)]
    names = max(headers, key=lambda row: len(known & set(map(key, row))), default=numbered)
    number = _BARE_CELL.replace("[.,]", "[.]") if separator == "," else _BARE_CELL
    cells = [f"({number})" if kind == "n" else f"([^{separator}]*)" for kind in shape]
    between = " +" if separator == " " else f" *[{separator}] *"
    return _Layout(names, [f"^{between.join(cells)}(?:{between})?$"], separator)


class _LogSheet:
    def __init__(self, path: Path, encoding: str, layout: _Layout, *, is_stamped: bool) -> None:
        self._open, self._layout = partial(open_text, path, encoding), layout
        # The device's own clock is better than the times at which its lines arrived.
        self._adds_time = is_stamped and not any(key(name) in TIME_COLUMNS for name in layout.names)
        self.header: Row = [*layout.names, *["time"] * self._adds_time]
        self.first_rows: Sequence[Row] = ()

    def max_rows(self) -> int:
        with self._open() as file:
            return 1 + sum(block.count("\n") for block in iter(lambda: file.read(_BLOCK_CHARS), ""))

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """From the first sample on. A line of text fills its row, and a garbled one is a blank sample."""
        line = pl.col("line").str.strip_chars()
        body = line.str.replace(_STAMP, "").str.replace_all('"', "", literal=True).str.strip_chars()
        lines_read, has_begun = 0, False
        with self._open() as file:
            while block := file.read(_BLOCK_CHARS):
                lines = (block + file.readline(MAX_LINE_CHARS)).removesuffix("\n").split("\n")
                parsed = (
                    pl.DataFrame({"line": lines})
                    .with_row_index("number", lines_read + 1)
                    .select(
                        "number", body=body, stamp=line.str.extract(_STAMP).str.replace(r":(\d{3})$", ".${1}")
                    )
                    .filter(pl.col("body") != "")
                )
                lines_read += len(lines)
                groups = (parsed["body"].str.extract_groups(pattern) for pattern in self._layout.patterns)
                values = [column for group in groups for column in group.struct.unnest()]
                is_sample = values[0].is_not_null()
                # A line that lost its first label may still have the others.
                has_values = pl.select(pl.any_horizontal(map(pl.Series.is_not_null, values))).to_series()
                is_text = ~has_values & ~parsed["body"].str.contains(_GARBLED)
                values = [column.set(~is_sample, None) for column in values]
                columns = [*values, *[parsed["stamp"]] * self._adds_time]
                cells = pl.DataFrame(
                    {name: column.set(is_text, "text") for name, column in zip(names, columns, strict=True)}
                )
                kept = is_sample.cum_max() | has_begun
                has_begun |= is_sample.any()
                yield Batch(cells.filter(kept), parsed["number"].filter(kept))


def open_log(path: Path, decimal: DecimalMark | None) -> tuple[Table, float | None] | None:
    """The log as a table, and the rate that it states. None if the file is not such a log."""
    with open_text(path, encoding := encoding_of(path)) as file:
        head = [line.strip() for line in islice(iter(lambda: file.readline(MAX_LINE_CHARS), ""), HEAD_ROWS)]
    head = list(filter(None, head))
    is_stamped = 2 * sum(bool(re.match(_STAMP, line)) for line in head) > len(head)
    lines = [re.sub(_STAMP, "", line).replace('"', "").strip() for line in head]
    if not (layout := _labelled_layout(lines) or _bare_layout(lines, is_stamped=is_stamped)):
        return None
    marks = marks_shown(cell for line in lines for cell in _split(line, layout.separator))
    mark = decimal or (marks.pop() if len(marks) == 1 else None)
    notation = Notation(mark, point_is_decimal=layout.separator in ", ")
    rate = next(filter(None, map(_STATED_RATE.match, lines)), None)
    sheet = _LogSheet(path, encoding, layout, is_stamped=is_stamped)
    return Table(path.name, sheet, notation), float(rate[1]) if rate else None
