"""The supervisor's commands: enrol and revoke phones, carry their files, and erase a child."""

import itertools
import re
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxitriage.commands.hub.options import Folder, opened
from oxitriage.errors import BadInput, reporting_state
from oxitriage.files.output import Output
from oxitriage.plurals import counted

if TYPE_CHECKING:
    from oxitriage.hub.formats.messages import Refused
    from oxitriage.hub.patients.intake import Reply

app = typer.Typer()


@app.command()
def invite(
    folder: Folder,
    worker: Annotated[str, typer.Option(help="The health worker's name.")],
    site: Annotated[str, typer.Option(help="Her site, whose pack she gets.")] = "",
    again: Annotated[
        bool, typer.Option("--again", help="A new code for a worker who is already here.")
    ] = False,
    qr: Annotated[Path | None, typer.Option(help="Save the QR code as a PNG file.")] = None,
) -> None:
    """Print the single-use link and QR code with which a phone enrols."""
    import segno

    from oxitriage.hub import workers
    from oxitriage.hub.access import phones

    picture = Output(qr, private=True) if qr else None
    with opened(folder) as (hub, by):
        link = phones.invite(hub, worker, site=site, again=again, by=by)
        if again and site.strip():
            with hub.database.writing() as connection:
                workers.move(hub, connection, phones.by_worker(connection, worker), site, by=by)
    code = segno.make(link, error="l")
    if not picture and sys.stderr.isatty():
        code.terminal(sys.stderr, compact=True)
    print(link)
    if picture:
        with reporting_state(lambda: "the printed link works"), picture.draft() as draft:
            code.save(str(draft), kind="png", scale=8)


@app.command()
def revoke(folder: Folder, worker: Annotated[str, typer.Argument(help="The worker's name.")]) -> None:
    """Turn a lost phone away from now on. Its visits stay."""
    from oxitriage.hub.access import phones

    with opened(folder) as (hub, by), hub.database.writing() as connection:
        phone = phones.by_worker(connection, worker)
        phones.revoke(connection, phone, by=by)
    print(f"Revoked the phone of {phone.worker}.")


def _read(path: Path) -> bytes:
    from oxitriage.hub.formats.messages import MAX_FILE_BYTES

    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def _report(records: int, waveforms: int, refused: "list[Refused]", origin: str) -> None:
    print(f"Stored {counted(records, 'record')} and {counted(waveforms, 'waveform')} {origin}.")
    for reason, count in Counter(refusal.reason for refusal in refused).most_common(10):
        print(f"Refused {count:,}: {reason}", file=sys.stderr)


def _write_receipt(file: Path, reply: "Reply", folder: Path, taken: set[Path]) -> Path:
    """Write the receipt.

    It may replace an old receipt but no path in `taken`, as phones' file names can clash.
    """
    numbers = itertools.chain([""], (f".{number}" for number in itertools.count(2)))
    paths = (folder / f"{file.stem}{number}{reply.suffix}" for number in numbers)
    path = next(path for path in paths if path.resolve() not in taken)
    with (
        reporting_state(lambda: f"{file} is stored, so import it again for its receipt"),
        Output.replacing(path, inputs=taken).draft() as draft,
    ):
        draft.write_bytes(reply.file)
    taken.add(path.resolve())
    return path


@app.command("import")
def import_files(
    folder: Folder,
    files: Annotated[list[Path], typer.Argument(help="The files that phones saved.")],
    receipts: Annotated[
        Path | None, typer.Option(help="Where to put receipts. The default is beside each file.")
    ] = None,
) -> None:
    """Take in phones' files, and write a receipt to carry back for each. Importing twice is safe."""
    from oxitriage.hub.patients.intake import receive_file

    failed, taken = 0, {path.resolve() for path in files}
    with opened(folder) as (hub, by):
        if receipts:
            receipts.mkdir(parents=True, exist_ok=True)
        for path in files:
            try:
                reply = receive_file(hub, _read(path), by=by)
            except (BadInput, OSError) as error:
                failed += 1
                print(f"{path}: {error.strerror if isinstance(error, OSError) else error}", file=sys.stderr)
                continue
            out = _write_receipt(path, reply, receipts or path.parent, taken)
            receipt, origin = reply.receipt, f"from {reply.worker}. Her receipt is {out}"
            _report(len(receipt.stored), len(receipt.recordings), receipt.refused, origin)
    if failed:
        raise BadInput(f"Of {counted(len(files), 'file')}, {failed} could not be imported.")


@app.command()
def salvage(
    folder: Folder,
    file: Annotated[Path, typer.Argument(help="A file that you know to be hers.")],
    worker: Annotated[str, typer.Option(help="Whose visits they are.")],
) -> None:
    """Take the visits from the last file of a phone that has since been revoked or replaced."""
    from oxitriage.hub.patients.intake import salvage_file

    with opened(folder) as (hub, by):
        delivery = salvage_file(hub, _read(file), worker, by=by)
    _report(delivery.count, len(delivery.recordings), delivery.refused, f"as {worker}'s")


@app.command()
def recover(
    folder: Folder,
    source: Annotated[
        str, typer.Argument(metavar="WORKER|FILE", help="Her name, or her lock screen's file.")
    ],
) -> None:
    """Print the code that unlocks a phone whose passcode is forgotten."""
    from oxitriage.hub.access import phones

    with opened(folder) as (hub, by):
        with hub.database.reading() as connection:
            sealed = _read(Path(source)) if Path(source).is_file() else phones.by_worker(connection, source)
        print(phones.recovery_code(hub, sealed, by=by))
        for until_s, code in [] if isinstance(sealed, bytes) else phones.earlier_recovery_codes(hub, sealed):
            print(
                f"For a backup from before {datetime.fromtimestamp(until_s):%Y-%m-%d %H:%M}: {code}",
                file=sys.stderr,
            )


@app.command()
def erase(
    folder: Folder,
    child: Annotated[str, typer.Argument(help="The child's ID, as in the cohort's `child` column.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Erase a child for good, here and on the phone. No later import brings the data back."""
    from sqlalchemy import select

    from oxitriage.history.facts import ID
    from oxitriage.hub.patients import erasure
    from oxitriage.hub.storage import schema

    if not re.fullmatch(ID, child := child.strip().lower()):
        raise BadInput("A child's ID looks like 0a1b2c3d-0a1b-4c2d-8e3f-0a1b2c3d4e5f.")
    with opened(folder) as (hub, by):
        with hub.database.reading() as connection:
            if owner := connection.scalar(
                select(schema.visits.c.child_id).where(schema.visits.c.id == child)
            ):
                raise BadInput(f"That is a visit's ID; its child is {owner}.")
        if not yes:
            typer.confirm("This cannot be undone. Erase?", abort=True, err=True)
        visit_ids = erasure.erase_child(hub.database, child, by=by)
    if visit_ids:
        print(f"Erased the child, and these visits, which earlier exports still hold: {', '.join(visit_ids)}")
    else:
        print("The hub has no visit of a child with that ID, and will refuse any that comes.")
