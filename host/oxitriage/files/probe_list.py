"""The list of commissioned probes: a table that the technician adds to, and the hub takes in.

It has one row for each probe, and never a passkey.
"""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from datetime import datetime
from pathlib import Path

from oxitriage.errors import BadInput
from oxitriage.files.formulas import as_text
from oxitriage.files.tables import open_table

VERSION = "1"
MAX_PROBES = 100_000


@dataclass(frozen=True)
class ListedProbe:
    serial: str
    commissioned: str  # ISO 8601, with the offset from UTC
    firmware: str
    curve: str
    leds_swapped: str
    empty_red: str
    empty_ir: str
    finger_checked: str
    simulated: str


_PATTERNS = {
    "serial": "[A-Z0-9-]{1,12}",
    "commissioned": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d",
    "firmware": "[ -~]{1,32}",
    "curve": "[A-Za-z0-9._+-]{1,32}",
    "leds_swapped": "yes|no",
    "empty_red": "[0-9]{1,6}",
    "empty_ir": "[0-9]{1,6}",
    "finger_checked": "yes|no",
    "simulated": "yes|no",
}


def read_probe_list(path: Path) -> list[ListedProbe]:
    names = ["version", *_PATTERNS]
    table = open_table(path, expect=names)
    columns = [table.require(name) for name in names]
    probes = []
    for batch in table.batches():
        for line, row in zip(batch.lines, batch.cells.select(columns).iter_rows(), strict=True):
            version, *cells = ((cell or "").strip().removeprefix("'") for cell in row)
            where = f"Line {line} of {table.name}"
            if version != VERSION:
                raise BadInput(f"{where} is no probe's row, or is newer than version {VERSION} of the list.")
            for (name, pattern), cell in zip(_PATTERNS.items(), cells, strict=True):
                if not re.fullmatch(pattern, cell, re.ASCII) or (
                    name == "commissioned" and not _is_time(cell)
                ):
                    raise BadInput(f"{where}: {name!r} is not as `probe commission` writes it.")
            probes.append(ListedProbe(*cells))
        if len(probes) > MAX_PROBES:
            raise BadInput(f"{table.name} lists more than {MAX_PROBES:,} probes.")
    return probes


def latest(probes: Iterable[ListedProbe]) -> list[ListedProbe]:
    """Each serial number's last commissioning, in order of serial number."""
    in_order = sorted(probes, key=lambda probe: (probe.serial, datetime.fromisoformat(probe.commissioned)))
    return list({probe.serial: probe for probe in in_order}.values())


def probe_list_text(probes: Iterable[ListedProbe]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["version", *(field.name for field in fields(ListedProbe))])
    writer.writerows([VERSION, *map(as_text, astuple(probe))] for probe in probes)
    return text.getvalue()


def _is_time(cell: str) -> bool:
    try:
        return datetime.fromisoformat(cell).year > 1
    except ValueError:
        return False
