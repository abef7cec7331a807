"""Makes every form idempotent: a form submitted twice is processed once, and both get the same reply.

A browser shows only the reply to the second request of a double click, so rejecting that request would not
work. Submissions are stored in the database, since the two requests may reach different processes.
"""

import base64
import hashlib
import json
import logging
import re
import time
from dataclasses import dataclass, field

import anyio
from cryptography.fernet import Fernet
from fastapi import HTTPException, Request, Response
from sqlalchemy import delete, select, update
from sqlalchemy.dialects import postgresql, sqlite
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oxitriage.errors import Fault
from oxitriage.hub.access.accounts import SESSION_S
from oxitriage.hub.languages import _
from oxitriage.hub.names import digest
from oxitriage.hub.storage.database import Database
from oxitriage.hub.storage.schema import submissions
from oxitriage.hub.web.rendering import COOKIE

_TIMEOUT_S, _POLL_S = 120, 0.05
# These change nothing, so they are simply run again. That also keeps children's names out of stored replies.
_READ_ONLY = re.compile(r"/visits|/children/find|/files/export|/packs(/recalibrate|/\d+/again)?")


class AlreadyAnswered(Exception):
    def __init__(self, response: Response) -> None:
        self.response = response


@dataclass(frozen=True)
class _Submission:
    database: Database
    key: bytes = field(repr=False)
    """A reply can hold a code or a session, so it is encrypted with a key derived from the request."""

    @classmethod
    def of(cls, request: Request, form: FormData) -> "_Submission":
        """The form's token differs on each page, so the same form on a fresh page is a new submission."""
        parts = [request.cookies[COOKIE], request.url.path, request.url.query]
        for name, value in form.multi_items():
            if isinstance(value, str):
                parts += [name, value]
            else:
                parts += [name, hashlib.sha256(value.file.read()).hexdigest()]
                value.file.seek(0)
        key = base64.urlsafe_b64encode(hashlib.sha256(json.dumps(parts).encode()).digest())
        return cls(request.app.state.hub.database, key)

    @property
    def digest(self) -> str:
        return digest(self.key.decode())

    def claim(self) -> bool:
        """Try to register this submission; False for a duplicate.

        Records older than a session are deleted.
        """
        now_s, insert = int(time.time()), sqlite.insert if self.database.is_sqlite else postgresql.insert
        first = insert(submissions).values(digest=self.digest, at_s=now_s).on_conflict_do_nothing()
        with self.database.writing() as connection:
            connection.execute(delete(submissions).where(submissions.c.at_s < now_s - SESSION_S))
            return connection.scalar(first.returning(submissions.c.digest)) is not None

    def reply(self) -> Response | None:
        with self.database.reading() as connection:
            encrypted = connection.scalar(
                select(submissions.c.reply).where(submissions.c.digest == self.digest)
            )
        if encrypted is None:
            return None
        status, headers, body = json.loads(Fernet(self.key).decrypt(encrypted))
        return Response(body, status, headers)

    def finish(self, start: Message, body: bytes) -> None:
        """Store the reply.

        Errors are dropped so that a retry works, except a wrong password, which counts once.
        """
        matches, status = submissions.c.digest == self.digest, start["status"]
        with self.database.writing() as connection:
            if status < 400 or status == 401:
                reply = json.dumps([status, dict(Headers(raw=start["headers"])), body.decode()])
                encrypted = Fernet(self.key).encrypt(reply.encode())
                connection.execute(update(submissions).where(matches).values(reply=encrypted))
            else:
                connection.execute(delete(submissions).where(matches))


async def require_first(request: Request, form: FormData) -> None:
    """Return if the form is new. Otherwise wait for the first request's reply, and raise that."""
    if _READ_ONLY.fullmatch(request.url.path):
        return
    submission = await run_in_threadpool(_Submission.of, request, form)
    deadline_s = time.monotonic() + _TIMEOUT_S
    while not await run_in_threadpool(submission.claim):
        if reply := await run_in_threadpool(submission.reply):
            raise AlreadyAnswered(reply)
        if time.monotonic() > deadline_s:
            raise HTTPException(
                409,
                _("This form was sent before, and may have been acted on: look before you send it again."),
            )
        await anyio.sleep(_POLL_S)
    request.state.submission = submission


class StoreRepliesMiddleware:
    """Stores the reply to each request that passed `require_first`, before sending it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        buffered: list[Message] = []

        async def send_after_storing(message: Message) -> None:
            submission = scope.get("state", {}).get("submission")
            if submission is None:
                return await send(message)
            buffered.append(message)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                try:
                    body = b"".join(part["body"] for part in buffered[1:])
                    await run_in_threadpool(submission.finish, buffered[0], body)
                except Fault as error:  # The form has been processed, so send its reply anyway.
                    logging.getLogger("uvicorn.error").error("A form's reply was not kept. %s", error)
                for part in buffered:
                    await send(part)
            return None

        await self._app(scope, receive, send_after_storing)
