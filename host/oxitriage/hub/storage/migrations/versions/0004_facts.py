"""Children's histories as facts, built from every revision, correction and call.

The columns that are derived from facts are filled afterwards, by `histories.refresh_all`.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from oxitriage.history import Fact, from_revisions
from oxitriage.history.facts import LAB_RESULTS
from oxitriage.history.placing import DAY_S, Contact
from oxitriage.history.released import Statements, converted

revision = "0004"
down_revision = "0003"

_BATCH_SIZE = 500
Rows = Sequence[sa.Row[Any]]


def _phone_key(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["phone_id"], ["phones.id"], name=op.f(f"fk_{table}_phone_id"))


def upgrade() -> None:
    facts = op.create_table(
        "facts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("child_id", sa.Text(), nullable=False),
        sa.Column("phone_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("received_s", sa.BigInteger(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_facts")),
    )
    op.create_index(op.f("ix_facts_child_id"), "facts", ["child_id"])
    op.create_index(op.f("ix_facts_phone_id_number"), "facts", ["phone_id", "number"])
    notices = op.create_table(
        "notices",
        sa.Column("phone_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        _phone_key("notices"),
        sa.PrimaryKeyConstraint("phone_id", "number", name=op.f("pk_notices")),
    )
    op.create_index(op.f("ix_notices_subject"), "notices", ["subject"])
    op.create_table(
        "recovery_codes",
        sa.Column("phone_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("until_s", sa.BigInteger(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        _phone_key("recovery_codes"),
        sa.PrimaryKeyConstraint("phone_id", "number", name=op.f("pk_recovery_codes")),
    )
    op.add_column("phones", sa.Column("last_number", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("phones", sa.Column("invited_s", sa.BigInteger()))
    for name in ("group_id", "telephone_key", "home_key"):
        op.add_column("children", sa.Column(name, sa.Text()))
    op.add_column("children", sa.Column("conflicts", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("children", sa.Column("is_distinct", sa.Boolean()))
    op.create_index(op.f("ix_children_group_id"), "children", ["group_id"])
    op.create_index(op.f("ix_children_conflicts"), "children", ["conflicts"])
    for name in ("due_on", "late_on"):
        op.add_column("visits", sa.Column(name, sa.Date()))
    _fill(op.get_bind(), facts, notices)
    for name in ("revision", "saved_s", "digest"):
        op.drop_column("visits", name)
    op.drop_table("corrections")
    op.drop_table("calls")


def _fill(connection: sa.Connection, facts: sa.Table, notices: sa.Table) -> None:
    def rows(query: str, **values: Any) -> Rows:
        lists: list[sa.BindParameter[Any]] = [sa.bindparam(name, expanding=True) for name in values]
        return connection.execute(sa.text(query).bindparams(*lists), values).all()

    visits = rows(
        "SELECT visits.id, child_id, phone_id, clock_doubtful, clock_error_s, by_file "
        "FROM visits JOIN phones ON phones.id = phone_id ORDER BY child_id, started_s"
    )
    numbers, links = Counter[int](), []
    for start in range(0, len(visits), _BATCH_SIZE):
        batch, new = visits[start : start + _BATCH_SIZE], []
        parts = defaultdict[tuple[str, str], list[sa.Row[Any]]](list)
        for table, order in (("revisions", "received_s"), ("corrections", "id"), ("calls", "id")):
            query = f"SELECT * FROM {table} WHERE visit_id IN :ids ORDER BY {order}"
            for row in rows(query, ids=[visit.id for visit in batch]):
                parts[table, row.visit_id].append(row)
        for visit in batch:
            revisions = parts["revisions", visit.id]
            found = list(_from_phone(visit, revisions))
            found += _from_office(visit, parts["corrections", visit.id], parts["calls", visit.id], found)
            links += [row.child_id for row in revisions if row.child_id != visit.child_id]
            links += [visit.child_id] * any(row.child_id != visit.child_id for row in revisions)
            for fact in {fact["id"]: fact for fact in found}.values():
                numbers[visit.phone_id] += 1
                new.append(
                    {
                        "id": fact["id"],
                        "child_id": fact["child"],
                        "phone_id": visit.phone_id,
                        "number": numbers[visit.phone_id],
                        "received_s": revisions[-1].received_s if revisions else 0,
                        "document": json.dumps(fact, separators=(",", ":")),
                    }
                )
        connection.execute(facts.insert(), new)
    # Children who have shared a visit start as one group, which the refresh then divides.
    for child_id in set(links):
        connection.execute(
            sa.text("UPDATE children SET group_id = 'shared' WHERE id = :id"), {"id": child_id}
        )
    for child in rows("SELECT id, phone_id FROM children WHERE erased AND phone_id IS NOT NULL"):
        numbers[child.phone_id] += 1
        notice = {"phone_id": child.phone_id, "kind": "erased_child", "subject": child.id}
        connection.execute(notices.insert(), {**notice, "number": numbers[child.phone_id]})
    for phone_id, number in numbers.items():
        connection.execute(
            sa.text("UPDATE phones SET last_number = :n WHERE id = :id"), {"n": number, "id": phone_id}
        )


def _from_phone(visit: sa.Row[Any], revisions: Rows) -> Iterator[Fact]:
    """Each fact is placed in time as of the day when it came. Only the phone's last clock error is known."""
    documents = [json.loads(row.document) for row in revisions]
    found = from_revisions(documents)
    yield from found
    received_s = {
        doc["saved_at"]: row.received_s for doc, row in reversed([*zip(documents, revisions, strict=True)])
    }
    for place, fact in enumerate(found):
        now_s = received_s.get(fact["at"], revisions[-1].received_s)
        is_suspect = visit.clock_doubtful or datetime.fromisoformat(fact["at"]).timestamp() > now_s + DAY_S
        contact = Contact(now_s, visit.clock_error_s if is_suspect else None, is_measured=not visit.by_file)
        reports = list(contact.clock_facts([fact], found[:place]))
        if visit.clock_doubtful and fact["kind"] == "visit" and not reports:
            reports = [contact.clock_fact([fact], 0)]
        yield from reports


def _from_office(visit: sa.Row[Any], corrections: Rows, calls: Rows, earlier: list[Fact]) -> list[Fact]:
    def envelope(row: sa.Row[Any], order: int) -> dict[str, Any]:
        author = {"role": "office", "name": row.user_name}
        at = datetime.fromtimestamp(row.at_s, UTC).astimezone().isoformat()
        return {"child": visit.child_id, "visit": visit.id, "author": author, "at": at, "order": order}

    found = [
        converted("call", envelope(row, row.at_s * 1000 + n), result=row.result)
        for n, row in enumerate(calls)
    ]
    statements, phones_tests = Statements(), {fact["test"] for fact in earlier if fact["kind"] == "lab"}
    for number, row in enumerate(corrections):
        changes, entered = json.loads(row.facts), envelope(row, row.at_s * 1000 + number)
        found += statements.edit({**statements.outcome, **changes}, entered)
        cleared = (test for test in LAB_RESULTS if test in phones_tests and changes.get(test, "") is None)
        found += (converted("lab", entered, test=test, result=None) for test in cleared)
    return found
