import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from sklearn.metrics import roc_auc_score

from oxitriage_models import Action, ModelError, consult, default_pack, load_model
from oxitriage_models.cohort import score_columns
from oxitriage_models.malaria import Costs, Course
from oxitriage_study.derivation.malaria import fit_malaria
from oxitriage_study.model_files import to_text
from tests.models.children import child, document, keys, pack
from tests.shared import shared

PAPER = load_model("malaria").engine.costs


def advice(settings, **changes):
    decision = consult(child(fever=True, **changes), pack({"model": "malaria", **settings}))
    return [key.removeprefix("model.malaria.") for key in keys(decision.assessments["malaria"].advice)]


def test_the_papers_three_thresholds():
    assert (*PAPER.test_between, PAPER.treat_above) == pytest.approx((0.04, 0.40, 0.0625))
    with_tests = [PAPER.cheapest(p, can_test=True) for p in (0.04, 0.0401, 0.3999, 0.40)]
    assert with_tests == [Course.NEITHER, Course.TEST, Course.TEST, Course.TREAT]
    assert [PAPER.cheapest(p, can_test=False) for p in (0.0625, 0.0626)] == [Course.NEITHER, Course.TREAT]


@given(st.floats(0, 1), st.floats(0.01, 5), st.floats(0.1, 5), st.floats(5.1, 100))
def test_the_tree_takes_the_cheapest_branch_at_any_costs(p, test, treatment, missed):
    expected = {Course.TEST: test + p * treatment, Course.TREAT: treatment, Course.NEITHER: p * missed}
    chosen = Costs(test, treatment, missed).cheapest(p, can_test=True)
    assert expected[chosen] == pytest.approx(min(expected.values()), abs=1e-9)


def test_with_no_network_it_uses_positivity_says_so_and_tests_every_fever():
    malaria = consult(child(fever=True)).assessments["malaria"]
    assert (malaria.fit, malaria.risk) == ("positivity", pytest.approx(415 / 1139, abs=1e-6))
    assert advice({}) == ["positivity", "test_every_fever", "untested"]
    assert advice({"positivity": 0.9}) == ["own_positivity", "test_every_fever", "untested"]
    assert "malaria" not in consult(child()).assessments
    assert "malaria" in consult(child(temp_c=37.5)).assessments


@pytest.mark.parametrize(
    ("tests", "positivity", "malaria_area", "course"),
    [
        ("short", 0.2, True, ["test", "untested"]),
        ("short", 0.5, True, ["treat"]),
        ("short", 0.01, True, ["test", "untested"]),
        ("none", 0.01, True, ["treat"]),
        ("short", 0.01, False, ["neither"]),
        ("none", 0.06, False, ["neither"]),
        ("none", 0.07, False, ["treat"]),
    ],
)
def test_the_tree_advises_where_tests_are_short_and_leaves_no_fever_alone_in_a_malaria_area(
    tests, positivity, malaria_area, course
):
    assert advice({"tests": tests, "positivity": positivity, "malaria_area": malaria_area})[1:] == course


def test_a_test_result_settles_it_and_never_lowers_the_action():
    assert advice({}, malaria_test="positive") == ["positive"]
    assert advice({}, malaria_test="negative") == ["negative"]
    assert advice({}, malaria_test="not_done")[-1] == "untested"
    assert consult(child(fever=True, malaria_test="negative")).action is Action.REVIEW


def test_a_positive_test_is_never_passed_over_for_want_of_a_fever():
    assert keys(consult(child(malaria_test="positive")).assessments["malaria"].advice) == [
        "model.malaria.positive"
    ]
    assert "malaria" not in consult(child(malaria_test="negative")).assessments


def test_both_structures_give_bnlearns_arcs_and_probabilities():
    bnlearn = json.loads(shared("clinical/statistics/bnlearn_tan.json").read_text())
    data = pd.read_csv(shared("clinical/diarrhoea/gems_full.csv"), usecols=bnlearn["variables"])
    target, *findings = bnlearn["variables"]
    template = document(
        "malaria",
        inputs={name: {"kind": "number", "unit": "", "range": [0, 9]} for name in findings},
        wording={f"{kind}.{name}": name for name in findings for kind in ("label", "question")},
        network={
            "target": target,
            "nodes": [{"name": target}]
            + [{"name": name, "of": name, "edges": sorted(set(data[name].tolist()))} for name in findings],
        },
    )
    for structure, theirs in (("naive", "naive"), ("tree", "tan")):
        fitted = fit_malaria(data, outcome=target, structure=structure, prior_visits=0, template=template)
        columns = {name: data[name].to_numpy(float) for name in findings}
        risks = score_columns(load_model(to_text(fitted)), columns, rows=len(data)).risk
        assert risks[:20] == pytest.approx(bnlearn[f"{theirs}_p_first20"], abs=1e-8)
        assert roc_auc_score(data[target], risks) == pytest.approx(
            bnlearn[f"{theirs}_apparent_auc"], abs=1e-6
        )
    arcs = {(parent, node["name"]) for node in fitted["network"]["nodes"] for parent in node["parents"]}
    assert arcs == {(arc["from"], arc["to"]) for arc in bnlearn["arcs"]}


