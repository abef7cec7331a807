"""FastAPI dependencies and query parameters that the routes share."""

from typing import Annotated

from fastapi import Depends, Query, Request

from oxitriage.hub.patients.tallies import Scope
from oxitriage.hub.storage.programme import Hub

PAGE_ROWS = 50


async def hub_of(request: Request) -> Hub:
    hub: Hub = request.app.state.hub
    return hub


def address_of(request: Request) -> str:
    """Behind a proxy that the server trusts, this is the client's address and not the proxy's."""
    return request.client.host if request.client else ""


CurrentHub = Annotated[Hub, Depends(hub_of)]
Days = Annotated[int, Query(ge=0, le=3660)]
PhoneNumber = Annotated[int, Query(ge=0, lt=2**31)]
PageNumber = Annotated[int, Query(ge=0, le=10**6)]


async def _scope(hub: CurrentHub, days: Days = 90, phone: PhoneNumber = 0) -> Scope:
    return Scope(days, phone, with_simulated=hub.settings.demo)


SelectedScope = Annotated[Scope, Depends(_scope)]


async def _all_time_scope(hub: CurrentHub, days: Days = 0, phone: PhoneNumber = 0) -> Scope:
    return await _scope(hub, days, phone)


AllTimeScope = Annotated[Scope, Depends(_all_time_scope)]
"""For lists of children, where a default period would hide the one who has waited longest."""
