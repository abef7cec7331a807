"""`oxitriage hub publish` and `hub pack`: model packs for the phones."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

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


def _is_attended() -> bool:
    """A script that captures the version, or has no keyboard, is never asked a question."""
    return sys.stdin.isatty() and sys.stdout.isatty()


@app.command()
def publish(
    folder: Folder,
    file: Annotated[
        Path | None, typer.Argument(help="A whole pack, or a model file. Otherwise the newest pack.")
    ] = None,
    site: Annotated[str | None, typer.Option(help="Change this site's pack alone.")] = None,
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
    hospital: Annotated[str | None, typer.Option(help="The referral hospital, which phones show.")] = None,
    hide_score: Annotated[
        bool | None, typer.Option("--hide-score/--show-score", help="Start or end a silent study.")
    ] = None,
    admission_score: Annotated[
        Literal["decide", "advise", "hide"] | None,
        typer.Option(help="Whether the admission score refers, is only shown, or is only recorded."),
    ] = None,
    back_to: Annotated[
        int | None, typer.Option(min=0, max=10**12, help="Use this version again; 0 is the shipped pack.")
    ] = None,
    note: Annotated[str, typer.Option(help="Why, for the history.")] = "",
    yes: Annotated[
        bool, typer.Option("--yes", help="Ask nothing, and confirm a limit that is far from the shipped one.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the replay, and sign nothing.")] = False,
    out: Annotated[
        Path | None, typer.Option(help="Save the signed file, for phones with no network.")
    ] = None,
) -> None:
    """Replay recent visits under the next pack, sign it, and print its version. What is not named stays."""
    from oxitriage.files.output import Output
    from oxitriage.hub.access import sites
    from oxitriage.hub.next_pack import preview, preview_text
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
        hospital=hospital,
        hide_score=hide_score,
        admission_score=admission_score,
    )
    if back_to is not None and change.describe() != PackChange().describe():
        raise BadInput("--back-to uses an old pack as it was: make other changes in a pack after it.")
    output = Output(out, private=True) if out else None
    with opened(folder) as (hub, by):
        with hub.database.reading() as connection:
            site = None if site is None else sites.by_name(connection, site).name
            wanted = change if back_to is None else packs.going_back(connection, back_to, site)
            planned = packs.plan(connection, wanted, site)
            replays = preview.replays(connection, planned, with_simulated=hub.settings.demo)
        for line in preview_text.lines(replays, hub.settings.url or ""):
            print(line, file=sys.stdout if dry_run else sys.stderr)
        if dry_run:
            print(*packs.large_changes(planned), "Nothing was published.", sep="\n")
            return
        must_ask = not yes and _is_attended() and any(r and r.downgrades for r in replays.values())
        if must_ask and not typer.confirm("Sign this pack?", err=True):
            raise BadInput("Nothing was published.")
        what = change.describe() if back_to is None else packs.describe_going_back(back_to, site)
        try:
            version = packs.publish(
                hub,
                wanted,
                site=site,
                note=packs.change_note(what, note),
                confirmed=yes,
                replaces=packs.replaced_by(planned) if must_ask else None,
                by=by,
            )
        except packs.NeedsConfirmation as error:
            raise BadInput(f"{error} If you mean this, add --yes.") from None
        if output:
            try:
                with hub.database.reading() as connection:
                    output.write(packs.envelope(connection, version))
                    if not site and (apart := ", ".join(packs.sites_with_own_pack(connection))):
                        advice = "`hub pack --signed --site` prints a site's own."
                        print(f"This file is not for {apart}: {advice}", file=sys.stderr)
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
    site: Annotated[str | None, typer.Option(help="The pack in force at this site.")] = None,
    signed: Annotated[bool, typer.Option("--signed", help="Print the signed file for phones.")] = False,
) -> None:
    """Print a pack, to edit or to give to `assess --pack` and `score --pack`."""
    from oxitriage.hub.access import sites
    from oxitriage.hub.publishing import packs

    with opened(folder) as (hub, _), hub.database.reading() as connection:
        site = site and sites.by_name(connection, site).name
        if signed:
            print(packs.envelope(connection, version, site=site))
        else:
            chosen = packs.published(connection, version) if version else packs.newest(connection, site)
            print(json.dumps(chosen.document, indent=1))
