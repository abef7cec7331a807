"""Reads the cohort that a study command's arguments name."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from oxitriage.commands.options.tables import Decimal, mark_of
from oxitriage.errors import BadInput

if TYPE_CHECKING:
    from oxitriage_models import Field
    from oxitriage_study.patients.cohort import Cohort


def read_cohort(
    path: Path,
    outcome: str,
    *,
    mentions: Iterable[str | None] = (),
    where: Iterable[str] | None,
    decimal: Decimal | None,
    mapping: Path | None,
    fields: "Mapping[str, Field] | None" = None,
    choices: Iterable[str] | None = None,
) -> "Cohort":
    from oxitriage.study.table_columns import TableColumns
    from oxitriage_study.patients.cohort import Cohort

    if choices and not fields:
        raise BadInput("--column is for a model's inputs: name a predictor by its column.")
    expect = [outcome, *filter(None, mentions), *(where or ())]
    columns = TableColumns(
        path, expect=expect, fields=fields, choices=choices or (), decimal=mark_of(decimal), mapping=mapping
    )
    return Cohort.of(columns, outcome=outcome, where=where or ())
