"""The sync message that a phone sends and the receipt that it gets, by HTTP or by file."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints

from oxitriage.errors import BadInput
from oxitriage.hub.errors import TooLarge
from oxitriage.hub.formats.documents import StrictModel, canonical, parse, require_format, validated
from oxitriage.hub.formats.records import Count, Id, Name, Time

MAX_MESSAGE_BYTES = 8_000_000
MAX_MESSAGE_VISITS = 200
MAX_FILE_BYTES = 64_000_000
MAX_FILE_VISITS = 10_000
_VALUES_PER_VISIT = 600  # on average; a real one has about 250

CREDENTIAL = r"^[A-Za-z0-9_-]{43,100}$"  # 32 random bytes or more


class PhoneState(StrictModel):
    clock: Time
    app_version: Name
    pack_version: Count = Field(description="Of the programme's pack in use; 0 for the shipped one.")
    unsent: Count | None = Field(default=None, description="Visits left on the phone after this message.")
    recovery: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]*$", max_length=4000)] | None = Field(
        default=None,
        description="The phone's recovery code, encrypted to the programme with age, in base64url.",
    )


class MessageHeader(StrictModel):
    """A message without its visits and recordings, which are validated one by one."""

    format: Literal["oxitriage-sync"]
    format_version: Literal[1]
    code: Name | None = Field(
        default=None, description="The enrolment code, until a message has been answered."
    )
    credential: Annotated[str, StringConstraints(pattern=CREDENTIAL)] | None = Field(
        default=None, description="In a file only. By HTTP it is the bearer token."
    )
    phone: PhoneState
    erase: Annotated[list[Id], Field(max_length=MAX_FILE_VISITS)] | None = None


@dataclass(frozen=True)
class Message:
    header: MessageHeader
    visits: list[Any]
    recordings: list[Any]

    @classmethod
    def read(cls, text: bytes, *, max_visits: int = MAX_MESSAGE_VISITS) -> Self:
        what = "The message"
        # Estimate the number of values before parsing: 3 bytes of JSON can take 70 bytes of memory.
        if sum(map(text.count, b",[{")) > (limit := max_visits * _VALUES_PER_VISIT):
            raise TooLarge(f"The message holds more than the limit of {limit:,} values.")
        document = parse(text, what=what)
        require_format(document, "oxitriage-sync", what=what)
        parts = {name: document.get(name) or [] for name in ("visits", "recordings")}
        for name, items in parts.items():
            if not isinstance(items, list):
                raise BadInput(f"The message's {name} must be a list.")
            if len(items) > max_visits:
                raise TooLarge(f"The message holds more than the limit of {max_visits:,} {name}.")
        header = {name: document[name] for name in MessageHeader.model_fields if name in document}
        return cls(validated(MessageHeader, canonical(header, what=what), what=what), **parts)


class Stored(StrictModel):
    id: str
    revision: int
    saved_at: str


class StoredRecording(StrictModel):
    visit: str
    sha256: str


class Refused(StrictModel):
    id: str | None
    revision: int | None
    reason: str

    @classmethod
    def of(cls, visit_id: object, revision: object, reason: object) -> Self:
        """Echo the record's ID and revision only if they are safe to print."""
        is_id = isinstance(visit_id, str) and len(visit_id) <= 64 and visit_id.isprintable()
        return cls(
            id=str(visit_id) if is_id else None,
            revision=revision if type(revision) is int and abs(revision) < 10**9 else None,
            reason=str(reason),
        )


class Receipt(StrictModel):
    """Issued only after everything listed as stored has been committed."""

    format: Literal["oxitriage-receipt"] = "oxitriage-receipt"
    format_version: Literal[1] = 1
    time: datetime
    epoch: str = Field(description="Changes when the hub is restored from a backup: send everything again.")
    pack_version: int = Field(description="Of the newest pack; 0 if there is none.")
    stored: list[Stored]
    recordings: list[StoredRecording] = Field(description="Those held for these visits, from now or before.")
    refused: list[Refused]
    erased: list[str] = Field(description="All of this phone's children who have been erased.")
