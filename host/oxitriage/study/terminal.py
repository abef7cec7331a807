"""Renders a report as plain text."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from oxitriage.study.blocks import Item, Report, Table

_WIDTH = 110
_CELL_WIDTH = 70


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


def table_lines(table: Table) -> Iterator[str]:
    rows = [line for row in (table.header, *table.rows) for line in _wrapped(row)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield printable(table.title)
    for row in rows:
        cells = (
            cell.ljust(width) if index < table.text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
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
