"""The phones' API. A phone exchanges the histories of its own worker's children, and no others."""

import hashlib
import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import AwareDatetime, BaseModel, Field

from oxitriage.errors import BadInput
from oxitriage.hub.access import lockout, phones
from oxitriage.hub.errors import NotEnrolled, RateLimited
from oxitriage.hub.formats.messages import CREDENTIAL, MAX_MESSAGE_FACTS, Message, MessageHeader, Receipt
from oxitriage.hub.formats.records import Id, Record, Sha256
from oxitriage.hub.patients import intake, recordings
from oxitriage.hub.publishing import packs
from oxitriage.hub.web.context import WholeHub, address_of

REQUESTS_PER_MINUTE = 3000  # A month's recordings, at 40 children a day, are 1,200.
MAX_FAILED_ENROLMENTS = 60
UPLOADS_AT_ONCE = 4  # In each process. More only fill memory, and take the threads that pages need.


class Fact(BaseModel, extra="allow"):
    """One entry in a child's history. Each kind has further keys: see docs/engineer/history.md."""

    id: Id
    kind: str = Field(examples=["details", "visit", "call", "news", "lab", "move", "merge", "retraction"])
    child: Id
    visit: Id | None = None
    author: dict[str, str]
    at: AwareDatetime
    order: int
    replaces: list[Id] | None = None
    record: Record | None = Field(None, description="In a fact of the kind `visit`.")


class Sync(MessageHeader):
    """A phone's state and its unsent facts."""

    facts: list[Fact] | None = Field(None, max_length=MAX_MESSAGE_FACTS)


class Signed(BaseModel):
    format: str = Field(examples=["oxitriage-signed"])
    format_version: int
    payload: str = Field(description="The pack, as JSON text.")
    signature: str = Field(
        description="ECDSA P-256 with SHA-256 over the payload's UTF-8: r and s in base64url."
    )


class Problem(BaseModel):
    detail: str


class RateLimiter:
    """A fixed-window rate limit on each phone's requests, counted separately in each server process."""

    def __init__(self) -> None:
        self._minute, self._counts = 0, Counter[int]()

    def count(self, phone_id: int) -> None:
        minute, second = divmod(int(time.time()), 60)
        if minute != self._minute:
            self._minute, self._counts = minute, Counter()
        self._counts[phone_id] += 1
        if self._counts[phone_id] > REQUESTS_PER_MINUTE:
            raise RateLimited(
                f"A phone may make {REQUESTS_PER_MINUTE:,} requests a minute.", wait_s=60 - second
            )


def _problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    meanings = {
        401: "The credential is unknown or revoked",
        404: "Not there",
        413: "Over a limit",
        422: "Malformed",
        429: "Too often: wait for Retry-After",
        503: "Not stored: try again",
    }
    return {status: {"model": Problem, "description": meanings[status]} for status in statuses}


def _body(media_type: str, schema: dict[str, str]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


router = APIRouter(prefix="/api/v1", tags=["phones"], responses=_problems(401, 429, 503))
_bearer = HTTPBearer(auto_error=False, description="32 random bytes that the phone made, in base64url.")


async def _credential(given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> str:
    if given is None or not re.fullmatch(CREDENTIAL, given.credentials):
        raise NotEnrolled("This needs a phone's credential, as a bearer token.")
    return given.credentials


Credential = Annotated[str, Depends(_credential)]


def _is_enrolled(request: Request, hub: WholeHub, credential: Credential) -> bool:
    with hub.database.reading() as connection:
        phone_id = phones.id_for_credential(connection, credential)
    if phone_id is not None:
        request.app.state.rate_limiter.count(phone_id)
    return phone_id is not None


async def _enrolled(is_enrolled: Annotated[bool, Depends(_is_enrolled)]) -> None:
    if not is_enrolled:
        raise NotEnrolled(phones.NOT_ENROLLED)


def _enrolment_limit(request: Request) -> lockout.FailureLimits:
    return {f"enrolment {address_of(request)}": MAX_FAILED_ENROLMENTS}


def _check_lockout(request: Request, hub: WholeHub, credential: Credential) -> bool:
    """Apply the enrolment lockout to unknown credentials only.

    Enrolled phones at that address are unaffected.
    """
    if not (is_enrolled := _is_enrolled(request, hub, credential)):
        lockout.require_not_locked_out(hub.database, _enrolment_limit(request))
    return is_enrolled


async def _content(request: Request) -> AsyncIterator[bytes]:
    """Once it has all arrived, an upload waits its turn. So a slow phone holds up no other."""
    content = await request.body()
    async with request.app.state.uploads:
        yield content


Content = Annotated[bytes, Depends(_content, scope="function")]


@router.post(
    "/sync",
    response_model=Receipt,
    responses=_problems(413, 422),
    openapi_extra=_body("application/json", {"$ref": "#/components/schemas/Sync"}),
)
def sync(
    request: Request,
    hub: WholeHub,
    credential: Credential,
    is_enrolled: Annotated[bool, Depends(_check_lockout)],
    content: Content,
) -> Response:
    """Send facts and erasures, get those since the cursor, and enrol if there is a code. Safe to repeat.

    A bad fact is listed under `refused`, and the others are stored.
    """
    try:
        with hub.database.between_writes:
            message = Message.read(content)
        if not (is_enrolled or message.header.code):
            raise NotEnrolled(phones.NOT_ENROLLED)
        return Response(
            intake.receive(hub, credential, message).model_dump_json(), media_type="application/json"
        )
    except BadInput:
        if not is_enrolled:
            lockout.count_failure(hub.database, _enrolment_limit(request))
        raise


@router.put(
    "/visits/{visit_id}/recordings/{sha256}",
    status_code=204,
    dependencies=[Depends(_enrolled)],
    responses=_problems(404, 413, 422),
    openapi_extra=_body("application/octet-stream", {"type": "string", "format": "binary"}),
)
def send_recording(
    hub: WholeHub, credential: Credential, visit_id: Id, sha256: Sha256, content: Content
) -> None:
    """Send the raw signal that a stored visit names. Safe to repeat."""
    if hashlib.sha256(content).hexdigest() != sha256:
        raise BadInput("The recording does not have the SHA-256 in its address.")
    [error] = recordings.save(hub.database, credential, [recordings.Recording(visit_id, content)])
    if error:
        raise error


@router.get("/pack", dependencies=[Depends(_enrolled)], responses=_problems(404), response_model=Signed)
def get_pack(hub: WholeHub, credential: Credential) -> Response:
    """The model pack in force at this phone's site, signed by the programme."""
    with hub.database.reading() as connection:
        site = phones.by_credential(connection, credential).site
        return Response(packs.envelope(connection, site=site), media_type="application/json")
