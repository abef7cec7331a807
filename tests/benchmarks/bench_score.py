"""`oxitriage score` on a million rows, against reading and writing the same CSV with polars."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from oxitriage_models import load_model
from oxitriage_models.cohort import columns_used
from tests.benchmarks.bench_assess import runner
from tests.benchmarks.report import best_times, print_table
from tests.benchmarks.targets import at_most

POLARS = """
import sys, polars
source, target, separator = sys.argv[1:]
polars.read_csv(source, separator=separator, decimal_comma=separator == ";").write_csv(target)
"""
# Measured from a small parent process, since a child inherits its parent's peak memory.
PEAK = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> (20 if sys.platform == "darwin" else 10))
"""


def write_cohort(path, model, rows, *, is_untidy):
    """An untidy cohort has semicolons, decimal commas, yes and No, and 3% of its cells empty."""
    random, columns = (
        np.random.default_rng(0),
        {"id": "child " + pl.int_range(rows, eager=True).cast(pl.String)},
    )
    for field in columns_used(load_model(model)):
        if field.kind == "yes_no":
            is_yes = random.random(rows) < (0.2 if field.name in load_model(model).engine.predictors else 1)
            column = pl.Series(["No", "yes"] if is_untidy else ["0", "1"]).gather(1 * is_yes)
        else:
            column = pl.Series(random.uniform(*field.usual, rows).round(field.decimals))
            column = column if field.decimals else column.cast(pl.Int64)
        columns[field.name] = column.set(pl.Series(random.random(rows) < 0.03 * is_untidy), None)
    pl.DataFrame(columns).write_csv(path, separator=";" if is_untidy else ",", decimal_comma=is_untidy)


def recording_cpu_time(job, spent_s):
    """Wrap the job to record its CPU time, which does not depend on how many cores are free."""

    def run():
        before = os.times()
        job()
        after = os.times()
        spent_s.append(sum(after[2:4]) - sum(before[2:4]))

    return run


def main():
    times, peaks, ratios = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        run, cohort, scored = runner(folder), Path(folder, "cohort.csv"), Path(folder, "scored.csv")
        for model, rows, is_untidy in [
            ("admission", 1000, False),
            ("admission", 1_000_000, False),
            ("admission", 1_000_000, True),
            ("diarrhoea-mortality", 1_000_000, False),
            ("ebola", 1_000_000, True),
        ]:
            write_cohort(cohort, model, rows, is_untidy=is_untidy)
            our_cpu, their_cpu, separator = [], [], ";" if is_untidy else ","
            ours, theirs = best_times(
                recording_cpu_time(
                    partial(run, "-m", "oxitriage", "score", model, cohort, "-o", scored), our_cpu
                ),
                recording_cpu_time(partial(run, "-c", POLARS, cohort, scored, separator), their_cpu),
                repeats=3,
            )
            if rows == 1_000_000:
                ratios.append(ours / theirs)
            name = f"{model}, {rows:,} {'untidy' if is_untidy else 'clean'} rows"
            times.append(
                [
                    name,
                    f"{ours:.2f} s",
                    f"{theirs:.2f} s",
                    f"{ours / theirs:.1f}",
                    f"{min(our_cpu) / min(their_cpu):.1f}",
                ]
            )
        for rows in (250_000, 1_000_000, 4_000_000):
            write_cohort(cohort, "admission", rows, is_untidy=False)
            peak = run("-c", PEAK, "-m", "oxitriage", "score", "admission", cohort, "-o", scored)
            peaks.append([f"{rows:,}", f"{int(peak.stdout)} MB"])
    header = ["Cohort", "`score`", "polars, read and write", "Times as long", "In processor time"]
    print_table("Whole processes", header, times)
    print_table("Peak memory", ["Rows", "`score admission`"], peaks)
    return [at_most("`score`, the slowest million rows: as long", max(ratios), "{:.1f}x", 3, 1.5, "polars")]
