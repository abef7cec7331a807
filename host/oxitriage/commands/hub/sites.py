"""`oxitriage hub site` and `hub worker`: the sites, and who works where."""

from typing import Annotated

import typer

from oxitriage.commands.hub.options import Folder, opened
from oxitriage.errors import BadInput

app = typer.Typer()


@app.command()
def site(
    folder: Folder,
    name: Annotated[str | None, typer.Argument(help="The site's name. With none, they are listed.")] = None,
    rename: Annotated[str | None, typer.Option(metavar="NAME", help="Give it another name.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove it, if it was never used.")] = False,
) -> None:
    """Add, rename or remove a site. Prints each with its pack and its own changes."""
    from oxitriage.hub.access import sites
    from oxitriage.hub.publishing import packs, site_changes

    if not name and (remove or rename is not None):
        raise BadInput("Name the site.")
    with opened(folder) as (hub, by), hub.database.writing() as connection:
        if name and remove:
            sites.remove(connection, sites.by_name(connection, name), by=by)
        elif name and rename is not None:
            sites.rename(connection, sites.by_name(connection, name), rename, by=by)
        elif name:
            sites.named(connection, name, by=by)
        versions = {row.name: packs.newest_version(connection, row.name) for row in sites.listed(connection)}
        changes = {version: packs.own_changes(connection, version) for version in versions.values()}
    for site_name, version in versions.items():
        pack = f"pack {version}" if version else "the shipped pack"
        print(f"{site_name}: {'; '.join([pack, *site_changes.describe(changes[version])])}")


@app.command()
def worker(
    folder: Folder,
    name: Annotated[str | None, typer.Argument(help="The worker's name. With none, they are listed.")] = None,
    rename: Annotated[str | None, typer.Option(metavar="NAME", help="Correct her name.")] = None,
    site: Annotated[str | None, typer.Option(help="Move her, and her children, to this site.")] = None,
    with_visits: Annotated[
        bool, typer.Option("--with-visits", help="Her earlier visits were made at that site too.")
    ] = False,
    hand_to: Annotated[
        str | None, typer.Option(metavar="WORKER", help="Give all her children to this colleague.")
    ] = None,
) -> None:
    """Correct a worker's name, move her, or hand her children over. Prints the workers and their sites."""
    from oxitriage.hub import workers
    from oxitriage.hub.access import phones, sites

    if with_visits and site is None:
        raise BadInput("--with-visits needs --site.")
    if not name and (rename, site, hand_to) != (None, None, None):
        raise BadInput("Name the worker.")
    with opened(folder) as (hub, by), hub.database.writing() as connection:
        if name:
            phone = phones.by_worker(connection, name)
            if hand_to is not None:
                workers.hand_over_all(connection, phone, phones.by_worker(connection, hand_to), by=by)
            if site is not None:
                to = site and sites.by_name(connection, site).name
                workers.move(hub, connection, phone, to, with_visits=with_visits, by=by)
            if rename is not None:
                workers.rename(connection, phone, rename, by=by)
        staff = phones.listed(connection)
    for phone in staff:
        print(f"{phone.worker}: {phone.site or 'no site'}")
