"""The monthly indicators as CSV. No visit is in two rows of one indicator, so any of them can be summed."""

from collections.abc import Iterator
from pathlib import Path

from oxitriage.files.formulas import as_text
from oxitriage.files.output import Output
from oxitriage.hub.exports.selection import Export, Selection, Summary, exporting
from oxitriage.hub.exports.spreadsheets import csv_text
from oxitriage.hub.patients import tallies
from oxitriage.hub.reports import counting
from oxitriage.hub.reports.indicators import PARTS
from oxitriage.hub.storage.programme import Hub


def _rows(export: Export) -> Iterator[list[str]]:
    names = {phone.id: phone.worker for phone in tallies.fleet(export.connection)}
    cells = counting.monthly_cells(export.connection, *export.conditions)
    export.count = counting.visit_count(cells)
    worker_columns = ["worker", "worker_name"] if export.identifiers else ["worker"]
    yield ["month", "site", *worker_columns, "age_band", "sex", "indicator", *PARTS]
    for cell in sorted(cell._replace(group=str(cell.group or "")) for cell in cells):
        worker = [f"W{cell.phone}", as_text(names[cell.phone])][: len(worker_columns)]
        place = cell.group, as_text(cell.site), *worker, cell.age, cell.sex
        yield from ([*place, name, *map(str, figure)] for name, figure in counting.total([cell]).items())


def indicators_csv(export: Export) -> Iterator[str]:
    yield "\N{BYTE ORDER MARK}" * export.identifiers
    yield from csv_text(_rows(export))


def export_indicators(hub: Hub, selection: Selection, out: Path, *, by: str) -> Summary:
    table = Output(out, private=True)
    with exporting(hub, selection, "the indicators", by=by) as export:
        table.write(indicators_csv(export))
    return export.summary(f"Wrote the indicators of {export.count:,} visits to {out}.")
