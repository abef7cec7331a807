"""The signal code of the last release, from the repository's history, as a peer."""

import importlib
import io
import subprocess
import sys
import tarfile
from functools import cache

from oxitriage_training.recordings import RATE_HZ
from tests.shared import ROOT

COMMIT = "35068c0"
FOLDER = ROOT / ".tools" / f"signal-{COMMIT}"


@cache
def released_signal():
    """The package, under the name `released_signal`. Its folds' weights lie beside it."""
    if not FOLDER.exists():
        command = ["git", "archive", f"{COMMIT}:signal", "oxitriage_signal", "oxitriage_training/held_out"]
        archive = subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(FOLDER, filter="data")
        for path in (FOLDER / "oxitriage_signal").rename(FOLDER / "released_signal").glob("*.py"):
            path.write_text(path.read_text().replace("oxitriage_signal", "released_signal"))
    sys.path.append(str(FOLDER))
    return importlib.import_module("released_signal")


def released_monitor(fold, **arguments):
    """A monitor whose weights never saw that fold."""
    package = released_signal()
    weights = package.networks.load_weights(FOLDER / f"oxitriage_training/held_out/fold{fold}.npz")
    return package.Monitor(rate_hz=RATE_HZ, weights=weights, **arguments)
