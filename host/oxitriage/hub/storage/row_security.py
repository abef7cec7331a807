"""Row-level security: on a limited login's connections, every query sees only the rows of its sites.

Each SELECT is given a WITH clause that shadows the tables by filtered views of the same names, which works
alike on SQLite and PostgreSQL. A page therefore cannot forget the limit, and a new table is covered as soon
as it has a column `child_id`, `visit_id`, `site` or `phone_id`. A write must first select what it changes.

A site sees the children whom its workers have now, and those who had a visit there. It sees each such child's
whole history, since a part of one would mislead. To count a site's own visits, filter on `visits.site` too.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Dialect, event, literal

from oxitriage.hub.errors import Forbidden
from oxitriage.hub.languages import _
from oxitriage.hub.storage.schema import metadata, phones

_QUERY_START = re.compile(
    r"\s*(?:WITH(?P<recursive> RECURSIVE)?\s|(?P<plain>(?=[\s(]*SELECT\b)))", re.IGNORECASE
)


@dataclass(frozen=True)
class Limit:
    user: str
    sites: frozenset[str]


def _conditions(real: str, ours: str, user: str) -> dict[str, str]:
    """Which rows of each table `t` are seen. A view can use only those before it."""

    def exists(table: str, condition: str) -> str:
        return f"EXISTS (SELECT 1 FROM {table} WHERE {condition})"

    seen_here = exists(f"{real}.visits v", f"v.child_id = t.id AND v.site {ours}")
    group_seen_here = exists(
        f"{real}.children c JOIN {real}.visits v ON v.child_id = c.id",
        f"c.group_id = t.group_id AND v.site {ours}",
    )
    by_column = {
        "child_id": exists("children", "children.id = t.child_id"),
        "visit_id": exists("visits", "visits.id = t.visit_id"),
        "site": f"t.site {ours}",
        "phone_id": f"t.phone_id IN (SELECT id FROM {real}.phones WHERE site {ours})",
    }
    conditions = {
        "sites": f"t.name {ours}",
        "packs": f"t.site IS NULL OR t.site {ours}",
        "audit": f"t.user_name = {user}",
        "users": f"t.name = {user}",
        "children": " OR ".join(
            (by_column["phone_id"], seen_here, f"t.group_id IS NOT NULL AND {group_seen_here}")
        ),
        "visits": f"t.site {ours} OR {by_column['child_id']}",
        "attempts": exists(f"{real}.visits v", f"v.id = t.visit_id AND v.site {ours}"),
    }
    for table in metadata.sorted_tables:
        if table is not phones and (column := next((name for name in by_column if name in table.c), None)):
            conditions.setdefault(table.name, by_column[column])
    return conditions


def _masked_phones(real: str, ours: str) -> str:
    """Other sites' phones are blanked, not left out, so that no join loses a visit.

    A worker who has left keeps her name, since her visits still count here.
    """
    was_here = f"id IN (SELECT phone_id FROM {real}.postings WHERE site {ours})"
    named = f"site {ours} OR {was_here}"
    columns = {name: f"CASE WHEN site {ours} THEN {name} END" for name in phones.c.keys()}  # noqa: SIM118
    columns |= {name: f"CASE WHEN {named} THEN {name} ELSE '' END" for name in ("worker", "worker_key")}
    columns |= {"id": "id", "site": f"CASE WHEN site {ours} THEN site ELSE '' END"}
    return f"SELECT {', '.join(f'{value} AS {name}' for name, value in columns.items())} FROM {real}.phones"


@lru_cache(100)
def _views(limit: Limit, dialect: Dialect) -> str:
    def quoted(text: str) -> str:
        return str(literal(text).compile(dialect=dialect, compile_kwargs={"literal_binds": True}))

    real = dialect.identifier_preparer.quote_schema(dialect.default_schema_name or "main")
    ours = f"IN ({', '.join(map(quoted, sorted(limit.sites))) or 'NULL'})"
    views = {"phones": _masked_phones(real, ours)} | {
        name: f"SELECT * FROM {real}.{name} t WHERE {condition}"
        for name, condition in _conditions(real, ours, quoted(limit.user)).items()
    }
    return ", ".join(f"{name} AS NOT MATERIALIZED ({query})" for name, query in views.items())


def _limit_of(connection: Connection) -> Limit | None:
    limit: Limit | None = connection.get_execution_options().get("limit")
    return limit


def _shadow_tables(conn: Connection, statement: str, parameters: Any, **_others: object) -> tuple[str, Any]:
    limit, start = _limit_of(conn), _QUERY_START.match(statement)
    if not (limit and start):
        return statement, parameters
    assert not statement.endswith("FOR UPDATE"), "A view locks no row: use `every_site`."
    joint = " " if start["plain"] is not None else ", "
    views = _views(limit, conn.dialect)
    return f"WITH{start['recursive'] or ''} {views}{joint}{statement[start.end() :]}", parameters


def enforce(connection: Connection, limit: Limit) -> None:
    connection.execution_options(limit=limit)
    event.listen(connection, "before_cursor_execute", _shadow_tables, retval=True, named=True)


@contextmanager
def every_site(connection: Connection) -> Iterator[None]:
    """Lift the limit, for bookkeeping that shows nothing: a lock, or a check that a name is free."""
    limit = _limit_of(connection)
    connection.execution_options(limit=None)
    try:
        yield
    finally:
        connection.execution_options(limit=limit)


def sites_of(connection: Connection) -> frozenset[str] | None:
    """The sites that a connection is limited to. None stands for all."""
    limit = _limit_of(connection)
    return limit.sites if limit else None


def require_every_site(connection: Connection) -> None:
    if (sites := sites_of(connection)) is not None:
        names = ", ".join(sorted(sites))
        raise Forbidden(_("This needs a login for every site, and yours is for %(sites)s.", sites=names))
