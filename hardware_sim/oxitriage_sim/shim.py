"""Runs under MicroPython: boots the firmware's main.py, and forwards its hardware calls to the simulator.

These are remote procedure calls, one line of JSON each. Either side may call the other while it waits for
a result, which is how Bluetooth events reach the firmware while it sleeps.
"""

import builtins
import json
import sys
from binascii import hexlify, unhexlify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

handlers: "list[Any]" = []


def pack(value: "Any") -> "Any":
    if isinstance(value, Remote):
        return {"object": value.number}
    if isinstance(value, bytes):
        return {"bytes": hexlify(value).decode()}
    if isinstance(value, (bytearray, memoryview)):
        return {"buffer": hexlify(value).decode()}
    if isinstance(value, (tuple, list)):
        return [pack(item) for item in value]
    if callable(value):
        handlers.append(value)
        return {"handler": len(handlers) - 1}
    return value


def unpack(value: "Any") -> "Any":
    if isinstance(value, list):
        return tuple(unpack(item) for item in value)
    if isinstance(value, dict):
        return Remote(value["object"]) if "object" in value else unhexlify(value["bytes"])
    return value


def request(*message: "Any") -> "Any":
    print(json.dumps(message))
    while True:
        line = sys.stdin.readline()
        if not line:
            sys.exit()
        kind, *rest = json.loads(line)
        if kind == "error":
            raise OSError(rest[0])
        if kind == "invalid":
            raise ValueError(rest[0])
        if kind == "interrupt":
            raise KeyboardInterrupt
        if kind == "result":
            return rest
        print(json.dumps(("result", pack(handlers[rest[0]](*unpack(rest[1]))))))


class Remote:
    """A proxy for an object in the simulator."""

    def __init__(self, number: int) -> None:
        self.number = number

    def __getattr__(self, name: str) -> "Any":
        value = unpack(request("get", self.number, name)[0])
        setattr(self, name, value)
        return value

    def __call__(self, *args: "Any", **kwargs: "Any") -> "Any":
        result, filled = request(
            "call", self.number, pack(args), {name: pack(kwargs[name]) for name in kwargs}
        )
        for position, data in filled:
            args[position][:] = unhexlify(data)
        return unpack(result)

    def __exit__(self, *error: "Any") -> None:
        pass


def main() -> None:
    folder = sys.argv[1]
    sys.path.insert(0, folder)
    for name, module in unpack(request("modules")[0]):
        if name == "builtins":
            builtins.open = module.open
        else:
            sys.modules[name] = module
    sys.modules["sys"].print_exception = sys.print_exception  # type: ignore[attr-defined]
    try:
        __import__("oxitriage_probe.main")
    except KeyboardInterrupt:
        request("stopped")


if __name__ == "__main__":
    main()
