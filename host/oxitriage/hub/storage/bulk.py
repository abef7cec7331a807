"""Inserts many rows by each database's quickest way. SQLAlchemy's own costs more than the insert does."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection, Date, Table


def insert_rows(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """The rows have the same two or more keys, and hold only text, numbers, booleans, dates and None."""
    if not rows:
        return
    names = list(rows[0])
    columns = ", ".join(f'"{name}"' for name in names)
    if connection.dialect.name == "sqlite":
        dated = [name for name in names if isinstance(table.c[name].type, Date)]
        texts = ({**row, **{name: row[name] and row[name].isoformat() for name in dated}} for row in rows)
        values = list(map(itemgetter(*names), texts))
        connection.exec_driver_sql(
            f"INSERT INTO {table.name} ({columns}) VALUES ({', '.join('?' * len(names))})", values
        )
    else:
        source = f"json_populate_recordset(NULL::{table.name}, %s::json)"
        connection.exec_driver_sql(
            f"INSERT INTO {table.name} ({columns}) SELECT {columns} FROM {source}", (to_json(rows).decode(),)
        )