@pytest.fixture(scope="module")
def visits():
    """Made-up visits in which vomiting and fever go with malaria, and cough is often not asked."""
    random, count = np.random.default_rng(5), 1500
    malaria = random.random(count) < 0.35
    signs = [name for name, field in load_model("malaria").inputs.items() if field.kind == "yes_no"]
    table = pd.DataFrame({name: 1.0 * (random.random(count) < 0.15) for name in signs})
    table["vomiting"] = 1.0 * (random.random(count) < 0.2 + 0.4 * malaria)
    table.loc[random.random(count) < 0.1 + 0.3 * malaria, "cough"] = np.nan
    return table.assign(
        malaria=1 * malaria,
        age_days=random.integers(30, 1900, count),
        days_ill=random.integers(0, 9, count),
        temp_c=(37 + malaria + random.normal(0, 0.8, count)).round(1),
        muac_mm=random.integers(115, 170, count),
    )


@pytest.mark.parametrize("structure", ["template", "tree"])
def test_inference_with_unknown_answers_is_pgmpys(visits, structure):
    model = load_model(fit_malaria(visits, structure=structure))
    described, nodes = model.document["network"]["nodes"], model.engine.network.nodes
    theirs = DiscreteBayesianNetwork(
        [(parent, node["name"]) for node in described for parent in node["parents"]]
    )
    for node in described:
        counts = [nodes[name].state_count for name in (node["name"], *node["parents"])]
        theirs.add_cpds(
            TabularCPD(
                node["name"],
                counts[0],
                np.transpose(node["table"]),
                node["parents"] or None,
                counts[1:] or None,
            )
        )
    some = visits.drop(columns="malaria").head(12).astype(float)
    some = some.mask(np.random.default_rng(2).random(some.shape) < np.linspace(0, 1, 12)[:, None])
    together = score_columns(model, {name: some[name].to_numpy() for name in some}, rows=len(some)).risk
    for risk, answers in zip(together, some.to_dict("records"), strict=True):
        states = {name: node.state(answers) for name, node in nodes.items() if name != "malaria"}
        evidence = {name: int(state) for name, state in states.items() if not np.isnan(state)}
        exact = VariableElimination(theirs).query(["malaria"], evidence, show_progress=False).values[1]
        assert risk == pytest.approx(exact, abs=1e-8)
        assert model.engine.estimate(answers).risk == pytest.approx(exact, abs=1e-8)
    assert [name for name, node in nodes.items() if node.unknown_state] == ["cough_or_difficult_breathing"]
    assert sum(len(node["parents"]) for node in described) == {"template": 13, "tree": 25}[structure]


def test_a_fitted_network_brings_its_questions_into_the_consultation(visits):
    fitted = default_pack().switched(on=[load_model(fit_malaria(visits))])
    assert "vomiting" in [field.name for field in fitted.applicable({"fever": True})]
    assert "vomiting" not in [field.name for field in default_pack().applicable({"fever": True})]
    no, unknown, yes = (
        consult(child(fever=True) | {"vomiting": answer}, fitted).assessments["malaria"]
        for answer in (False, None, True)
    )
    assert no.risk < unknown.risk < yes.risk
    assert keys(yes.advice)[0] == "model.malaria.risk"


def test_a_fit_on_too_little_is_refused(visits):
    with pytest.raises(ModelError, match="each 50 times"):
        fit_malaria(visits.head(60))
    with pytest.raises(ModelError, match="No visit has days_ill"):
        fit_malaria(visits.drop(columns="days_ill"))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"parents": ["malaria"], "table": [[0.5, 0.5]]}, "needs 2 rows of 2"),
        ({"table": [[0.5, 0.6]]}, "add up to 1"),
        ({"parents": ["fever"]}, "after each of its parents"),
        ({"when": {"yes": "feverish"}}, "not an input"),
    ],
)
def test_a_broken_network_is_refused(node, message):
    nodes = [{"name": "malaria", "table": [[0.6, 0.4]]}, {"name": "fever", "when": {"yes": "fever"}} | node]
    with pytest.raises(ModelError, match=message):
        load_model(document("malaria", network={"target": "malaria", "nodes": nodes}))


def test_a_network_too_dense_for_exact_inference_is_refused_at_once():
    roots = [
        {"name": f"a{i}", "of": "days_ill", "edges": list(range(10)), "table": [[0.1] * 10]} for i in range(6)
    ]
    links = [
        {
            "name": f"b{i}{j}",
            "parents": [f"a{i}", f"a{j}"],
            "when": {"yes": "fever"},
            "table": [[0.5, 0.5]] * 100,
        }
        for i in range(6)
        for j in range(i)
    ]
    network = {"target": "malaria", "nodes": [{"name": "malaria", "table": [[0.6, 0.4]]}, *roots, *links]}
    with pytest.raises(ModelError, match="too densely connected"):
        load_model(document("malaria", network=network))
