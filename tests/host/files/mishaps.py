"""Runs the command line in a process of its own, to which something really happens."""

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


def _run(script, words, stdout=subprocess.PIPE, **options):
    line = [sys.executable, "-c", script, *map(str, words)]
    return subprocess.run(
        line, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8", check=False, **options
    )


def with_room_for(size, *words, **options):
    """No file can grow past `size` bytes."""
    return _run(_FULL_DISK, [size, *words], **options)


def signalled(number, after, *words):
    """The process gets the signal as soon as the function `after`, given by its dotted name, has run."""
    return _run(_SIGNALLED, [int(number), *after.rsplit(".", 1), *words])


def contents(folder):
    """Everything under it, hidden or not."""
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
