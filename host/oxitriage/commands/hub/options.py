"""What the hub's commands share."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxitriage.errors import BadInput

if TYPE_CHECKING:
    from oxitriage.hub.storage.programme import Hub

PASSWORD = "OXITRIAGE_HUB_PASSWORD"

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The hub's folder.")]
NewFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        envvar="OXITRIAGE_DATABASE", help="An empty PostgreSQL database, as postgresql://user@host/name."
    ),
]


@contextmanager
def opened(folder: Path) -> Iterator[tuple["Hub", str]]:
    """Yield the open hub and the user name for the audit log."""
    from oxitriage.hub.storage.audit import shell_user
    from oxitriage.hub.storage.programme import open_hub

    with open_hub(folder) as hub:
        yield hub, shell_user()


def read_secret(variable: str, prompt: str, *, twice: bool = True) -> str:
    """Read a secret from the environment or a prompt. An option would be visible in the process list."""
    if variable in os.environ:
        return os.environ[variable]
    if not sys.stdin.isatty():
        raise BadInput(f"There is no terminal to ask for it in: set {variable}.")
    return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=twice, err=True))
