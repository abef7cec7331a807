"""Streams rows as CSV. Pass text cells through `files.formulas.as_text` first."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice


def csv_text(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    remaining = iter(rows)
    while batch := list(islice(remaining, 500)):
        text = io.StringIO()
        csv.writer(text).writerows(batch)
        yield text.getvalue()
