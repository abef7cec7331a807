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
    name="export",
    help="Export a hub's visits: cohort, indicators, DHIS2, FHIR, REDCap, waveforms.",
    no_args_is_help=True,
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
def indicators(
    folder: Folder,
    out: NewFile,
    since: Since = None,
    until: Until = None,
    site: Site = None,
    identifiers: Annotated[bool, typer.Option("--identifiers", help="Add the workers' names.")] = False,
) -> None:
    """The monthly indicators, by month, site, worker, age band and sex, in rows that can be summed."""
    from oxitriage.hub.exports.indicators import export_indicators

    with opened(folder) as (hub, by):
        _tell(export_indicators(hub, _selection(since, until, site, identifiers), out, by=by))


@app.command()
def dhis2_mapping(
    folder: Folder,
    out: Annotated[Path, typer.Argument(metavar="OUT.toml", help="A file that does not exist yet.")],
    url: Annotated[
        str | None, typer.Option(help="The DHIS2 server to read IDs from. The token is DHIS2_TOKEN.")
    ] = None,
    data_set: Annotated[
        str | None, typer.Option(help="Its monthly data set's name or ID, if it has several.")
    ] = None,
) -> None:
    """Draft the file that gives DHIS2's IDs for the hub's sites and indicators."""
    from oxitriage.hub.exports.dhis2.api import Dhis2
    from oxitriage.hub.exports.dhis2.drafting import export_draft

    if data_set and not url:
        raise BadInput("--data-set needs --url, the server to read it from.")
    server = Dhis2(url, _token("DHIS2_TOKEN")) if url else None
    with opened(folder) as (hub, _):
        _tell(export_draft(hub, out, server, data_set))


@app.command()
def dhis2(
    folder: Folder,
    url: Annotated[str, typer.Argument(help="The server's address. The token is DHIS2_TOKEN.")],
    mapping: Annotated[Path, typer.Argument(metavar="MAPPING.toml", help="See `dhis2-mapping`.")],
    month: Annotated[
        list[str] | None,
        typer.Option(metavar="YYYY-MM", help="Once for each month. The default is last month."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the values, and save none.")] = False,
) -> None:
    """Send the monthly indicators to DHIS2, after a dry run. It is safe to run again."""
    from oxitriage.hub.exports.dhis2.api import Dhis2
    from oxitriage.hub.exports.dhis2.sending import export_values

    server = Dhis2(url, _token("DHIS2_TOKEN"))
    with opened(folder) as (hub, by):
        _tell(export_values(hub, server, mapping, month or (), dry_run=dry_run, by=by))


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
