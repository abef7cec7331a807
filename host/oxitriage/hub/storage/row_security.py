"""Row-level security: on a limited login's connections, every query sees only the rows of its sites.

Each SELECT is given a WITH clause that shadows the tables by filtered views of the same names, which works
alike on SQLite and PostgreSQL. A page therefore cannot forget the limit, and a new table is covered as soon
as it has a column `child_id`, `visit_id`, `site` or `phone_id`. A write must first select what it changes.

A site sees the children whom its workers have now, and those who had a visit there. It sees each such child's
whole history, since a part of one would mislead. To count a site's own visits, filter on `visits.site` too.
"""

import re
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Dialect, event, literal

from oxitriage.hub.errors import Forbidden
from oxitriage.hub.storage.schema import metadata

EVERY_SITE = {"every_site": True}
"""Execution options that exempt one query, such as a check that a name is free."""

_QUERY_START = re.compile(
    r"\s*(?:WITH(?P<recursive> RECURSIVE)?\s|(?P<plain>(?=[\s(]*SELECT\b)))", re.IGNORECASE
)


@dataclass(frozen=True)
class Limit:
    user: str
    sites: frozenset[str]


def _views(limit: Limit, dialect: Dialect) -> str:
    def quoted(text: str) -> str:
        return str(literal(text).compile(dialect=dialect, compile_kwargs={"literal_binds": True}))

    real = dialect.identifier_preparer.quote_schema(dialect.default_schema_name or "main")
    ours = f"IN ({', '.join(map(quoted, sorted(limit.sites))) or 'NULL'})"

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
        "phone_id": exists("phones", "phones.id = t.phone_id"),
    }
    # In this order, since a view can use only those before it.
    conditions = {
        "sites": f"t.name {ours}",
        "packs": f"t.site IS NULL OR t.site {ours}",
        "audit": f"t.user_name = {quoted(limit.user)}",
        # With former workers, whose visits still count here.
        "phones": f"t.site {ours} OR t.id IN (SELECT phone_id FROM {real}.postings WHERE site {ours})",
        "children": f"t.phone_id IN (SELECT id FROM {real}.phones WHERE site {ours}) OR {seen_here} "
        f"OR (t.group_id IS NOT NULL AND {group_seen_here})",
        "visits": f"t.site {ours} OR {by_column['child_id']}",
        "attempts": exists(f"{real}.visits v", f"v.id = t.visit_id AND v.site {ours}"),
    }
    for table in metadata.sorted_tables:
        if column := next((name for name in by_column if name in table.c), None):
            conditions.setdefault(table.name, by_column[column])
    return ", ".join(
        f"{name} AS NOT MATERIALIZED (SELECT * FROM {real}.{name} t WHERE {condition})"
        for name, condition in conditions.items()
    )


def enforce(connection: Connection, limit: Limit) -> None:
    views = _views(limit, connection.dialect)
    connection.execution_options(limit=limit)

    @event.listens_for(connection, "before_cursor_execute", retval=True, named=True)
    def shadow_tables(statement: str, parameters: Any, context: Any, **_: object) -> tuple[str, Any]:
        start = _QUERY_START.match(statement)
        if not start or context.execution_options.get("every_site"):
            return statement, parameters
        joint = " " if start["plain"] is not None else ", "
        return f"WITH{start['recursive'] or ''} {views}{joint}{statement[start.end() :]}", parameters


def sites_of(connection: Connection) -> frozenset[str] | None:
    """The sites that a connection is limited to. None stands for all."""
    limit: Limit | None = connection.get_execution_options().get("limit")
    return limit.sites if limit else None


def require_every_site(connection: Connection) -> None:
    if (sites := sites_of(connection)) is not None:
        raise Forbidden(f"This needs a login for every site, and yours is for {', '.join(sorted(sites))}.")
