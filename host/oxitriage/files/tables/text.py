"""Opens a user's file as bytes or as text, whether or not it is gzipped."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

import chardet

from oxitriage.errors import BadInput

_GZIP = b"\x1f\x8b"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SAMPLE_BYTES = 1 << 16


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():
        raise BadInput(f"{path} is a folder or a pipe, not a file.")
    with path.open("rb") as file:
        try:
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == _GZIP else file
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise BadInput(f"{path.name} is a damaged or unfinished gzip file.") from None


def encoding_of(path: Path) -> str:
    with open_bytes(path) as file:
        # The first accent may be anywhere in a large file, and the ASCII before it tells nothing.
        blocks = iter(lambda: file.read(_SAMPLE_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        sample += file.readline(_SAMPLE_BYTES)
    return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8-sig"


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    encoding = encoding or encoding_of(path)
    try:
        with open_bytes(path) as file, io.TextIOWrapper(file, encoding) as text:
            yield text
    except UnicodeError:
        raise BadInput(
            f'{path.name} is not text in UTF-8, UTF-16 or Windows-1252: save it as "CSV UTF-8".'
        ) from None
