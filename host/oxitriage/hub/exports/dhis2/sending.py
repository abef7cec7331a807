"""Sends each unit's month that passes a dry run, so that the ministry does not get half of a form."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from oxitriage.errors import BadInput, reporting_state
from oxitriage.hub.exports.dhis2.api import Dhis2
from oxitriage.hub.exports.dhis2.mapping import read_mapping
from oxitriage.hub.exports.dhis2.refusals import describe
from oxitriage.hub.exports.dhis2.value_sets import ValueSet, left_as_they_are, value_sets
from oxitriage.hub.exports.selection import Selection, Summary, exporting
from oxitriage.hub.patients.visits import today
from oxitriage.hub.reports.months import Month
from oxitriage.hub.storage.programme import LOOPBACK, Hub

_SENT = "sent"


def _months(given: Iterable[str]) -> list[Month]:
    current = Month.of(today())
    months = sorted(set(map(Month.parse, given))) or [current.after(-1)]
    if months[-1] > current:
        raise BadInput(f"{months[-1]} has not begun.")
    return months


@dataclass
class _Delivery:
    """One value set, and how far it has got."""

    value_set: ValueSet
    outcome: str = ""
    refusals: list[str] = field(default_factory=list)

    def send(self, server: Dhis2, *, dry_run: bool) -> None:
        conflicts = server.import_values(self.value_set.to_json(), dry_run=dry_run)
        self.refusals = [describe(item, self.value_set, server.quoted(item.value)) for item in conflicts]
        if dry_run:
            self.outcome = f"{'failed' if conflicts else 'passed'} the dry run, and was not sent"
        else:
            self.outcome = "passed the dry run, and was then refused in part" if conflicts else _SENT

    def lines(self, *, with_values: bool) -> Iterator[str]:
        yield f"{self.value_set}: {self.outcome}."
        for count, value in self.value_set.values.items() if with_values else ():
            yield f"  {count.name}: {'unknown' if value is None else value}"


def _deliver(server: Dhis2, deliveries: Sequence[_Delivery], *, dry_run: bool) -> None:
    def progress() -> str:
        sent = "; ".join(str(delivery.value_set) for delivery in deliveries if delivery.outcome == _SENT)
        return f"DHIS2 has confirmed {sent or 'nothing'}, and it is safe to run this again"

    with reporting_state(progress), server:
        server.require_gregorian_calendar()
        for delivery in deliveries:
            delivery.send(server, dry_run=True)
        for delivery in deliveries:
            if not (dry_run or delivery.refusals):
                delivery.send(server, dry_run=False)


def export_values(
    hub: Hub, server: Dhis2, mapping_file: Path, given_months: Sequence[str], *, dry_run: bool, by: str
) -> Summary:
    mapping, months = read_mapping(mapping_file), _months(given_months)
    if hub.settings.demo and not dry_run and urlsplit(server.url).hostname not in LOOPBACK:
        raise BadInput("A demonstration's visits are simulated, and must not be reported: add --dry-run.")
    what = f"the indicators of {', '.join(map(str, months))} to DHIS2 at {server.url}"
    with exporting(hub, Selection(), what + " (a dry run)" * dry_run, by=by) as export:
        found = value_sets(export, mapping, months)
        notes = list(left_as_they_are(export, mapping, months, found))
    if not found:
        return export.summary(f"Nothing to send: no mapped site had made a visit by {months[-1]}.", *notes)
    deliveries = [_Delivery(value_set) for value_set in found]
    _deliver(server, deliveries, dry_run=dry_run)

    result = "\n".join(line for delivery in deliveries for line in delivery.lines(with_values=dry_run))
    notes += [gap for value_set in found for gap in value_set.gaps()]
    if months[-1] == Month.of(today()):
        notes.append(f"{months[-1]} is not over: send it again when it is.")
    notes += [refusal for delivery in deliveries for refusal in delivery.refusals]
    refused = sum(bool(delivery.refusals) for delivery in deliveries)
    problem = f"DHIS2 refused {refused} of {len(deliveries)} reports. It is safe to run this again."
    return export.summary(result, *notes, problem=problem if refused else None)
