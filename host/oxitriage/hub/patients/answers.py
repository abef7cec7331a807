"""Many visits' answers at once, without reading the rest of each child's history."""

from collections.abc import Sequence
from typing import Any

from pydantic import AliasPath, BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, select

from oxitriage.hub.storage.schema import facts, visits

_BATCH_SIZE = 1000
_SUMMARY = "id", "fact_id", "child_id", "day", "follow_up", "admitted", "admission", "died"


class _VisitFact(BaseModel):
    """The rest of the fact, which is most of it, is never made into Python objects."""

    answers: Any = Field(validation_alias=AliasPath("record", "answers"))


def stored_answers(
    connection: Connection, *conditions: ColumnElement[bool], newest: int
) -> tuple[Sequence[Row[Any]], list[dict[str, Any]]]:
    """The summaries of the newest visits that meet the conditions, and the answers that stand for each."""
    order = visits.c.day.desc(), visits.c.started_s.desc(), visits.c.id.desc()
    chosen = select(*visits.c[_SUMMARY]).where(*conditions).order_by(*order).limit(newest)
    rows, answers = connection.execute(chosen).all(), {}
    for start in range(0, len(rows), _BATCH_SIZE):
        ids = [row.fact_id for row in rows[start : start + _BATCH_SIZE]]
        for id_, text in connection.execute(select(facts.c.id, facts.c.document).where(facts.c.id.in_(ids))):
            answers[id_] = _VisitFact.model_validate_json(text).answers
    return rows, [answers[row.fact_id] for row in rows]
