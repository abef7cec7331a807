"""Other devices' recordings of red and infrared counts, or of one channel: tables, logs, WFDB and EDF."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oxitriage.errors import BadInput
from oxitriage.files.tables import DecimalMark, Table, formats, key, open_table
from oxitriage.links.device import Device
from oxitriage.measuring.recording_format import LONGEST_S
from oxitriage.measuring.waveform import Waveform
from oxitriage.recordings.channels import (
    EXPECTED,
    NO_TIME,
    Chosen,
    channel_columns,
    choice_notes,
    chosen_column,
)
from oxitriage.recordings.sample_rows import SampleRows
from oxitriage.recordings.serial_logs import open_log
from oxitriage.recordings.signal_files import SignalFile, open_signal_file
from oxitriage.recordings.time_column import RATES_HZ, TIME_COLUMNS, NeedsRate, TimeColumn
from oxitriage.recordings.timing import Floats

MAX_SAMPLES = 50_000_000  # 24 hours at 500 Hz
_NEGATIVE_SHARE = 0.25  # a signed ADC may dip below zero in the dark
_TIME = "time"


@dataclass(frozen=True)
class DeviceFile:
    device: Device
    waveform: Waveform
    notes: tuple[str, ...]
    """What was skipped or assumed."""


def read_device_file(
    path: Path,
    *,
    rate_hz: float | None = None,
    decimal: DecimalMark | None = None,
    columns: Chosen | None = None,
) -> DeviceFile:
    """A file's waveform, with NaN for each blank cell and each row that its times show to be missing."""
    if rate_hz is not None and not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
        raise BadInput(
            f"--rate is in samples a second, from {RATES_HZ[0]} to {RATES_HZ[1]}, not {rate_hz:g}."
        )
    if signals := open_signal_file(path, MAX_SAMPLES):
        return _read_signals(signals, path.name, rate_hz, columns)
    if formats.format_of(path) == formats.TEXT and (log := open_log(path, decimal)):
        table, stated_hz = log
        return _read_table(
            table, _agreed_rate(stated_hz, rate_hz, path.name) if stated_hz else rate_hz, columns
        )
    expected = [*EXPECTED, *(columns or {}).values()]
    return _read_table(
        open_table(path, expect=expected, decimal=decimal, status_lines=True), rate_hz, columns
    )


def _agreed_rate(stated_hz: float, given_hz: float | None, name: str) -> float:
    if not RATES_HZ[0] <= stated_hz <= RATES_HZ[1]:
        raise BadInput(
            f"{name} has {stated_hz:g} samples a second, and needs {RATES_HZ[0]} to {RATES_HZ[1]}."
        )
    if given_hz not in (None, stated_hz):
        raise BadInput(f"{name} states its own rate, {stated_hz:g} a second: drop --rate.")
    return stated_hz


def _require_bounded(count: int, rate_hz: float, name: str) -> None:
    if count > min(MAX_SAMPLES, LONGEST_S * rate_hz):
        raise BadInput(
            f"{name} spans more than {LONGEST_S // 3600} hours or {MAX_SAMPLES:,} samples: split it."
        )


def _read_signals(file: SignalFile, name: str, rate_hz: float | None, chosen: Chosen | None) -> DeviceFile:
    columns = channel_columns(file.names, chosen, name)
    rates, signals = zip(*(file.read(file.names.index(column)) for column in columns.values()), strict=True)
    if len(set(rates)) > 1:
        raise BadInput(
            f"Red and ir in {name} have different rates: choose one with --columns, for its pulse."
        )
    rate_hz = _agreed_rate(rates[0], rate_hz, name)
    _require_bounded(count := len(signals[0]), rate_hz, name)
    channels = _checked_light(dict(zip(columns, signals, strict=True)), name)
    waveform = Waveform(channels, tuple(step for step in file.steps if step < count))
    notes = (*choice_notes(file.names, columns, chosen), *file.notes)
    return DeviceFile(Device(name, rate_hz, tuple(channels)), waveform, notes)


def _time_column(table: Table, chosen: Chosen) -> tuple[str | None, str | None]:
    """The column of times, and the name that gives its unit."""
    for role in chosen.keys() & TIME_COLUMNS:
        if chosen[role].lower() == NO_TIME:
            return None, None
        column = chosen_column(table.columns, chosen[role], table.name)
        return column, column if TIME_COLUMNS[role] is None and key(column) in TIME_COLUMNS else role
    found = table.find(*TIME_COLUMNS)
    return found, found


def _read_table(table: Table, rate_hz: float | None, chosen: Chosen | None) -> DeviceFile:
    columns = channel_columns(table.columns, chosen, table.name)
    time_column, time_name = _time_column(table, chosen or {})
    if time_column is None and rate_hz is None:
        raise NeedsRate(f"{table.name} has no time column: give its samples a second with --rate.")

    rows = SampleRows(table, list(columns.values()))
    clock = TimeColumn(rows, time_column, time_name) if time_column and time_name else None
    channels = _read_columns(rows, columns, clock)
    times = channels.pop(_TIME, None)
    channels = _checked_light(channels, table.name)
    if clock and times is not None:
        if not (timed := ~np.isnan(times)).all():
            times, channels = times[timed], {name: values[timed] for name, values in channels.items()}
        rate_hz, indices = clock.locate_samples(times, rate_hz)
    del times  # There may be 50 million.
    assert rate_hz is not None
    count = int(indices[-1]) + 1 if clock else len(Waveform(channels))
    _require_bounded(count, rate_hz, table.name)
    for channel, values in channels.items():
        if len(values) < count:
            channels[channel] = np.full(count, np.nan)
            channels[channel][indices] = values
    notes = (*choice_notes(table.columns, columns, chosen), *rows.notes())
    return DeviceFile(Device(table.name, rate_hz, tuple(channels)), Waveform(channels), notes)


def _read_columns(
    sample_rows: SampleRows, columns: dict[str, str], clock: TimeColumn | None
) -> dict[str, Floats]:
    table = sample_rows.table
    if (max_rows := table.max_rows()) > MAX_SAMPLES:
        raise BadInput(f"{table.name} has more than {MAX_SAMPLES:,} rows: split it.")
    numbers = {name: np.empty(max_rows) for name in [*columns, *([_TIME] if clock else [])]}
    rows = 0
    for batch in sample_rows.batches():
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


def _checked_light(channels: dict[str, Floats], name: str) -> dict[str, Floats]:
    if "pleth" in channels:
        return channels
    light = list(channels.values())
    if any(np.mean(values < 0) > _NEGATIVE_SHARE for values in light):
        if len(light) == 1:  # Counts less an offset, as a Polar's are. They still fall with each beat.
            return {"pleth": -light[0]}
        raise BadInput(
            f"{name} has negative light, so it is not raw counts: export those, "
            "or call one filtered column pleth for the pulse alone."
        )
    if len(light) == 2 and _are_identical(*light):
        raise BadInput(f"Red and ir in {name} are the same numbers, which would read as about 80%.")
    return channels


def _are_identical(red: Floats, ir: Floats) -> bool:
    """Whether the channels vary, and are equal wherever both are present."""
    both = ~(np.isnan(red) | np.isnan(ir))
    return bool(both.any() and (red == ir).all(where=both) and np.nanmin(red) < np.nanmax(red))
