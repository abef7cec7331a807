"""Erasure, the only thing that removes facts. What remains is two sets of random IDs."""

from collections.abc import Iterable
from typing import TypedDict

from oxitriage.history.facts import Fact, in_order
from oxitriage.history.identity import Identities, records_named


class Erasure(TypedDict):
    children: list[str]
    visits: list[str]


def erasure_of(facts: Iterable[Fact], child: str) -> Erasure:
    """The records and visits that are this child's now.

    Call it once, when the erasure is asked for. On an old backup's facts it could name a record that has
    since been split off, or a visit that has since been moved.
    """
    ordered = in_order(facts)
    identities = Identities(ordered)
    erased = identities.of_record(child)
    records = {child, *(record for fact in ordered for record in records_named(fact))}
    return {
        "children": sorted(record for record in records if identities.of_record(record) == erased),
        "visits": sorted({f["visit"] for f in ordered if f.get("visit") and identities.of_fact(f) == erased}),
    }


def erased_facts(facts: Iterable[Fact], erasure: Erasure, *, orphans: bool) -> list[str]:
    """The IDs of the facts to delete. A visit that was moved to another child stays, without the details.

    With `orphans`, so do the unlisted visits of an erased child, such as one made while the phone was
    offline. Leave them until all facts have arrived, since one of those may move the visit.
    """
    children, visits = set(erasure["children"]), set(erasure["visits"])

    def is_listed(fact: Fact) -> bool:
        if fact.get("visit") in visits:
            return True
        is_about_child = not fact.get("visit") or fact["kind"] == "details"
        return is_about_child and not children.isdisjoint(records_named(fact))

    ordered = in_order(facts)
    listed = [fact["id"] for fact in ordered if is_listed(fact)]
    if not orphans:
        return listed
    rest = [fact for fact in ordered if not is_listed(fact)]
    identities = Identities(rest)
    return listed + [fact["id"] for fact in rest if identities.of_fact(fact) in children]
