"""Finds children: by what a user types, by conflicts in their histories, and as likely duplicates."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, or_, select

from oxitriage import history
from oxitriage.history import Fact
from oxitriage.hub.names import sound_key, telephone_key
from oxitriage.hub.patients.histories import facts_of
from oxitriage.hub.storage.schema import children, phones, visits

_SEARCH_WORDS = 8
_KEYS = children.c.telephone_key, children.c.home_key


@dataclass(frozen=True)
class Found:
    child: history.Child
    phone_id: int
    worker: str
    facts: dict[str, Fact]
    """By ID. It holds at least the child's."""


def matching(words: str) -> list[ColumnElement[bool]]:
    """Conditions on `visits`: each word must sound like part of the child's details."""
    is_number = not re.search(r"[^\W\d]", words) and telephone_key(words)
    parts = [is_number] if is_number else map(sound_key, words.split()[:_SEARCH_WORDS])
    return [visits.c.search_text.contains(part, autoescape=True) for part in parts]


def by_ids(connection: Connection, child_ids: Sequence[str]) -> list[Found]:
    """In that order. A record that was merged gives the child whom it is now part of."""
    facts = {fact["id"]: fact for fact in facts_of(connection, child_ids)}
    present = {record: child for child in history.read(facts.values()) for record in child.records}
    owners = (
        select(children.c.id, phones.c.id, phones.c.worker).join(phones).where(children.c.id.in_(child_ids))
    )
    workers = {id_: (phone_id, worker) for id_, phone_id, worker in connection.execute(owners)}
    return [Found(present[id_], *workers[id_], facts) for id_ in child_ids if id_ in present]


def search(connection: Connection, words: str, *, count: int) -> list[Found]:
    latest = select(visits.c.child_id).where(*matching(words)).group_by(visits.c.child_id)
    return by_ids(
        connection, connection.scalars(latest.order_by(func.max(visits.c.day).desc()).limit(count)).all()
    )


def conflict_count(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(children.c.conflicts > 0)).scalar_one()


def with_conflicts(connection: Connection, *, count: int, skip: int = 0) -> list[Found]:
    disputed = select(children.c.id).where(children.c.conflicts > 0).order_by(children.c.id)
    return by_ids(connection, connection.scalars(disputed.limit(count).offset(skip)).all())


def like(connection: Connection, child_id: str, *, count: int) -> list[Found]:
    """The children whose name sounds like hers, and who share her telephone, or her village and family."""
    keys = connection.execute(select(*_KEYS).where(children.c.id == child_id)).one()
    if not (alike := [column == key for column, key in zip(_KEYS, keys, strict=True) if key]):
        return []
    others = select(children.c.id).where(or_(*alike), children.c.id != child_id)
    return by_ids(connection, connection.scalars(others.limit(count)).all())


def duplicates(connection: Connection, *, count: int) -> list[list[Found]]:
    """Up to `count` sets of children who are alike, and whom nobody has yet said to be different."""
    sets: dict[frozenset[str], list[str]] = {}
    for key in _KEYS:
        is_open = func.count() > 1, func.count(children.c.is_distinct) < func.count()
        shared = select(key).where(key.is_not(None)).group_by(key).having(*is_open).order_by(key).limit(count)
        members = defaultdict[str, list[str]](list)
        if keys := connection.scalars(shared).all():
            for value, child_id in connection.execute(select(key, children.c.id).where(key.in_(keys))):
                members[value].append(child_id)
        sets |= {frozenset(ids): sorted(ids)[:count] for ids in members.values()}
        if len(sets) >= count:
            break
    shown = list(sets.values())[:count]
    wanted = [child_id for ids in shown for child_id in ids]
    found = {found.child.id: found for found in by_ids(connection, wanted)}
    return [[found[child_id] for child_id in ids if child_id in found] for ids in shown]
