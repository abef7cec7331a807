"""A cache of build folders, keyed by a hash of their inputs."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

KEPT_UNUSED_S = 30 * 24 * 3600


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:12]


def cached(kind: str, inputs: Iterable[bytes], make: Callable[[Path], None]) -> Path:
    """The folder that `make` builds from these inputs. A stamp file marks it complete."""
    root = Path(os.environ.get("OXITRIAGE_CACHE") or user_cache_path("oxitriage")).resolve()
    root.mkdir(parents=True, exist_ok=True)
    folder = root / f"{kind}-{digest(inputs)}"
    stamp = folder.with_suffix(".made")
    with FileLock(root / f"{kind}.lock"):
        if not (stamp.exists() and folder.exists()):
            _drop_unused(root, kind)
            stamp.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)  # Left by an interrupted build.
            folder.mkdir()
            make(folder)
        stamp.touch()
    return folder


def _drop_unused(root: Path, kind: str) -> None:
    for stamp in root.glob(f"{kind}-*.made"):
        if time.time() - stamp.stat().st_mtime > KEPT_UNUSED_S:
            stamp.unlink()
            shutil.rmtree(stamp.with_suffix(""), ignore_errors=True)
