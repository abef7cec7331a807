"""`oxitriage hub user` and `hub log`: who can log in, and what they did."""

import sys
from datetime import UTC, datetime
from typing import Annotated, Literal

import typer

from oxitriage.commands.hub.options import PASSWORD, Folder, opened, read_secret
from oxitriage.errors import BadInput

app = typer.Typer()


@app.command()
def user(
    folder: Folder,
    name: Annotated[str | None, typer.Argument(help="The login's name. With none, they are listed.")] = None,
    role: Annotated[
        Literal["caller", "supervisor"] | None,
        typer.Option(help="A new login is a caller's, who can only find children and follow them up."),
    ] = None,
    site: Annotated[list[str] | None, typer.Option(help="Limit it to this site. Repeat for more.")] = None,
    all_sites: Annotated[bool, typer.Option("--all-sites", help="Lift that limit.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove it, and end its sessions.")] = False,
) -> None:
    """Add a login, change its role or its sites, or set its password anew. Prints the logins."""
    from oxitriage.hub.access import accounts
    from oxitriage.hub.names import folded

    if site and all_sites:
        raise BadInput("Give --site or --all-sites, not both.")
    with opened(folder) as (hub, by):
        with hub.database.reading() as connection:
            is_known = folded(name or "") in {login.name for login in accounts.logins(connection)}
        needs_password = name and not remove and not (is_known and (role or site or all_sites))
        password = read_secret(PASSWORD, f"A password for {name}") if needs_password else None
        with hub.database.writing() as connection:
            if name and password is not None:
                accounts.set_password(connection, name, password, by=by)
            if name and (site or all_sites):
                accounts.set_sites(connection, name, site or None, by=by)
            if name and (role or remove):
                accounts.set_role(connection, name, None if remove else role, by=by)
            logins = accounts.logins(connection)
    for login in logins:
        limit = "" if login.sites is None else f" at {', '.join(sorted(login.sites))}"
        print(f"{login.name}: {login.role}{limit}")


@app.command()
def log(
    folder: Folder, last: Annotated[int, typer.Option(min=1, max=10**7, help="How many entries.")] = 1000
) -> None:
    """Print who viewed, exported or changed what, as CSV, newest first."""
    from itertools import chain

    from oxitriage.files.formulas import as_text
    from oxitriage.hub.exports.spreadsheets import csv_text
    from oxitriage.hub.storage import audit

    with opened(folder) as (hub, _), hub.database.reading() as connection:
        rows = (
            [datetime.fromtimestamp(e.at_s, UTC).isoformat(), *map(as_text, (e.user_name, e.deed, e.subject))]
            for e in audit.entries(connection, count=last)
        )
        for text in csv_text(chain([["time", "user", "deed", "subject"]], rows)):
            # Write bytes: in text mode Windows would double the line endings.
            sys.stdout.buffer.write(text.encode())
