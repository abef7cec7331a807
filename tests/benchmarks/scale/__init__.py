"""Features to time at their usual size and at ten times that. Each module here lists its own in `CASES`."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    feature: str
    interface: str
    usual: int
    unit: str
    prepared: Callable[[Path, int], AbstractContextManager[Callable[[], object]]]
    """A context manager that does the untimed setup for a folder and a size, and yields the job to time."""


def command(*args):
    """A job that runs the command line as a whole process."""
    line = [sys.executable, "-m", "oxitriage", *map(str, args)]
    return lambda: subprocess.run(line, capture_output=True, check=True)
