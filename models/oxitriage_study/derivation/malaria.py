"""Fits Taneja 2021's two networks on a programme's tested visits, and writes their model file."""

import math
import warnings
from graphlib import TopologicalSorter
from typing import Any, Literal

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator

from oxitriage_models import Field, ModelError, load_model
from oxitriage_models.documents import Document
from oxitriage_models.fields import field_of, read_fields
from oxitriage_models.model import shipped_document
from oxitriage_models.nodes import read_nodes

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # pgmpy warns of its own imports.
    from pgmpy.estimators import TreeSearch

Structure = Literal["template", "naive", "tree"]

MIN_PER_OUTCOME = 50  # Our choice. With fewer, most cells of a table hold only the prior.
_EXAMPLES = 3


def _states(
    template: Document, visits: pd.DataFrame, outcome: str
) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """Each visit's state in each node, and the nodes. Only a node that had gaps gets an "unknown" state."""
    inputs = read_fields(template["inputs"])
    nodes, target = read_nodes(template["network"], inputs), template["network"]["target"]
    values: dict[str, Any] = {}
    for name in {field_of(name) for node in nodes.values() for name in node.names} & set(visits.columns):
        column = visits[name].to_numpy(float)
        if inputs[name].is_impossible(column).any():
            raise ModelError(f"The column {name} has values outside its range.")
        values |= inputs[name].encode(column)
    states, documents = pd.DataFrame({target: visits[outcome].to_numpy(int)}), []
    for document in template["network"]["nodes"]:
        document = {key: value for key, value in document.items() if key not in ("table", "unknown_state")}
        if (name := document["name"]) != target:
            node = nodes[name]._replace(unknown_state=False)
            state = np.broadcast_to(node.state(values), len(visits))
            if np.isnan(state).all():
                raise ModelError(f"No visit has {' or '.join(node.names)}, which the node {name} needs.")
            states[name] = np.nan_to_num(state, nan=node.state_count).astype(int)
            document |= {"unknown_state": True} if np.isnan(state).any() else {}
        documents.append(document)
    return states, documents


def _arcs(states: pd.DataFrame, nodes: list[dict[str, Any]], structure: Structure) -> list[tuple[str, str]]:
    target, *findings = states.columns
    if structure == "template":
        return [(parent, node["name"]) for node in nodes for parent in node.get("parents", ())]
    if structure == "naive":
        return [(target, finding) for finding in findings]
    search = TreeSearch(states, root_node=findings[0], n_jobs=1)
    return list(search.estimate(estimator_type="tan", class_node=target, show_progress=False).edges)


def _examples(document: Document, tables: list[Any]) -> list[dict[str, Any]]:
    """Worked examples, scored from pgmpy's tables. Loading the file checks our inference against them."""
    inputs, target = read_fields(document["inputs"]), document["network"]["target"]
    nodes = read_nodes(document["network"], inputs)
    used = [
        inputs[name] for name in inputs if any(name in map(field_of, node.names) for node in nodes.values())
    ]

    def answer(field: Field, index: int) -> Any:
        if field.kind == "number":
            return round(field.usual[0] + (field.usual[1] - field.usual[0]) * (index + 1) / (_EXAMPLES + 1))
        return (
            field.choices[index % len(field.choices)] if field.choices else (len(field.name) + index) % 3 == 0
        )

    examples = []
    for index in range(_EXAMPLES):
        given = {field.name: answer(field, index) for field in used}
        values = {
            key: value
            for field in used
            for key, value in field.encode(field.number(given[field.name])).items()
        }
        evidence = {name: int(node.state(values)) for name, node in nodes.items() if name != target}
        no, yes = (
            math.prod(
                cpd.get_value(**{name: (evidence | {target: state})[name] for name in cpd.variables})
                for cpd in tables
            )
            for state in (0, 1)
        )
        if no + yes > 0:
            examples.append({"given": given, "risk": round(float(yes / (no + yes)), 6)})
    return examples


def fit_malaria(
    visits: pd.DataFrame,
    *,
    outcome: str = "malaria",
    structure: Structure = "template",
    prior_visits: float = 10,
    template: Document | None = None,
) -> dict[str, Any]:
    """A model file's document, with no claim of performance: the caller adds what it measures.

    `visits` has the template's inputs, NaN where not assessed, and the test's result as 0 or 1. The shipped
    template has the paper's hand-drawn structure; "tree" learns tree-augmented naive Bayes in its place.
    Each table has a BDeu prior with an equivalent sample size of `prior_visits`, so that no probability is
    0 or 1. Zero gives maximum likelihood.
    """
    document = dict(template or shipped_document("malaria"))
    counts = visits[outcome].value_counts(dropna=False)
    if set(counts.index) != {0, 1} or counts.min() < MIN_PER_OUTCOME:
        raise ModelError(
            f"The column {outcome} must be 0 or 1 in every row, and each {MIN_PER_OUTCOME} times."
        )
    states, nodes = _states(document, visits, outcome)
    described = read_nodes({**document["network"], "nodes": nodes}, read_fields(document["inputs"]))
    graph = DiscreteBayesianNetwork(_arcs(states, nodes, structure))
    graph.add_nodes_from(states.columns)
    state_names = {name: list(range(node.state_count)) for name, node in described.items()}
    estimator = DiscreteBayesianEstimator(state_names, equivalent_sample_size=max(prior_visits, 1e-9))
    tables = {cpd.variable: cpd for cpd in estimator.fit(graph, states).parameters_}
    parents = {node["name"]: tables[node["name"]].variables[1:] for node in nodes}
    by_name = {node["name"]: node for node in nodes}
    fitted = [
        {**by_name[name], "parents": parents[name], "table": tables[name].get_values().T.round(10).tolist()}
        for name in TopologicalSorter(parents).static_order()
    ]
    document |= {
        "source": "The method of Taneja et al. 2021, fitted on a programme's own visits",
        "population": {**document["population"], "description": f"{len(visits):,} tested children"},
        "performance": [],
        "limits": ["Signs tell malaria from other fevers poorly, and never replace a test that is at hand"],
        "positivity": round(float(visits[outcome].mean()), 6),
        "network": {**document["network"], "nodes": fitted},
        "made": {
            "by": "oxitriage_study.fit_malaria",
            "rows": str(len(visits)),
            "structure": structure,
            "prior_visits": f"{prior_visits:g}",
        },
    }
    document["examples"] = _examples(document, list(tables.values()))
    load_model(document)
    return document
