"""What can go wrong on the host. "No reading" is a result, and never one of these."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class OxitriageError(Exception):
    """The root of the host's errors. The message is one sentence for the user."""


class BadInput(OxitriageError):
    """An error that the user can fix: a wrong unit, an unreadable file, a missing port. Exit status 2."""


class Fault(OxitriageError):
    """The probe, the link or the machine failed. Exit status 1."""


class Cancelled(OxitriageError):
    """Ctrl-C, with a message that says what was saved. Exit status 130."""


def cause_of(error: OSError) -> str:
    """The operating system's reason for the error, in lower case, to embed in a message."""
    # Rust libraries and shutil.copytree leave `strerror` unset, and quote the reason in their message.
    quoted = re.search(r"[A-Z][a-z/ ]+(?= \(os error \d)|(?<=\d\] )[A-Z][a-z/ ]+", str(error))
    return (error.strerror or (quoted[0] if quoted else str(error)) or "it failed").lower().rstrip(".")


@contextmanager
def reporting_state(state: Callable[[], str]) -> Iterator[None]:
    """If a fault or Ctrl-C stops the block, append `state()` to its message, to say what was saved."""
    try:
        yield
    except KeyboardInterrupt:
        raise Cancelled(f"Interrupted; {state()}.") from None
    except (Fault, Cancelled) as error:
        raise type(error)(f"{str(error).rstrip('.')}; {state()}.") from None
