"""Text that a terminal or a script logged from a sensor, where it is not a table under a header.

A line may start with the time that Arduino's serial monitor adds. Its numbers are either labelled, as in
`red=1, ir=2`, or bare. The first lines settle the layout.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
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
# BioSPPy's header.
_STATED_RATE = re.compile(r"# Sampling Rate \(Hz\):= *([0-9]+(?:\.[0-9]+)?)")
_STATED_NAMES = "# Labels:="


@dataclass(frozen=True)
class _Layout:
    names: Sequence[str]
    pattern: str
    """Matches a line of samples, with a group for each name."""
    separator: str = ","


def _commonest(shapes: Sequence[tuple[str, ...]], lines: int) -> tuple[str, ...]:
    """The shape of a line of samples, if a good share of the lines have one."""
    [(shape, count)] = Counter(filter(None, shapes)).most_common(1) or [((), 0)]
    return shape if 3 * count > lines and len(shape) <= _MAX_CELLS else ()


def _labelled_layout(lines: Sequence[str]) -> _Layout | None:
    labelled = (line for line in lines if _LABEL.match(line.lstrip("> ")))
    names = _commonest([tuple(name for name, _ in _LABEL.findall(line)) for line in labelled], len(lines))
    pattern = "^[> ]*" + "[^0-9]*?".join(name + _AFTER_LABEL for name in names)
    return _Layout(names, pattern) if names else None


def _split(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in line.rstrip(separator).split(None if separator == " " else separator)]


def _bare_layout(lines: Sequence[str], *, is_stamped: bool) -> _Layout | None:
    """None for an ordinary table, which has a header and no stamps, and is not separated by spaces."""
    separator = next((mark for mark in ";\t|," if 3 * sum(mark in line for line in lines) > len(lines)), " ")
    rows = [_split(line, separator) for line in lines]
    widths = [len(row) * all(re.fullmatch(_BARE_CELL, cell) for cell in row) for row in rows]
    if not (width := len(_commonest([("",) * width for width in widths], len(lines)))):
        return None
    above = lines[: widths.index(width)]
    stated = [line.removeprefix(_STATED_NAMES).strip() for line in above if line.startswith(_STATED_NAMES)]
    known = set(map(key, EXPECTED))
    headers = [
        row
        for row in (_split(line, separator) for line in stated or above)
        if len(row) == width and all(re.search("[A-Za-z]", cell) for cell in row)
    ]
    mentions_a_name = any(known & set(map(key, re.split(r"[,;\t|]", line))) for line in above)
    if not (is_stamped or stated or (headers and separator == " " and width > 1)) and (
        headers or mentions_a_name
    ):
        return None
    numbered = [f"column {number}" for number in range(1, width + 1)]
    names = max(headers, key=lambda row: len(known & set(map(key, row))), default=numbered)
    between = " +" if separator == " " else f" *[{separator}] *"
    cell = _BARE_CELL.replace("[.,]", "[.]") if separator == "," else _BARE_CELL
    return _Layout(names, f"^{between.join([f'({cell})'] * width)}(?:{between})?$", separator)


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
        body = line.str.replace(_STAMP, "").str.strip_chars()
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
                values = parsed["body"].str.extract_groups(self._layout.pattern).struct.unnest()
                is_sample = values.to_series().is_not_null()
                is_text = ~is_sample & parsed["body"].str.contains("[A-Za-z]{2}")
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
    lines = [re.sub(_STAMP, "", line).strip() for line in head]
    if not (layout := _labelled_layout(lines) or _bare_layout(lines, is_stamped=is_stamped)):
        return None
    marks = marks_shown(cell for line in lines for cell in _split(line, layout.separator))
    mark = decimal or (marks.pop() if len(marks) == 1 else None)
    notation = Notation(mark, point_is_decimal=layout.separator in ", ")
    rate = next(filter(None, map(_STATED_RATE.match, lines)), None)
    sheet = _LogSheet(path, encoding, layout, is_stamped=is_stamped)
    return Table(path.name, sheet, notation), float(rate[1]) if rate else None
