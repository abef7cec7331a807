"""The sync message that a phone sends and the receipt that it gets, by HTTP or by file.

Version 2 exchanges facts. Version 1, which sent revisions of visits one way, is still taken in.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints

from oxitriage.errors import BadInput
from oxitriage.history import Erasure
from oxitriage.hub.errors import TooLarge
from oxitriage.hub.formats.documents import StrictModel, canonical, parse, require_format, validated
from oxitriage.hub.formats.records import Count, Id, Name, Time

MAX_MESSAGE_BYTES = 8_000_000
MAX_MESSAGE_FACTS = 1000
MAX_MESSAGE_VISITS = 200
MAX_REPLY_BYTES = 250_000  # Of facts. That is under a minute on 2G.
MAX_FILE_BYTES = 64_000_000
MAX_FILE_FACTS = 50_000
MAX_FILE_VISITS = 10_000
MAX_FILE_REPLY_BYTES = 8_000_000  # A phone opens files of up to 16 MB, which may hold a pack too.
_MAX_MESSAGE_VALUES, _MAX_FILE_VALUES = 400_000, 6_000_000  # A visit has about 250.

CREDENTIAL = r"^[A-Za-z0-9_-]{43,100}$"  # 32 random bytes or more
Credential = Annotated[str, StringConstraints(pattern=CREDENTIAL)]
Ids = Annotated[list[Id], Field(max_length=MAX_FILE_VISITS)]


class PhoneState(StrictModel):
    clock: Time
    app_version: Name
    pack_version: Count = Field(description="Of the programme's pack in use; 0 for the shipped one.")
    unsent: Count | None = Field(default=None, description="Visits left on the phone after this message.")
    recovery: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]*$", max_length=4000)] | None = Field(
        default=None,
        description="The phone's recovery code, encrypted to the programme with age, in base64url.",
    )
    recipient: Name | None = Field(default=None, description="The phone's age key, for a file's receipt.")


class Erased(StrictModel):
    children: Ids
    visits: Ids


class MessageHeader(StrictModel):
    """A message without its facts and recordings, which are validated one by one."""

    format: Literal["oxitriage-sync"]
    format_version: Literal[1, 2]
    code: Name | None = Field(
        default=None, description="The enrolment code, until a message has been answered."
    )
    new_credential: Credential | None = Field(
        default=None, description="With a code, from a phone that is joining again."
    )
    credential: Credential | None = Field(
        default=None, description="In a file only. By HTTP it is the bearer token."
    )
    phone: PhoneState
    cursor: Name | None = Field(default=None, description="From the last receipt; null for everything.")
    erase: Erased | None = None


@dataclass(frozen=True)
class Message:
    header: MessageHeader
    facts: list[Any] = field(default_factory=list)
    visits: list[Any] = field(default_factory=list)
    recordings: list[Any] = field(default_factory=list)

    @property
    def erase(self) -> Erasure:
        asked = self.header.erase
        return {"children": asked.children if asked else [], "visits": asked.visits if asked else []}

    @classmethod
    def read(cls, text: bytes, *, is_file: bool = False) -> Self:
        what = "The message"
        # Estimate the number of values before parsing: 3 bytes of JSON can take 70 bytes of memory.
        if sum(map(text.count, b",[{")) > (limit := _MAX_FILE_VALUES if is_file else _MAX_MESSAGE_VALUES):
            raise TooLarge(f"The message holds more than the limit of {limit:,} values.")
        document = parse(text, what=what)
        require_format(document, "oxitriage-sync", what=what, newest=2)
        is_v1, max_visits = (
            document.get("format_version") != 2,
            MAX_FILE_VISITS if is_file else MAX_MESSAGE_VISITS,
        )
        limits = (
            {"visits": max_visits} if is_v1 else {"facts": MAX_FILE_FACTS if is_file else MAX_MESSAGE_FACTS}
        )
        parts = {}
        for name, limit in (limits | {"recordings": max_visits}).items():
            parts[name] = document.get(name) or []
            if not isinstance(parts[name], list):
                raise BadInput(f"The message's {name} must be a list.")
            if len(parts[name]) > limit:
                raise TooLarge(f"The message holds more than the limit of {limit:,} {name}.")
        header = {name: document[name] for name in MessageHeader.model_fields if name in document}
        if is_v1 and header.get("erase") is not None:
            header["erase"] = {"children": header["erase"], "visits": []}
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
    revision: int | None = Field(description="In version 1 only.")
    reason: str

    @classmethod
    def of(cls, record_id: object, revision: object, reason: object) -> Self:
        """Echo the record's ID and revision only if they are safe to print."""
        is_id = isinstance(record_id, str) and len(record_id) <= 64 and record_id.isprintable()
        return cls(
            id=str(record_id) if is_id else None,
            revision=revision if type(revision) is int and abs(revision) < 10**9 else None,
            reason=str(reason),
        )


class _Answer(StrictModel):
    format: Literal["oxitriage-receipt"] = "oxitriage-receipt"
    time: datetime
    epoch: str = Field(description="Changes when the hub is restored from a backup: send everything again.")
    pack_version: int = Field(description="Of the newest pack; 0 if there is none.")
    recordings: list[StoredRecording] = Field(description="Those held for these visits, from now or before.")
    refused: list[Refused]


class ErasedSince(StrictModel):
    children: list[str]
    visits: list[str]


class Receipt(_Answer):
    """Issued only after everything listed as stored has been committed."""

    format_version: Literal[2] = 2
    worker: str
    joined: bool = Field(description="The message's code was taken, so its new credential now holds.")
    stored: list[str] = Field(description="The IDs of facts.")
    after: str | None = Field(description="The message's cursor.")
    cursor: str
    more: bool
    facts: list[dict[str, Any]] = Field(description="Of this worker's children, since the cursor.")
    erased: ErasedSince
    handed_over: list[str] = Field(description="Children who are now another worker's.")


class ReceiptV1(_Answer):
    """The answer to a message of version 1."""

    format_version: Literal[1] = 1
    stored: list[Stored]
    erased: list[str] = Field(description="All of this phone's children who have been erased.")
