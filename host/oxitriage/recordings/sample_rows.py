"""A table's rows of samples, without a row of units or the status lines that a device prints among them."""

from collections.abc import Iterator, Sequence

import polars as pl

from oxitriage.files.tables import Batch, Table, is_blank
from oxitriage.plurals import counted

_TEXT = r"^[^\d]*\p{L}{2}"  # Words before any digit. "97 bpm" is a faulty sample, and is refused.


def _is_text(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_TEXT).fill_null(False) & ~is_blank(cells)


class SampleRows:
    def __init__(self, table: Table, channels: Sequence[str]) -> None:
        self.table, self._channels = table, channels
        self._skipped, self._first_skipped = 0, 0

    def _status_rows(self, cells: pl.DataFrame) -> pl.Series:
        """The indices of the rows that have text, and no number in any channel."""
        rows = self.table.numbers(cells[self._channels[0]]).is_null().arg_true()
        for channel in self._channels[1:]:
            rows = rows.filter(self.table.numbers(cells[channel].gather(rows)).is_null())
        has_text = [_is_text(cells[channel].gather(rows)) for channel in self._channels]
        # A line with no separator lands in the first column, which counts unless it is a column of text.
        if len(rows) and 2 * _is_text(first := cells.to_series()).sum() < cells.height:
            has_text.append(_is_text(first.gather(rows)))
        return rows.filter(pl.select(pl.any_horizontal(has_text)).to_series())

    def batches(self) -> Iterator[Batch]:
        self._skipped = 0
        for batch in self.table.batches_below_units():
            if len(status := self._status_rows(batch.cells)):
                self._first_skipped = self._first_skipped or batch.lines[status[0]]
                self._skipped += len(status)
                kept = pl.repeat(True, len(batch.lines), eager=True).scatter(status, False)
                batch = Batch(batch.cells.filter(kept), batch.lines.filter(kept))
            yield batch

    def notes(self) -> Iterator[str]:
        if self._skipped == 1:
            yield f"Skipped line {self._first_skipped}, which is text and no sample."
        elif self._skipped:
            yield f"Skipped {counted(self._skipped, 'line')} of text, from line {self._first_skipped}."
