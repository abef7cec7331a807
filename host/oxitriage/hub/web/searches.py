"""Keeps what she searched for in a page's address, so that Back works, but encrypted: it names a child.

The key comes from her session, so the browser's history and a proxy's log hold nothing that can be read.
"""

import base64
import hashlib
from typing import Annotated

from cryptography.fernet import Fernet, InvalidToken
from fastapi import Depends, Request

from oxitriage.hub.errors import NotFound
from oxitriage.hub.languages import _
from oxitriage.hub.web.rendering import COOKIE

MAX_SEARCH_CHARS = 200


def _cipher(request: Request) -> Fernet:
    secret = f"search {request.cookies.get(COOKIE)}".encode()
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(secret).digest()))


def sealed(request: Request, words: str) -> str:
    return _cipher(request).encrypt(words[:MAX_SEARCH_CHARS].encode()).decode() if words else ""


async def _searched(request: Request, search: str = "") -> str:
    try:
        return _cipher(request).decrypt(search.encode()).decode() if search else ""
    except InvalidToken:
        raise NotFound(_("That search was made under an earlier login: search again.")) from None


Searched = Annotated[str, Depends(_searched)]
