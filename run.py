"""Run oxitriage, its tests or its benchmarks from a clone, installing what they need into `.venv`.

python3 run.py demo           any oxitriage command
python3 run.py test           lint, types, import layers and tests (further words go to pytest alone)
python3 run.py benchmark      each figure beside its peer and its target
python3 run.py train FOLDER   train the signal's networks again, on the recordings in FOLDER
python3 run.py pin            rewrite constraints.txt after a change of dependencies
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PROJECT = ROOT / "pyproject.toml"
PINS = ROOT / "constraints.txt"

FOR_DEMO = ()
FOR_USERS = ("--all-extras",)
FOR_DEVELOPERS = (*FOR_USERS, "--group", f"{PROJECT}:test")
FOR_TRAINING = (*FOR_DEVELOPERS, "--group", f"{PROJECT}:train")
SELECTIONS = (FOR_DEMO, FOR_USERS, FOR_DEVELOPERS, FOR_TRAINING)  # Each holds those before it.


def run(program: str, *words: str | Path, cwd: Path | None = ROOT, quiet: bool = False) -> None:
    """Run one of the environment's programs, and leave with its status if it fails."""
    path = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", "")])
    env = {**os.environ, "VIRTUAL_ENV": str(ENVIRONMENT), "PATH": path}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of the tests' many processes compiles our code again.
    stdout = sys.stderr if quiet else None
    process = subprocess.Popen([PROGRAMS / program, *words], cwd=cwd, env=env, stdout=stdout)
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())  # Or a server would outlive us.
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:
            continue  # The program got the same Ctrl-C, and may have a recording to close.
    if process.returncode:
        sys.exit(process.returncode)


def create() -> None:
    if not any(PROGRAMS.glob("uv*")):
        print("Setting up .venv, once.", file=sys.stderr)
        venv.create(ENVIRONMENT, with_pip=True)
        run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv", quiet=True)


def install(selection: tuple[str, ...]) -> None:
    """Install the pinned dependencies, unless they are there already: then no network is needed."""
    done = ENVIRONMENT / "installed.txt"
    digest = hashlib.sha256(PROJECT.read_bytes() + PINS.read_bytes()).hexdigest()
    marks = [f"{digest} {size}" for size in range(SELECTIONS.index(selection), len(SELECTIONS))]
    if not done.exists() or done.read_text("ascii") not in marks:
        create()
        wanted = ["--editable", ".", "--requirements", str(PROJECT), *selection]
        run("uv", "pip", "install", "--quiet", "--compile-bytecode", "--constraints", PINS, *wanted)
        done.write_text(marks[0], "ascii")


def main(words: list[str]) -> None:
    match words:
        case ["test"]:
            install(FOR_DEVELOPERS)
            run("ruff", "check")
            run("ruff", "format", "--check")
            run("mypy")
            run("lint-imports")
            workers = (os.cpu_count() or 1) + 1  # A browser test spends much of its time waiting.
            run("pytest", f"--numprocesses={workers}", "--dist=worksteal")
        case ["test", *choice]:
            install(FOR_DEVELOPERS)
            run("pytest", *choice)
        case ["benchmark", *choice]:
            install(FOR_DEVELOPERS)
            run("python", "-m", "tests.benchmarks", *choice)
        case ["train", *choice]:
            install(FOR_TRAINING)
            run("python", "-m", "oxitriage_training", *choice, cwd=None)
        case ["pin"]:
            create()
            bare = ["--quiet", "--universal", "--no-annotate", "--no-header"]
            run("uv", "pip", "compile", PROJECT, *FOR_TRAINING, *bare, "--output-file", PINS)
        case _:
            is_plain_demo = words[:1] == ["demo"] and not any(word.startswith("--link") for word in words)
            install(FOR_DEMO if is_plain_demo else FOR_USERS)
            run("oxitriage", *words, cwd=None)


if __name__ == "__main__":
    main(sys.argv[1:])
