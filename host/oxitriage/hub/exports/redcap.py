"""Exports the cohort to REDCap: a data dictionary, and an import that skips rejected rows."""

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

# The batch size and pause are REDCapR's defaults. REDCap's default rate limit bans an address at 600 requests
# a minute (HTTP 429).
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
    # Name the fixed columns first, so that a question in a later pack can never take one's name.
    for index in sorted(range(len(columns)), key=lambda index: isinstance(columns[index].source, Field)):
        name = re.sub("_+", "_", columns[index].name).rstrip("_")  # REDCap names a checkbox field___choice.
        while name in _RESERVED or name.startswith("redcap_") or name in names.values():
            name = f"oxi_{name}"
        names[index] = name
    return [replace(column, name=names[index]) for index, column in enumerate(columns)]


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


class Rejection(NamedTuple):
    visit: str
    field: str
    value: str
    reason: str


def _printable(text: str) -> str:
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:300])
    return " ".join(shown.split()).rstrip(".")


def _parse_rejections(error: str, ids: Container[str]) -> list[Rejection]:
    """Parse the per-record errors from REDCap's reply. Other errors are free text, and give an empty list."""
    try:
        lines = [line for line in csv.reader(io.StringIO(error, newline="")) if len(line) == 4]
    except csv.Error:
        return []
    # In a project with events, the record's name is followed by the event's.
    found = (Rejection(record.partition(" ")[0], *rest) for record, *rest in lines)
    return [rejection for rejection in found if rejection.visit in ids]


@dataclass
class Project:
    """A client for a REDCap project's API. Records carry our IDs, so every request is idempotent."""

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

    def send(self, export: Export) -> Iterator[Rejection]:
        """Import every visit, and yield the reasons for those that REDCap rejected."""
        columns = _fields(export)
        names = [column.name for column in columns]
        event = {"redcap_event_name": self.event} if self.event else {}
        records = (dict(zip(names, row, strict=True)) | event for row in rows_of(export, columns))
        # Redirects are not followed, so the token goes only to the given address.
        with httpx.Client(timeout=_TIMEOUT_S) as client:
            while batch := list(islice(records, BATCH)):
                while batch and (rejections := self._import(client, batch)):
                    yield from rejections
                    rejected_ids = {rejection.visit for rejection in rejections}
                    batch = [record for record in batch if record["visit"] not in rejected_ids]

    def _import(self, client: httpx.Client, batch: Sequence[Record]) -> list[Rejection]:
        """Import one batch. REDCap takes all of it, or rejects all of it and the result says why."""
        response, ids = self._post(client, batch), {record["visit"] for record in batch}
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if response.status_code == 200 and isinstance(reply, list) and set(map(str, reply)) == ids:
            self.imported += len(batch)
            return []
        error = str(reply["error"]) if isinstance(reply, dict) and "error" in reply else ""
        if response.status_code == 400 and (rejections := _parse_rejections(error, ids)):
            return rejections
        if error and response.status_code in (400, 401, 403):
            raise BadInput(
                self._failure_message(f"REDCap refused: {_printable(error.replace(self.token, '(hidden)'))}")
            )
        if response.status_code == 200 and isinstance(reply, list):
            raise Fault(self._failure_message("REDCap confirmed other records than were sent"))
        raise Fault(
            self._failure_message(
                f"That address did not answer as REDCap's API does (HTTP {response.status_code})"
            )
        )

    def _post(self, client: httpx.Client, batch: Sequence[Record]) -> httpx.Response:
        form = {
            "token": self.token,
            "content": "record",
            "format": "json",
            "type": "flat",
            # A value that a correction removed must be cleared in REDCap too.
            "overwriteBehavior": "overwrite",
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
                cause = _printable(str(error)) or type(error).__name__
                continue
            # A ban does not expire, so do not retry.
            if response.status_code == 429 and "banned" in response.text:
                raise Fault(
                    self._failure_message(
                        "REDCap has banned this address: ask its administrator to lift that"
                    )
                )
            if response.status_code != 429 and response.status_code < 500:
                return response
            cause = f"HTTP {response.status_code}"
        raise Fault(self._failure_message(f"REDCap cannot be reached ({cause})"))

    def _failure_message(self, cause: str) -> str:
        return f"{cause}. {self.imported:,} visits were imported before this, and it is safe to run again."
