"""Runs the command line in a subprocess, with a real full disk or a real signal injected."""

import subprocess
import sys

# Past RLIMIT_FSIZE the kernel cuts a write short and fails the next, as on a full disk.
_FULL_DISK = """
import resource, sys
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
from oxitriage.cli import console
console()
"""

_SIGNALLED = """
import importlib, os, signal, sys
number, module, name = (sys.argv.pop(1) for _ in range(3))
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
module = importlib.import_module(module)
original = getattr(module, name)
def signalling(*args, **options):
    result = original(*args, **options)
    os.kill(os.getpid(), int(number))
    return result
setattr(module, name, signalling)
from oxitriage.cli import console
console()
"""


def _run(script, args, stdout=subprocess.PIPE, **options):
    line = [sys.executable, "-c", script, *map(str, args)]
    return subprocess.run(
        line, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8", check=False, **options
    )


def with_file_size_limit(size, *args, **options):
    """No file can grow past `size` bytes."""
    return _run(_FULL_DISK, [size, *args], **options)


def signalled(number, after, *args):
    """The process gets the signal as soon as the function `after`, given by its dotted name, has run."""
    return _run(_SIGNALLED, [int(number), *after.rsplit(".", 1), *args])


def contents(folder):
    """Everything under it, hidden or not."""
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
