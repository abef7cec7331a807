"""The phone's Python: Pyodide, numpy and our own packages, trimmed and compiled."""

import json
import re
import shutil
import tempfile
import zipfile
from functools import cache
from importlib import import_module
from modulefinder import Module, ModuleFinder
from pathlib import Path
from typing import Any

from oxitriage.errors import Fault
from oxitriage.phone import engine
from oxitriage.phone.cache import cached
from oxitriage.phone.toolchain import HERE, WEB, node_modules, run_node, wheels

_DATA_SUFFIXES = (".json", ".npz")
_RUNTIME_FILE = re.compile(r"\.(py|so|json)$")
# The parts of numpy that our code does not use.
_UNUSED = re.compile(
    r"/tests/|\.dist-info/|_tests\.|/_simd\.|/linalg/.*\.so$|^numpy/(conftest|matlib|lib/recfunctions)\.py"
    r"|^numpy/(_pyinstaller|char|core|ctypeslib|doc|f2py|polynomial|random|testing)/"
)
_NEEDS_UNUSED = re.compile(rb"\b(np|numpy)\.(char|linalg|polyfit|polynomial|random|roots|testing)\b")
# numpy imports these at once, but two only attach docstrings and the third is LAPACK.
_EMPTIED = ("_core/_add_newdocs.py", "_core/_add_newdocs_scalars.py", "linalg/_umath_linalg.py")


def package_folder(name: str) -> Path:
    return Path(import_module(name).__path__[0])


class _OurModuleFinder(ModuleFinder):
    """Follows import statements, but not into other projects' libraries."""

    def find_module(self, name: str, path: str | None, parent: Module | None = None) -> Any:
        if path is None:  # A top-level name.
            if not name.startswith("oxitriage"):
                raise ImportError(name)
            self.path = [str(package_folder(name).parent)]
        return super().find_module(name, path, parent)


@cache
def our_files() -> dict[str, bytes]:
    """Every module of ours that the engine can import, and the data of the libraries among them."""
    finder = _OurModuleFinder()
    finder.import_hook(engine.__name__, None, ["*"])
    files: dict[str, bytes] = {}
    for name, module in finder.modules.items():
        package = name.partition(".")[0]
        folder, paths = package_folder(package), [Path(vars(module)["__file__"])]
        if name == package != "oxitriage":  # The host's own data is the web app and the hub's pages.
            paths += (path for path in folder.rglob("*") if path.suffix in _DATA_SUFFIXES)
        files |= {path.relative_to(folder.parent).as_posix(): path.read_bytes() for path in paths}
    return dict(sorted(files.items()))


def _library_files() -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for path in wheels():
        with zipfile.ZipFile(path) as wheel:
            names = (
                name for name in wheel.namelist() if _RUNTIME_FILE.search(name) and not _UNUSED.search(name)
            )
            files |= {name: wheel.read(name) for name in names}
    return files | {f"numpy/{name}": b"" for name in _EMPTIED}


def python_runtime() -> Path:
    """A folder with the files that web/src/engine/worker.ts loads."""
    ours = our_files()
    for name, source in ours.items():
        if needed := _NEEDS_UNUSED.search(source):
            raise Fault(f"{name} uses {needed[0].decode()}, which the phone's numpy leaves out.")

    def make(folder: Path) -> None:
        pyodide = node_modules() / "pyodide"
        with tempfile.TemporaryDirectory() as stage:
            for name, data in (_library_files() | ours).items():
                path = Path(stage, "packages", name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
            run_node("compile the phone's Python", "node", HERE / "packer/precompile.mjs", pyodide, stage)
            for name in ("stdlib.zip", "packages.bin"):
                shutil.copy(Path(stage, name), folder)
        for name in ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm"):
            shutil.copyfile(pyodide / name, folder / name)
        # With no packages listed, Pyodide has nothing that it could fetch by itself.
        lock = json.loads((pyodide / "pyodide-lock.json").read_bytes())
        (folder / "pyodide-lock.json").write_text(json.dumps(lock | {"packages": {}}))

    recipe = [
        Path(__file__),
        HERE / "wheels.txt",
        WEB / "package-lock.json",
        *sorted(HERE.glob("packer/precompile.*")),
    ]
    return cached("python", [*map(Path.read_bytes, recipe), *map(str.encode, ours), *ours.values()], make)
