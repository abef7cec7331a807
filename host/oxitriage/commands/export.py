"""`oxitriage export`: a hub's visits, for other tools."""

import os
import sys
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxitriage.commands.hub.options import Folder, opened
from oxitriage.errors import BadInput

if TYPE_CHECKING:
    from oxitriage.hub.exports.selection import Selection, Summary

app = typer.Typer(
    name="export", help="Export a hub's visits: cohort, FHIR, REDCap, waveforms.", no_args_is_help=True
)

NewFile = Annotated[Path, typer.Argument(metavar="OUT.csv", help="A file that does not exist yet.")]
NewFolder = Annotated[Path, typer.Argument(metavar="OUT", help="A folder that does not exist yet.")]
Since = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Visits from this day.")]
Until = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Visits up to and on this day.")]
Site = Annotated[str | None, typer.Option(help="One site's visits.")]
Identifiers = Annotated[bool, typer.Option("--identifiers", help="Add names, dates and contact details.")]


class Form(StrEnum):
    CSV = "csv"
    WFDB = "wfdb"


def _selection(
    since: datetime | None = None,
    until: datetime | None = None,
    site: str | None = None,
    identifiers: bool = False,
    dates: bool = False,
) -> "Selection":
    from oxitriage.hub.exports.selection import Selection

    first, last = (moment.date() if moment else None for moment in (since, until))
    return Selection(first, last, site, identifiers, dates)


def _tell(summary: "Summary") -> None:
    print(summary.result)
    for note in summary.notes:
        print(note, file=sys.stderr)
    if summary.problem:
        raise BadInput(summary.problem)


def _token(variable: str) -> str:
    """Never an option, which would be visible in the process list."""
    return os.environ.get(variable, "").strip()


@app.command()
def cohort(
    folder: Folder,
    out: NewFile,
    since: Since = None,
    until: Until = None,
    site: Site = None,
    identifiers: Identifiers = False,
    dates: Annotated[
        bool, typer.Option("--dates", help="Add each visit's day, which a fit to the weather needs.")
    ] = False,
) -> None:
    """One row a visit, for `score` and `study`, with a data dictionary beside it."""
    from oxitriage.hub.exports.cohort import export_cohort

    with opened(folder) as (hub, by):
        _tell(export_cohort(hub, _selection(since, until, site, identifiers, dates), out, by=by))


@app.command()
def fhir(
    folder: Folder,
    out: NewFolder,
    base_url: Annotated[str | None, typer.Option(help="The FHIR server that the bundles are for.")] = None,
    since: Since = None,
    until: Until = None,
    site: Site = None,
    identifiers: Identifiers = False,
) -> None:
    """FHIR R4 transaction bundles, which are safe to send twice."""
    from oxitriage.hub.exports.fhir import export_bundles

    with opened(folder) as (hub, by):
        _tell(export_bundles(hub, _selection(since, until, site, identifiers), out, base_url, by=by))


@app.command()
def redcap_dictionary(folder: Folder, out: NewFile, identifiers: Identifiers = False) -> None:
    """The data dictionary to upload to a new REDCap project."""
    from oxitriage.hub.exports.redcap import export_dictionary

    with opened(folder) as (hub, by):
        _tell(export_dictionary(hub, _selection(identifiers=identifiers), out, by=by))


@app.command()
def redcap(
    folder: Folder,
    url: Annotated[
        str, typer.Argument(help="The API's address, ending in /api/. The token is REDCAP_TOKEN.")
    ],
    held_back: Annotated[
        Path | None,
        typer.Option(help="Where to list the rows that REDCap refuses. The default is named by the time."),
    ] = None,
    event: Annotated[
        str | None, typer.Option(help="The event's unique name, in a project that has events.")
    ] = None,
    since: Since = None,
    until: Until = None,
    site: Site = None,
    identifiers: Identifiers = False,
) -> None:
    """Import the cohort into a REDCap project. It is safe to run again."""
    from oxitriage.hub.exports.redcap import Project, export_records

    project = Project(url, _token("REDCAP_TOKEN"), event)
    selection = _selection(since, until, site, identifiers)
    with opened(folder) as (hub, by):
        _tell(export_records(hub, selection, project, held_back, by=by))


@app.command()
def waveforms(
    folder: Folder,
    out: NewFolder,
    form: Annotated[Form, typer.Option("--format", help="CSV files, or WFDB records.")] = Form.CSV,
    since: Since = None,
    until: Until = None,
    site: Site = None,
) -> None:
    """The raw signal of each try at oximetry, with an index."""
    from oxitriage.hub.exports.waveforms import export_waveforms

    with opened(folder) as (hub, by):
        _tell(export_waveforms(hub, _selection(since, until, site), out, form, by=by))
