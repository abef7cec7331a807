"""The board's file system. Unlike littlefs, it leaves a partial file if the power fails during a write."""

import errno
from typing import Self


class PowerCut(BaseException):
    """Unwinds the firmware. A BaseException, so that the firmware cannot catch it."""


class Flash:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.cut_after: int | None = None  # The power fails after this many more bytes are written.
        self.full = False

    def open(self, path: str, mode: str) -> "File":
        if mode == "wb":
            self.files[path] = b""
        elif path not in self.files:
            raise OSError(errno.ENOENT, "ENOENT")
        return File(self, path)


class File:
    def __init__(self, flash: Flash, path: str) -> None:
        self._flash = flash
        self._path = path

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def read(self) -> bytes:
        return self._flash.files[self._path]

    def write(self, data: bytes) -> int:
        flash = self._flash
        if flash.full:
            raise OSError(errno.ENOSPC, "ENOSPC")
        flash.files[self._path] += data[: flash.cut_after]
        if flash.cut_after is not None:
            flash.cut_after -= len(data)
            if flash.cut_after < 0:
                flash.cut_after = None
                raise PowerCut
        return len(data)
