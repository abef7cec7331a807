"""What can go wrong on the host. "No reading" is a result, and never one of these."""


class OxitriageError(Exception):
    """The root of the host's errors. The message is one sentence for the user."""


class BadInput(OxitriageError):
    """The user can put this right: a wrong unit, an unreadable file, a missing port. Exit status 2."""


class Fault(OxitriageError):
    """The probe, the link or the machine failed. Exit status 1."""


class Interrupted(OxitriageError):
    """Ctrl-C, where there is something to say about what was saved. Exit status 130."""


def cause_of(error: OSError) -> str:
    """The system's reason, to go inside a sentence. Libraries in Rust give it as the message alone."""
    return (error.strerror or str(error).partition(" (os error")[0] or "it failed").lower()
