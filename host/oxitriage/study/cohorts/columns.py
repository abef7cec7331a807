"""Maps a table's columns to a model's inputs, with their units."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from oxitriage.errors import BadInput
from oxitriage.files.tables import Table
from oxitriage.study.cohorts.header_units import read_header
from oxitriage_models import Field, Model, units
from oxitriage_models.cohort import columns_used
from oxitriage_models.conditions import names_in
from oxitriage_models.post_test_odds import PostTestOdds

DATE = Field("date", "date")


@dataclass(frozen=True)
class Binding:
    field: Field
    column: str
    unit: str
    duplicates: tuple["Binding", ...] = ()
    """Other columns that give the same measurement, and must agree with this one."""

    def __str__(self) -> str:
        return f"{self.field.name} from {self.column!r}" + f" in {self.unit}" * (self.unit != self.field.unit)


def fields_for(model: Model) -> dict[str, Field]:
    is_dated = isinstance(model.engine, PostTestOdds) and model.engine.site
    return {field.name: field for field in (*columns_used(model), *([DATE] if is_dated else []))}


def spellings(field: Field) -> dict[str, str]:
    """The column names for a field in each unit, mapped to that unit: "age_days", "age_months" and so on."""
    stem, _, suffix = field.name.rpartition("_")
    if suffix != field.unit.lower().replace("%", "pct"):
        return {field.name: field.unit}
    return {f"{stem}_{unit.lower().replace('%', 'pct')}": unit for unit in units.alternatives(field.unit)}


def field_named(name: str, fields: Mapping[str, Field]) -> Field:
    """The model's input of this name, or else a number in the unit that ends the name, if any."""
    suffix = name.rpartition("_")[2].lower().replace("pct", "%")
    unit = next((unit for unit in units.UNITS if unit.lower() == suffix and "_" in name), "")
    return fields.get(name) or Field(name, "number", unit)


def read_choices(options: Iterable[str], fields: Mapping[str, Field]) -> dict[str, tuple[str, str]]:
    """Parse `--column INPUT=COLUMN[:UNIT]` options into a (column, unit) for each input."""
    chosen = {}
    for option in options:
        name, _, column = (part.strip() for part in option.partition("="))
        if name not in fields or not column or name in chosen:
            inputs = ", ".join(fields)
            raise BadInput(f"--column {option!r} must be INPUT=COLUMN[:UNIT], once for any of {inputs}.")
        known = {unit.lower(): unit for unit in units.alternatives(fields[name].unit)}
        before, _, after = column.rpartition(":")
        chosen[name] = (before, known[after.lower()]) if before and after.lower() in known else (column, "")
    return chosen


def unit_of(column: str, field: Field, given: str, *, said_by: str = "--column") -> str:
    """The unit that the user gave, else the header's, else the field's. None may contradict the header."""
    # A derived model's input has only the unit in its name's suffix, and is never converted.
    assumed = field.unit or field.name.rpartition("_")[2] * (field.kind == "number")
    header, known = read_header(column, assumed), units.alternatives(field.unit) if field.unit else (assumed,)
    if header.unit and header.unit not in known:
        raise BadInput(
            f"The column {column!r} is in {header.unit}, and {field.name} takes {', '.join(known)}: "
            "convert it and change its header."
        )
    if header.unit and given not in ("", header.unit):
        raise BadInput(
            f"The column {column!r} says {header.unit}, and {said_by} says {given}: "
            "leave out the unit, or change the header."
        )
    if not (given or header.unit) and set(header.units) - {assumed}:
        raise BadInput(
            f"The column {column!r} mentions {' and '.join(header.units)}, so its unit is unclear: add it "
            f"in a mapping, or after a colon in --column {field.name}=COLUMN:UNIT ({', '.join(known)})."
        )
    return field.unit and (given or header.unit or field.unit)


def _columns_about(subject: str, table: Table, field: Field) -> Iterator[Binding]:
    """Those whose header is this subject with a unit that converts to the field's."""
    for column in table.columns:
        header = read_header(column, field.unit)
        if header.subject == subject and header.unit in units.alternatives(field.unit):
            yield Binding(field, column, header.unit)


def _with_duplicates(table: Table, binding: Binding) -> Binding:
    subject = read_header(binding.column, binding.unit).subject
    duplicates = (
        duplicate
        for duplicate in _columns_about(subject, table, binding.field)
        if duplicate.column != binding.column
    )
    return replace(binding, duplicates=tuple(duplicates))


def _bind_chosen(table: Table, field: Field, name: str, unit: str) -> Binding:
    column = table.find(name)
    if column is None and ":" in name:
        known = ", ".join(units.alternatives(field.unit)) or "no unit"
        raise BadInput(f"{table.name} has no column {name!r}; after a colon, {field.name} takes {known}.")
    column = column or table.require(name)
    return Binding(field, column, unit_of(column, field, unit))


def _bind_by_name(table: Table, field: Field) -> Binding | None:
    """Match the field's name with any unit suffix, its own first; else a header like "Age in months"."""
    for name, unit in spellings(field).items():
        if column := table.find(name):
            return Binding(field, column, unit)
    subject = read_header(field.name, field.unit).subject
    order = units.alternatives(field.unit)
    return min(
        _columns_about(subject, table, field), key=lambda binding: order.index(binding.unit), default=None
    )


def bind(table: Table, fields: Mapping[str, Field], chosen: Mapping[str, tuple[str, str]]) -> list[Binding]:
    found = (
        _bind_chosen(table, field, *chosen[name]) if name in chosen else _bind_by_name(table, field)
        for name, field in fields.items()
    )
    return [_with_duplicates(table, binding) for binding in found if binding]


def bind_column(table: Table, column: str, fields: Iterable[Field]) -> Binding | None:
    """The field that a column gives, if its header says so: an age for "Age at admission (months)"."""
    for field in fields:
        header, subject = read_header(column, field.unit), read_header(field.name, field.unit).subject
        if header.unit in units.alternatives(field.unit) and f" {subject} " in f" {header.subject} ":
            return _with_duplicates(table, Binding(field, column, header.unit))
    return None


def require_enough(table: Table, model: Model, bindings: Sequence[Binding]) -> None:
    """Refuse a table in which no row could be scored, or that lacks dates for a site's history."""
    lacking = model.lacking({binding.field.name: 0 for binding in bindings})
    if model.engine.predictors and not any(
        binding.field.name in model.engine.predictors for binding in bindings
    ):
        lacking = lacking or [name for name in model.inputs if name in model.engine.predictors]
    if DATE.name in fields_for(model) and not any(binding.field is DATE for binding in bindings):
        lacking = [*lacking, DATE.name]
    if lacking:
        raise BadInput(
            f"{table.name} has no column for {', '.join(lacking)}: "
            f"name one with --column {lacking[0]}=COLUMN or --mapping (it has {table.listing()})."
        )


def assumptions(model: Model, fields: Mapping[str, Field], bindings: Sequence[Binding]) -> Iterator[str]:
    """Describe the column mappings and omissions that the user might not expect."""
    if renamed := [str(binding) for binding in bindings if binding.column != binding.field.name]:
        yield f"Reading {', '.join(renamed)}."
    found = {binding.field.name for binding in bindings}
    absent = [name for name in fields if name not in found]
    if unused := [name for name in absent if name in model.engine.predictors]:
        yield f"No column for {', '.join(unused)}: scoring without."
    if gates := [name for name in absent if name in names_in(model.applies_when)]:
        yield f"No column for {', '.join(gates)}: taking every row to be a patient that the model is for."
