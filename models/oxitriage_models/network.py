"""Exact inference in a discrete Bayesian network, by variable elimination, for a child or for columns."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from oxitriage_models.arithmetic import (
    MISSING,
    Number,
    Values,
    always,
    in_batches,
    indexable,
    is_known,
    is_missing,
    rounded,
    where,
)
from oxitriage_models.documents import Document
from oxitriage_models.errors import ModelError
from oxitriage_models.nodes import Node

MAX_CELLS = 4096
"""The largest table that elimination may make. The paper's two networks need under 100."""
_CELLS_PER_BATCH = 2_000_000


class _Table(NamedTuple):
    """A node's probabilities, with the last of `nodes` changing fastest."""

    nodes: tuple[str, ...]
    cells: tuple[float, ...]


class _Factor(NamedTuple):
    """A number, or a column, for each combination of the nodes' states."""

    nodes: tuple[str, ...]
    cells: Mapping[tuple[int, ...], Number]


def _table(node: Node, document: Document, nodes: Mapping[str, Node]) -> _Table:
    family = (*node.parents, node.name)
    shape = [nodes[name].state_count for name in family]
    rows = document.get("table", [])
    if len(rows) != math.prod(shape[:-1]) or any(len(row) != shape[-1] for row in rows):
        raise ModelError(f"The table of {node.name} needs {math.prod(shape[:-1])} rows of {shape[-1]}.")
    if any(abs(sum(row) - 1) > 1e-6 for row in rows):
        raise ModelError(f"Each row in the table of {node.name} must add up to 1.")
    return _Table(family, tuple(float(cell) for row in rows for cell in row))


class Network:
    def __init__(self, nodes: Mapping[str, Node], documents: Sequence[Document], target: str) -> None:
        self.nodes, self.target = nodes, target
        self.tables = [_table(nodes[document["name"]], document, nodes) for document in documents]
        self.order, self.widest = self._elimination_order()

    def _elimination_order(self) -> tuple[list[str], int]:
        """Greedy min-weight ordering: next is the node whose elimination makes the smallest table."""
        groups = [set(table.nodes) for table in self.tables]
        remaining, order, widest = [name for name in self.nodes if name != self.target], [], 2

        def joined(name: str) -> set[str]:
            return {other for group in groups if name in group for other in group}

        def cells(name: str) -> int:
            return math.prod(self.nodes[other].state_count for other in joined(name))

        while remaining:
            name = min(remaining, key=cells)
            if (widest := max(widest, cells(name))) > MAX_CELLS:
                raise ModelError(f"The network is too densely connected: it needs over {MAX_CELLS} cells.")
            groups = [group for group in groups if name not in group] + [joined(name) - {name}]
            remaining.remove(name)
            order.append(name)
        return order, widest

    def probability(self, values: Values) -> Number:
        """The target's posterior probability. Missing where the evidence has probability zero."""
        states = {name: node.state(values) for name, node in self.nodes.items() if name != self.target}
        return in_batches(self._posterior, states, _CELLS_PER_BATCH // self.widest)

    def _combinations(self, names: Sequence[str]) -> Iterator[dict[str, int]]:
        for states in product(*(range(self.nodes[name].state_count) for name in names)):
            yield dict(zip(names, states, strict=True))

    def _given(self, table: _Table, observed: Values) -> _Factor:
        """A table at the observed states."""
        free = tuple(name for name in table.nodes if name not in observed)
        cells = {}
        for states in self._combinations(free):
            index = 0
            for name in table.nodes:
                index = index * self.nodes[name].state_count + observed.get(name, states.get(name))
            cells[tuple(states.values())] = indexable(table.cells, index)[index]
        return _Factor(free, cells)

    def _multiply(self, factors: Sequence[_Factor], *, without: str | None) -> _Factor:
        """The product of the factors, summed over one node."""
        names = list(dict.fromkeys(name for factor in factors for name in factor.nodes))
        kept = tuple(name for name in names if name != without)
        cells: dict[tuple[int, ...], Number] = {}
        for states in self._combinations(names):
            term = math.prod(factor.cells[tuple(states[name] for name in factor.nodes)] for factor in factors)
            key = tuple(states[name] for name in kept)
            cells[key] = cells.get(key, 0) + term
        return _Factor(kept, cells)

    def _posterior(self, states: Values) -> Number:
        # Index the tables by the nodes observed in every child, then sum out the other nodes.
        observed = {name: rounded(state) for name, state in states.items() if always(is_known(state))}
        factors = [self._given(table, observed) for table in self.tables]
        for name in self.order:
            if name not in observed:
                state = states[name]
                allowed: dict[tuple[int, ...], Number] = {
                    (at,): is_missing(state) | (state == at) for at in range(self.nodes[name].state_count)
                }
                involved = [factor for factor in factors if name in factor.nodes]
                factors = [factor for factor in factors if name not in factor.nodes]
                factors.append(self._multiply([*involved, _Factor((name,), allowed)], without=name))
        no, yes = self._multiply(factors, without=None).cells.values()
        return yes / where(no + yes > 0, no + yes, MISSING)
