"""`oxitriage assess CHILD.json` as a whole process, against `python -c "import numpy"`."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from oxitriage_models import consult
from tests.benchmarks.report import best_times, print_table
from tests.benchmarks.targets import at_most
from tests.models.children import child

CHILDREN = {
    "a cold": child(),
    "diarrhoea and fever: four models": child(diarrhoea=True, fever=True),
    "the same, with growth z-scores": child(diarrhoea=True, fever=True, sex="female", weight_kg=9),
}


def runner(folder):
    """A function that runs Python with bytecode caching on, as in any installation."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment["PYTHONPYCACHEPREFIX"] = str(Path(folder, "compiled"))

    def run(*args):
        return subprocess.run(
            [sys.executable, *map(str, args)], env=environment, capture_output=True, check=True
        )

    return run


def main():
    rows, ratios = [], []
    with tempfile.TemporaryDirectory() as folder:
        run, path = runner(folder), Path(folder, "child.json")
        for name, answers in CHILDREN.items():
            path.write_text(json.dumps(answers))
            ours, numpy, library = best_times(
                partial(run, "-m", "oxitriage", "assess", path),
                partial(run, "-c", "import numpy"),
                partial(consult, answers),
                repeats=25,
            )
            times = [
                f"{1000 * taken:.{places}f} ms" for taken, places in ((library, 1), (ours, 0), (numpy, 0))
            ]
            rows.append([name, *times])
            ratios.append(ours / numpy)
    header = ["Child", "`consult`", "`assess`", "`import numpy`"]
    print_table("One child", header, rows)
    return [at_most("`assess`, the slowest child: as long", max(ratios), "{:.1f}x", 1.5, 1, "`import numpy`")]
