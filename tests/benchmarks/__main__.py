"""Run the named benchmarks, or else those that have targets. Tables are printed in Markdown.

Each `bench_NAME` module's `main()` prints its own tables, and returns those figures that have a target.
"""

import importlib
import sys
from pathlib import Path

from tests.benchmarks.targets import print_targets

WITH_TARGETS = (
    "spot",
    "pulse",
    "spo2",
    "speed",
    "assess",
    "score",
    "decision",
    "study",
    "firmware",
    "phone",
    "taps",
    "hub",
)

names = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
if unknown := set(sys.argv[1:]) - set(names):
    sys.exit(f"There is no benchmark {', '.join(sorted(unknown))}; choose from {', '.join(names)}.")
modules = (importlib.import_module(f"{__package__}.bench_{name}") for name in sys.argv[1:] or WITH_TARGETS)
if figures := [figure for module in modules for figure in module.main() or ()]:
    print_targets(figures)
