"""The `oxitriage` command: loads the one command that was asked for, and turns errors into exit statuses."""

import atexit
import errno
import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

import typer

from oxitriage import commands
from oxitriage.errors import BadInput, Cancelled, OxitriageError, cause_of
from oxitriage.files.scratch import sweep_everywhere
from oxitriage.library_errors import converting_library_errors

_EXTRAS = {
    "app": "pip rattler",
    "cluster": "dask distributed",
    "hub": "alembic argon2 cryptography fastapi fastapi_offline httpx jinja2 pip psycopg pydantic pyrage "
    "rattler segno sqlalchemy uvicorn",
    "plot": "matplotlib",
    "simulator": "bumble",
    "study": "jinja2 joblib matplotlib pandas pgmpy scipy sklearn threadpoolctl",
    "technician": "esptool mpremote mpy_cross",
}
_CANCELLED = 130  # The shell's status for Ctrl-C, and typer's.
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def _oxitriage() -> None:
    """Pulse oximetry and referral decisions for sick children, offline."""


def _application(command: str) -> typer.Typer:
    names = [module.name for module in pkgutil.iter_modules(commands.__path__) if module.name != "options"]
    app = typer.Typer(
        callback=_oxitriage, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for name in [command] if command in names else names:
        app.add_typer(importlib.import_module(f"{commands.__name__}.{name}").app)
    return app


def _extra_with(module: str, command: str) -> str | None:
    """Where several extras bring the module, the command's own will bring the rest that it needs too."""
    extras = [extra for extra, modules in _EXTRAS.items() if module.partition(".")[0] in modules.split()]
    return command if command in extras else next(iter(extras), None)


def _explain(error: BaseException, command: str) -> tuple[str, int] | None:
    """The sentence and exit status for an error that users can meet; None for a bug."""
    if isinstance(error, BadInput):
        return str(error), 2
    if isinstance(error, OxitriageError):
        return str(error), _CANCELLED if isinstance(error, Cancelled) else 1
    if isinstance(error, ModuleNotFoundError) and (extra := _extra_with(error.name or "", command)):
        return f'This needs the "{extra}" extra: in your clone, run pip install ".[{extra}]".', 1
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {cause_of(error)}.", 1 if error.errno in _DISK_FAULTS else 2
    if isinstance(error, OSError):
        return f"Stopped, and any output is incomplete: {cause_of(error)}.", 1
    if isinstance(error, KeyboardInterrupt) or (isinstance(error, SystemExit) and error.code == _CANCELLED):
        return "Interrupted.", _CANCELLED
    return None


def _run(command: str, words: Sequence[str] | None) -> None:
    sweep_everywhere()
    try:
        with converting_library_errors():
            # With None, Windows gets its wildcards expanded.
            _application(command)(words, prog_name="oxitriage")
    finally:
        _flush_stdout()


def _flush_stdout() -> None:
    """Python would do this at exit, where a full disk gets no sentence."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or it would try again.
        if not isinstance(error, BrokenPipeError):  # A reader such as `head` has had enough.
            raise


def main(words: Sequence[str] | None = None) -> None:
    """Run one command and exit: 0 for a result, 2 for bad input, 1 for a fault, 130 for Ctrl-C."""
    command = "".join((sys.argv[1:] if words is None else words)[:1])
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write a pipe or a file in its own code page, which has no Bengali.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _run(command, words)
    except BaseException as error:
        if (explained := _explain(error, command)) is None:
            raise
        sentence, status = explained
        print(sentence, file=sys.stderr)
        sys.exit(status)


def console() -> None:
    """`main`, in a process that is ours to tune. A short command spends most of its time on imports."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Our matrices are small, and our workers are many.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Spares the last collection, of what the system is about to take back.
    main()
