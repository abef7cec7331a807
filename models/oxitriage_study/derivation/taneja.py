"""Derives Taneja 2021's two networks, and cross-validates them against a regression and a forest."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from oxitriage_models import Field, load_model
from oxitriage_models.documents import Document
from oxitriage_models.fields import field_of, read_fields
from oxitriage_models.malaria import Costs
from oxitriage_models.model import shipped_document
from oxitriage_models.nodes import Node, read_nodes
from oxitriage_study.derivation import costs, malaria
from oxitriage_study.errors import StudyError
from oxitriage_study.patients import checks, scoring
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.design import Design
from oxitriage_study.patients.participants import describe_inputs
from oxitriage_study.patients.predictors import Predictor
from oxitriage_study.refitted_outcome import RefittedOutcome
from oxitriage_study.results import Study, StudyKind
from oxitriage_study.seeds import generator, library_seed
from oxitriage_study.statistics.arrays import Flags, Floats, Indices
from oxitriage_study.statistics.decisions import best_weighted_threshold
from oxitriage_study.statistics.discrimination import AucDifference, auc, compare_aucs
from oxitriage_study.statistics.folds import stratified_folds
from oxitriage_study.statistics.newton import Standardised, expit
from oxitriage_study.statistics.penalised import RIDGE, fit_penalised
from oxitriage_study.statistics.performance import Performance, measure
from oxitriage_workers.pool import ALL_CORES, Workers

FOLDS, TREES = 10, 200
NETWORKS: dict[str, malaria.Structure] = {
    "the manual network": "template",
    "the tree-augmented network": "tree",
}
_INVERSE_PENALTIES = np.logspace(-3, 3, 7)  # The paper's.
_DEPTHS = (4, 6, 8)  # The ends and the middle of the paper's range.


@dataclass(frozen=True)
class ModelResult:
    """One model's cross-validated performance, at 0.5 and at the threshold with the best Youden index."""

    performance: Performance
    youden_threshold: float
    balanced_accuracy: float
    """At that threshold."""
    against_manual_network: AucDifference


@dataclass(frozen=True, kw_only=True)
class Taneja(Study):
    kind = StudyKind.TANEJA
    set_aside: tuple[str, ...]
    folds: int
    contenders: tuple[ModelResult, ...]
    chosen: str
    parents: dict[str, tuple[str, ...]]
    """The parents of each node in the chosen network."""
    limits: tuple[costs.Limits, ...]
    policies: tuple[costs.Policy, ...]
    objection: str | None
    document: Document | None = field(repr=False, compare=False)


def _nodes(template: Document) -> list[Node]:
    nodes = read_nodes(template["network"], read_fields(template["inputs"]))
    return [node for name, node in nodes.items() if name != template["network"]["target"]]


def network_fields() -> dict[str, Field]:
    """The inputs that the paper's network reads."""
    template = shipped_document("malaria")
    used = {field_of(name) for node in _nodes(template) for name in node.names}
    return {
        name: model_input for name, model_input in read_fields(template["inputs"]).items() if name in used
    }


def _states(node: Node, inputs: Mapping[str, Floats], rows: int) -> Floats:
    return np.broadcast_to(np.asarray(node.state(inputs), dtype=float), rows)


def _exclusion_reason(node: Node, inputs: Mapping[str, Floats], cohort: Cohort) -> str | None:
    states = _states(node, inputs, len(cohort))
    if np.isnan(states).all():
        return f"No visit has {' or '.join(node.names)}, so the network has no node {node.name}."
    known = cohort.without(np.isnan(states), "it is missing")
    design = Design((Predictor(node.name, node.name),), states[None, ~np.isnan(states)])
    if known.outcome.all() or not known.outcome.any():
        return f"The finding {node.name} gives away the outcome: it is recorded for one class only."
    # The prior copes with separation, so drop only a finding that is constant or leaks the outcome.
    messages = (fault.message for fault in checks.faults(design, known))
    return next(
        (message for message in messages if not message.startswith(f"The column {node.name} separates")), None
    )


def _template(inputs: Mapping[str, Floats], cohort: Cohort) -> tuple[Document, list[str]]:
    template = dict(shipped_document("malaria"))
    recorded = {name for name, column in inputs.items() if not np.isnan(column).all()}
    for when in (node["when"] for node in template["network"]["nodes"] if "any" in node.get("when", {})):
        # Drop findings that were never recorded, or the "any" could never be known to be false.
        when["any"] = [
            part for part in when["any"] if part.get("yes", part.get("value")) in recorded
        ] or when["any"]
    excluded = {
        node.name: reason for node in _nodes(template) if (reason := _exclusion_reason(node, inputs, cohort))
    }
    kept = [
        {**node, "parents": [parent for parent in node.get("parents", ()) if parent not in excluded]}
        for node in template["network"]["nodes"]
        if node["name"] not in excluded
    ]
    if len(kept) < 3:
        raise StudyError(" ".join(["A network needs two findings that vary.", *list(excluded.values())[:4]]))
    return template | {"network": {**template["network"], "nodes": kept}}, list(excluded.values())


def _features(template: Document, inputs: Mapping[str, Floats], rows: int) -> Iterator[Floats]:
    """The paper's features for its regression and forest: numbers unbinned, and an indicator for unknown."""
    for node in _nodes(template):
        if node.of:
            yield np.nan_to_num(inputs[node.of], nan=float(np.nanmean(inputs[node.of])))
        else:
            states = _states(node, inputs, rows)
            yield from (1.0 * flags for flags in (states == 1, np.isnan(states)) if flags.any())


