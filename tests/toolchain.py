"""Programs that the tests need and that are not Python libraries, installed on first use into `.tools/`.

Callers pin what they ask for. Each set of pins gets its own folder, so a change of version never
meets an old install, and a lock lets pytest-xdist's workers ask for the same set at once.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from oxitriage.phone.toolchain import CONDA_NODE, install_from_conda

TOOLS = Path(__file__).resolve().parent.parent / ".tools"


def _installed(pins, install):
    name = re.search(r"[\w-]+", pins[0].rpartition("/")[2])[0]
    folder = TOOLS / f"{name}-{hashlib.sha256(repr(pins).encode()).hexdigest()[:8]}"
    done = folder / ".installed"
    TOOLS.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)  # What an interrupted install left.
            folder.mkdir()
            install(folder)
            done.touch()
    return folder


def conda(*pins):
    """The prefix that holds these conda-forge packages: `conda("micropython==1.29.0") / "bin"`."""
    return _installed(pins, lambda folder: install_from_conda(folder, *pins))


def npm(*pins):
    """The `node_modules` that holds these packages, each given as `name@version`."""

    def install(folder):
        programs = node().parent
        path = os.pathsep.join([str(programs), os.environ["PATH"]])
        words = ["install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", *pins]
        subprocess.run([shutil.which("npm", path=path), *words], check=True, env={**os.environ, "PATH": path})

    return _installed(pins, install) / "node_modules"


def pip(*pins):
    """A folder that holds these PyPI packages alone, for those that must stay out of the environment."""

    def install(folder):
        words = ["pip", "install", "--quiet", "--no-deps", "--python", sys.executable, "--target", folder]
        subprocess.run([sys.executable, "-m", "uv", *words, *pins], check=True)

    return _installed((*pins, sys.implementation.cache_tag), install)  # Some are compiled for one Python.


def micropython():
    return conda("micropython==1.29.0") / "bin" / "micropython"


def node():
    return conda(CONDA_NODE) / "bin" / "node"
