"""The monthly indicators as CSV. No visit is in two rows of one indicator, so any of them can be summed."""

from collections.abc import Iterator
from pathlib import Path

from oxitriage.files.formulas import as_text
from oxitriage.files.output import Output
from oxitriage.hub.exports.selection import Export, Selection, Summary, exporting
from oxitriage.hub.exports.spreadsheets import csv_text
from oxitriage.hub.patients import tallies
from oxitriage.hub.reports import counting, indicators
from oxitriage.hub.storage.programme import Hub


def _rows(export: Export) -> Iterator[list[str]]:
    names = {phone.id: phone.worker for phone in tallies.fleet(export.connection)}
    cells = counting.cells(export.connection, *export.conditions)
    # Undated visits that came in different months share a row.
    groups = counting.grouped(cells, lambda c: (str(c.month or ""), c.site, c.phone, c.age, c.sex))
    worker_columns = ["worker", "worker_name"] if export.identifiers else ["worker"]
    yield ["month", "site", *worker_columns, "age_band", "sex", "indicator", *indicators.PARTS]
    for (month, site, phone, age, sex), group in sorted(groups.items()):
        worker = [f"W{phone}", as_text(names[phone])][: len(worker_columns)]
        figures = counting.total(group)
        export.count += figures[indicators.VISITS.name].numerator
        for name, figure in figures.items():
            yield [month, as_text(site), *worker, age, sex, name, *map(str, figure)]


def indicators_csv(export: Export) -> Iterator[str]:
    yield "\N{BYTE ORDER MARK}" * export.identifiers
    yield from csv_text(_rows(export))


def export_indicators(hub: Hub, selection: Selection, out: Path, *, by: str) -> Summary:
    table = Output(out, private=True)
    with exporting(hub, selection, "the indicators", by=by) as export:
        table.write(indicators_csv(export))
    return export.summary(f"Wrote the indicators of {export.count:,} visits to {out}.")
