"""The commands that create a hub and serve it."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from oxitriage.commands.hub.options import PASSWORD, DatabaseUrl, Folder, NewFolder, opened, read_secret
from oxitriage.errors import BadInput, OxitriageError

app = typer.Typer()

_PORT = 8600

Port = Annotated[int, typer.Option(min=1, max=65535)]


@app.command()
def init(
    folder: NewFolder,
    name: Annotated[
        str | None, typer.Option(help="The programme's name. The default is the folder's.")
    ] = None,
    user: Annotated[
        str, typer.Option(help=f"The first login. Its password is asked for, or {PASSWORD}.")
    ] = "admin",
    url: Annotated[
        str | None, typer.Option(help="Where phones reach the hub, such as https://hub.example.org.")
    ] = None,
    app_url: Annotated[
        str | None,
        typer.Option(help="Where phones get the app, if not from the hub. Alone, it means files only."),
    ] = None,
    database: DatabaseUrl = None,
) -> None:
    """Make a programme: its keys, its first login and its database."""
    from oxitriage.hub.creation import create_hub
    from oxitriage.hub.storage.programme import Settings, require_empty

    is_trial = not (url or app_url)
    url = f"http://localhost:{_PORT}" if is_trial else url
    settings = Settings.new(name or folder.resolve().name, url=url, app_url=app_url, database=database)
    require_empty(folder)
    create_hub(folder, settings, user=user, password=read_secret(PASSWORD, f"A password for {user}"))
    print(f"Made {settings.name} in {folder}. Its keys cannot be replaced: make a backup now.")
    if is_trial:
        print(
            f'Only this computer can reach {url}: before real phones enrol, set "url" in hub.json.',
            file=sys.stderr,
        )


def _built_site() -> Path | None:
    from oxitriage.phone.site import cached_site

    print("Preparing the phone app; the first time takes a minute or two.", file=sys.stderr)
    try:
        return cached_site()
    except OxitriageError as error:  # Phones that have the app must still be able to sync.
        print(f"Serving without the phone app, which could not be built: {error}", file=sys.stderr)
        return None


@app.command()
def serve(
    folder: Folder,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = _PORT,
    workers: Annotated[
        int, typer.Option(min=1, max=64, help="Processes; more than one needs PostgreSQL.")
    ] = 1,
    site: Annotated[Path | None, typer.Option("--app", help="Serve this build of the phone app.")] = None,
    no_app: Annotated[bool, typer.Option("--no-app", help="Do not build or serve the phone app.")] = False,
    certificate: Annotated[Path | None, typer.Option(help="A PEM certificate chain, to serve HTTPS.")] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's PEM key.")] = None,
    proxy: Annotated[str, typer.Option(help="The proxy that may say who its clients are.")] = "127.0.0.1",
) -> None:
    """Run the dashboard, the phones' API and the phone app."""
    from oxitriage.hub.web import server

    with opened(folder) as (hub, _):
        if workers > 1 and hub.database.is_sqlite:
            raise BadInput("SQLite takes one writer at a time: use one worker, or PostgreSQL.")
        if site and not (site / "index.html").is_file():
            raise BadInput(f"{site} is not a build of the phone app: `oxitriage app build` makes one.")
        server.require_free(host, port)
        server.require_certificate_pair(certificate, key)
        site = site or (None if no_app or hub.settings.app_url else _built_site())
        server.serve(
            hub,
            host=host,
            port=port,
            workers=workers,
            site=site,
            certificate=certificate,
            key=key,
            proxy=proxy,
        )


@app.command()
def demo(
    visits: Annotated[int, typer.Option(min=10, max=100_000, help="About how many to simulate.")] = 2000,
    port: Port = _PORT,
    keep: Annotated[
        Path | None, typer.Option(help="Make it in this new folder, and do not serve it.")
    ] = None,
    with_app: Annotated[bool, typer.Option("--with-app", help="Build and serve the phone app too.")] = False,
) -> None:
    """Serve a throwaway hub, full of simulated visits."""
    import secrets
    import signal
    import tempfile

    from oxitriage.files.scratch import scratch_folder
    from oxitriage.hub.creation import create_hub
    from oxitriage.hub.demo import fill
    from oxitriage.hub.storage.programme import Settings
    from oxitriage.hub.web import server

    if not keep:
        server.require_free("127.0.0.1", port)
        # Exit cleanly on SIGTERM, so that the temporary folder is removed.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with scratch_folder(Path(tempfile.gettempdir())) as scratch:
        folder, password = keep or scratch, secrets.token_hex(6)
        settings = Settings.new("Demo programme", url=f"http://localhost:{port}", demo=True)
        create_hub(folder, settings, user="demo", password=password)
        with opened(folder) as (hub, _):
            fill(hub, visits)
            print(f"Log in as demo, with the password {password}", flush=True)
            if not keep:
                server.serve(hub, host="127.0.0.1", port=port, site=_built_site() if with_app else None)
