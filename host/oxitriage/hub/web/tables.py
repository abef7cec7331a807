"""Gives each cell of a table its column's heading, which a phone shows beside it: see `.rows` in hub.css."""

from markupsafe import Markup
from selectolax.lexbor import LexborHTMLParser


def labelled(rows: Markup) -> Markup:
    table = LexborHTMLParser(f'<table class="rows">{rows}</table>').css("table")[0]
    headings = [cell.text().strip() for cell in table.css("thead th")]
    for row in table.css("tbody tr, tfoot tr"):
        for cell, heading in zip(row.css("th, td"), headings, strict=False):
            if cell.text().strip() or cell.css("svg, input"):
                cell.attrs["data-label"] = heading
    return Markup(table.html)
