"""Subclasses of BadInput that map to HTTP statuses. On the command line they all exit with status 2."""

from pydantic import ValidationError

from oxitriage.errors import BadInput


class NotEnrolled(BadInput):
    """The credential is unknown or revoked, and no good enrolment code came with it."""


class NotFound(BadInput):
    """It does not exist, or belongs to another phone. The two cases must be indistinguishable."""


class Forbidden(BadInput):
    """The login is limited to its sites, and this reaches beyond them."""


class TooLarge(BadInput):
    pass


class RateLimited(BadInput):
    def __init__(self, message: str, *, wait_s: int) -> None:
        super().__init__(message)
        self.wait_s = wait_s


def first_validation_error(error: ValidationError) -> str:
    """Describe the first validation error, without the input value, which may be patient data."""
    first = error.errors(include_input=False, include_url=False)[0]
    location = ".".join(str(step)[:40] for step in first["loc"])
    reason = first["msg"].removeprefix("Value error, ").rstrip(".")
    description = f"{location}: " * bool(location) + reason[0].lower() + reason[1:]
    return "".join(letter if letter.isprintable() else "?" for letter in description)
