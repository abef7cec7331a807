"""A table's time column: numbers in some unit, or times of day."""

import math
import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oxitriage.errors import BadInput
from oxitriage.files.tables import Batch, is_blank, key
from oxitriage.recordings.sample_rows import SampleRows
from oxitriage.recordings.timing import Floats, has_constant_rate, spacing_of

RATES_HZ = (20, 2000)
_SLOWEST_SENSOR_HZ = 3  # Under it, a wrong unit is the likelier cause.
_RATE_TOLERANCE = 0.02
_MAX_PAUSE_S = 3600  # After that it is another measurement, perhaps of another child.
_MAX_DATES = 10

_UNITS_S = {1.0: ["s", "sec", "secs", "seconds"], 1e-3: ["ms", "msec", "millis", "milliseconds"]}
_UNITS_S |= {1e-6: ["us", "micros", "microseconds"], 1e-9: ["ns", "nanoseconds"]}
_TIME_WORDS = ["time", "t", "timestamp", "elapsed", "elapsed time", "time elapsed", "datetime", "unix time"]
# Each name of a time column, with the seconds in its unit if the name gives one.
TIME_COLUMNS: dict[str, float | None] = {
    key(word + name): unit
    for unit, names in _UNITS_S.items()
    for name in names
    for word in [*_TIME_WORDS, ""]
}
TIME_COLUMNS |= dict.fromkeys([*map(key, _TIME_WORDS), "ts"])
del TIME_COLUMNS["s"]

_CLOCK = (
    r"^['\[]*(?:(?P<date>[^:]+?)[T ]+)?(?:(?P<h>\d{1,6}):)?(?P<m>\d\d?):(?P<s>\d\d(?:[.,]\d+)?)"
    r" ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|[-+]\d\d:?\d\d)?['\]]*$"
)
_DAY_S = 86400


class NeedsRate(BadInput):
    """The table does not show its own rate."""


class TimeColumn:
    def __init__(self, rows: SampleRows, column: str, name: str) -> None:
        """`name` is one of `TIME_COLUMNS`: the column's own, or the one that the user gave it."""
        self._rows, self._table, self._column = rows, rows.table, column
        self._unit_s = TIME_COLUMNS[key(name)]
        self._of_day: bool | None = None
        self._wrap_s = 3600  # spreadsheets often save minutes and seconds alone
        self._dates: dict[str, None] = {}

    def read(self, batch: Batch) -> Floats:
        """The rows' times, NaN where blank."""
        cells = batch.cells[self._column]
        if self._of_day is None and len(filled := cells.filter(~is_blank(cells)).head(1)):
            self._of_day = bool(re.search(r"\d:\d", filled[0]))
        return self._times_of_day(batch) if self._of_day else self._table.strict_numbers(batch, self._column)

    def _times_of_day(self, batch: Batch) -> Floats:
        """Seconds from the first date's midnight.

        Dates are only compared for equality, so any format works.
        """
        parts = batch.cells[self._column].str.extract_groups(_CLOCK).struct.unnest()
        self._wrap_s = _DAY_S if parts["h"].count() else self._wrap_s
        self._dates |= dict.fromkeys(parts["date"].drop_nulls().unique(maintain_order=True))
        if len(self._dates) > _MAX_DATES:
            raise BadInput(
                f"{self._table.name} has more than {_MAX_DATES} dates: save each measurement by itself."
            )
        day = pl.col("date").replace_strict(
            list(self._dates), range(len(self._dates)), default=0, return_dtype=pl.Int64
        )
        hour, half = pl.col("h").cast(pl.Int64, strict=False).fill_null(0), pl.col("half").str.to_lowercase()
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
        second = pl.col("s").str.replace(",", ".").cast(pl.Float64, strict=False)
        minute = pl.col("m").cast(pl.Int64, strict=False)
        seconds = parts.select(second + 60 * minute + 3600 * hour + _DAY_S * day).to_series()
        self._table.refuse_unread(batch, self._column, seconds, "is not a time")
        return seconds.to_numpy()

    def locate_samples(self, times: Floats, stated_hz: float | None) -> tuple[float, NDArray[np.int64]]:
        """The rate, and the sample number of each of the times that are not blank."""
        name = self._table.name
        if self._of_day:
            self._unit_s = 1.0
            times[1:] += self._wrap_s * np.cumsum(np.diff(times) < -0.95 * self._wrap_s)
        if (backwards := times[1:] < times[:-1]).any():
            raise BadInput(f"Time goes backwards at line {self._line_after(backwards)} of {name}.")
        if np.count_nonzero(times[1:] > times[:-1]) < 2:
            raise BadInput(f"{name} has too few different times in {self._column!r} to show its rate.")
        try:
            with np.errstate(all="raise"):
                spacing = spacing_of(times)
        except ArithmeticError:
            raise BadInput(
                f"The numbers in {self._column!r} of {name} are too far apart to be times."
            ) from None
        rate_hz = self._rate_hz(spacing.period, stated_hz)
        if (jumps := np.diff(times) > _MAX_PAUSE_S * rate_hz * spacing.period).any():
            raise BadInput(
                f"Time jumps by over an hour at line {self._line_after(jumps)} of {name}: split it there."
            )
        if not has_constant_rate(times, spacing, rate_hz):
            raise BadInput(
                f"The times in {name} fit no one rate: if the device sampled evenly and no rows are missing, "
                "give --rate, and time=none in --columns."
            )
        return rate_hz, spacing.indices.astype(np.int64)

    def _line_after(self, steps: NDArray[np.bool_]) -> int:
        """The line number after the first flagged step.

        The table is read again, to avoid storing line numbers.
        """
        row = int(steps.argmax()) + 1
        for batch in self._rows.batches():
            if row < len(lines := batch.lines.filter(~is_blank(batch.cells[self._column]))):
                break
            row -= len(lines)
        return int(lines[row])

    def _rate_hz(self, period: float, stated_hz: float | None) -> float:
        name, (low, high) = self._table.name, RATES_HZ
        if self._unit_s is None and math.isclose(period, 1):
            if stated_hz is None:
                raise NeedsRate(f"{self._column!r} in {name} may count rows or milliseconds: give --rate.")
            return stated_hz
        # Units differ by a factor of 1,000 and valid rates by at most 100, so at most one unit fits.
        rates_hz = [
            round(1 / (period * unit_s), 3) for unit_s in ([self._unit_s] if self._unit_s else _UNITS_S)
        ]
        rate_hz = next((rate for rate in rates_hz if low * (1 - _RATE_TOLERANCE) <= rate <= high), None)
        if rate_hz is None:
            if slow_hz := next((hz for hz in rates_hz if _SLOWEST_SENSOR_HZ <= hz < low), None):
                raise BadInput(
                    f"{name} has {slow_hz:.3g} samples a second, which is too slow for a child's pulse: "
                    f"record it again at {low} or more."
                )
            raise BadInput(
                f"{self._column!r} in {name} steps by {period:.4g}, "
                f"which is not {low} to {high} samples a second: check its unit."
            )
        if stated_hz is not None and abs(stated_hz / rate_hz - 1) > _RATE_TOLERANCE:
            raise BadInput(
                f"The times in {name} show {rate_hz:.4g} samples a second, not {stated_hz:g}: drop --rate."
            )
        return max(rate_hz, low)
