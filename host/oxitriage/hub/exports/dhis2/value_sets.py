"""Turns the counts into data value sets: one for each organisation unit and month."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from sqlalchemy import func, or_, select

from oxitriage.errors import BadInput
from oxitriage.hub.access.sites import listed as listed_sites
from oxitriage.hub.exports.dhis2.mapping import Count, Dhis2Mapping
from oxitriage.hub.exports.selection import Export
from oxitriage.hub.names import folded
from oxitriage.hub.reports import counting
from oxitriage.hub.reports.counting import Cell, grouped
from oxitriage.hub.reports.months import Month
from oxitriage.hub.storage.schema import visits


def site_name(site: str) -> str:
    return site or "(no site)"


@dataclass(frozen=True)
class ValueSet:
    mapping: Dhis2Mapping
    org_unit: str
    sites: Sequence[str]
    """Those that report as this unit."""
    month: Month
    cells: Sequence[Cell]

    def __str__(self) -> str:
        return f"{' and '.join(map(site_name, self.sites))}, {self.month}"

    @cached_property
    def values(self) -> dict[Count, int | None]:
        """None where a zero would only mean that the records do not say."""
        values = {}
        for count in self.mapping.counts:
            figure = counting.total(filter(count.holds, self.cells))[count.indicator]
            is_known = count.part == "unknown" or not figure.is_unknown
            values[count] = getattr(figure, count.part) or (0 if is_known else None)
        return values

    def to_json(self) -> dict[str, Any]:
        """A value that is left out stays as it was. So zeros are sent, and an unknown value is deleted.

        There is no `completeDate`: a server acts on it even in a dry run, and signing off is a person's job.
        """
        values = [
            _without_nulls(
                dataElement=count.data_element,
                categoryOptionCombo=count.option_combo,
                value=str(value or 0),
                deleted=value is None or None,
            )
            for count, value in self.values.items()
        ]
        return _without_nulls(
            dataSet=self.mapping.data_set,
            period=f"{self.month.year}{self.month.number:02}",
            orgUnit=self.org_unit,
            attributeOptionCombo=self.mapping.attribute_option_combo,
            dataValues=values,
        )

    def gaps(self) -> Iterator[str]:
        """Each way in which the values fall short of the visits."""
        if not self.cells:
            yield f"{self}: the hub has no visits, so every value is zero. Have the phones synced?"
        if blank := [count.name for count, value in self.values.items() if value is None]:
            yield f"{self}: left blank, since the records do not say: {', '.join(blank)}."
        figures, unknown, unmapped = counting.total(self.cells), {}, {}
        for (indicator, part), counts in grouped(self.values, lambda c: (c.indicator, c.part)).items():
            outside = (cell for cell in self.cells if not any(count.holds(cell) for count in counts))
            title = f"{indicator} {part}".removesuffix(" numerator")
            unmapped[title] = getattr(counting.total(outside)[indicator], part)
            if any(self.values[count] is not None for count in counts):
                unknown[indicator] = figures[indicator].unknown
        for what, found in (("whose records do not say", unknown), ("of an unmapped age or sex", unmapped)):
            if listed := ", ".join(f"{name} {number:,}" for name, number in found.items() if number):
                yield f"{self}: visits {what} are not counted: {listed}."


def _without_nulls(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def value_sets(export: Export, mapping: Dhis2Mapping, months: Collection[Month]) -> list[ValueSet]:
    """A unit has none before its first visit, since zeros would replace what was reported on paper."""
    connection, dated = export.connection, ~visits.c.undated
    first_days = select(visits.c.site, func.min(visits.c.day)).where(*export.conditions, dated)
    first_month = {
        site: Month.of(day) for site, day in connection.execute(first_days.group_by(visits.c.site))
    }
    cells = counting.monthly_cells(
        connection, *export.conditions, or_(*(month.condition for month in months))
    )
    if missing := sorted({cell.site for cell in cells if folded(cell.site) not in mapping.org_units}):
        raise BadInput(
            f"The mapping lacks these sites: {', '.join(map(repr, missing))}. "
            'Add each under [sites], with "" as its ID if it is not to be sent.'
        )
    for cell in cells:
        visit_count = counting.visit_count([cell])
        if not mapping.org_unit(cell.site):
            export.left_out[f"visits of {site_name(cell.site)}, which has no ID in the mapping"] += (
                visit_count
            )
        elif cell.group is None:
            export.left_out["visits whose date is not known"] += visit_count
    by_place = grouped(cells, lambda cell: (mapping.org_unit(cell.site), cell.group))
    return [
        ValueSet(mapping, unit, sites, month, by_place.get((unit, month), []))
        for unit, sites in grouped(sorted(first_month), mapping.org_unit).items()
        for month in sorted(months)
        if unit and month >= min(first_month[site] for site in sites)
    ]


def left_as_they_are(
    export: Export, mapping: Dhis2Mapping, months: Collection[Month], sent: Collection[ValueSet]
) -> Iterator[str]:
    """A note for each mapped site's month with no value set. An earlier run's values would stay there."""
    names = {site.key: site.name for site in listed_sites(export.connection)}
    places = {(value_set.org_unit, value_set.month) for value_set in sent}
    for (key, unit), month in product(mapping.org_units.items(), sorted(months)):
        if unit and (unit, month) not in places:
            yield (
                f"{site_name(names.get(key, key))}, {month}: not sent, since it has no visit by then. "
                "If it was sent before its visits were moved or erased, clear it in DHIS2."
            )
