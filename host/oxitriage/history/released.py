"""Converts version 0.1.0's records, which were numbered revisions of a whole visit, into facts.

A converted fact's ID is a digest of its content, so a phone and its hub make the same facts.
"""

import hashlib
import json
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from oxitriage.history.facts import DETAILS, LAB_RESULTS, NEWS, Fact

Revision = Mapping[str, Any]

_NOT_IN_RECORD = {"format", "format_version", "id", "revision", "saved_at", "child", "calls", "outcome"}
# Correcting only a name or a telephone scored the visit again. The decision that was given stays.
_RESCORED = {"decision", "shown", "app_version", "correction"}
_WORKER = {"role": "worker", "name": ""}


def converted(kind: str, envelope: Mapping[str, Any], **content: Any) -> Fact:
    """A fact whose ID follows from its content."""
    fact = {"kind": kind, **envelope, **content}
    digest = hashlib.sha256(json.dumps(fact, sort_keys=True).encode()).digest()
    return {"id": str(uuid.UUID(bytes=digest[:16], version=4)), **fact}


@dataclass
class Statements:
    """One author's standing news and laboratory facts, as she edits one outcome again and again."""

    outcome: Mapping[str, Any] = field(default_factory=dict)
    standing: dict[str, list[Fact]] = field(default_factory=dict)

    def edit(self, outcome: Mapping[str, Any], envelope: Mapping[str, Any]) -> Iterator[Fact]:
        """The facts for what has changed, and retractions of what the same author now says otherwise."""
        news, earlier_news = (_known(fields, NEWS) for fields in (outcome, self.outcome))
        if news != earlier_news:
            stated = [converted("news", envelope, news=news)] if news else []
            yield from self._replace("news", stated, envelope, news)
        for test in LAB_RESULTS:
            if (result := outcome.get(test)) != self.outcome.get(test):
                stated = [converted("lab", envelope, test=test, result=result)] if result else []
                yield from self._replace(test, stated, envelope, {})
        self.outcome = outcome

    def _replace(
        self, topic: str, stated: list[Fact], envelope: Mapping[str, Any], news: Mapping[str, Any]
    ) -> Iterator[Fact]:
        kept = []
        for fact in self.standing.get(topic, []):
            if fact["author"] == envelope["author"] and not _still_holds(fact, news):
                yield converted("retraction", envelope, replaces=[fact["id"]])
            else:
                kept.append(fact)
        self.standing = self.standing | {topic: kept + stated}
        yield from stated


def _known(fields: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: fields[name] for name in names if fields.get(name) is not None}


def _still_holds(fact: Fact, news: Mapping[str, Any]) -> bool:
    """Whether newer news only adds to this fact."""
    if fact["kind"] != "news" or news.get("known_on", "") < fact["news"].get("known_on", ""):
        return False
    return all(news.get(name) == value for name, value in fact["news"].items() if name != "known_on")


@dataclass(frozen=True)
class _Converted:
    revision: Revision
    order: int
    statements: Statements


def _descends(revision: Revision, earlier: Revision) -> bool:
    """Whether a revision was made from an earlier one, and not on a phone restored from before it.

    Every outcome came with a call, and calls were carried forward.
    """
    calls = earlier.get("calls") or []
    has_calls = not calls or calls[-1] in (revision.get("calls") or [])
    has_outcome = earlier.get("outcome") is None or revision.get("outcome") is not None
    return bool(earlier["revision"] < revision["revision"] and has_calls and has_outcome)


def _record(revision: Revision, without: set[str] = _NOT_IN_RECORD) -> dict[str, Any]:
    return {name: value for name, value in revision.items() if name not in without}


def _findings(revision: Revision) -> tuple[str, dict[str, Any]]:
    return revision["child"]["id"], _record(revision, _NOT_IN_RECORD | _RESCORED)


def _milliseconds(time: str) -> int:
    return round(datetime.fromisoformat(time).timestamp() * 1000)


def _changed_details(revision: Revision, parent: Revision | None) -> dict[str, Any]:
    child = revision["child"]
    if parent is None or parent["child"]["id"] != child["id"]:
        return _known(child, DETAILS)
    return {name: child.get(name) for name in DETAILS if child.get(name) != parent["child"].get(name)}


def _calls(revision: Revision, parent: Revision | None, envelope: Mapping[str, Any]) -> Iterator[Fact]:
    """A call takes its time and order from itself, so that every revision that holds it gives one fact."""
    order = None
    for call in revision.get("calls") or []:
        order = _milliseconds(call["at"]) if order is None else max(_milliseconds(call["at"]), order + 1)
        if parent is None or call not in (parent.get("calls") or []):
            yield converted("call", {**envelope, "at": call["at"], "order": order}, result=call["result"])


def _visit_facts(revisions: list[Revision]) -> Iterator[Fact]:
    done: list[_Converted] = []
    for revision in sorted(revisions, key=lambda r: (r["revision"], _milliseconds(r["saved_at"]))):
        base = next((earlier for earlier in reversed(done) if _descends(revision, earlier.revision)), None)
        parent, order = base.revision if base else None, _milliseconds(revision["saved_at"])
        order = max(order, base.order + 1) if base else order
        envelope = {
            "child": revision["child"]["id"],
            "visit": revision["id"],
            "author": _WORKER,
            "at": revision["saved_at"],
            "order": order,
        }
        if details := _changed_details(revision, parent):
            yield converted("details", envelope, details=details)
        if parent is None or _findings(revision) != _findings(parent):
            yield converted("visit", envelope, record=_record(revision))
        yield from _calls(revision, parent, envelope)
        statements = Statements(**vars(base.statements)) if base else Statements()
        yield from statements.edit(revision.get("outcome") or {}, envelope)
        done.append(_Converted(revision, order, statements))


def from_revisions(revisions: Iterable[Revision]) -> list[Fact]:
    """The facts in these revisions. Give it all those that are held of each visit."""
    by_visit = defaultdict[str, list[Revision]](list)
    for revision in revisions:
        by_visit[revision["id"]].append(revision)
    facts = (fact for visit in by_visit.values() for fact in _visit_facts(visit))
    return list({fact["id"]: fact for fact in facts}.values())