def _forest(x: Floats, outcome: Flags, trees: int, seed: int) -> RandomForestClassifier:
    """A random forest whose depth is chosen by out-of-bag AUC."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Some inputs do not have OOB scores")
        forests = [
            RandomForestClassifier(trees, max_depth=depth, oob_score=True, random_state=seed).fit(x, outcome)
            for depth in _DEPTHS
        ]
    return max(forests, key=lambda forest: auc(forest.oob_decision_function_[:, 1], outcome))


def _one_fold(
    template: Document,
    visits: pd.DataFrame,
    x: Floats,
    fold_numbers: Indices,
    trees: int,
    seed: int,
    fold: int,
) -> Floats:
    """Each model's risks for this fold's patients, from fits on the other folds."""
    is_test, outcome, risks = fold_numbers == fold, visits["malaria"].to_numpy(bool), []
    values = {name: visits[name].to_numpy(float)[is_test] for name in visits.columns.drop("malaria")}
    for structure in NETWORKS.values():
        document = malaria.fit_malaria(visits[~is_test], structure=structure, template=template)
        risks.append(load_model(document).engine.estimate(values).risk)
    x_training, training_outcome = x[~is_test], outcome[~is_test]
    random, penalties = generator(seed, fold), 1 / _INVERSE_PENALTIES / len(training_outcome)
    ridge = fit_penalised(
        x_training.T, training_outcome, l1_ratio=RIDGE, random=random, penalties=penalties
    ).coefficients
    forest = _forest(x_training, training_outcome, trees, library_seed(seed, fold))
    return np.array(
        [*risks, expit(ridge[0] + x[is_test] @ ridge[1:]), forest.predict_proba(x[is_test])[:, 1]]
    )


def _model_result(name: str, risks: Floats, manual: Floats, outcome: Flags) -> ModelResult:
    youden = best_weighted_threshold(risks, outcome, (~outcome).sum() / outcome.sum())
    performance = measure(name, risks, outcome, (0.5, youden))
    [best] = (at_threshold for at_threshold in performance.thresholds if at_threshold.threshold == youden)
    balanced = (best.sensitivity.value + best.specificity.value) / 2
    return ModelResult(performance, youden, balanced, compare_aucs(risks, manual, outcome))


def derive_taneja(
    cohort: Cohort,
    *,
    prices: Costs | None = None,
    folds: int = FOLDS,
    trees: int = TREES,
    seed: int = 0,
    workers: Workers = ALL_CORES,
    same_outcome: bool = False,
) -> Taneja:
    """The outcome is a positive test. The file has the network that did better, fitted on every visit."""
    if not (2 <= folds <= 20 and 10 <= trees <= 10_000):
        raise StudyError("Take from 2 to 20 folds, and from 10 to 10,000 trees.")
    prices = costs.require_costs(prices or Costs(**shipped_document("malaria")["costs"]))
    fields = network_fields()
    cohort = cohort.without_each(scoring.out_of_range(cohort.inputs(fields), fields))
    outcome = cohort.require_events(1 + malaria.MIN_PER_OUTCOME * folds // (folds - 1)).outcome
    inputs = cohort.inputs(fields)
    template, set_aside = _template(inputs, cohort)
    visits = pd.DataFrame({**inputs, "malaria": 1 * outcome})
    x = Standardised.of(np.array(list(_features(template, inputs, len(cohort))))).x[1:].T

    fold_numbers = stratified_folds(outcome, folds, generator(seed))
    task, risks = (
        partial(_one_fold, template, visits, x, fold_numbers, trees, seed),
        np.empty((4, len(cohort))),
    )
    for fold, fold_risks in enumerate(workers.repeat(task, folds, label="Cross-validating")):
        risks[:, fold_numbers == fold] = fold_risks
    named = dict(zip([*NETWORKS, "logistic regression", "the random forest"], risks, strict=True))
    contenders = tuple(
        _model_result(name, model_risks, risks[0], outcome) for name, model_risks in named.items()
    )

    best, flow = (
        max(
            (contender.performance for contender in contenders[:2]),
            key=lambda performance: performance.auc.value,
        ),
        cohort.flow(),
    )
    document = malaria.fit_malaria(visits, structure=NETWORKS[best.name], template=template)
    figure = f"AUC {best.auc.value:.2f} ({best.auc.low:.2f} to {best.auc.high:.2f})"
    document |= {
        "version": f"{document['version']}+network.{flow.sha256[:8]}",
        "performance": [f"{figure} by {folds}-fold cross-validation"],
        "costs": prices._asdict(),
        "made": document["made"] | {"by": "oxitriage study derive taneja", "cohort_sha256": flow.sha256},
    }
    objection = (
        None if best.auc.low > 0.5 else f"Neither network does better than chance: the better has {figure}."
    )
    fitted_to = RefittedOutcome.of(template, cohort.outcome_name, same_outcome=same_outcome)
    return Taneja(
        flow=flow,
        seed=seed,
        warnings=(*checks.cohort_warnings(cohort), *fitted_to.warnings),
        participants=describe_inputs(cohort, fields),
        set_aside=tuple(set_aside),
        folds=folds,
        contenders=contenders,
        chosen=best.name,
        parents={node["name"]: tuple(node["parents"]) for node in document["network"]["nodes"]},
        limits=tuple(costs.vary(prices)),
        policies=tuple(costs.policies(named, outcome, prices)),
        objection=objection,
        document=None if objection else load_model(fitted_to.recorded_in(document)).document,
    )
