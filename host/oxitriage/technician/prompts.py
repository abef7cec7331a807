"""What the tools tell and ask the technician. All of it goes to standard error."""

import sys

import typer


def tell(text: str) -> None:
    print(text, file=sys.stderr)


def confirm(question: str) -> bool:
    """There is no default, so that Enter alone answers nothing."""
    return typer.confirm(question, default=None, err=True)


def wait_for(request: str) -> None:
    typer.prompt(f"{request}, then press Enter", default="", show_default=False, err=True)
