"""Runs the firmware's own files in this process, with the board's modules in place of Python's.

Each boot gets fresh copies of the firmware's modules, and `sys.modules` is never touched, so any
number of probes can run side by side.
"""

import builtins
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

import oxitriage_probe
from oxitriage_sim.board import Modules, traceback_text

FIRMWARE = Path(oxitriage_probe.__file__).parent


class Asleep(BaseException):
    """Raised by `sleep_ms`. That is the main loop's last line, so calling `run` again resumes the loop."""


@cache
def _compiled(name: str) -> CodeType:
    path = FIRMWARE / f"{name}.py"
    return compile(path.read_bytes(), path, "exec")


def _aes(key: bytes, mode: int) -> SimpleNamespace:
    """MicroPython's `cryptolib.aes`, in ECB mode. Only the radio needs it, and bumble brings the library."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    return SimpleNamespace(encrypt=Cipher(algorithms.AES(key), {1: modes.ECB}[mode]()).encryptor().update)


class CPython:
    def __init__(self, modules: Modules) -> None:
        modules["time"].sleep_ms = self._sleep_ms
        modules["sys"].print_exception = lambda error, file: file.write(traceback_text(error))
        self._modules = modules | {
            "cryptolib": SimpleNamespace(aes=_aes),
            "gc": SimpleNamespace(threshold=lambda _: None),
            "micropython": SimpleNamespace(const=int),
        }
        self._builtins = vars(builtins) | vars(modules["builtins"]) | {"__import__": self._import}
        self._loaded: dict[str, ModuleType] = {}
        self._interrupt = False

    def resume(self, interrupt: bool) -> int | None:
        self._interrupt = interrupt
        try:
            self._load("main").run()  # The first time, loading it runs it.
        except Asleep as asleep:
            return int(asleep.args[0])
        except KeyboardInterrupt:
            if not interrupt:
                raise  # The user's own Ctrl-C, not one sent down the virtual cable.
        return None

    def close(self) -> None:
        self._loaded.clear()

    def _sleep_ms(self, milliseconds: int) -> None:
        raise KeyboardInterrupt if self._interrupt else Asleep(milliseconds)

    def _load(self, name: str) -> ModuleType:
        if name not in self._loaded:
            module = self._loaded[name] = ModuleType(f"oxitriage_probe.{name}")
            vars(module)["__builtins__"] = self._builtins
            exec(_compiled(name), vars(module))
        return self._loaded[name]

    def _import(
        self, name: str, _: Any = None, __: Any = None, names: Sequence[str] = (), level: int = 0
    ) -> Any:
        if name.startswith("oxitriage_probe."):
            return self._load(name.partition(".")[2])
        if not level:
            return self._modules.get(name) or __import__(name)
        module = self._load(name or "__init__")
        for member in names:
            if not hasattr(module, member):
                setattr(module, member, self._load(member))
        return module
