"""The cohort as a REDCap project: its data dictionary, and an import that one bad row cannot stop."""

import csv
import io
import json
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from time import sleep
from typing import NamedTuple

import httpx

from oxitriage.errors import BadInput, Fault
from oxitriage.files.formulas import as_text
from oxitriage.hub.exports.columns import Column, columns_of, rows_of
from oxitriage.hub.exports.selection import Export
from oxitriage.hub.exports.spreadsheets import csv_text
from oxitriage.hub.storage.programme import require_secure
from oxitriage_models import Field

# As REDCapR does.
# The default limiter bans an address at 600 requests a minute, and it then gets HTTP 429.
BATCH = 100
PAUSE_S = 0.5
_RETRY_WAITS_S = (2, 10, 60)
_TIMEOUT_S = 120

Record = dict[str, str]

_FORM = "oxitriage_visit"
# What REDCap's Project::$reserved_field_names holds besides names that start with "redcap_", and the fields
# that it adds to a form.
_RESERVED = {
    *("action", "case", "catch", "class", "continue", "document", "elements", "enum", "event_id", "focus"),
    *("hidden_edit_flag", "instance", "new", "return", "submit", "super", "switch", "throw"),
    *(f"{_FORM}_complete", f"{_FORM}_timestamp"),
}

_HEADER = (
    "Variable / Field Name",
    "Form Name",
    "Section Header",
    "Field Type",
    "Field Label",
    "Choices, Calculations, OR Slider Labels",
    "Field Note",
    "Text Validation Type OR Show Slider Number",
    "Text Validation Min",
    "Text Validation Max",
    "Identifier?",
    "Branching Logic (Show field only if...)",
    "Required Field?",
    "Custom Alignment",
    "Question Number (surveys only)",
    "Matrix Group Name",
    "Matrix Ranking?",
    "Field Annotation",
)


def _fields(export: Export) -> list[Column]:
    """The cohort's columns, with "oxi_" before each name that REDCap reserves."""
    columns, names = columns_of(export), dict[int, str]()
    # Our own columns choose first, so that no question of a later pack changes what a field means.
    for place in sorted(range(len(columns)), key=lambda place: isinstance(columns[place].source, Field)):
        name = re.sub("_+", "_", columns[place].name).rstrip("_")  # REDCap names a checkbox field___choice.
        while name in _RESERVED or name.startswith("redcap_") or name in names.values():
            name = f"oxi_{name}"
        names[place] = name
    return [replace(column, name=names[place]) for place, column in enumerate(columns)]


def _definition(column: Column) -> list[str]:
    limits = [f"{limit:g}" for limit in column.range] if column.range else ["", ""]
    cells = [
        column.name,
        _FORM,
        "",
        {"yes_no": "yesno", "choice": "dropdown"}.get(column.kind, "text"),
        as_text(column.meaning[:1].upper() + column.meaning[1:]),
        " | ".join(f"{choice}, {choice.replace('_', ' ')}" for choice in column.choices),
        as_text(column.unit),
        {"number": "number", "date": "date_ymd"}.get(column.kind, ""),
        *limits,
        "y" * column.is_identifier,
    ]
    return cells + [""] * (len(_HEADER) - len(cells))


def dictionary_csv(export: Export) -> Iterator[str]:
    """The first field, the visit's ID, is the project's record ID."""
    return csv_text([_HEADER, *map(_definition, _fields(export))])


class Objection(NamedTuple):
    visit: str
    field: str
    value: str
    reason: str


def _printable(text: str) -> str:
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:300])
    return " ".join(shown.split()).rstrip(".")


def _objections(error: str, ids: Container[str]) -> list[Objection]:
    """The lines of a refusal that name one of these records. Any other refusal is prose."""
    try:
        lines = [line for line in csv.reader(io.StringIO(error, newline="")) if len(line) == 4]
    except csv.Error:
        return []
    # In a project with events, the record's name is followed by the event's.
    found = (Objection(record.partition(" ")[0], *rest) for record, *rest in lines)
    return [objection for objection in found if objection.visit in ids]


@dataclass
class Project:
    """A REDCap project's API. Records carry our IDs, so that any request can be made again."""

    url: str
    token: str = field(repr=False)
    event: str | None = None
    imported: int = 0

    def __post_init__(self) -> None:
        try:
            require_secure(self.url)
        except ValueError as error:
            raise BadInput(f"REDCap's address cannot be used: {error}.") from None
        if not re.fullmatch(r"[0-9A-Fa-f]{32}", self.token):
            raise BadInput("A REDCap project's token is 32 letters and digits: set REDCAP_TOKEN to it.")

    def send(self, export: Export) -> Iterator[Objection]:
        """Import every visit, and give REDCap's objections to those that were held back."""
        columns = _fields(export)
        names = [column.name for column in columns]
        event = {"redcap_event_name": self.event} if self.event else {}
        records = (dict(zip(names, row, strict=True)) | event for row in rows_of(export, columns))
        # No redirect is followed: the token goes to the address that was given, and nowhere else.
        with httpx.Client(timeout=_TIMEOUT_S) as client:
            while batch := list(islice(records, BATCH)):
                while batch and (objections := self._import(client, batch)):
                    yield from objections
                    held = {objection.visit for objection in objections}
                    batch = [record for record in batch if record["visit"] not in held]

    def _import(self, client: httpx.Client, batch: Sequence[Record]) -> list[Objection]:
        """All of the batch is imported, or none of it and the objections say why."""
        response, ids = self._post(client, batch), {record["visit"] for record in batch}
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if response.status_code == 200 and isinstance(reply, list) and set(map(str, reply)) == ids:
            self.imported += len(batch)
            return []
        error = str(reply["error"]) if isinstance(reply, dict) and "error" in reply else ""
        if response.status_code == 400 and (objections := _objections(error, ids)):
            return objections
        if error and response.status_code in (400, 401, 403):
            raise BadInput(
                self._stopped(f"REDCap refused: {_printable(error.replace(self.token, '(hidden)'))}")
            )
        if response.status_code == 200 and isinstance(reply, list):
            raise Fault(self._stopped("REDCap confirmed other records than were sent"))
        raise Fault(
            self._stopped(f"That address did not answer as REDCap's API does (HTTP {response.status_code})")
        )

    def _post(self, client: httpx.Client, batch: Sequence[Record]) -> httpx.Response:
        form = {
            "token": self.token,
            "content": "record",
            "format": "json",
            "type": "flat",
            "overwriteBehavior": "overwrite",  # A value that a correction took away must go there too.
            "forceAutoNumber": "false",
            "dateFormat": "YMD",
            "returnContent": "ids",
            "returnFormat": "json",
            "data": json.dumps(batch),
        }
        for wait_s in (PAUSE_S, *_RETRY_WAITS_S):
            sleep(wait_s)
            try:
                response = client.post(self.url, data=form)
            except httpx.RequestError as error:
                trouble = _printable(str(error)) or type(error).__name__
                continue
            if response.status_code == 429 and "banned" in response.text:  # Waiting does not lift it.
                raise Fault(
                    self._stopped("REDCap has banned this address: ask its administrator to lift that")
                )
            if response.status_code != 429 and response.status_code < 500:
                return response
            trouble = f"HTTP {response.status_code}"
        raise Fault(self._stopped(f"REDCap cannot be reached ({trouble})"))

    def _stopped(self, cause: str) -> str:
        return f"{cause}. {self.imported:,} visits were imported before this, and it is safe to run again."
