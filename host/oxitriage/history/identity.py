"""Which child each record, visit and fact belongs to, after merges and moves."""

from collections import defaultdict
from collections.abc import Iterable

from oxitriage.history.facts import Fact, in_order, replaced_ids


class _UnionFind:
    def __init__(self) -> None:
        self._parent: dict[str, str] = {}

    def root(self, key: str) -> str:
        while key in self._parent:
            key = self._parent[key]
        return key

    def join(self, key: str, into: str) -> None:
        if (root := self.root(key)) != (other := self.root(into)):
            self._parent[root] = other


def records_named(fact: Fact) -> list[str]:
    """The IDs of the children's records that a fact names."""
    other = {"move": "to", "merge": "into"}.get(fact["kind"])
    return [fact["child"], fact[other]] if other else [fact["child"]]


def groups(facts: Iterable[Fact]) -> list[list[Fact]]:
    """Split facts into the smallest sets that can be read apart: records are joined by merges and visits."""
    ordered = in_order(facts)
    replaced, links = replaced_ids(ordered), _UnionFind()
    first_record: dict[str, str] = {}
    written_under = {fact["id"]: fact["child"] for fact in ordered} if replaced else {}
    for fact in ordered:
        if fact["id"] not in replaced:
            links.join(records_named(fact)[-1], fact["child"])
        for target in fact.get("replaces") or ():
            links.join(fact["child"], written_under.get(target) or fact["child"])
        if visit := fact.get("visit"):
            links.join(fact["child"], first_record.setdefault(visit, fact["child"]))
    found = defaultdict[str, list[Fact]](list)
    for fact in ordered:
        found[links.root(fact["child"])].append(fact)
    return list(found.values())


class Identities:
    """The present owner of each record and visit, from facts in order."""

    def __init__(self, ordered: list[Fact]) -> None:
        self.replaced = replaced_ids(ordered)
        self.versions: dict[str, Fact] = {}
        """Each visit's latest standing version. A visit cannot be retracted, only corrected or moved."""
        self._merges = _UnionFind()
        moved_to = {}
        for fact in ordered:
            kind, stands = fact["kind"], fact["id"] not in self.replaced
            if kind == "visit":
                earlier = self.versions.get(fact["visit"])
                if stands or earlier is None or earlier["id"] in self.replaced:
                    self.versions[fact["visit"]] = fact
            elif kind == "merge" and stands:
                self._merges.join(fact["child"], fact["into"])
            elif kind == "move" and stands:
                moved_to[fact["visit"]] = fact["to"]
        self.record_of_visit = {visit: fact["child"] for visit, fact in self.versions.items()} | moved_to

    def of_record(self, record: str) -> str:
        return self._merges.root(record)

    def of_fact(self, fact: Fact) -> str:
        """A fact about a visit goes wherever the visit goes."""
        return self.of_record(self.record_of_visit.get(fact.get("visit", "")) or fact["child"])
