"""Exports the cohort to REDCap: a data dictionary, and an import that skips rejected rows."""

import csv
import io
import json
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from oxitriage.errors import BadInput, Fault, reporting_state
from oxitriage.files.formulas import as_text
from oxitriage.files.output import Output
from oxitriage.hub.exports.columns import Column, columns_of, rows_of
from oxitriage.hub.exports.remote import Server, json_of
from oxitriage.hub.exports.selection import Export, Selection, Summary, exporting
from oxitriage.hub.exports.spreadsheets import csv_text
from oxitriage.hub.storage.programme import Hub
from oxitriage.plurals import counted
from oxitriage_models import Field

BATCH = 100  # REDCapR's default.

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
class Project(Server):
    """A client for a REDCap project's API. Records carry our IDs, so every request is idempotent."""

    name = "REDCap"
    event: str | None = None
    imported: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"[0-9A-Fa-f]{32}", self.token):
            raise BadInput("A REDCap project's token is 32 letters and digits: set REDCAP_TOKEN to it.")

    def progress(self) -> str:
        return f"REDCap confirmed {counted(self.imported, 'visit')}, and it is safe to run this again"

    def send(self, export: Export) -> Iterator[Rejection]:
        """Import every visit, and yield the reasons for those that REDCap rejected."""
        columns = _fields(export)
        names = [column.name for column in columns]
        event = {"redcap_event_name": self.event} if self.event else {}
        records = (dict(zip(names, row, strict=True)) | event for row in rows_of(export, columns))
        while batch := list(islice(records, BATCH)):
            while batch and (rejections := self._import(batch)):
                yield from rejections
                rejected_ids = {rejection.visit for rejection in rejections}
                batch = [record for record in batch if record["visit"] not in rejected_ids]

    def _import(self, batch: Sequence[Record]) -> list[Rejection]:
        """Import one batch. REDCap takes all of it, or rejects all of it and the result says why."""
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
        response = self.request("POST", self.url, data=form)
        reply, ids = json_of(response), {record["visit"] for record in batch}
        if response.status_code == 200 and isinstance(reply, list):
            if set(map(str, reply)) != ids:
                raise Fault("REDCap confirmed other records than were sent.")
            self.imported += len(batch)
            return []
        error = str(reply["error"]) if isinstance(reply, dict) and "error" in reply else ""
        if response.status_code == 400 and (rejections := _parse_rejections(error, ids)):
            return rejections
        if error and response.status_code in (400, 401, 403):
            raise BadInput(f"REDCap refused: {self.quoted(error)}. {self.progress()}.")
        raise self.wrong_answer(response)


def export_dictionary(hub: Hub, selection: Selection, out: Path, *, by: str) -> Summary:
    dictionary = Output(out, private=True)
    with exporting(hub, selection, "REDCap's dictionary", by=by) as export:
        dictionary.write(dictionary_csv(export))
    return Summary(f"Wrote {out}.")


def export_records(
    hub: Hub, selection: Selection, project: Project, held_back: Path | None, *, by: str
) -> Summary:
    """The rejected rows are listed in `held_back`, even if the import stops part of the way."""
    held_back = held_back or Path(f"held-back-{datetime.now():%Y-%m-%d-%H%M%S}.csv")
    rejections_file, rejections = Output(held_back, private=True), list[Rejection]()
    with reporting_state(project.progress), project:
        try:
            with exporting(hub, selection, f"to REDCap at {project.url}", by=by) as export:
                rejections.extend(project.send(export))
        finally:
            if rejections:
                rows = ([*map(as_text, rejection)] for rejection in rejections)
                rejections_file.write(csv_text([Rejection._fields, *rows]))
    problem = f"Held back {export.count - project.imported:,} that REDCap refused: {held_back} says why."
    result = f"Imported {project.imported:,} of {counted(export.count, 'visit')}."
    return export.summary(result, problem=problem if rejections else None)
