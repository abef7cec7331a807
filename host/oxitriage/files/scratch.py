"""Private temporary folders that are removed even after `kill -9` or a power cut.

Each has a lock file beside it, held by its process. The OS releases the lock when the process dies, so a
folder with a free lock is abandoned. A marker file in the user's state folder tells the next command where to
look.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

_PREFIX = ".oxitriage-draft-"


def _markers_folder() -> Path:
    return user_state_path("oxitriage") / "drafts"


def is_scratch(path: Path) -> bool:
    """Whether it is a scratch folder, something in one, or its lock."""
    return any(part.startswith(_PREFIX) for part in path.parts)


def _lock_file(scratch: Path) -> Path:
    return scratch.with_suffix(".lock")


@contextmanager
def _locked(scratch: Path, *, wait: bool) -> Iterator[None]:
    """Hold the folder's lock, then remove folder, lock and marker. Raises OSError if it is already held."""
    from filelock import FileLock  # Slow to import, and most commands have nothing to write or sweep.

    lock = FileLock(_lock_file(scratch), blocking=wait)
    lock.acquire()
    try:
        yield
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        # Fails on Windows while the lock is held; there, releasing it deletes the file.
        with suppress(OSError):
            _lock_file(scratch).unlink()
        lock.release()
        with suppress(OSError):
            if not scratch.exists():
                (_markers_folder() / scratch.name).unlink()


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new hidden, owner-only folder in `parent`, removed when the block ends."""
    sweep(parent)
    scratch = parent.absolute() / f"{_PREFIX}{secrets.token_hex(8)}"
    with _locked(scratch, wait=True):
        with suppress(OSError):  # With no writable home, the next output to `parent` still sweeps it.
            _markers_folder().mkdir(0o700, parents=True, exist_ok=True)
            (_markers_folder() / scratch.name).write_bytes(os.fsencode(scratch.parent))
        scratch.mkdir(0o700)
        yield scratch


def _remove_if_abandoned(scratch: Path) -> None:
    with suppress(OSError), _locked(scratch, wait=False):
        pass


def sweep(parent: Path) -> None:
    """Remove the scratch folders that dead processes left in `parent`."""
    for name in {path.stem for path in parent.glob(f"{_PREFIX}*")}:
        _remove_if_abandoned(parent / name)


def sweep_everywhere() -> None:
    """Remove this user's abandoned scratch folders everywhere.

    Those on an unplugged disk are left for later.
    """
    with suppress(OSError):
        for marker in _markers_folder().glob(f"{_PREFIX}*"):
            with suppress(OSError):
                if (parent := os.fsdecode(marker.read_bytes())) and Path(parent).is_dir():
                    _remove_if_abandoned(Path(parent, marker.name))
