"""Reads delimited text in blocks, in constant memory.

polars parses the blocks that are strictly regular CSV, which is nearly all of them. A block with a stray
quote, a line break inside a cell or a ragged row falls back to the csv module, which is slower but reports
line numbers.
"""

import csv
import io
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import polars as pl

from oxitriage.errors import BadInput
from oxitriage.files.tables.header import Row, find_header
from oxitriage.files.tables.rows import HEAD_ROWS, Batch, make_batch, trimmed, without_empty_rows
from oxitriage.files.tables.text import encoding_of, open_text

MAX_LINE_CHARS = 100_000
_BLOCK_CHARS = 1 << 21
_BLOCK_CELLS = 8 << 20
_SEPARATORS = ",;\t|"
_SPACES = " \t\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"


class DelimitedSheet:
    def __init__(self, path: Path, expect: Set[str], *, status_lines: bool = False) -> None:
        self._status_lines = status_lines
        self._path, self._open = path, partial(open_text, path, encoding_of(path))
        with self._open() as file:
            head = list(islice(self._lines(file), HEAD_ROWS))
        splits = {separator: _split_leniently(head, separator) for separator in _SEPARATORS}
        found = {separator: find_header(rows, expect) for separator, (_, rows) in splits.items()}
        self.separator = max(found, key=lambda separator: found[separator][0])
        score, index = found[self.separator]
        last_lines, rows = splits[self.separator]
        if not any(line.strip() for line in head):
            raise BadInput(f"{path.name} is empty.")
        if not score.words:
            raise BadInput(f"{path.name} has no header: add a first row that names the columns.")
        self.header: Row = rows[index]
        self.first_rows: Sequence[Row] = rows[index + 1 :]
        self._header_line = last_lines[index]

    def _lines(self, file: TextIO) -> Iterator[str]:
        while line := file.readline(MAX_LINE_CHARS + 1):
            if len(line) > MAX_LINE_CHARS:
                raise self._long_line()
            yield line

    def _long_line(self) -> BadInput:
        return BadInput(f"{self._path.name} has a line of more than {MAX_LINE_CHARS:,} characters.")

    def max_rows(self) -> int:
        with self._open() as file:
            return sum(block.count("\n") for block in iter(lambda: file.read(_BLOCK_CHARS), ""))

    def _require_bounded(self, block: str, width: int) -> None:
        at = 0
        while at + MAX_LINE_CHARS < len(block):
            if not (at := block.rfind("\n", at, at + MAX_LINE_CHARS) + 1):
                raise self._long_line()
        # Short rows are padded to the header's width, so they could use unbounded memory.
        if block.count("\n") * width > _BLOCK_CELLS:
            raise BadInput(
                f"{self._path.name} has a great many lines with far fewer cells than its {width:,} columns: "
                "delete the empty rows and columns."
            )

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        with self._open() as file:
            lines = self._lines(file)
            lines_read = len(list(islice(lines, self._header_line)))
            while block := file.read(_BLOCK_CHARS):
                block += next(lines, "")
                self._require_bounded(block, len(names))
                if (cells := self._split_regular(block, names)) is not None:
                    first, lines_read = lines_read + 1, lines_read + cells.height
                    yield without_empty_rows(cells, pl.int_range(first, lines_read + 1, eager=True))
                else:
                    rows, lines_read = self._split_irregular(block, lines, lines_read)
                    if self._status_lines:
                        rows = [(line, _whole_if_status(row, len(names))) for line, row in rows]
                    yield make_batch(rows, names, self._path.name)

    def _split_regular(self, block: str, names: Sequence[str]) -> pl.DataFrame | None:
        """One row for each line of the block, or None if the block is not that simple."""
        if quoted := '"' in block:
            cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{self.separator}]*)'
            if not _matches(block, rf"\A(?:{cell}[\n{self.separator}])*{cell}\z"):
                return None
        # An extra column absorbs the trailing separator that many programs write.
        spare = len(names)
        first_row = self.separator * spare + "\n"
        try:
            cells = pl.read_csv(
                (first_row + block).encode(), has_header=False, separator=self.separator, infer_schema=False
            ).slice(1)
        except pl.exceptions.ComputeError:
            return None
        edge, space = f"[\n{self.separator}]", f"[{_SPACES.replace(self.separator, '')}]"
        if quoted or _matches(f"\n{block}\n", f"{edge}{space}|{space}{edge}"):
            cells = trimmed(cells)
        if cells.to_series(spare).count():
            return None
        return pl.DataFrame(dict(zip(names, cells, strict=False)))

    def _split_irregular(
        self, block: str, rest: Iterator[str], lines_read: int
    ) -> tuple[list[tuple[int, Row]], int]:
        """The block's rows with their line numbers, reading on if it ends inside a quoted cell."""
        lines = io.StringIO(block).readlines()
        reader = csv.reader(chain(lines, rest), delimiter=self.separator, skipinitialspace=True, strict=True)
        rows: list[tuple[int, Row]] = []
        while reader.line_num < len(lines):
            line = lines_read + reader.line_num + 1
            try:
                rows.append((line, next(reader)))
            except csv.Error:
                raise BadInput(
                    f"Line {line} of {self._path.name} has a quote that does not close with its cell."
                ) from None
        return rows, lines_read + reader.line_num


def _matches(block: str, pattern: str) -> bool:
    """By polars, whose search takes linear time."""
    return bool(pl.Series([block]).str.contains(pattern).item())


def _whole_if_status(row: Row, width: int) -> Row:
    return [" ".join(row)] if len(row) > width and row[0][:2].isalpha() else row


def _split_leniently(lines: Sequence[str], separator: str) -> tuple[list[int], list[Row]]:
    """Split until the first parse error. Returns each row's last line number, and the rows."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    last_lines: list[int] = []
    rows: list[Row] = []
    with suppress(csv.Error):
        for row in reader:
            last_lines.append(reader.line_num)
            rows.append(row)
    return last_lines, rows
