"""A simulated probe whose board and flash memory can be kept in a folder between commands."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from oxitriage.errors import BadInput
from oxitriage.files.output import Output
from oxitriage.links.source import Chip
from oxitriage_sim.child import LightSource
from oxitriage_sim.chip import Flaws
from oxitriage_sim.probe import COMMISSIONED, FLAWLESS, VirtualProbe

_FILE = "board.json"
_VERSION = 1


@contextmanager
def simulated_board(
    light: LightSource,
    keep: Path | None = None,
    chip: Chip | None = None,
    *,
    flaws: Flaws = FLAWLESS,
    seed: int = 0,
    clock_error: float = 0,
) -> Iterator[VirtualProbe]:
    """With no `keep` the probe is commissioned. In a new folder it is blank, as from the factory."""
    files: dict[str, bytes] = {}
    swapped = flaws.swapped
    if keep and (keep / _FILE).exists():
        kept_chip, swapped, files = _read(keep / _FILE)
        if chip not in (None, kept_chip):
            raise BadInput(f"The board in {keep} is an {kept_chip}: use another folder for an {chip}.")
        chip = kept_chip
    elif keep:
        keep.mkdir(parents=True, exist_ok=True)
    chip = chip or Chip.ESP32
    with VirtualProbe(
        light,
        seed=seed,
        commissioning=None if keep else COMMISSIONED,
        flaws=replace(flaws, swapped=swapped or flaws.swapped),
        clock_error=clock_error,
        board=chip.value,
    ) as virtual:
        virtual.board.flash.files |= files
        try:
            yield virtual
        finally:
            if keep:
                flash = {path: content.hex() for path, content in virtual.board.flash.files.items()}
                kept = {"version": _VERSION, "chip": chip, "swapped": swapped, "flash": flash}
                Output(keep / _FILE, overwrite=True).write(json.dumps(kept, indent=1))


def _read(path: Path) -> tuple[Chip, bool, dict[str, bytes]]:
    try:
        kept = json.loads(path.read_bytes())
        if kept["version"] != _VERSION:
            raise BadInput(f"{path} is in another version of the format: use a new folder.")
        files = {name: bytes.fromhex(content) for name, content in kept["flash"].items()}
        return Chip(kept["chip"]), bool(kept["swapped"]), files
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadInput(f"{path} is not a simulated board: use a new folder.") from None
