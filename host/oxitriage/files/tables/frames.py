"""Files with typed columns: Parquet, Stata, SPSS, SAS and R. A labelled value reads as its label."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from oxitriage.errors import BadInput
from oxitriage.files.tables import formats
from oxitriage.files.tables.header import Row, key
from oxitriage.files.tables.rows import Batch, trimmed, without_empty_rows
from oxitriage.files.tables.text import open_bytes

MAX_CELLS = 100_000_000
_BATCH_CELLS = 2_000_000
_STATA_START, _STATA_END = b"<stata_dta>", b"</stata_dta>"  # Since Stata 13.
_XPORT_RECORD_BYTES = 80
_READSTAT_READERS = {
    formats.STATA: "read_dta",
    formats.SPSS: "read_sav",
    formats.SPSS_PORTABLE: "read_por",
    formats.SAS: "read_sas7bdat",
    formats.SAS_TRANSPORT: "read_xport",
}

ValueLabels = Mapping[Any, str]


class FrameSheet:
    """A data frame's cells as text. A row's line is its number, counted from 1."""

    def __init__(self, path: Path, file_format: str, expect: Set[str]) -> None:
        self._value_labels: Mapping[str, ValueLabels] = {}
        self.column_labels: Mapping[str, str | None] = {}
        with _reading(path, file_format):
            if file_format == formats.PARQUET:
                self._frame = _read_parquet(path)
            elif file_format in _READSTAT_READERS:
                self._frame, self._value_labels, self.column_labels = _read_labelled(path, file_format)
            else:
                self._frame = _read_r(path, file_format, expect)
        if not self._frame.width:
            raise BadInput(f"{path.name} has no columns.")
        self.header: Row = self._frame.columns
        self.first_rows: Sequence[Row] = ()

    def max_rows(self) -> int:
        return self._frame.height

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        first = 1
        for part in self._frame.iter_slices(max(_BATCH_CELLS // self._frame.width, 1)):
            texts = (_as_text(column, self._value_labels.get(column.name)) for column in part)
            cells = pl.DataFrame(dict(zip(names, texts, strict=False)))
            yield without_empty_rows(
                trimmed(cells), pl.int_range(first, first := first + part.height, eager=True)
            )


def _as_text(column: pl.Series, labels: ValueLabels | None = None) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        return pl.Series(
            [None if value is None else str(value) for value in column.to_list()], dtype=pl.String
        )
    if column.dtype == pl.Duration:
        column = column.dt.total_nanoseconds() / 1e9
    if column.dtype == pl.Float64:
        # Stata and SAS keep 37.3 in four bytes, which widen to 37.29999923706055 and could cross a limit.
        narrow = column.cast(pl.Float32)
        if ((narrow.cast(pl.Float64) == column) & ~(column.abs() > 1 << 17)).all():
            column = narrow
    if column.dtype.is_float():
        text = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    else:
        text = column.cast(pl.String)
    # Stata also labels its kinds of missing value, such as .a, which match no cell.
    return text.replace({_code(code): label for code, label in labels.items()}) if labels else text


def _code(code: object) -> str:
    return f"{code:.15g}" if isinstance(code, float) else str(code)


@contextmanager
def _reading(path: Path, file_format: str) -> Iterator[None]:
    """The libraries raise many kinds of error for a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (BadInput, ImportError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException):
        raise BadInput(
            f"{path.name} is damaged, or is not in a version of the {file_format} format that can be read."
        ) from None


