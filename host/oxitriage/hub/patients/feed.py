"""What a phone has not heard yet: its own worker's facts and notices after a cursor."""

from collections.abc import Collection
from dataclasses import dataclass, field

from pydantic_core import from_json
from sqlalchemy import Connection, bindparam, select

from oxitriage.history import Fact
from oxitriage.hub.access.phones import Phone
from oxitriage.hub.storage.schema import facts, notices

_FACTS_AFTER = (
    select(facts.c.id, facts.c.number, facts.c.document)
    .where(facts.c.phone_id == bindparam("phone"), facts.c.number > bindparam("after"))
    .order_by(facts.c.number)
    .execution_options(yield_per=200)
)
_NOTICES_BETWEEN = select(notices).where(
    notices.c.phone_id == bindparam("phone"), notices.c.number.between(bindparam("first"), bindparam("last"))
)


@dataclass
class Page:
    cursor: str = ""
    more: bool = False
    facts: list[Fact] = field(default_factory=list)
    notices: dict[str, list[str]] = field(default_factory=dict)


def position(cursor: str | None, epoch: str, phone: Phone) -> int:
    """How far a cursor has got. One from before a restore, or from another worker's feed, starts again."""
    feed, _, number = (cursor or "").rpartition(":")
    is_ours = feed == f"{epoch}:{phone.id}" and number.isdecimal() and int(number) <= phone.last_number
    return int(number) if is_ours else 0


def page_after(
    connection: Connection, phone: Phone, epoch: str, after: int, *, held: Collection[str], max_bytes: int
) -> Page:
    """The caller has locked the phone. `held` are facts that it has just sent, and need not get back."""
    page, until = Page(), phone.last_number
    with connection.execute(_FACTS_AFTER, {"phone": phone.id, "after": after}) as rows:
        for row in rows:
            if row.id in held:
                continue
            if max_bytes <= 0:
                page.more, until = True, row.number - 1
                break
            page.facts.append(from_json(row.document))
            max_bytes -= len(row.document)
    for notice in connection.execute(
        _NOTICES_BETWEEN, {"phone": phone.id, "first": after + 1, "last": until}
    ):
        page.notices.setdefault(notice.kind, []).append(notice.subject)
    page.cursor = f"{epoch}:{phone.id}:{until}"
    return page
