"""Calls to another system's API. They are paced and retried, and the token goes to one address only."""

from dataclasses import dataclass, field
from time import sleep
from typing import Any, ClassVar, Self

import httpx

from oxitriage.errors import BadInput, Fault
from oxitriage.hub.storage.programme import require_secure

# REDCapR's default. REDCap's default rate limit bans an address at 600 requests a minute (HTTP 429).
PAUSE_S = 0.5
_RETRY_WAITS_S = (2, 10, 60)
_TIMEOUT_S = 120
_MAX_QUOTED = 300


def json_of(response: httpx.Response) -> Any:
    """None if the body is something else, such as a login page."""
    try:
        return response.json()
    except (ValueError, RecursionError):
        return None


@dataclass
class Server:
    """Use it in a `with` block. Every request must be safe to repeat."""

    name: ClassVar[str]
    url: str
    token: str = field(repr=False)

    def __post_init__(self) -> None:
        try:
            httpx.URL(require_secure(self.url))
        except (ValueError, httpx.InvalidURL) as error:
            raise BadInput(f"{self.name}'s address cannot be used: {error}.") from None

    def __enter__(self) -> Self:
        # A redirect could lead to another host, and a proxy could read plain HTTP.
        is_encrypted = httpx.URL(self.url).scheme == "https"
        self._client = httpx.Client(timeout=_TIMEOUT_S, follow_redirects=False, trust_env=is_encrypted)
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def request(self, method: str, url: str, **options: Any) -> httpx.Response:
        for wait_s in (PAUSE_S, *_RETRY_WAITS_S):
            sleep(wait_s)
            try:
                response = self._client.request(method, url, **options)
            except httpx.RequestError as error:
                cause = self.quoted(str(error)) or type(error).__name__
                continue
            # A ban does not expire, so do not retry.
            if response.status_code == 429 and "banned" in response.text:
                raise Fault(f"{self.name} has banned this address: ask its administrator to lift that.")
            if response.status_code != 429 and response.status_code < 500:
                return response
            cause = f"HTTP {response.status_code}"
        raise Fault(f"{self.name} cannot be reached ({cause}).")

    def quoted(self, text: str) -> str:
        """The server's words as one short line, without control characters or the token."""
        hidden = text.replace(self.token, "(hidden)")[:_MAX_QUOTED]
        return " ".join("".join(c if c.isprintable() else " " for c in hidden).split()).rstrip(".")

    def wrong_answer(self, response: httpx.Response) -> Fault:
        status = f"HTTP {response.status_code}" + ", a redirect, which is not followed" * response.is_redirect
        return Fault(f"That address did not answer as {self.name}'s API does ({status}).")
