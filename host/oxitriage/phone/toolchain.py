"""Fetches what the build needs, by package name, from whichever registries this machine is set to use.

npm checks each package against the hash in web/package-lock.json, and pip against the one in wheels.txt.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from pathlib import Path

from oxitriage.errors import Fault
from oxitriage.phone.cache import cached

HERE = Path(__file__).parent
WEB = HERE / "web"
OLDEST_NODE = 20
CONDA_NODE = "nodejs=22"
PYODIDE_PLATFORM = ("--platform", "pyemscripten_2026_0_wasm32", "--python-version", "3.14")


def run(task: str, *arguments: str | Path, cwd: Path | None = None, path: str | None = None) -> str:
    env = os.environ | {"PATH": path} if path else None
    process = subprocess.run(
        arguments, cwd=cwd, env=env, capture_output=True, encoding="utf-8", errors="replace"
    )
    if process.returncode:
        output_tail = "\n".join((process.stdout + process.stderr).strip().splitlines()[-20:])
        raise Fault(f"Could not {task}:\n{output_tail}")
    return process.stdout


def run_node(task: str, program: str, *arguments: str | Path, cwd: Path | None = None) -> str:
    """Run `node` or `npm`."""
    path = _path_with_node()
    return run(task, shutil.which(program, path=path) or program, *arguments, cwd=cwd, path=path)


@cache
def _path_with_node() -> str:
    path = os.environ.get("PATH", "")
    if shutil.which("npm") and (node := shutil.which("node")):
        major = run("start Node.js", node, "--version").lstrip("v").partition(".")[0]
        if int(major) >= OLDEST_NODE:
            return path
    prefix = cached("node", [CONDA_NODE.encode()], lambda folder: install_from_conda(folder, CONDA_NODE))
    return os.pathsep.join([str(prefix / "bin"), str(prefix), path])  # Windows has no bin.


def install_from_conda(prefix: Path, *pins: str) -> None:
    import rattler

    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], pins, virtual_packages=machine)
        await rattler.install(records, prefix, show_progress=False)

    try:
        with ThreadPoolExecutor() as pool:  # The caller's thread may be running a loop already.
            pool.submit(asyncio.run, install()).result()
    except Exception as error:  # rattler's errors have no common base class.
        raise Fault(f"Could not install {', '.join(pins)} from conda-forge: {error}") from error


def node_modules(*, with_checkers: bool = False) -> Path:
    """The web app's packages and Pyodide; on request also the linter, the type checker and axe."""
    manifests = [WEB / "package.json", WEB / "package-lock.json"]
    choice = "--include=dev" if with_checkers else "--omit=dev"

    def install(folder: Path) -> None:
        for manifest in manifests:
            shutil.copy(manifest, folder)
        arguments = ["ci", choice, "--ignore-scripts", "--no-audit", "--no-fund"]
        run_node(
            "fetch the app's packages with npm (the first build needs a network)",
            "npm",
            *arguments,
            cwd=folder,
        )

    return cached("npm", [choice.encode(), *map(Path.read_bytes, manifests)], install) / "node_modules"


def wheels() -> list[Path]:
    pins = HERE / "wheels.txt"

    def download(folder: Path) -> None:
        import_module("pip")  # If pip is missing, the command line says which extra to install.
        arguments = ["download", "--no-deps", "--only-binary=:all:", "--require-hashes", *PYODIDE_PLATFORM]
        task = "fetch numpy for the phone with pip (the first build needs a network)"
        run(task, sys.executable, "-m", "pip", *arguments, "--requirement", pins, "--dest", folder)

    return sorted(cached("wheels", [pins.read_bytes()], download).glob("*.whl"))


def licences() -> Iterator[bytes]:
    """The notices that must travel with the packages in the site."""
    modules = node_modules()
    for manifest in sorted([*modules.glob("*/package.json"), *modules.glob("@*/*/package.json")]):
        package = json.loads(manifest.read_bytes())
        yield f"{package['name']} {package['version']}: {package.get('license')}".encode()
        yield from map(Path.read_bytes, manifest.parent.glob("LICENSE*"))
    for path in wheels():
        yield path.name.encode()
        with zipfile.ZipFile(path) as wheel:
            yield from (wheel.read(name) for name in wheel.namelist() if ".dist-info/licenses/" in name)
