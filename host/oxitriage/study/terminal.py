"""Renders a report as plain text."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from oxitriage.study.blocks import Item, Report, Table

_WIDTH = 110
_CELL_WIDTH, _TABLE_WIDTH = 70, 130


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)


def _paragraph(text: str) -> str:
    return textwrap.fill(printable(text), _WIDTH, break_on_hyphens=False, break_long_words=False)


def _wrapped(row: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """A long cell, such as a list of predictors, goes on over further lines."""
    cells = (printable(cell) for cell in row)
    lines = (
        textwrap.wrap(cell, _CELL_WIDTH, break_on_hyphens=False) if len(cell) > _CELL_WIDTH else [cell]
        for cell in cells
    )
    return zip_longest(*lines, fillvalue="")


def _column_groups(widths: Sequence[int], text_columns: int) -> list[list[int]]:
    """A table that is too wide is printed in two halves, which both have its text columns."""
    labels, figures = list(range(text_columns)), list(range(text_columns, len(widths)))
    if sum(widths) + 2 * len(widths) <= _TABLE_WIDTH or len(figures) < 2:
        return [list(range(len(widths)))]
    half = (len(figures) + 1) // 2
    return [labels + figures[:half], labels + figures[half:]]


def table_lines(table: Table) -> Iterator[str]:
    rows = [line for row in (table.header, *table.rows) for line in _wrapped(row)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield printable(table.title)
    for number, columns in enumerate(_column_groups(widths, table.text_columns)):
        yield from [""] * bool(number)
        for row in rows:
            cells = (
                (str.ljust if at < table.text_columns else str.rjust)(row[at], widths[at]) for at in columns
            )
            yield ("  " + "  ".join(cells)).rstrip()
    yield from [textwrap.indent(_paragraph(table.note), "  ")] if table.note else []


def as_text(report: Report) -> str:
    """The main tables, then the summary, which is last so that it stays on the screen."""
    tables = [
        "\n".join(table_lines(block))
        for item in Item
        for block in report.items[item]
        if isinstance(block, Table) and block.in_terminal
    ]
    summary = [_paragraph(block) for block in report.items[Item.SUMMARY] if isinstance(block, str)]
    return "\n\n".join([_paragraph(report.title), *tables, "\n".join(summary)])
