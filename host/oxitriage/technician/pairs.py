"""A calibration study's table: each row a reference saturation, and where to find the probe's ratio."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oxitriage.errors import BadInput
from oxitriage.files.tables import Batch, Table, is_blank, open_table
from oxitriage.links.device import RED_AND_IR
from oxitriage.progress import Progress
from oxitriage.recordings.analysis import Analysis, analyze_file

MAX_PAIRS = 200_000
NOT_GIVEN = "(not given)"
_HALF_WINDOW_S = 5  # the ratio is the median of the readings this near the reference's time
_MIN_READINGS = 5

_SUBJECT = ["subject", "subject id", "participant", "participant id"]
_REFERENCE = ["reference_pct", "reference", "sao2_pct", "sao2", "reference spo2", "reference spo2 pct"]
_RECORDING = ["recording", "file"]
_TIME = ["time_s", "t_s", "seconds", "time"]


@dataclass(frozen=True, eq=False)
class Pairs:
    subject: NDArray[np.str_]
    reference_pct: NDArray[np.float64]
    ratio: NDArray[np.float64]  # NaN where the probe gave no reading
    groups: dict[str, NDArray[np.str_]]
    simulated: bool = False


def read_pairs(path: Path, *, by: Sequence[str] = (), rate_hz: float | None = None) -> Pairs:
    table = open_table(path, expect=[*_SUBJECT, *_REFERENCE, *_RECORDING, *_TIME, "ratio", *by])
    subject, reference = table.require(*_SUBJECT), table.require(*_REFERENCE)
    recording, ratio = table.find(*_RECORDING), table.find("ratio")
    if bool(recording) == bool(ratio):
        raise BadInput(f"{table.name} needs either a column called 'recording' or one called 'ratio'.")
    groups = {name: table.require(name) for name in by}
    rows = _all_rows(table)
    require = partial(_require, table, rows.lines)
    for column in filter(None, [subject, recording]):
        require(column, ~is_blank(rows.cells[column]).to_numpy(), "filled in")
    bare = rows.cells.with_columns(rows.cells[reference].str.strip_chars_end("% "))
    reference_pct = table.strict_numbers(Batch(bare, rows.lines), reference)
    require(reference, (reference_pct >= 30) & (reference_pct <= 100), "a percentage from 30 to 100")
    if recording:
        ratios, simulated = _measure(table, rows, recording, path.parent, rate_hz)
    else:
        assert ratio
        ratios, simulated = table.strict_numbers(rows, ratio), False
        require(ratio, ~((ratios <= 0) | (ratios > 10)), "above 0 and at most 10, or empty for no reading")
    labels = {column: _labels(rows.cells[column]) for column in groups.values()}
    return Pairs(_labels(rows.cells[subject]), reference_pct, ratios, labels, simulated)


def _require(table: Table, lines: pl.Series, column: str, is_valid: NDArray[np.bool_], what: str) -> None:
    if not is_valid.all():
        raise BadInput(f"Line {lines[int(is_valid.argmin())]} of {table.name}: {column!r} must be {what}.")


def _measure(
    table: Table, rows: Batch, recording: str, folder: Path, rate_hz: float | None
) -> tuple[NDArray[np.float64], bool]:
    """Each row's ratio from its recording, and whether any of those was simulated."""
    ratios, simulated = np.full(len(rows.lines), np.nan), False
    time = table.find(*_TIME)
    times_s = table.strict_numbers(rows, time) if time else ratios.copy()
    rows_by_file: defaultdict[Path, list[int]] = defaultdict(list)
    for row, name in enumerate(rows.cells[recording]):
        rows_by_file[folder / name.replace("\\", "/")].append(row)
    progress = Progress()
    for done, (file, file_rows) in enumerate(rows_by_file.items(), 1):
        analysis = _analyze(file, rate_hz)
        simulated |= analysis.result.device.simulated
        outside = (times_s[file_rows] < 0) | (times_s[file_rows] > analysis.duration_s + 1)
        within = f"within the {analysis.duration_s:.0f} s of {file.name}"
        _require(table, rows.lines.gather(file_rows), time or "", ~outside, within)
        ratios[file_rows] = [_ratio_at(analysis, t_s) for t_s in times_s[file_rows]]
        progress("Reading the recordings", done, len(rows_by_file))
    return ratios, simulated


def _all_rows(table: Table) -> Batch:
    batches: list[Batch] = []
    for batch in table.batches_below_units():
        batches.append(batch)
        if sum(len(earlier.lines) for earlier in batches) > MAX_PAIRS:
            raise BadInput(f"{table.name} has more than {MAX_PAIRS:,} rows.")
    if not batches:
        raise BadInput(f"{table.name} has a header but no rows.")
    return Batch(pl.concat(batch.cells for batch in batches), pl.concat(batch.lines for batch in batches))


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def _labels(cells: pl.Series) -> NDArray[np.str_]:
    """Normalise labels to their first spelling. "S01" and "s01" are one subject, to be left out together."""
    first: dict[str, str] = {}
    texts = (NOT_GIVEN if blank else text for text, blank in zip(cells, is_blank(cells), strict=True))
    return np.array([first.setdefault(_folded(text), text[:200]) for text in texts])


def _analyze(file: Path, rate_hz: float | None) -> Analysis:
    analysis = analyze_file(file, rate_hz=rate_hz)
    if analysis.result.device.channels != RED_AND_IR:
        raise BadInput(f"{file.name} has no red and infrared, so it has no ratio to calibrate.")
    if analysis.result.device.uncommissioned:
        raise BadInput(f"{file.name} is from a probe that was not commissioned, whose LEDs may be swapped.")
    return analysis


def _ratio_at(analysis: Analysis, t_s: float) -> float:
    if np.isnan(t_s):
        return analysis.result.ratio or np.nan
    readings = analysis.readings
    near = readings.ratio[
        slice(*np.searchsorted(readings.t_s, [t_s - _HALF_WINDOW_S, t_s + _HALF_WINDOW_S + 1e-9]))
    ]
    return float(np.nanmedian(near)) if np.isfinite(near).sum() >= _MIN_READINGS else np.nan
