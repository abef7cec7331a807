"""Sends each unit's month that passes a dry run, so that the ministry does not get half of a form."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from oxitriage.errors import BadInput, reporting_state
from oxitriage.hub.exports.dhis2 import refusals
from oxitriage.hub.exports.dhis2.api import Dhis2
from oxitriage.hub.exports.dhis2.mapping import read_mapping
from oxitriage.hub.exports.dhis2.value_sets import ValueSet, value_sets
from oxitriage.hub.exports.selection import Selection, Summary, exporting
from oxitriage.hub.patients.visits import today
from oxitriage.hub.reports.months import Month
from oxitriage.hub.storage.programme import LOOPBACK, Hub


def _months(given: Iterable[str]) -> list[Month]:
    current = Month.of(today())
    months = sorted(set(map(Month.parse, given))) or [current.after(-1)]
    if months[-1] > current:
        raise BadInput(f"{months[-1]} has not begun.")
    return months


def _refusals(server: Dhis2, value_set: ValueSet, *, dry_run: bool) -> list[str]:
    conflicts = server.import_values(value_set.to_json(), dry_run=dry_run)
    return [refusals.describe(conflict, value_set, server.quoted(conflict.value)) for conflict in conflicts]


def _listing(value_set: ValueSet) -> Iterator[str]:
    for count, value in value_set.values.items():
        yield f"  {count.name}: {'unknown' if value is None else value}"


def export_values(
    hub: Hub, server: Dhis2, mapping_file: Path, given_months: Sequence[str], *, dry_run: bool, by: str
) -> Summary:
    mapping, months = read_mapping(mapping_file), _months(given_months)
    if hub.settings.demo and not dry_run and urlsplit(server.url).hostname not in LOOPBACK:
        raise BadInput("A demonstration's visits are simulated, and must not be reported: add --dry-run.")
    period = ", ".join(map(str, months))
    what = f"the indicators of {period} to DHIS2 at {server.url}" + " (a dry run)" * dry_run
    with exporting(hub, Selection(), what, by=by) as export:
        found = value_sets(export, mapping, months)
    if not found:
        return export.summary(f"Nothing to send: no mapped site had made a visit by {months[-1]}.")

    refused: dict[str, list[str]] = {}
    saved: list[str] = []

    def progress() -> str:
        return f"DHIS2 has confirmed {'; '.join(saved) or 'nothing'}, and it is safe to run this again"

    with reporting_state(progress), server:
        server.require_gregorian_calendar()
        for value_set in found:
            refused[str(value_set)] = _refusals(server, value_set, dry_run=True)
        passed = [value_set for value_set in found if not refused[str(value_set)]]
        for value_set in () if dry_run else passed:
            refused[str(value_set)] = _refusals(server, value_set, dry_run=False)
            saved += [] if refused[str(value_set)] else [str(value_set)]

    lines, notes = [], []
    for value_set in found:
        if value_set not in passed:
            outcome = "failed the dry run, and was not sent"
        elif dry_run:
            outcome = "passed the dry run, and was not sent"
        else:
            outcome = (
                "sent" if str(value_set) in saved else "passed the dry run, and was then refused in part"
            )
        lines += [f"{value_set}: {outcome}.", *(_listing(value_set) if dry_run else ())]
        notes += [*value_set.gaps(), *refused[str(value_set)]]
    if months[-1] == Month.of(today()):
        notes.append(f"{months[-1]} is not over: send it again when it is.")
    failures = sum(map(bool, refused.values()))
    problem = f"DHIS2 refused {failures} of {len(found)} reports. It is safe to run this again."
    return export.summary("\n".join(lines), *notes, problem=problem if failures else None)
