"""A network's nodes, and how a child's answers put each into one of its states."""

from collections.abc import Mapping
from typing import NamedTuple

from oxitriage_models.arithmetic import MISSING, Number, Values, is_known, step, where
from oxitriage_models.conditions import (
    Condition,
    names_in,
    read_condition,
    require_increasing,
    truth_as_value,
)
from oxitriage_models.documents import Document
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Field, field_of


class Node(NamedTuple):
    """A node's states are no and yes, or the bins of a number, which start at `edges`."""

    name: str
    parents: tuple[str, ...]
    when: Condition | None
    of: str | None
    edges: tuple[float, ...]
    unknown_state: bool
    """Whether "not assessed" is an extra, last state. If not, a missing answer is summed out."""

    @property
    def state_count(self) -> int:
        return (len(self.edges) or 2) + self.unknown_state

    @property
    def names(self) -> tuple[str, ...]:
        return names_in(self.when) if self.when else (self.of,) if self.of else ()

    def state(self, values: Values) -> Number:
        if self.when:
            state = truth_as_value(self.when.truth(values))
        else:
            state = step(values.get(self.of or "", MISSING), self.edges, range(len(self.edges)))
        return where(is_known(state), state, self.state_count - 1) if self.unknown_state else state


def read_nodes(network: Document, inputs: Mapping[str, Field]) -> dict[str, Node]:
    """Parents come before their children in a file, so there can be no cycle."""
    nodes: dict[str, Node] = {}
    for document in network["nodes"]:
        name, parents = document["name"], tuple(document.get("parents", ()))
        when = read_condition(document["when"]) if "when" in document else None
        edges = require_increasing(tuple(document.get("edges", ())), f"The edges of {name}")
        node = Node(name, parents, when, document.get("of"), edges, document.get("unknown_state", False))
        if (
            name in nodes
            or len(set(parents)) < len(parents)
            or not all(parent in nodes for parent in parents)
        ):
            raise ModelError(f"The node {name} must come once, after each of its parents.")
        observed_by = sorted(key for key in ("edges", "of", "when") if key in document)
        if name == network["target"]:
            if observed_by or node.unknown_state:
                raise ModelError(f"The target {name} cannot be observed.")
        elif observed_by not in (["when"], ["edges", "of"]):
            raise ModelError(f'The node {name} needs either "when", or "of" and "edges".')
        for used in node.names:
            if field_of(used) not in inputs or used not in inputs[field_of(used)].encode(MISSING):
                raise ModelError(f"The node {name} uses {used}, which is not an input.")
        nodes[name] = node
    if network["target"] not in nodes:
        raise ModelError(f"The target {network['target']} is not a node.")
    return nodes
