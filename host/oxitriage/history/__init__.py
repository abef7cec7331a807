"""A child's history: a set of facts that only grows, and the pure functions that read the present from it.

The hub, the exports and the phone's worker all run this package, so it needs only the standard library.
"""

from oxitriage.history.erasure import Erasure, erased_facts, erasure_of
from oxitriage.history.facts import Fact, check
from oxitriage.history.identity import groups
from oxitriage.history.outcomes import news_problem
from oxitriage.history.present import Child, read, to_json
from oxitriage.history.released import from_revisions
from oxitriage.history.visits import Visit

__all__ = [
    "Child",
    "Erasure",
    "Fact",
    "Visit",
    "check",
    "erased_facts",
    "erasure_of",
    "from_revisions",
    "groups",
    "news_problem",
    "read",
    "to_json",
]
