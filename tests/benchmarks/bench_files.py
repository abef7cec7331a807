"""Reading tables and recordings, beside pandas (and NeuroKit2, for a whole analysis)."""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import edfio
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import rdata

from oxitriage.files.recordings import saving
from oxitriage.files.tables import open_table
from oxitriage.hub.exports.waveforms import write_wfdb
from oxitriage.measuring.waveform import Waveform
from oxitriage.recordings.analysis import analyze_file
from oxitriage.recordings.device_tables import read_device_file
from oxitriage.study.cohorts.mapping import open_cohort
from oxitriage.study.cohorts.mapping_draft import draft_mapping
from oxitriage.study.table_columns import TableColumns
from oxitriage_models import default_pack
from oxitriage_models.cohort_decision import decision_fields
from tests.benchmarks.report import best_times, print_table
from tests.host.chain import PROBE, counts, samples

NUMBERS = ["age_days", "temp_c", "spo2_pct", "weight_kg"]
CSV_DIALECTS = {
    "commas": {},
    "semicolons, decimal commas": {"sep": ";", "decimal": ","},
    "every cell quoted": {"quoting": 1},
}
PEAK = """
import sys, pathlib, oxitriage.files.tables
table = oxitriage.files.tables.open_table(pathlib.Path(sys.argv[1]))
for batch in table.batches():
    table.numbers(batch.cells["temp_c"])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def cohort(rows):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"C{number}" for number in range(rows)],
            "age_days": random.integers(0, 1800, rows),
            "temp_c": random.normal(37.5, 1, rows).round(1),
            "spo2_pct": random.integers(70, 101, rows),
            "weight_kg": random.uniform(2, 20, rows).round(2),
            "cough": random.choice(["yes", "no"], rows),
        }
    )


def row(label, ours, theirs, repeats=3):
    ours_s, theirs_s = best_times(ours, theirs, repeats=repeats)
    return label, f"{ours_s:.3f}", f"{theirs_s:.3f}", f"{theirs_s / ours_s:.1f}x"


def copy_with_tables(path):
    table = open_table(path)
    with path.with_suffix(".out").open("wb") as out:
        for batch in table.batches():
            for column in NUMBERS:
                table.numbers(batch.cells[column])
            batch.cells.write_csv(out, include_header=False)


def copy_with_pandas(path, **options):
    read = pd.read_excel if path.suffix == ".xlsx" else pd.read_csv
    read(path, **options).to_csv(path.with_suffix(".out"), index=False)


def tables(folder):
    children, rows = cohort(1_000_000), []
    for label, options in CSV_DIALECTS.items():
        children.to_csv(path := folder / "cohort.csv", index=False, **options)
        dialect = {name: value for name, value in options.items() if name != "quoting"}
        rows.append(
            row(
                f"1,000,000 rows, {label}",
                partial(copy_with_tables, path),
                partial(copy_with_pandas, path, **dialect),
            )
        )
    book = openpyxl.Workbook()
    for cells in [list(children.columns), *children.head(30_000).to_numpy().tolist()]:
        book.active.append(cells)
    book.save(path := folder / "cohort.xlsx")
    rows.append(row("30,000 rows, .xlsx", partial(copy_with_tables, path), partial(copy_with_pandas, path)))
    print_table(
        "Reading a table, parsing its numbers and writing it",
        ["Table", "Ours (s)", "pandas (s)", "Faster"],
        rows,
    )

    if sys.platform == "linux":
        header, body = children.head(250_000).to_csv(index=False).split("\n", 1)
        peaks = []
        for copies in (1, 4, 16):
            (path := folder / "cohort.csv").write_text(header + "\n" + body * copies)
            peaks.append(
                (
                    f"{250_000 * copies:,}",
                    int(subprocess.check_output([sys.executable, "-c", PEAK, path])) // 1024,
                )
            )
        print_table("Memory while reading a table", ["Rows", "Peak of the process (MB)"], peaks)


def formats(folder):
    """Each reader on a usual file, and on one ten times as long."""

    def read(path):
        return sum(batch.cells.height for batch in open_table(path).batches())

    def mapped(path):
        return sum(batch.cells.height for batch in open_cohort(path, mapping, fields={})[0].batches())

    def filtered(path):
        return TableColumns(path, expect=["age_days", "cough"]).meeting("age_days >= 60 and cough")

    def drafted(path):
        return draft_mapping(open_table(path), decision_fields(default_pack()))

    def lines(form):
        def write(path, light):
            stamps = pd.to_datetime(light.index / 75, unit="s").strftime("%H:%M:%S.%f").str[:-3]
            path.write_text("\n".join(map(form.format, stamps, light["red"], light["ir"])))

        return write

    def wfdb(path, light):
        write_wfdb(path.with_suffix(""), Waveform({name: light[name].to_numpy(float) for name in light}), 75)

    def edf(path, light):
        edfio.Edf([edfio.EdfSignal(light[name].to_numpy(float), 75, label=name) for name in light]).write(
            path
        )

    def csv(path, table, **options):
        table.to_csv(path, index=False, **options)

    (mapping := folder / "map.toml").write_text(
        'version = 1\n[columns]\nage_months = { from = "age_days" }\n'
        'low = { when = "spo2_pct < 90 or temp_c < 35.5" }\n'
        'coughs = { from = "cough", values = { yes = 1, no = 0 } }'
    )
    cohorts = {
        "UTF-8.csv": (csv, read),
        "Windows-1252.csv": (partial(csv, encoding="cp1252"), read),
        "UTF-16.csv": (partial(csv, encoding="utf-16"), read),
        "gzip.gz": (csv, read),
        "Parquet.parquet": (
            lambda path, table: pl.DataFrame(table.to_dict("list")).write_parquet(path),
            read,
        ),
        "Stata.dta": (lambda path, table: pyreadstat.write_dta(table, path), read),
        "SPSS.sav": (lambda path, table: pyreadstat.write_sav(table, path), read),
        "SAS.xpt": (lambda path, table: pyreadstat.write_xport(table, path), read),
        "R.rds": (rdata.write_rds, read),
        "three mapped columns.csv": (csv, mapped),
        "--where.csv": (csv, filtered),
        "a draft.csv": (csv, drafted),
    }
    read_light = partial(read_device_file, rate_hz=75)
    logs = {
        "Arduino's monitor.txt": (lines("{} -> {},{}"), partial(read_light, columns={"red": "1", "ir": "2"})),
        "labelled log.txt": (lines("red={1}, ir={2}"), read_light),
        "WFDB.hea": (wfdb, read_light),
        "EDF.edf": (edf, read_light),
    }
    light = pd.DataFrame(dict(zip(("red", "ir"), counts(60), strict=True))).astype(int)
    for title, readers, sizes in (
        (
            "3,000 and 30,000 children",
            cohorts,
            [cohort(rows).replace("C1", "Ségou") for rows in (3000, 30_000)],
        ),
        ("8 and 80 minutes", logs, [pd.concat([light] * minutes, ignore_index=True) for minutes in (8, 80)]),
    ):
        rows = []
        for name, (write, run) in readers.items():
            paths = [folder / f"{len(sample)}{Path(name).suffix}" for sample in sizes]
            for path, sample in zip(paths, sizes, strict=True):
                write(path, sample)
            usual_s, long_s = best_times(*(partial(run, path) for path in paths), repeats=3)
            rows.append((Path(name).stem, f"{usual_s:.3f}", f"{long_s:.3f}"))
        print_table(f"Reading {title}", ["Reader", "Usual (s)", "Ten times (s)"], rows)


def recordings(folder):
    import neurokit2

    def with_peers(path):
        with warnings.catch_warnings(action="ignore"):
            neurokit2.ppg_process(-pd.read_csv(path)["ir"].to_numpy(), sampling_rate=75)

    rows = []
    for minutes in (1, 8, 80):
        red, ir = counts(60 * minutes)
        table, recording = folder / f"{minutes}.csv", folder / f"{minutes}.oxi"
        pd.DataFrame({"time_s": (np.arange(len(ir)) / 75).round(3), "red": red, "ir": ir}).to_csv(
            table, index=False
        )
        with saving(recording, PROBE) as save:
            for event in samples(60 * minutes, size=8):  # as a live link delivers them
                save([event])
        for label, path in ("CSV", table), ("recording", recording):
            rows.append(
                row(f"{minutes} min, {label}", partial(analyze_file, path), partial(with_peers, table))
            )
    print_table("From file to readings", ["File", "Ours (s)", "pandas and NeuroKit2 (s)", "Faster"], rows)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        tables(Path(scratch))
        formats(Path(scratch))
        recordings(Path(scratch))
