"""Middleware that limits the size of request bodies and adds security headers to responses."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oxitriage.hub.formats.messages import MAX_FILE_BYTES, MAX_MESSAGE_BYTES
from oxitriage.hub.languages import _
from oxitriage.hub.patients.recordings import MAX_RECORDING_BYTES
from oxitriage_models.documents import MAX_BYTES as MAX_PACK_BYTES

_FORM_BYTES = 20_000
_BODY_LIMITS = {
    "/api/v1/sync": MAX_MESSAGE_BYTES,
    "/api/v1/visits/": MAX_RECORDING_BYTES,
    "/files/import": MAX_FILE_BYTES + _FORM_BYTES,
    "/packs": 2 * MAX_PACK_BYTES,
}
_STRICT_POLICY = (
    "default-src 'none'; img-src 'self' data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
# Content Security Policies. The dashboard allows no scripts; the app sets its policy in its page.
_POLICIES = {
    "/app/": "frame-ancestors 'none'",
    "/docs": f"{_STRICT_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; "
    "connect-src 'self'",
    "/": f"{_STRICT_POLICY}; style-src 'self'",
}


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, *, https: bool) -> None:
        self._app = app
        self._headers = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}
        self._headers |= {"Strict-Transport-Security": "max-age=31536000"} if https else {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"]
        limit = next((size for start, size in _BODY_LIMITS.items() if path.startswith(start)), _FORM_BYTES)
        declared, received = int(Headers(scope=scope).get("content-length", 0)), 0

        def require_within(size: int) -> None:
            if size > limit:
                limit_text = f"{limit // 10**6} MB" if limit >= 10**6 else f"{limit // 1000} kB"
                raise HTTPException(
                    413, _("The upload is larger than the limit of %(size)s.", size=limit_text)
                )

        async def limited() -> Message:
            nonlocal received
            require_within(declared)
            message = await receive()
            received += len(message.get("body", b""))
            require_within(received)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(self._headers)
                headers["Content-Security-Policy"] = next(
                    (policy for start, policy in _POLICIES.items() if path.startswith(start)), _STRICT_POLICY
                )
                headers.setdefault("Cache-Control", "no-cache" if "etag" in headers else "no-store")
            await send(message)

        return await self._app(scope, limited, with_headers)
