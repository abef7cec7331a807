"""Drafts a mapping file from a cohort. A guess is only ever a comment, until the researcher confirms it."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import polars as pl

from oxitriage.errors import BadInput
from oxitriage.files.tables import Table, is_blank, key, yes_no
from oxitriage.study.cohorts.cells import read_cells
from oxitriage.study.cohorts.columns import Binding, bind
from oxitriage.study.cohorts.header_units import read_header
from oxitriage.study.cohorts.mapping_file import VERSION
from oxitriage_models import Field, units

_SAMPLE_ROWS = 20_000
_MAX_LEVELS = 8
_USUAL_SHARE = 0.75
_ABBREVIATIONS = {
    "breaths_per_min": "rr resp resprate respiratoryrate fr",
    "pulse_bpm": "hr hrat heartrate pouls fc",
    "spo2_pct": "sao2 sat sats o2sat saturation oxygensaturation",
    "temp_c": "temperature",
    "weight_kg": "wt wght wgt poids",
    "muac_mm": "pb armcircumference",
    "chest_indrawing": "indrawing tirage",
    "convulsions": "convul seizures fits",
    "cough": "toux",
    "diarrhoea": "diarrhea diarrhee",
    "fever": "fievre",
}
_INTRODUCTION = f"""\
# A line that starts with # is not used. Check each guess, fill in what the cohort has, and remove the #.
#   age_days = {{ from = "age", unit = "months", missing = [999] }}
#   cough = {{ from = "q7", values = {{ 1 = "yes", 2 = "no" }} }}
#   died = {{ when = "outcome in ['dead', 'moribund'] or score > 2" }}
version = {VERSION}

[columns]"""


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _sample(table: Table) -> pl.DataFrame:
    parts, rows = [], 0
    for batch in table.batches():
        parts.append(batch.cells)
        if (rows := rows + batch.cells.height) >= _SAMPLE_ROWS:
            break
    if not parts:
        raise BadInput(f"{table.name} has no rows under its header.")
    return pl.concat(parts).head(_SAMPLE_ROWS)


def _levels(cells: pl.Series) -> list[str]:
    """A categorical column's values. Any that seldom repeat might be names, and are never listed."""
    filled = cells.filter(~is_blank(cells))
    levels = filled.unique().sort()
    return levels.to_list() if len(levels) <= min(_MAX_LEVELS, len(filled) / 2) else []


def _summary(table: Table, cells: pl.Series) -> str:
    if not (filled := len(cells) - int(is_blank(cells).sum())):
        return "empty"
    if levels := _levels(cells):
        return ", ".join(_quoted(level[:40]) for level in levels)
    numbers = table.numbers(cells).round_sig_figs(3)
    # The median to three digits shows a unit, and discloses no identifier or phone number.
    return f"numbers around {numbers.quantile(0.5):g}" if 2 * numbers.count() > filled else "text"


def _is_about(field: Field, heading: str) -> bool:
    # REDCap heads each option of a checkbox "Question (choice=Option)".
    subject = read_header(re.sub(r".*\(choice=", "", heading), field.unit).subject
    names = [read_header(field.name, field.unit).subject, *_ABBREVIATIONS.get(field.name, "").split()]
    return key(subject) in map(key, names) or f" {names[0]} " in f" {subject} "


def _likely_units(table: Table, field: Field, cells: pl.Series) -> list[str]:
    """The header's unit, or else those in which most of the values are usual."""
    stated = read_header(cells.name, field.unit).unit
    if not (count := table.numbers(cells).count()) or stated:
        return [stated] if count and stated in units.alternatives(field.unit) else []
    readings = {
        unit: read_cells(table, Binding(field, cells.name, unit), cells)[0]
        for unit in units.alternatives(field.unit)
    }
    return [
        unit
        for unit, values in readings.items()
        if field.is_unusual(values).sum() < (1 - _USUAL_SHARE) * count
    ]


def _guess(table: Table, field: Field, cells: pl.Series) -> str | None:
    source = f"from = {_quoted(cells.name)}"
    if field.is_duration and not read_header(cells.name, field.unit).unit:
        return None  # "Fever" is whether, and not for how long.
    if field.kind == "number":
        if not (likely := _likely_units(table, field, cells)):
            return None
        # The values cannot choose between days and months, so neither does the draft.
        unit = f", unit = {_quoted(' or '.join(likely))}" if len(units.alternatives(field.unit)) > 1 else ""
        return f"{{ {source}{unit} }}"
    if field.kind == "yes_no" and yes_no(cells).count() == (~is_blank(cells)).sum() > 0:
        return _quoted(cells.name)
    values = ", ".join(f'{_quoted(level)} = "yes or no"' for level in _levels(cells))
    values = values.replace("yes or no", " or ".join(field.choices)) if field.choices else values
    return f"{{ {source}, values = {{ {values} }} }}" if values else None


def _lines_for(table: Table, field: Field, sample: pl.DataFrame) -> Iterator[str]:
    with suppress(BadInput):  # Two columns with the field's name: both are offered as guesses.
        for binding in bind(table, {field.name: field}, {}):
            if (unread := read_cells(table, binding, sample[binding.column])[1]) is None or not unread.any():
                yield f"# {field.name} is read from {_quoted(binding.column)} with no mapping."
                return
    columns = [
        name for name in table.columns if _is_about(field, name) or _is_about(field, table.label(name))
    ]
    guesses = [guess for column in columns if (guess := _guess(table, field, sample[column]))]
    yield from (f"# {field.name} = {guess}  # a guess" for guess in guesses[:3])
    if not guesses:
        wanted = field.unit or " or ".join(field.choices) or field.kind.replace("_", " or ")
        yield f'# {field.name} = ""  # {wanted}'


def draft_mapping(table: Table, fields: Mapping[str, Field]) -> str:
    sample = _sample(table)
    lines = [_INTRODUCTION]
    for field in sorted(fields.values(), key=lambda field: (field.optional, field.kind != "number")):
        lines += _lines_for(table, field, sample)
    lines += ["", f"# The columns of {_quoted(table.name)}, from its first {sample.height:,} rows:"]
    for cells in sample:
        label = f" ({_quoted(label)})" if (label := table.label(cells.name)) else ""
        lines.append(f"#   {_quoted(cells.name)}{label}: {_summary(table, cells)}")
    return "\n".join([*lines, ""])
