"""Drafts a mapping file from the hub's sites and indicators, and from the server's data set if there is one.

An ID is filled in only where a name or code is exactly ours. The server's other IDs are listed as comments.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from sqlalchemy import select, union

from oxitriage.errors import BadInput
from oxitriage.files.output import Output
from oxitriage.hub.exports.dhis2.api import DataSet, Dhis2, Named
from oxitriage.hub.exports.dhis2.mapping import FORMAT, VERSION
from oxitriage.hub.exports.selection import Summary
from oxitriage.hub.names import folded
from oxitriage.hub.reports import indicators
from oxitriage.hub.reports.counting import AGES, SEXES
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.programme import Hub

_MAX_LISTED = 200  # A national data set has thousands of units.
_HOW_TO_COUNT = f"""\
# Give a data element's ID. If it has categories, add a dot and the category option combo's ID.
# To split a count, copy its line and add bands to the name, as in "diarrhoea under_60_days male". They are:
# {", ".join(AGES)}; {", ".join(SEXES)}.
# Add unknown for the visits whose records do not say."""


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)


def _line(name: str, value: str, comment: str = "") -> str:
    line = f'{json.dumps(name, ensure_ascii=False)} = "{value}"'
    return f"{line}  {_comment(comment)}" if comment else line


def _called(names: Iterable[str], among: Iterable[Named]) -> str:
    """The ID of the only one that has one of these as its name, code or ID."""
    wanted = set(map(folded, names)) - {""}
    ids = {
        item.id for item in among if wanted & {folded(item.name), folded(item.code or ""), folded(item.id)}
    }
    return ids.pop() if len(ids) == 1 else ""


def _data_set(server: Dhis2, name: str | None) -> DataSet:
    with server:
        server.require_gregorian_calendar()
        monthly = server.monthly_data_sets()
        if uid := _called([name] if name else (item.id for item in monthly), monthly):
            return server.data_set(uid)
    listed = "".join(f"\n  {item.id}  {server.quoted(item.name)}" for item in monthly) or " none."
    raise BadInput(f"Name one monthly data set with --data-set. Your login can read:{listed}")


def _sites(sites: Sequence[str], units: Sequence[Named]) -> Iterator[str]:
    yield '\n[sites]\n# Each site\'s organisation unit. Sites with one ID are added up, and "" is not sent.'
    for site in sites:
        yield _line(site, _called([site], units))
    if len(units) > _MAX_LISTED:
        names = [unit.name for unit in units]
        near = {name for site in sites for name in get_close_matches(site, names, n=5, cutoff=0.4)}
        yield f"\n# Of the data set's {len(units):,} organisation units, those with the nearest names:"
        units = [unit for unit in units if unit.name in near]
    elif units:
        yield "\n# The data set's organisation units:"
    yield from (_comment(f"{unit.id}  {unit.name}") for unit in sorted(units, key=lambda unit: unit.name))


def _counts(data_set: DataSet | None) -> Iterator[str]:
    entries = sorted(
        data_set.data_set_elements if data_set else (), key=lambda entry: entry.data_element.name
    )
    undivided = [entry.data_element for entry in entries if len(entry.option_combos) <= 1]
    yield f"\n[counts]\n{_HOW_TO_COUNT}"
    for name, indicator in indicators.by_name().items():
        number = f" (CHE.IND.{indicator.dak_number})" if indicator.dak_number else ""
        yield _line(name, _called([name, indicator.label], undivided), indicator.label + number)
        if indicator.population is not indicators.VISITS.population:
            denominator = f"{name} denominator"
            yield _line(denominator, _called([denominator], undivided), f"... {indicator.population.label}")
    yield from ["\n# The data set's data elements:"] if entries else []
    for entry in entries:
        element = entry.data_element
        if element in undivided:
            yield _comment(f"{element.id}  {element.name}")
        else:
            yield from (
                _comment(f"{element.id}.{c.id}  {element.name}: {c.name}") for c in entry.option_combos
            )


def _lines(sites: Sequence[str], data_set: DataSet | None) -> Iterator[str]:
    yield "# For `oxitriage export dhis2`. Put IDs between the quotes. A count without one is not sent."
    yield f'format = "{FORMAT}"\nformat_version = {VERSION}'
    yield f'data_set = "{data_set.id}"  {_comment(data_set.name)}' if data_set else 'data_set = ""'
    yield 'attribute_option_combo = ""  # Only if the data set itself is divided, as by partner.'
    if data_set and len(combos := data_set.category_combo.category_option_combos) > 1:
        yield from (_comment(f"{combo.id}  {combo.name}") for combo in combos)
    yield from _sites(sites, data_set.organisation_units if data_set else [])
    yield from _counts(data_set)


def export_draft(hub: Hub, out: Path, server: Dhis2 | None, data_set_name: str | None) -> Summary:
    draft = Output(out)
    with hub.database.reading() as connection:
        names = (
            select(column) for column in (schema.sites.c.name, schema.phones.c.site, schema.visits.c.site)
        )
        sites = sorted(connection.scalars(union(*names)))  # With "", if any worker has had no site.
    data_set = _data_set(server, data_set_name) if server else None
    draft.write(f"{line}\n" for line in _lines(sites, data_set))
    return Summary(
        f"Wrote {out}. Fill in and check its IDs, and then try `oxitriage export dhis2 --dry-run`."
    )
