"""FastAPI dependencies and query parameters that the routes share."""

from typing import Annotated

from fastapi import Depends, Query, Request

from oxitriage.hub.access import accounts
from oxitriage.hub.patients.tallies import Scope
from oxitriage.hub.storage.programme import Hub
from oxitriage.hub.storage.row_security import Limit
from oxitriage.hub.web.rendering import COOKIE

PAGE_ROWS = 50


async def _whole_hub(request: Request) -> Hub:
    hub: Hub = request.app.state.hub
    return hub


def login_of(request: Request) -> accounts.Login | None:
    with request.app.state.hub.database.reading() as connection:
        return accounts.login_of(connection, request.cookies.get(COOKIE, ""))


WholeHub = Annotated[Hub, Depends(_whole_hub)]
"""For the phones' API and for logging in. No page may use it."""
PresentLogin = Annotated[accounts.Login | None, Depends(login_of)]


async def hub_of(hub: WholeHub, login: PresentLogin) -> Hub:
    """The hub as the login sees it. With no login, it shows no site."""
    login = login or accounts.Login("", "caller", frozenset())
    return hub if login.sites is None else hub.limited(Limit(login.name, login.sites))


def address_of(request: Request) -> str:
    """Behind a proxy that the server trusts, this is the client's address and not the proxy's."""
    return request.client.host if request.client else ""


CurrentHub = Annotated[Hub, Depends(hub_of)]
Days = Annotated[int, Query(ge=0, le=3660)]
PhoneNumber = Annotated[int, Query(ge=0, lt=2**31)]
PageNumber = Annotated[int, Query(ge=0, le=10**6)]


async def _scope(hub: CurrentHub, login: PresentLogin, days: Days = 90, phone: PhoneNumber = 0) -> Scope:
    return Scope(days, phone, with_simulated=hub.settings.demo, sites=login.sites if login else None)


SelectedScope = Annotated[Scope, Depends(_scope)]


async def _all_time_scope(
    hub: CurrentHub, login: PresentLogin, days: Days = 0, phone: PhoneNumber = 0
) -> Scope:
    return await _scope(hub, login, days, phone)


AllTimeScope = Annotated[Scope, Depends(_all_time_scope)]
"""For lists of children, where a default period would hide the one who has waited longest."""
