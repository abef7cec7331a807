"""Excel workbooks. A sheet is held whole, so its size is checked before it is loaded."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence, Set
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from oxitriage.errors import BadInput
from oxitriage.files.tables.header import Row, find_header
from oxitriage.files.tables.rows import HEAD_ROWS, Batch, make_batch

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 30_000_000
_SPARSE_FROM_CELLS, _SPARSE_SHARE = 5_000_000, 0.1
_BATCH_CELLS = 200_000
_SCAN_BYTES = 1 << 20
# Matches the reference of a non-empty cell. A sheet's declared dimensions may be missing, or may include
# empty cells that are only formatted.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})"[^<>/]{0,200}>')


class WorkbookSheet:
    """The sheet whose header has most of the expected columns."""

    def __init__(self, path: Path, expect: Set[str]) -> None:
        self._name = path.name
        sheets = _load(path)
        heads = [[row for _, row in islice(_rows(sheet), HEAD_ROWS)] for sheet in sheets]
        found = [find_header(head, expect) for head in heads]
        most = max((score.expected for score, _ in found), default=0)
        best = [index for index, (score, _) in enumerate(found) if score.words and score.expected == most]
        if not best:
            raise BadInput(f"{path.name} has no sheet with a row that names the columns.")
        if len(best) > 1:
            titles = " and ".join(repr(sheets[index].name) for index in best[:3])
            raise BadInput(f"{path.name} has tables on sheets {titles}: save the one you mean by itself.")
        self._sheet, head, self._index = sheets[best[0]], heads[best[0]], found[best[0]][1]
        self.header: Row = head[self._index]
        self.first_rows: Sequence[Row] = head[self._index + 1 :]

    def max_rows(self) -> int:
        return self._sheet.height

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        rows = islice(_rows(self._sheet), self._index + 1, None)
        while batch_rows := list(islice(rows, max(_BATCH_CELLS // self._sheet.width, 1))):
            yield make_batch(batch_rows, names, self._name)


def _load(path: Path) -> list[CalamineSheet]:
    """The visible sheets that hold anything."""
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            shown = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
            return [sheet for sheet in sheets if sheet.height]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, UnicodeError):
        raise BadInput(f"{path.name} is a damaged or unfinished workbook or zip file.") from None


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        # Require .xlsx: calamine opens other formats too, whose size we cannot check.
        if "xl/workbook.xml" not in archive.namelist():
            raise BadInput(
                f"{path.name} is a zip archive, or a spreadsheet such as .ods or .xlsb, and not an .xlsx "
                "workbook: unpack it, or save it as CSV."
            )
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise BadInput(f"{path.name} unpacks to more than 1 GB: save it as CSV, which has no limit.")
        cells = 0
        for name in archive.namelist():
            if name.lower().startswith("xl/worksheets/"):
                with archive.open(name) as sheet:
                    last_column, last_row, filled = _used_range(sheet)
                span = last_row * sum(
                    (ord(letter) - 64) * 26**n for n, letter in enumerate(last_column[::-1])
                )
                if span > _SPARSE_FROM_CELLS and filled < _SPARSE_SHARE * span:
                    raise BadInput(
                        f"{path.name} has stray cells as far out as column {last_column} and row "
                        f"{last_row:,}: delete them, or save it as CSV."
                    )
                if (cells := cells + span) > MAX_CELLS:
                    raise BadInput(f"{path.name} spans more than {MAX_CELLS:,} cells: save it as CSV.")


def _used_range(sheet: IO[bytes]) -> tuple[str, int, int]:
    """The last column and row that hold anything, and the number of such cells."""
    columns: set[bytes] = {b""}
    last_row, filled, rest = 0, 0, b""
    while block := sheet.read(_SCAN_BYTES):
        whole, _, rest = (rest[-_SCAN_BYTES:] + block).rpartition(b"<")
        if references := _FILLED_CELL.findall(whole):
            columns.update(map(itemgetter(0), references))
            last_row = max(last_row, *map(int, set(map(itemgetter(1), references))))
            filled += len(references)
    return max(columns, key=lambda letters: (len(letters), letters)).decode(), last_row, filled


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, Row]]:
    """Cells as a spreadsheet would write them to CSV, to the 15 digits that it keeps."""
    for line, row in enumerate(sheet.iter_rows(), 1):
        yield line, [f"{cell:.15g}" if type(cell) is float else _text(cell) for cell in row]


def _text(cell: object) -> str:
    return str(cell).upper() if type(cell) is bool else str(cell)
