"""The bootstrap and stepwise selection beside R's `rms::validate` and `step`, and on larger cohorts.

R comes from Debian's r-cran-rms, which this installs if it is run as root and finds none.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from oxitriage_study import Cohort, Workers, validate
from oxitriage_study.derivation.raihana import stepwise_for
from oxitriage_study.patients.design import Design
from oxitriage_study.patients.predictors import read_predictors
from oxitriage_study.statistics.newton import Standardised
from oxitriage_study.statistics.optimism import bootstrap_optimism
from tests.benchmarks.report import print_table
from tests.benchmarks.targets import at_least
from tests.shared import shared

SEVEN = ["age_months", "vomiting", "muac_cm", "blood_in_stool", "breastfed", "resp_rate", "temp_c"]
RESAMPLES, STEPWISE_RESAMPLES = 500, 200

_R_START = """
words <- commandArgs(TRUE); set.seed(1)
cohort <- read.csv(words[1]); full <- reformulate(strsplit(words[2], ",")[[1]], "admitted")
resamples <- as.integer(words[3])
"""
_R_VALIDATE = """
suppressMessages(library(rms))
taken <- system.time(found <- validate(lrm(full, cohort, x = TRUE, y = TRUE), B = resamples))
cat(taken[3], taken[1] + taken[2], found["Dxy", "index.corrected"] / 2 + 0.5)
"""
# R is timed on the selection alone. Ours also measures each chosen model, on its resample and on the cohort.
_R_STEP = """
draws <- matrix(scan(words[4], quiet = TRUE), ncol = resamples); paths <- character(resamples)
taken <- system.time(for (i in seq_len(resamples)) {
  drawn <- cohort[draws[, i], ]
  chosen <- step(glm(admitted ~ 1, binomial, drawn), scope = full, k = log(nrow(drawn)), trace = 0)
  paths[i] <- paste0("+", paste(attr(terms(chosen), "term.labels"), collapse = "+"))
})
cat(taken[3], taken[1] + taken[2], paths)
"""


def _require_r():
    if (
        shutil.which("Rscript")
        and not subprocess.run(["Rscript", "-e", "library(rms)"], capture_output=True).returncode
    ):
        return
    install = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", "r-cran-rms"]
    if os.geteuid() != 0:
        sys.exit(f"This benchmark needs R's rms: sudo {' '.join(install)}")
    for args in (["apt-get", "update", "-qq"], install):
        subprocess.run(args, check=True, stdout=sys.stderr)


def _process(*args):
    """Run a process. Returns its output, its wall and CPU seconds, and its peak memory in MB."""
    # A child inherits its parent's peak memory, so start it from a small wrapper process.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True); used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print('\\n', time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
    )
    run = subprocess.run(
        [sys.executable, "-c", watcher, *map(str, args)], capture_output=True, text=True, check=True
    )
    printed, _, figures = run.stdout.rstrip().rpartition("\n")
    return printed, *map(float, figures.split())


def _in_r(script, path, predictors, resamples, *more):
    return _process("Rscript", "-e", _R_START + script, path, ",".join(predictors), resamples, *more)


def _command(path, resamples, *command):
    args = [
        path,
        "--outcome",
        "admitted",
        "--predictors",
        ",".join(SEVEN),
        "--resamples",
        resamples,
        "--json",
    ]
    return _process(sys.executable, "-m", "oxitriage", "study", *command, *args)


def _timed(job):
    clock_s, processor_s = time.perf_counter(), time.process_time()
    result = job()
    return result, time.perf_counter() - clock_s, time.process_time() - processor_s


def _row(name, theirs_s, ours_s, form="{:.2f} ms", scale=1000):
    pairs = zip(theirs_s, ours_s, strict=True)
    cells = ([form.format(scale * a), form.format(scale * b), f"{a / b:.0f}x"] for a, b in pairs)
    return [name, *(cell for three in cells for cell in three)]


def _bootstrap(path, cohort):
    printed, *whole_r, _ = _in_r(_R_VALIDATE, path, SEVEN, RESAMPLES)
    *theirs_s, their_auc = map(float, printed.split())
    found, *ours_s = _timed(lambda: validate(cohort, SEVEN, resamples=RESAMPLES, workers=Workers(cores=1)))
    _, *whole, _ = _command(path, RESAMPLES, "validate")
    rows = [
        _row(
            "a resample, against `rms::validate`",
            np.divide(theirs_s, RESAMPLES),
            np.divide(ours_s, RESAMPLES),
        ),
        _row(f"the whole command, {RESAMPLES} resamples", whole_r, whole, "{:.2f} s", 1),
    ]
    summary = f"Corrected AUC: {their_auc:.4f} in R, {found.auc_corrected:.4f} here."
    faster = theirs_s[0] / ours_s[0]
    return (
        rows,
        summary,
        at_least("Bootstrap validation: faster", faster, "{:.0f}x", 25, 50, "R's `rms::validate`"),
    )


def _stepwise(path, cohort, predictors, their_resamples, folder):
    draws = np.random.default_rng(0).integers(len(cohort), size=(their_resamples, len(cohort)))
    np.savetxt(folder / "draws.txt", draws + 1, fmt="%d")
    printed, *_ = _in_r(_R_STEP, path, predictors, their_resamples, folder / "draws.txt")
    theirs_s, their_paths = np.array(printed.split()[:2], dtype=float), printed.split()[2:]

    design = Design.of(read_predictors(predictors, cohort.columns), cohort)
    x, outcome, stepwise = Standardised.of(design.matrix).x, cohort.outcome, stepwise_for(design, "bic")
    choices = [stepwise.select(x, outcome, 1.0 * np.bincount(rows, minlength=len(cohort))) for rows in draws]
    paths = ["+" + "+".join(predictors[index] for index in choice.predictors) for choice in choices]
    options = {"resamples": STEPWISE_RESAMPLES, "seed": 0, "stepwise": stepwise, "workers": Workers(cores=1)}
    _, *ours_s = _timed(lambda: bootstrap_optimism(x, outcome, choices[0].coefficients, **options))
    name = f"BIC among {len(predictors)} in a resample, against `step`"
    same = sum(ours == theirs for ours, theirs in zip(paths, their_paths, strict=True))
    theirs_s, ours_s = theirs_s / their_resamples, np.divide(ours_s, STEPWISE_RESAMPLES)
    what = f"Stepwise BIC among {len(predictors)}: faster"
    return (
        [_row(name, theirs_s, ours_s)],
        f"Among {len(predictors)}, the same predictors in the same order in {same} of {their_resamples} "
        "resamples.",
        at_least(what, theirs_s[0] / ours_s[0], "{:.0f}x", 30, 60, "R's `step`"),
    )


def _larger(children, folder):
    random, rows = np.random.default_rng(0), []
    for times in (1, 10, 100):
        larger = children.sample(times * len(children), replace=True, random_state=random)
        larger["muac_cm"] = (larger["muac_cm"] + random.normal(0, 0.1, len(larger))).round(3)
        larger.to_csv(path := folder / f"{times}.csv", index=False)
        row = [f"{len(larger):,}"]
        for command in (["validate"], ["derive", "raihana"]):
            printed, clock_s, processor_s, peak_mb = _command(path, 200, *command)
            assert json.loads(printed)["flow"]["rows"] == len(larger)
            row += [f"{clock_s:.1f} s", f"{processor_s:.1f} s", f"{peak_mb:.0f} MB"]
        rows.append(row)
    header = ["Rows", "`validate`", "Processor", "Memory", "`derive raihana`", "Processor", "Memory"]
    print_table("Whole commands, 200 resamples, all cores", header, rows)


def main():
    _require_r()
    path, full_path = (shared(f"clinical/diarrhoea/gems_{name}.csv") for name in ("core", "full"))
    children, full = pd.read_csv(path), pd.read_csv(full_path).rename(columns={"f4b_admit": "admitted"})
    cohort = Cohort.of(children, outcome="admitted")
    # Raihana had 39 candidates.
    many = [
        name
        for name in full
        if name.startswith(("f4a_drh", "f4a_cur", "f4a_hometrt", "f4b_temp", "f4b_resp"))
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        full[[*many, "admitted"]].to_csv(folder / "many.csv", index=False)
        rows, agreements, figures = zip(
            _bootstrap(path, cohort),
            _stepwise(path, cohort, SEVEN, 30, folder),
            _stepwise(folder / "many.csv", Cohort.of(full, outcome="admitted"), many, 3, folder),
            strict=True,
        )
        header = ["3,366 rows", "R", "Ours", "Faster", "R's processor", "Ours", "Faster"]
        print_table("Beside R, on one core but for the whole command", header, chain(*rows))
        print("", *agreements, sep="\n")
        _larger(children, folder)
    return figures
