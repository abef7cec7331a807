"""Exact inference in a discrete Bayesian network, by variable elimination, for many children at once."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oxitriage_models.arithmetic import MISSING, Number, Values
from oxitriage_models.documents import Document
from oxitriage_models.errors import ModelError
from oxitriage_models.nodes import Node

MAX_CELLS = 4096
"""The largest table that elimination may make. The paper's two networks need under 100."""
_CELLS_PER_BATCH = 500_000


class _Factor(NamedTuple):
    """A table with an axis for each node, and a last one for the children."""

    nodes: tuple[str, ...]
    table: NDArray[np.float64]


def _table(node: Node, document: Document, nodes: Mapping[str, Node]) -> _Factor:
    family = (*node.parents, node.name)
    shape = [nodes[name].state_count for name in family]
    rows = document.get("table", [])
    if len(rows) != math.prod(shape[:-1]) or any(len(row) != shape[-1] for row in rows):
        raise ModelError(f"The table of {node.name} needs {math.prod(shape[:-1])} rows of {shape[-1]}.")
    if any(abs(sum(row) - 1) > 1e-6 for row in rows):
        raise ModelError(f"Each row in the table of {node.name} must add up to 1.")
    return _Factor(family, np.reshape(np.array(rows, dtype=float), [*shape, 1]))


def _multiply(factors: Sequence[_Factor], *, without: str | None) -> _Factor:
    """The product of the factors, summed over one node."""
    nodes = list(dict.fromkeys(name for factor in factors for name in factor.nodes))
    kept = tuple(name for name in nodes if name != without)
    product: Any = np.ones(1)
    for factor in factors:
        order = sorted(range(len(factor.nodes)), key=lambda axis: nodes.index(factor.nodes[axis]))
        absent = tuple(axis for axis, name in enumerate(nodes) if name not in factor.nodes)
        product = product * np.expand_dims(factor.table.transpose(*order, -1), absent)
    return _Factor(kept, product if without is None else product.sum(axis=nodes.index(without)))


class Network:
    def __init__(self, nodes: Mapping[str, Node], documents: Sequence[Document], target: str) -> None:
        self.nodes, self.target = nodes, target
        self.factors = [_table(nodes[document["name"]], document, nodes) for document in documents]
        self.order, self.widest = self._elimination_order()

    def _elimination_order(self) -> tuple[list[str], int]:
        """Greedy min-weight ordering: next is the node whose elimination makes the smallest table."""
        groups = [set(factor.nodes) for factor in self.factors]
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
        shape = np.broadcast_shapes(*map(np.shape, states.values()))
        columns = {name: np.broadcast_to(state, shape).reshape(-1) for name, state in states.items()}
        result, batch_size = np.empty(math.prod(shape)), _CELLS_PER_BATCH // self.widest
        for start in range(0, len(result), batch_size):
            rows = slice(start, start + batch_size)
            result[rows] = self._posterior({name: column[rows] for name, column in columns.items()})
        return result if shape else float(result[0])

    def _posterior(self, states: Mapping[str, NDArray[np.float64]]) -> NDArray[np.float64]:
        # Index the tables by the nodes observed in every child, then sum out the other nodes.
        observed = {name: state.astype(int) for name, state in states.items() if not np.isnan(state).any()}
        factors = []
        for nodes, table in self.factors:
            if known := [axis for axis, name in enumerate(nodes) if name in observed]:
                table = np.moveaxis(table[..., 0], known, range(-len(known), 0))
                looked_up: Any = (..., *(observed[nodes[axis]] for axis in known))
                table = table[looked_up]
            factors.append(_Factor(tuple(name for name in nodes if name not in observed), table))
        for name in self.order:
            if name not in observed:
                state = states[name]
                allowed = np.isnan(state) | (state == np.arange(self.nodes[name].state_count)[:, None])
                involved = [factor for factor in factors if name in factor.nodes]
                factors = [factor for factor in factors if name not in factor.nodes]
                factors.append(_multiply([*involved, _Factor((name,), 1.0 * allowed)], without=name))
        no, yes = _multiply(factors, without=None).table
        return np.asarray(yes / np.where(no + yes > 0, no + yes, MISSING))
