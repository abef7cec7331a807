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
    "formats": "edfio pyreadstat rdata wfdb",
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
    """The extra that installs `module`. If several do, prefer the one named after the command."""
    extras = [extra for extra, modules in _EXTRAS.items() if module.partition(".")[0] in modules.split()]
    return command if command in extras else next(iter(extras), None)


def _explain(error: BaseException, command: str) -> tuple[str, int] | None:
    """The message and exit status for an expected error; None for a bug."""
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


def _run(command: str, argv: Sequence[str] | None) -> None:
    sweep_everywhere()
    try:
        with converting_library_errors():
            # With argv=None, typer expands wildcards on Windows.
            _application(command)(argv, prog_name="oxitriage")
    finally:
        _flush_stdout()


def _flush_stdout() -> None:
    """Flush now: Python's flush at exit would report a full disk with no clear message."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails too.
        if not isinstance(error, BrokenPipeError):  # A reader such as `head` closed the pipe.
            raise


def main(argv: Sequence[str] | None = None) -> None:
    """Run one command and exit: 0 for a result, 2 for bad input, 1 for a fault, 130 for Ctrl-C."""
    command = "".join((sys.argv[1:] if argv is None else argv)[:1])
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write a pipe or a file in its own code page, which has no Bengali.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _run(command, argv)
    except BaseException as error:
        if (explained := _explain(error, command)) is None:
            raise
        message, status = explained
        print(message, file=sys.stderr)
        sys.exit(status)


def console() -> None:
    """The entry point: tune the process for a fast start, then run `main`.

    Imports dominate a short command.
    """
    # Small matrices and many processes: BLAS threads only add overhead.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Skip the garbage collection at exit, which frees nothing that matters.
    main()
