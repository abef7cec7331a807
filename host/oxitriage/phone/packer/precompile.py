"""Runs inside Pyodide at build time. Trims the standard library to what is used, and compiles everything.

As published, Pyodide and numpy are source, which the phone would compile again at every start.
Reads /stage/packages and writes /stage/stdlib.zip and /stage/packages.bin.
"""

import ast
import importlib.util
import json
import marshal
import sys
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

STAGE = Path("/stage")
PACKAGES = STAGE / "packages"
# Standard modules that are imported lazily, only for an error message or an unusual input.
LOADED_LATE = ("difflib", "encodings.utf_8_sig", "linecache", "traceback")


def bytecode(source: bytes, name: str) -> bytes:
    """Compile to a sourceless .pyc, without docstrings but with line numbers."""
    code = compile(source, name, "exec", dont_inherit=True, optimize=2)
    return importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(code)


def imports_of(path: Path) -> Iterator[str]:
    """Every module that the file imports, including inside functions."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def used_modules() -> set[str]:
    """What Pyodide loads to start, what our code can import, what that imports, and what this file needs."""
    sys.path.insert(0, str(PACKAGES))
    for name in chain(LOADED_LATE, *map(imports_of, PACKAGES.glob("oxitriage*/**/*.py"))):
        importlib.import_module(name)
    importlib.import_module("oxitriage.phone.engine.measuring").warm_up()
    return set(sys.modules)


def write_stdlib(used: set[str]) -> None:
    published = next(path for path in sys.path if path.endswith(".zip"))
    with zipfile.ZipFile(published) as source, zipfile.ZipFile(STAGE / "stdlib.zip", "w") as trimmed:
        for name in source.namelist():
            module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            if name.endswith(".py") and module in used:
                trimmed.writestr(zipfile.ZipInfo(f"{name}c"), bytecode(source.read(name), name))


def write_packages() -> None:
    """In the layout that web/src/bundle.ts reads: the index's length, the index, then each file."""
    files: dict[str, bytes] = {}
    for path in sorted(path for path in PACKAGES.rglob("*") if path.is_file()):
        name, data = path.relative_to(PACKAGES).as_posix(), path.read_bytes()
        files |= {f"{name}c": bytecode(data, name)} if path.suffix == ".py" else {name: data}
    index = json.dumps({"entries": [[name, len(data)] for name, data in files.items()]}).encode()
    (STAGE / "packages.bin").write_bytes(b"".join([len(index).to_bytes(4, "little"), index, *files.values()]))


write_stdlib(used_modules())
write_packages()
