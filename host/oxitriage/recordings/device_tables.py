"""Other devices' recordings, as tables of red and infrared counts or of one pleth channel."""

from pathlib import Path

import numpy as np

from oxitriage.errors import BadInput
from oxitriage.files.tables import DecimalMark, Table, open_table
from oxitriage.links.device import Device
from oxitriage.measuring.recording_format import LONGEST_S
from oxitriage.measuring.waveform import Waveform
from oxitriage.recordings.time_column import RATES_HZ, TIME_COLUMNS, NeedsRate, TimeColumn
from oxitriage.recordings.timing import Floats

MAX_SAMPLES = 50_000_000  # 24 hours at 500 Hz
_NEGATIVE_SHARE = 0.25  # a signed ADC may dip below zero in the dark
_TIME = "time"

_NAME_PATTERNS = [
    "{}",
    "{} raw",
    "raw {}",
    "{} counts",
    "{} count",
    "{} adc",
    "{} led",
    "led {}",
    "{} value",
    "{} au",
]
_CHANNELS = {
    channel: [pattern.format(name) for name in names for pattern in _NAME_PATTERNS]
    for channel, names in {
        "red": ["red", "ppg red", "red ppg"],
        "ir": ["ir", "infrared", "ppg ir", "ir ppg"],
        "pleth": ["pleth", "ppg", "plethysmogram"],
    }.items()
}


def read_table(
    path: Path, *, rate_hz: float | None = None, decimal: DecimalMark | None = None
) -> tuple[Device, Waveform]:
    """A table's waveform, with NaN for each blank cell and each row that its times show to be missing."""
    expected = [*TIME_COLUMNS, *(name for names in _CHANNELS.values() for name in names)]
    table = open_table(path, expect=expected, decimal=decimal)
    columns, time_column = _channel_columns(table), table.find(*TIME_COLUMNS)
    if rate_hz is not None and not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
        raise BadInput(
            f"--rate is in samples a second, from {RATES_HZ[0]} to {RATES_HZ[1]}, not {rate_hz:g}."
        )
    if time_column is None and rate_hz is None:
        raise NeedsRate(f"{table.name} has no time column: give its samples a second with --rate.")

    clock = TimeColumn(table, time_column) if time_column else None
    channels = _read_columns(table, columns, clock)
    if "pleth" not in channels:
        _require_raw([channels[channel] for channel in columns], table.name)
    if clock:
        if not (timed := ~np.isnan(channels[_TIME])).all():
            channels = {name: values[timed] for name, values in channels.items()}
        rate_hz, indices = clock.locate_samples(channels.pop(_TIME), rate_hz)
    assert rate_hz is not None
    count = int(indices[-1]) + 1 if clock else len(Waveform(channels))
    if count > min(MAX_SAMPLES, LONGEST_S * rate_hz):
        raise BadInput(
            f"{table.name} spans more than {LONGEST_S // 3600} hours or {MAX_SAMPLES:,} samples: split it."
        )
    for channel, values in channels.items():
        if len(values) < count:
            channels[channel] = np.full(count, np.nan)
            channels[channel][indices] = values
    return Device(table.name, rate_hz, tuple(channels)), Waveform(channels)


def _read_columns(table: Table, columns: dict[str, str], clock: TimeColumn | None) -> dict[str, Floats]:
    if (max_rows := table.max_rows()) > MAX_SAMPLES:
        raise BadInput(f"{table.name} has more than {MAX_SAMPLES:,} rows: split it.")
    numbers = {name: np.empty(max_rows) for name in [*columns, *([_TIME] if clock else [])]}
    rows = 0
    for batch in table.batches_below_units():
        batch_rows = slice(rows, rows := rows + batch.cells.height)
        if rows > max_rows:
            raise BadInput(f"{table.name} is still being written: analyze a copy of it.")
        for channel, column in columns.items():
            numbers[channel][batch_rows] = table.strict_numbers(batch, column)
        if clock:
            numbers[_TIME][batch_rows] = clock.read(batch)
    if not rows:
        raise BadInput(f"{table.name} has a header but no samples.")
    for channel, column in columns.items():
        if np.isnan(numbers[channel][:rows]).all():
            raise BadInput(f"The column {column!r} of {table.name} is empty.")
    return {name: values[:rows] for name, values in numbers.items()}


def _require_raw(channels: list[Floats], name: str) -> None:
    if any(np.mean(values < 0) > _NEGATIVE_SHARE for values in channels):
        raise BadInput(
            f"{name} has negative light, so it is not raw counts: export those, "
            "or call one filtered column pleth for the pulse alone."
        )
    if len(channels) == 2 and _are_identical(*channels):
        raise BadInput(f"Red and ir in {name} are the same numbers, which would read as about 80%.")


def _are_identical(red: Floats, ir: Floats) -> bool:
    """Whether the channels vary, and are equal wherever both are present."""
    both = ~(np.isnan(red) | np.isnan(ir))
    return bool(both.any() and (red == ir).all(where=both) and np.nanmin(red) < np.nanmax(red))


def _channel_columns(table: Table) -> dict[str, str]:
    found = {channel: column for channel, names in _CHANNELS.items() if (column := table.find(*names))}
    for usable in (["red", "ir"], ["ir"], ["pleth"]):
        if all(channel in found for channel in usable):
            return {channel: found[channel] for channel in usable}
    raise BadInput(f"{table.name} needs columns called red and ir, or pleth; it has {table.listing()}.")
