"""A station's daily weather, from a table, as a pack holds it."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oxitriage.errors import BadInput
from oxitriage.files.dates import read_dates
from oxitriage.files.tables import open_table

_MAX_ROWS = 40_000
_MEASURES = ("temp_c", "rain_mm")


def _days(cells: pl.Series, lines: pl.Series, name: str) -> list[str]:
    days = read_dates(cells.str.strip_chars().replace("", None))
    if days.null_count():
        row = days.is_null().arg_true()[0]
        raise BadInput(
            f"Line {lines[row]} of {name}: {(cells[row] or '')[:40]!r} is not a date like 2027-01-31."
        )
    if (repeated := days.is_duplicated()).any():
        raise BadInput(f"{name} gives {days.filter(repeated)[0]} twice.")
    return days.cast(pl.String).to_list()


def read_weather(path: Path) -> list[dict[str, Any]]:
    table = open_table(path, expect=("date", *_MEASURES))
    date_column, *columns = map(table.require, ("date", *_MEASURES))
    batches, count = [], 0
    for batch in table.batches():
        batches.append(batch)
        if (count := count + batch.cells.height) > _MAX_ROWS:
            raise BadInput(f"{table.name} has more than the limit of {_MAX_ROWS:,} days.")
    if not batches:
        raise BadInput(f"{table.name} has no days in it.")
    cells, lines = pl.concat([b.cells[date_column] for b in batches]), pl.concat([b.lines for b in batches])
    values = np.column_stack([np.concatenate([table.strict_numbers(b, c) for b in batches]) for c in columns])
    return [
        {"date": day} | {name: float(x) for name, x in zip(_MEASURES, row, strict=True) if not np.isnan(x)}
        for day, row in zip(_days(cells, lines, table.name), values, strict=True)
    ]
