"""Hub maintenance commands: upgrade, backup and restore."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from oxitriage.commands.hub.options import PASSWORD, DatabaseUrl, Folder, NewFolder, opened, read_secret
from oxitriage.errors import BadInput
from oxitriage.files.output import Output
from oxitriage.plurals import counted

app = typer.Typer()

PASSPHRASE = "OXITRIAGE_BACKUP_PASSPHRASE"


@app.command()
def upgrade(folder: Folder) -> None:
    """Bring the database up to this version of oxitriage."""
    from oxitriage.hub import upgrading
    from oxitriage.hub.storage.programme import open_hub

    with open_hub(folder, upgrade=upgrading.upgrade):
        print("The database is up to date.")


@app.command()
def backup(
    folder: Folder, file: Annotated[Path, typer.Argument(help="A file that does not exist yet.")]
) -> None:
    """Save the whole hub, keys and all, in one encrypted file. The hub may be running."""
    from oxitriage.hub.backup import back_up

    out = Output(file, private=True)
    with opened(folder) as (hub, by):
        back_up(hub, out, read_secret(PASSPHRASE, "A passphrase for the backup"), by=by)
    print(f"Saved {file}. Nothing opens it without its passphrase.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="The backup.")],
    folder: NewFolder,
    after: Annotated[
        Path | None,
        typer.Option(
            metavar="OLD_DIR", help="The hub that this replaces, whose later records and erasures are kept."
        ),
    ] = None,
    hub_lost: Annotated[bool, typer.Option("--hub-lost", help="That hub is gone or will not open.")] = False,
    user: Annotated[str, typer.Option(help="With --hub-lost, the one login to make.")] = "admin",
    database: DatabaseUrl = None,
) -> None:
    """Make a hub from a backup, on either database."""
    from contextlib import nullcontext

    from oxitriage.hub.backup import LostHub, restore
    from oxitriage.hub.storage import audit
    from oxitriage.hub.storage.programme import open_hub, require_empty

    if bool(after) == hub_lost:
        raise BadInput(
            "A backup holds children who were erased since: give either --after and the hub that this "
            "replaces or, if it is gone, --hub-lost."
        )
    require_empty(folder)
    passphrase = read_secret(PASSPHRASE, "The backup's passphrase", twice=False)
    with open_hub(after) if after else nullcontext() as old:
        before = old or LostHub(user, read_secret(PASSWORD, f"A new password for {user}"))
        report = restore(file, folder, passphrase, after=before, database_url=database, by=audit.shell_user())
    print(f"Restored {folder}. Phones will send again what they hold.")
    if report:
        print(
            f"From {after} it also has the settings, and {counted(report.facts, 'entry', 'entries')} "
            f"made since the backup, with {counted(report.visits, 'visit')} among them. "
            "Its erasures, revocations, logins and packs hold."
        )
        for problem in report.problems:
            print(
                f"Not all could be read, so entries since the backup may be missing. {problem}",
                file=sys.stderr,
            )
    if hub_lost:
        print(
            f"Only {user} can log in. Phones repeat the erasures that they heard of: repeat any other, and "
            "any revocation, hand-over or pack since the backup, before you export.",
            file=sys.stderr,
        )
