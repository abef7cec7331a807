"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from oxitriage.files.formulas import as_text as as_text


def csv_text(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    remaining = iter(rows)
    while some := list(islice(remaining, 500)):
        text = io.StringIO()
        csv.writer(text).writerows(some)
        yield text.getvalue()
