"""Analyses many recordings in parallel. An unreadable file gets an error in its own row."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from oxitriage.errors import BadInput, cause_of
from oxitriage.files.formulas import column_as_text
from oxitriage.files.recordings import MAX_BYTES, SUFFIX
from oxitriage.files.scratch import scratch_folder
from oxitriage.recordings.analysis import analyze_file
from oxitriage.recordings.signal_files import WFDB_HEADER
from oxitriage_signal import Curve, SignalError
from oxitriage_workers.pool import Workers

SUFFIXES = (SUFFIX, ".csv", ".tsv", ".xlsx", WFDB_HEADER, ".edf", ".bdf")
MAX_FILES = 1_000_000
_COLUMNS = (
    "file",
    "pulse_bpm",
    "spo2_pct",
    "ratio",
    "sqi",
    "reason",
    "duration_s",
    "missing_s",
    "cut",
    "curve",
    "simulated",
    "error",
    "notes",
)

Row = dict[str, Any]


def _recordings_in(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        is_hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if path.suffix.lower() in SUFFIXES and not is_hidden and path.is_file():
            yield path


def find_recordings(paths: Iterable[Path]) -> list[Path]:
    """The files themselves, and the recordings anywhere under each folder, each once and in order."""
    found: dict[Path, None] = {}
    for path in paths:
        if not (recordings := sorted(_recordings_in(path)) if path.is_dir() else [path]):
            raise BadInput(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
        found |= dict.fromkeys(recordings)
        if len(found) > MAX_FILES:
            raise BadInput(f"There are over {MAX_FILES:,} files: take them a folder at a time.")
    return list(found)


def _analyze_or_error(path: Path, options: dict[str, Any]) -> Row:
    try:
        return {**analyze_file(path, **options).as_json(), "error": None}
    except (BadInput, SignalError) as error:
        return {"error": str(error)}
    except OSError as error:
        return {"error": f"Cannot use {path.name}: {cause_of(error)}."}


def _analyze(options: dict[str, Any], task_input: tuple[Path, bytes | None]) -> Row:
    path, contents = task_input
    if contents is None:
        return _analyze_or_error(path, options)
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        (copy := folder / path.name).write_bytes(contents)
        return _analyze_or_error(copy, options)


def _task_input(path: Path, *, send_contents: bool) -> tuple[Path, bytes | None]:
    """A task's input. For a cluster it includes the file's bytes, since workers may not share our disk."""
    send_contents &= path.suffix.lower() != WFDB_HEADER  # A record is several files, so they must share it.
    try:
        return (
            path.absolute(),
            path.read_bytes() if send_contents and path.stat().st_size <= MAX_BYTES else None,
        )
    except OSError:
        return path.absolute(), None


def analyze_many(
    files: Sequence[Path],
    workers: Workers,
    *,
    rate_hz: float | None = None,
    curve: Curve | None = None,
    decimal: Literal[".", ","] | None = None,
    columns: Mapping[str, str] | None = None,
) -> list[Row]:
    """For each file, what `analyze --json` gives for it alone, with `file` and `error`."""
    task = partial(_analyze, {"rate_hz": rate_hz, "curve": curve, "decimal": decimal, "columns": columns})
    task_inputs = (_task_input(path, send_contents=bool(workers.cluster)) for path in files)
    rows = workers.map(task, task_inputs, count=len(files), label="Analysing")
    return [{"file": str(path), **row} for path, row in zip(files, rows, strict=True)]


def _with_device_columns(row: Row) -> Row:
    """Add the curve and simulated columns: one folder may mix curves, and simulated with real recordings."""
    device = row.get("device", {})
    row = row | {"notes": " ".join(row.get("notes", ())) or None}
    return row | {"curve": (device.get("curve") or {}).get("name"), "simulated": device.get("simulated")}


def as_csv(rows: Iterable[Row]) -> str:
    import polars as pl

    from oxitriage.files.plain_text import for_terminal

    def cell(value: object) -> str | None:
        """A file name may not be valid Unicode."""
        return None if value is None else str(value).encode(errors="backslashreplace").decode()

    cells = [[cell(row.get(name)) for name in _COLUMNS] for row in map(_with_device_columns, rows)]
    table = pl.DataFrame(cells, dict.fromkeys(_COLUMNS, pl.String), orient="row")
    return for_terminal(pl.DataFrame([column_as_text(column) for column in table])).write_csv()
