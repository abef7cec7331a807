"""`oxitriage export`: a hub's visits, for other tools."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxitriage.commands.hub.options import Folder, opened
from oxitriage.errors import BadInput, Cancelled, reporting_state
from oxitriage.files.output import Output, write_together

if TYPE_CHECKING:
    from oxitriage.hub.exports.selection import Export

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


@contextmanager
def _exporting(
    folder: Path,
    what: str,
    since: datetime | None = None,
    until: datetime | None = None,
    site: str | None = None,
    identifiers: bool = False,
    dates: bool = False,
) -> Iterator["Export"]:
    from oxitriage.hub.exports.selection import Selection, exporting

    first, last = (moment.date() if moment else None for moment in (since, until))
    selection = Selection(first, last, site, identifiers, dates)
    with opened(folder) as (hub, by), exporting(hub, selection, what, by=by) as export:
        yield export
    for kind, count in (+export.left_out).items():
        print(f"Left out {kind}: {count:,}.", file=sys.stderr)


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
    from oxitriage.hub.exports.cohort import cohort_csv, dictionary_csv

    table = Output(out, private=True)
    dictionary = Output(out.parent / f"{out.stem}.dictionary.csv", private=True)
    with _exporting(folder, "the cohort", since, until, site, identifiers, dates) as export:
        write_together({table: cohort_csv(export), dictionary: dictionary_csv(export)})
        print(f"Wrote {export.count:,} visits to {out}, and its dictionary to {dictionary.path}.")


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
    from oxitriage.hub.exports.fhir import write_bundles

    with (
        Output(out, private=True).draft() as draft,
        _exporting(folder, "FHIR bundles", since, until, site, identifiers) as export,
    ):
        write_bundles(export, draft, base_url=base_url and base_url.rstrip("/"))
    print(f"Wrote {export.count:,} visits to {out}.")


@app.command()
def redcap_dictionary(folder: Folder, out: NewFile, identifiers: Identifiers = False) -> None:
    """The data dictionary to upload to a new REDCap project."""
    from oxitriage.hub.exports.redcap import dictionary_csv

    dictionary = Output(out, private=True)
    with _exporting(folder, "REDCap's dictionary", identifiers=identifiers) as export:
        export.left_out.clear()
        dictionary.write(dictionary_csv(export))
    print(f"Wrote {out}.")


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
    from oxitriage.files.formulas import as_text
    from oxitriage.hub.exports.redcap import Project, Rejection
    from oxitriage.hub.exports.spreadsheets import csv_text

    project = Project(url, os.environ.get("REDCAP_TOKEN", "").strip(), event)
    held_back = held_back or Path(f"held-back-{datetime.now():%Y-%m-%d-%H%M%S}.csv")
    rejections_file = Output(held_back, private=True)

    def progress() -> str:
        return f"REDCap confirmed {project.imported:,} visits, and it is safe to run this again"

    rejections: list[Rejection] = []
    try:
        with _exporting(folder, f"to REDCap at {url}", since, until, site, identifiers) as export:
            rejections.extend(project.send(export))
    except KeyboardInterrupt:
        raise Cancelled(f"Interrupted; {progress()}.") from None
    finally:
        if rejections:
            with reporting_state(progress):
                rejections_file.write(
                    csv_text([Rejection._fields, *([*map(as_text, line)] for line in rejections)])
                )
    print(f"Imported {project.imported:,} of {export.count:,} visits.")
    if rejections:
        raise BadInput(
            f"Held back {export.count - project.imported:,} that REDCap refused: {held_back} says why."
        )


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
    from oxitriage.hub.exports.waveforms import write_waveforms

    with (
        Output(out, private=True).draft() as draft,
        _exporting(folder, "waveforms", since, until, site) as export,
    ):
        write_waveforms(export, draft, form)
    print(f"Wrote the waveforms of {export.count:,} visits to {out}.")
