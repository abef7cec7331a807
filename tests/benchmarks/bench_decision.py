"""`oxitriage score decision` on 100,000 rows, against a loop over `consult`."""

import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import polars as pl

from oxitriage_models import Refusal, consult, default_pack
from oxitriage_models.cohort_decision import decide_columns, decision_fields
from tests.benchmarks.bench_assess import runner
from tests.benchmarks.bench_score import recording_cpu_time
from tests.benchmarks.report import print_table
from tests.benchmarks.targets import at_least
from tests.models.cohorts import children_of, random_columns

ROWS = 100_000
LOOPED_ROWS = 2000  # The loop's time is in proportion to its rows, and all of them take minutes.


def write_cohort(path, columns, fields):
    def series(field, column):
        numbers = pl.Series(column, nan_to_null=True)
        if field.choices:
            return pl.Series(field.choices).gather(numbers.cast(pl.Int64))
        return numbers if field.decimals else numbers.cast(pl.Int64)

    pl.DataFrame({name: series(fields[name], column) for name, column in columns.items()}).write_csv(path)


def cpu_time(job):
    start = time.process_time()
    job()
    return time.process_time() - start


def main():
    pack = default_pack()
    fields = decision_fields(pack)
    columns = random_columns(fields, ROWS)
    children = list(children_of({name: column[:LOOPED_ROWS] for name, column in columns.items()}, pack))

    def loop():
        for answers in children:
            with suppress(Refusal):
                consult(answers, pack)

    looped = cpu_time(loop) * ROWS / LOOPED_ROWS
    in_columns = min(cpu_time(partial(decide_columns, pack, columns, rows=ROWS)) for _ in range(3))
    with tempfile.TemporaryDirectory() as folder:
        cohort, decided, spent_s = Path(folder, "cohort.csv"), Path(folder, "decided.csv"), []
        write_cohort(cohort, columns, fields)
        command = partial(runner(folder), "-m", "oxitriage", "score", "decision", cohort, "-o", decided)
        for _ in range(3):
            recording_cpu_time(command, spent_s)()
    ways = {"a loop over `consult`": looped, "`decide_columns`": in_columns, "`score decision`": min(spent_s)}
    rows = [[name, f"{taken:.2f} s", f"{looped / taken:.0f}"] for name, taken in ways.items()]
    print_table(f"{ROWS:,} rows of {len(fields)} fields", ["", "Processor time", "Times faster"], rows)
    return [
        at_least(
            "`score decision`: faster", looped / min(spent_s), "{:.0f}x", 20, 100, "a loop over `consult`"
        )
    ]
