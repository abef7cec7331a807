"""The cohort CSV: one row per visit, with the models' field names, and its data dictionary."""

from collections.abc import Iterator
from pathlib import Path

from oxitriage.files.formulas import as_text
from oxitriage.files.output import Output, write_together
from oxitriage.hub.exports.columns import Column, columns_of, rows_of
from oxitriage.hub.exports.selection import Export, Selection, Summary, exporting
from oxitriage.hub.exports.spreadsheets import csv_text
from oxitriage.hub.storage.programme import Hub
from oxitriage.plurals import counted


def cohort_csv(export: Export) -> Iterator[str]:
    columns = columns_of(export)
    text_columns = [index for index, column in enumerate(columns) if column.kind == "text"]

    def rows() -> Iterator[list[str]]:
        yield [column.name for column in columns]
        for row in rows_of(export, columns):
            for index in text_columns:
                row[index] = as_text(row[index])
            yield row

    # Without a byte order mark, Excel garbles non-Latin names.
    yield "\N{BYTE ORDER MARK}" * export.identifiers
    yield from csv_text(rows())


def _values(column: Column) -> str:
    if column.range:
        return "from {:g} to {:g}".format(*column.range)
    return {"yes_no": "1 yes; 0 no", "date": "YYYY-MM-DD"}.get(column.kind, "; ".join(column.choices))


def dictionary_csv(export: Export) -> Iterator[str]:
    rows = [
        [c.name, c.meaning, c.kind, c.unit, _values(c), "not asked or not known", str(int(c.is_identifier))]
        for c in columns_of(export)
    ]
    header = ["column", "meaning", "kind", "unit", "values", "blank", "identifier"]
    return csv_text([header, *([as_text(cell) for cell in row] for row in rows)])


def export_cohort(hub: Hub, selection: Selection, out: Path, *, by: str) -> Summary:
    table = Output(out, private=True)
    dictionary = Output(out.parent / f"{out.stem}.dictionary.csv", private=True)
    with exporting(hub, selection, "the cohort", by=by) as export:
        write_together({table: cohort_csv(export), dictionary: dictionary_csv(export)})
    return export.summary(
        f"Wrote {counted(export.count, 'visit')} to {out}, and its dictionary to {dictionary.path}."
    )
