"""English plurals, for the command line. The dashboard has gettext's."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """As in "1 visit" and "1,200 visits"."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"
