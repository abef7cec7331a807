"""Analyses many recordings at once. One that cannot be read costs only its own row."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from oxitriage.errors import BadInput, cause_of
from oxitriage.files.formulas import column_as_text
from oxitriage.files.recordings import MAX_BYTES, SUFFIX
from oxitriage.files.scratch import scratch_folder
from oxitriage.recordings.analysis import analyze_file
from oxitriage_signal import Curve, SignalError
from oxitriage_workers.pool import Workers

SUFFIXES = (SUFFIX, ".csv", ".tsv", ".xlsx")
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
)

Row = dict[str, Any]


def _within(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        is_hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if path.suffix.lower() in SUFFIXES and not is_hidden and path.is_file():
            yield path


def find_recordings(paths: Iterable[Path]) -> list[Path]:
    """The files themselves, and the recordings anywhere under each folder, each once and in order."""
    found: dict[Path, None] = {}
    for path in paths:
        if not (own := sorted(_within(path)) if path.is_dir() else [path]):
            raise BadInput(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
        found |= dict.fromkeys(own)
        if len(found) > MAX_FILES:
            raise BadInput(f"There are over {MAX_FILES:,} files: take them a folder at a time.")
    return list(found)


def _attempt(path: Path, options: dict[str, Any]) -> Row:
    try:
        return {**analyze_file(path, **options).as_json(), "error": None}
    except (BadInput, SignalError) as error:
        return {"error": str(error)}
    except OSError as error:
        return {"error": f"Cannot use {path.name}: {cause_of(error)}."}


def _analyze(options: dict[str, Any], parcel: tuple[Path, bytes | None]) -> Row:
    path, contents = parcel
    if contents is None:
        return _attempt(path, options)
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        (copy := folder / path.name).write_bytes(contents)
        return _attempt(copy, options)


def _parcel(path: Path, *, travels: bool) -> tuple[Path, bytes | None]:
    """A cluster's workers may not see our disk, so the file goes with its task."""
    try:
        return path.absolute(), path.read_bytes() if travels and path.stat().st_size <= MAX_BYTES else None
    except OSError:
        return path.absolute(), None


def analyze_many(
    files: Sequence[Path],
    workers: Workers,
    *,
    rate_hz: float | None = None,
    curve: Curve | None = None,
    decimal: Literal[".", ","] | None = None,
) -> list[Row]:
    """For each file, what `analyze --json` gives for it alone, with `file` and `error`."""
    task = partial(_analyze, {"rate_hz": rate_hz, "curve": curve, "decimal": decimal})
    parcels = (_parcel(path, travels=bool(workers.cluster)) for path in files)
    rows = workers.map(task, parcels, count=len(files), label="Analysing")
    return [{"file": str(path), **row} for path, row in zip(files, rows, strict=True)]


def _with_its_device(row: Row) -> Row:
    """One folder may mix curves, and virtual children with real ones."""
    device = row.get("device", {})
    return row | {"curve": (device.get("curve") or {}).get("name"), "simulated": device.get("simulated")}


def as_csv(rows: Iterable[Row]) -> str:
    import polars as pl

    from oxitriage.files.plain_text import for_terminal

    def cell(value: object) -> str | None:
        """A file's name need not be valid text."""
        return None if value is None else str(value).encode(errors="backslashreplace").decode()

    cells = [[cell(row.get(name)) for name in _COLUMNS] for row in map(_with_its_device, rows)]
    table = pl.DataFrame(cells, dict.fromkeys(_COLUMNS, pl.String), orient="row")
    return for_terminal(pl.DataFrame([column_as_text(column) for column in table])).write_csv()