def _check_size(path: Path, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise BadInput(f"{path.name} has over {MAX_CELLS:,} cells: save it as CSV, which has no limit.")


def _read_parquet(path: Path) -> pl.DataFrame:
    with open_bytes(path) as file:
        scan = pl.scan_parquet(file.read())
    _check_size(path, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    return scan.collect()


def _read_labelled(
    path: Path, file_format: str
) -> tuple[pl.DataFrame, Mapping[str, ValueLabels], Mapping[str, str | None]]:
    import pyreadstat

    _require_whole(path, file_format)
    read = getattr(pyreadstat, _READSTAT_READERS[file_format])
    with open_bytes(path) as file:
        _, about = read(file, metadataonly=True, output_format="dict")
    _check_size(path, about.number_rows or 0, about.number_columns)
    with open_bytes(path) as file:
        frame, about = read(file, output_format="polars")
    labels = about.variable_value_labels
    # SAS keeps value labels in a catalogue beside the data.
    catalogues = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    if file_format == formats.SAS and (catalogue := next(filter(Path.is_file, catalogues), None)):
        with _reading(catalogue, "SAS catalogue"):
            sets = pyreadstat.read_sas7bcat(str(catalogue), output_format="dict")[1].value_labels
        sets = {_sas_format(name): values for name, values in sets.items()}
        used = {column: _sas_format(name) for column, name in about.variable_to_label.items()}
        labels = {column: sets[name] for column, name in used.items() if name in sets}
    return frame, labels, about.column_names_to_labels


def _sas_format(name: str) -> str:
    """A format's name never ends in a digit, but a width and a dot may follow it."""
    return name.rstrip(".0123456789").upper()


def _require_whole(path: Path, file_format: str) -> None:
    """ReadStat takes a cut file of these two formats for a whole one."""
    with open_bytes(path) as file:
        is_tagged_stata = file.read(len(_STATA_START)) == _STATA_START
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _XPORT_RECORD_BYTES, 0))
        lacks_labels = is_tagged_stata and _STATA_END not in file.read()  # Value labels come last.
    lacks_rows = file_format == formats.SAS_TRANSPORT and size % _XPORT_RECORD_BYTES
    if lacks_labels or lacks_rows:
        raise BadInput(f"{path.name} is damaged: its end is missing, so copy or download it again.")


def _read_r(path: Path, file_format: str, expect: Set[str]) -> pl.DataFrame:
    """The file's data frame; of several, the one with most of the expected columns."""
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": lambda columns, _: pl.DataFrame(
            {str(name): _r_column(columns[name]) for name in columns}
        ),
        "factor": lambda codes, attributes: _r_column(codes).replace_strict(
            dict(enumerate(map(str, attributes["levels"]), 1)), default=None, return_dtype=pl.String
        ),
        "Date": lambda days, _: _r_column(days).cast(pl.Int32).cast(pl.Date),
        "POSIXct": lambda seconds, attributes: _r_times(seconds, attributes.get("tzone")),
        "haven_labelled": _r_labelled,
    }
    classes["ordered"] = classes["factor"]
    parsed = rdata.parser.parse_data(
        path.read_bytes(), extension=".rds" if file_format == formats.R_OBJECT else ".rda"
    )
    content = rdata.conversion.convert(parsed, classes, default_encoding=parsed.extra.encoding or "utf-8")
    objects = content if isinstance(content, dict) else {"": content}
    frames = {name: frame for name, frame in objects.items() if isinstance(frame, pl.DataFrame)}
    if not frames:
        raise BadInput(f"{path.name} holds no data frame.")
    found = {name: len(expect & set(map(key, frame.columns))) for name, frame in frames.items()}
    best = [str(name) for name in frames if found[name] == max(found.values())]
    if len(best) > 1:
        raise BadInput(
            f"{path.name} has the data frames {' and '.join(best[:3])}: save the one you mean by itself."
        )
    _check_size(path, *frames[best[0]].shape)
    return frames[best[0]]


def _r_column(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    # A masked array's list has None for R's NA. A vector with names comes as an xarray.
    array = getattr(values, "values", values)
    array = array[:, 0] if getattr(array, "shape", ())[1:] == (1,) else array  # As `scale` returns.
    column = pl.Series(array if isinstance(array, list) else array.tolist(), strict=False)
    return column.fill_nan(None) if column.dtype.is_float() else column


def _r_labelled(values: Any, attributes: Mapping[str, Any]) -> pl.Series:
    """haven's column, with SPSS's missing codes. rdata keeps the labels of numbers, but not those of text."""
    column, labels = _r_column(values), attributes.get("labels")
    if "na_values" in attributes:
        column = column.replace(attributes["na_values"].tolist(), None)
    if "na_range" in attributes:
        column = column.set(column.is_between(*attributes["na_range"].tolist()).fill_null(False), None)
    if labels is None or not hasattr(labels, "coords"):
        return column
    names = labels.coords[labels.dims[0]].values.tolist()
    return _as_text(column, dict(zip(labels.values.tolist(), names, strict=True)))


def _r_times(seconds: Any, zone: Any) -> pl.Series:
    moments = (_r_column(seconds) * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    return moments.dt.convert_time_zone(str(zone[0]) if zone is not None and zone[0] else "UTC")
