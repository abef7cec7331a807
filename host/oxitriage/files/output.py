"""Atomic output files: written whole or not at all, and never over a command's input."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from oxitriage.errors import BadInput, Fault, cause_of, reporting_state
from oxitriage.files.scratch import is_scratch, scratch_folder

Content = bytes | str | Iterable[str]


@dataclass(frozen=True, eq=False)
class Output:
    """A file or folder to write. Construct it before the work starts, so that a bad path fails early."""

    path: Path
    private: bool = False
    """Readable by the owner only."""
    overwrite: bool = False

    def __post_init__(self) -> None:
        self._check()

    @classmethod
    def replacing(cls, path: Path, *, inputs: Iterable[Path | str | None]) -> Self:
        """An output that may overwrite an existing file, unless that is the same file as one of `inputs`."""
        if path.exists() and any(name and Path(name).exists() and path.samefile(name) for name in inputs):
            raise BadInput(
                f"{path} is one of this command's inputs, and is left as it is: choose another name."
            )
        return cls(path, overwrite=True)

    def _check(self) -> None:
        path = self.path
        if os.path.lexists(path) and not self.overwrite:
            raise BadInput(f"{path} already exists, and is left as it is: choose another name.")
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            raise BadInput(f"Cannot write {path}: it is protected, or is not a file.")
        if not path.parent.is_dir():
            raise BadInput(f"There is no folder {path.parent} to save {path.name} in.")

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield a temporary path, which is renamed to the final one if the block succeeds."""
        target = Path(os.path.realpath(self.path))  # Write through a symlink, keeping the link.
        with _drafting(self.path, inside=target.parent) as scratch:
            yield (draft := scratch / target.name)
            _sync(draft)
            self._check()
            with suppress(OSError):  # FAT file systems have no permissions.
                if self.private:
                    draft.chmod(0o700 if draft.is_dir() else 0o600)
                elif target.exists():
                    shutil.copymode(target, draft)
            draft.replace(target)
        _sync_folder(target.parent)

    def write(self, content: Content) -> None:
        """Text is written as UTF-8, with its line endings as they are."""
        write_together({self: content})


def write_together(contents: Mapping[Output, Content]) -> None:
    """Write several files, renaming none of them until all are on disk."""
    if len({os.path.realpath(output.path) for output in contents}) < len(contents):
        raise BadInput("Two outputs are the same file: give each a name of its own.")
    with ExitStack() as stack:
        for output, content in contents.items():
            with stack.enter_context(output.draft()).open("wb") as file:
                for part in [content] if isinstance(content, bytes | str) else content:
                    file.write(part.encode() if isinstance(part, str) else part)
                file.flush()
                os.fsync(file.fileno())


@contextmanager
def filling(folder: Path, *, last: str) -> Iterator[Path]:
    """Like `Output.draft`, for a folder that cannot be replaced, such as a mount point or one in use.

    The files are moved in once all are on disk. The file `last`, which marks the set complete, is moved last.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with _drafting(folder, inside=folder) as draft:
        yield draft
        _sync(draft)
        names = [path.relative_to(draft) for path in draft.rglob("*") if path.is_file()]
        for parent in {name.parent for name in names}:
            (folder / parent).mkdir(parents=True, exist_ok=True)
        for name in sorted(names, key=Path(last).__eq__):
            (draft / name).replace(folder / name)
    _sync_folder(folder)


@contextmanager
def _drafting(path: Path, *, inside: Path) -> Iterator[Path]:
    """A temporary folder for writing `path`. An I/O error or Ctrl-C is reported with the state of `path`."""
    outcome = f"{path} is left as it was" if path.exists() else f"{path} was not written"
    try:
        with reporting_state(lambda: outcome), scratch_folder(inside) as scratch:
            yield scratch
    except OSError as error:
        if isinstance(error.filename, str) and not is_scratch(Path(error.filename)):
            raise  # The error is about an input file.
        kind = BadInput if isinstance(error, PermissionError) else Fault
        raise kind(f"{outcome}: {cause_of(error)}.") from None


def _sync(path: Path) -> None:
    if path.is_dir():
        for child in path.iterdir():
            _sync(child)
        _sync_folder(path)
    else:
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    """fsync a folder, so that a rename survives a power cut.

    Windows and some file systems do not support it.
    """
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
