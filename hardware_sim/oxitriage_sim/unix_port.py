"""Runs the firmware in a real MicroPython, and serves the hardware calls that `shim.py` forwards."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oxitriage_sim.board import Modules
from oxitriage_sim.cpython import FIRMWARE

SHIM = Path(__file__).with_name("shim.py")


class FirmwareCrashed(Exception):
    """The argument is MicroPython's traceback."""


def _sleep_ms(milliseconds: int) -> None:
    """A marker that is never called: `resume` returns when the firmware requests it."""


class MicroPython:
    def __init__(self, program: Path, modules: Modules) -> None:
        modules["time"].sleep_ms = _sleep_ms
        self._modules = modules
        self._objects: list[Any] = []
        self._sleeping = False
        self._process = subprocess.Popen(
            [program, SHIM, FIRMWARE.parent],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,  # The user's Ctrl-C is for the host.
        )

    def resume(self, interrupt: bool) -> int | None:
        if self._sleeping:
            self._send("interrupt" if interrupt else "result", None, [])
        sleep_ms: int | None = self._serve()
        self._sleeping = True
        return sleep_ms

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _serve(self) -> Any:
        """Serve calls until the firmware sleeps, stops, or returns from a handler."""
        assert self._process.stdout
        while True:
            line = self._process.stdout.readline()
            if not line.startswith("["):
                raise FirmwareCrashed(line + self._process.stdout.read())
            match json.loads(line):
                case ["call", number, [milliseconds], _] if self._objects[number] is _sleep_ms:
                    return milliseconds
                case ["call", number, args, kwargs]:
                    self._call(self._objects[number], args, kwargs)
                case ["get", number, name]:
                    self._send("result", self._pack(getattr(self._objects[number], name)))
                case ["modules"]:
                    self._send("result", self._pack(list(self._modules.items())))
                case ["result", value]:
                    return self._unpack(value)
                case _:
                    return None

    def _call(self, function: Any, packed: list[Any], kwargs: dict[str, Any]) -> None:
        args = self._unpack(packed)
        try:
            result = function(*args, **{name: self._unpack(value) for name, value in kwargs.items()})
        except OSError as error:
            self._send("error", error.errno)
        except ValueError as error:
            self._send("invalid", str(error))
        else:
            filled = [
                (position, arg.hex())
                for position, arg in enumerate(args)
                if isinstance(arg, bytearray) and arg.hex() != packed[position]["buffer"]
            ]
            self._send("result", self._pack(result), filled)

    def _handle(self, number: int, args: Sequence[Any]) -> Any:
        self._send("handle", number, self._pack(args))
        return self._serve()

    def _send(self, *message: Any) -> None:
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def _pack(self, value: Any) -> Any:
        match value:
            case None | int() | str():
                return value
            case bytes():
                return {"bytes": value.hex()}
            case tuple() | list():
                return [self._pack(item) for item in value]
        self._objects.append(value)
        return {"object": len(self._objects) - 1}

    def _unpack(self, value: Any) -> Any:
        match value:
            case list():
                return tuple(map(self._unpack, value))
            case {"object": number}:
                return self._objects[number]
            case {"bytes": digits}:
                return bytes.fromhex(digits)
            case {"buffer": digits}:
                return bytearray.fromhex(digits)
            case {"handler": number}:
                return lambda *args: self._handle(number, args)
        return value
