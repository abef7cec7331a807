"""`oxitriage hub publish` and `hub pack`: model packs for the phones."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from oxitriage.commands.hub.options import Folder, opened
from oxitriage.errors import BadInput, Fault, OxitriageError

app = typer.Typer()


def _parse_assignments(arguments: list[str] | None) -> dict[str, Any]:
    """Parse NAME=VALUE arguments. A value is JSON, a bare word, or @FILE for JSON in a file."""
    from oxitriage.terminal.clinical.model_choice import read_json_file
    from oxitriage_models import ModelError
    from oxitriage_models.documents import parse

    values: dict[str, Any] = {}
    for argument in arguments or ():
        name, equals, text = argument.partition("=")
        if not (name and equals and text):
            raise BadInput(f"{argument!r} must be NAME=VALUE.")
        try:
            values[name] = read_json_file(Path(text[1:]), parse) if text.startswith("@") else parse(text)
        except ModelError:
            values[name] = text
    return values


@app.command()
def publish(
    folder: Folder,
    file: Annotated[
        Path | None, typer.Argument(help="A whole pack, or a model file. Otherwise the newest pack.")
    ] = None,
    model: Annotated[
        list[Path] | None, typer.Option(help="A model file, such as `study recalibrate` writes.")
    ] = None,
    limit: Annotated[
        list[str] | None, typer.Option(metavar="RULE=VALUE", help="As in hypoxaemia=87.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="MODEL.SETTING=VALUE", help="As in admission.thresholds.refer=0.2; null unsets."
        ),
    ] = None,
    weather: Annotated[Path | None, typer.Option(help="A table of date, temp_c and rain_mm, to add.")] = None,
    hide_score: Annotated[
        bool | None, typer.Option("--hide-score/--show-score", help="Start or end a silent study.")
    ] = None,
    back_to: Annotated[
        int | None, typer.Option(min=0, max=10**12, help="Use this version again; 0 is the shipped pack.")
    ] = None,
    note: Annotated[str, typer.Option(help="Why, for the history.")] = "",
    yes: Annotated[
        bool, typer.Option("--yes", help="Confirm a limit that is far from the shipped one.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="Save the signed file, for phones with no network.")
    ] = None,
) -> None:
    """Sign the next model pack, and print its version. What is not named stays as it was."""
    from oxitriage.files.output import Output
    from oxitriage.hub.publishing import packs
    from oxitriage.hub.publishing.pack_changes import PackChange, read_pack_or_model
    from oxitriage.terminal.clinical.model_choice import read_json_file

    days = []
    if weather:
        from oxitriage.hub.publishing.weather import read_weather

        days = read_weather(weather)
    change = PackChange(
        files=[read_json_file(path, read_pack_or_model) for path in filter(None, (file, *(model or ())))],
        limits=_parse_assignments(limit),
        settings=_parse_assignments(settings),
        weather=days,
        hide_score=hide_score,
    )
    if back_to is not None and change.describe() != PackChange().describe():
        raise BadInput("--back-to uses an old pack as it was: make other changes in a pack after it.")
    output = Output(out, private=True) if out else None
    with opened(folder) as (hub, by):
        try:
            if back_to is None:
                explained = packs.change_note(change.describe(), note)
                version = packs.publish(hub, change, note=explained, confirmed=yes, by=by)
            else:
                version = packs.roll_back(hub, back_to, note=note, confirmed=yes, by=by)
        except packs.NeedsConfirmation as error:
            raise BadInput(f"{error} If you mean this, add --yes.") from None
        if output:
            try:
                with hub.database.reading() as connection:
                    output.write(packs.envelope(connection, version))
            except OxitriageError as error:
                raise Fault(
                    f"Pack {version} was published, and `hub pack --signed` prints it. {error}"
                ) from None
    print("Phones take this pack at their next sync or receipt:", file=sys.stderr)
    print(version)


@app.command()
def pack(
    folder: Folder,
    version: Annotated[int | None, typer.Option(min=1, max=10**12, help="The default is the newest.")] = None,
    signed: Annotated[bool, typer.Option("--signed", help="Print the signed file for phones.")] = False,
) -> None:
    """Print a pack, to edit or to give to `assess --pack` and `score --pack`."""
    from oxitriage.hub.publishing import packs

    with opened(folder) as (hub, _), hub.database.reading() as connection:
        if signed:
            print(packs.envelope(connection, version))
        else:
            chosen = packs.published(connection, version) if version else packs.newest(connection)
            print(json.dumps(chosen.document, indent=1))
