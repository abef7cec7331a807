import copy
import json
import subprocess
import sys

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage_models import SHIPPED, Action, ModelError, consult, default_pack, load_model, load_pack
from oxitriage_models.documents import shipped
from oxitriage_models.pack_file import pack_document
from oxitriage_models.schema import faults
from tests.models.children import FIXTURES, child, custom_model, document

SCHEMA = shipped("schema")
JSONSCHEMA = jsonschema.Draft202012Validator(SCHEMA)
PACK = pack_document((FIXTURES / "pack-v1.json").read_bytes())


def test_the_schema_is_one_and_all_that_ships_fits_it():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    for candidate in (
        *map(document, SHIPPED),
        shipped("pack"),
        default_pack().document,
        custom_model(),
        PACK,
    ):
        JSONSCHEMA.validate(candidate)
        assert list(faults(candidate, SCHEMA, SCHEMA["$defs"])) == []


def test_a_programme_adds_a_model_without_code():
    programme = default_pack().switched(on=[load_model((FIXTURES / "model-v1.json").read_bytes())])
    assert [field.name for field in programme.applicable({"cough": True})].count("wheeze") == 1
    assert "wheeze" not in [field.name for field in programme.applicable({"cough": False})]
    decision = consult(child(age_days=304.375, sex="male") | {"wheeze": True}, programme)
    assert decision.to_json()["reasons"] == ["example risk 50% (40% or more)"]
    assert consult(child(sex="female") | {"wheeze": False}, programme).action is Action.HOME
    assert consult(child(sex="female"), programme).missing == ("wheeze",)


def test_a_model_that_only_advises_loses_only_its_advice_to_a_missing_input():
    programme = default_pack().switched(on=[load_model(custom_model(thresholds=[]))])
    decision = consult(child(), programme)
    assert (decision.action, decision.assessments["example"].missing) == (Action.HOME, ("wheeze", "sex"))


def lactate_model(name="example", span=(0.5, 9), **changes):
    wording = {"label.lactate": "lactate", "question.lactate": "Lactate?"}
    wording |= {key.replace("example", name): text for key, text in custom_model()["wording"].items()}
    inputs = custom_model()["inputs"] | {"lactate": {"kind": "number", "unit": "", "range": list(span)}}
    return load_model(custom_model(name=name, inputs=inputs, wording=wording, **changes))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"lactate": 12}, "outside the model's population (lactate)"),
        ({"lactate": -1}, "outside the model's population (lactate)"),
        ({"lactate": 10**400}, "Not used: lactate must be"),
        ({"lactate": "high"}, "Not used: lactate must be a number"),
        ({"wheeze": "maybe"}, "Not used: wheeze must be true or false"),
    ],
)
@pytest.mark.parametrize(("signs", "action"), [({}, "home"), ({"stridor": True}, "refer")])
def test_a_model_that_only_advises_never_blocks_or_changes_the_action(answer, message, signs, action):
    programme = default_pack().switched(on=[lactate_model(thresholds=[])])
    result = consult(child(sex="male", **signs) | answer, programme).to_json()
    assert (result["action"], result["models"]["example"]["risk"]) == (action, None)
    assert message in " ".join(result["models"]["example"]["advice"] + result["notes"])


def test_a_child_outside_a_deciding_models_range_is_reviewed():
    programme = default_pack().switched(on=[lactate_model()])
    answers = child(sex="female") | {"wheeze": False}
    decision = consult(answers | {"lactate": 12}, programme, confirmed=["lactate"])
    assert decision.to_json()["reasons"] == ["Example: no score for this child"]
    with pytest.raises(ModelError, match="lactate must be a number"):
        consult(answers | {"lactate": "high"}, programme)


def test_one_models_narrow_range_does_not_stop_anothers_score():
    programme = default_pack().switched(
        on=[lactate_model("narrow", thresholds=[]), lactate_model(span=(0, 30))]
    )
    decision = consult(child(age_days=304.375, sex="male") | {"wheeze": True, "lactate": 12}, programme)
    assert [decision.assessments[name].risk for name in ("narrow", "example")] == [None, 0.5]


def test_a_model_cannot_reword_the_rules():
    wording = custom_model()["wording"] | {"action.refer": "Go home"}
    assert (
        default_pack().switched(on=[load_model(custom_model(wording=wording))]).english["action.refer"]
        == "Refer now"
    )


def fit_of(*terms):
    return [{"name": "original", "intercept": 0, "terms": list(terms)}]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "oxitriage-pack"}, "not a model file"),
        ({"format_version": 2, "novelty": 1}, "format version 2.*update oxitriage"),
        ({"examples": []}, "examples must have at least 1"),
        (
            {"examples": [{"given": {"wheeze": True, "age_months": 10, "sex": "male"}, "risk": 0.501}]},
            "should give 0.501",
        ),
        ({"examples": [{"given": {"wheeze": True}, "risk": 0.5}]}, "gives nan"),
        ({"treshold": []}, "did you mean thresholds"),
        ({"source": "\x1b[2J"}, "one line of text"),
        ({"wording": {}}, "no English wording for model.example.title"),
        ({"thresholds": [{"name": "high", "at_least": 40}]}, "at_least must be at most 1"),
        ({"thresholds": [{"name": "high", "at_least": 0.4, "action": "home"}]}, '"review" or "refer"'),
        ({"fits": fit_of({"kind": "linear", "of": "__import__('os')", "weight": 1})}, "must be a name"),
        ({"fits": fit_of({"kind": "linear", "of": "wheez", "weight": 1})}, "wheez is neither"),
        ({"fits": fit_of({"kind": "linear", "of": "wheeze", "weight": float("nan")})}, "not NaN"),
        (
            {"fits": fit_of({"kind": "spline", "of": "age_months", "knots": [1, 1, 2], "weights": [1, 1]})},
            "rising",
        ),
        (
            {
                "features": {
                    "log": {"kind": "log10", "of": "age_months", "inside": [0, 1], "outside": [0, 1]}
                },
                "fits": fit_of({"kind": "linear", "of": "log", "weight": 1}),
            },
            "no value where age_months is 0",
        ),
    ],
)
def test_a_faulty_model_is_refused_with_the_place(change, message):
    with pytest.raises(ModelError, match=message):
        load_model(json.dumps(custom_model(**change)))


def test_repeats_and_deep_nesting_are_refused():
    with pytest.raises(ModelError, match='"name" twice'):
        load_model('{"name": "a", "name": "b"}')
    condition = {"yes": "cough"}
    for _ in range(30):
        condition = {"any": [condition]}
    with pytest.raises(ModelError, match="nested deeper"):
        load_model(custom_model(population={"description": "", "applies_when": condition}))


def locations(value):
    """Each (container, key) in a document, leaving out the bulk of long lists."""
    members = value.items() if isinstance(value, dict) else list(enumerate(value))[:3]
    for key, member in members:
        yield value, key
        if isinstance(member, dict | list):
            yield from locations(member)


ORIGINALS = [
    custom_model(),
    PACK,
    *map(document, ("admission", "diarrhoea-mortality", "diarrhoea-viral", "malaria")),
]
ODD_VALUES = [
    None,
    True,
    0,
    -1,
    0.5,
    2.0,
    1e9,
    -1e9,
    1e-9,
    "",
    "cough",
    "sex=male",
    "A b",
    [],
    [1],
    [1, 0],
    {},
    {"yes": "x"},
]


@st.composite
def damaged(draw):
    changed = copy.deepcopy(draw(st.sampled_from(ORIGINALS)))
    container, key = draw(st.sampled_from(list(locations(changed))))
    if draw(st.integers(0, 3)):
        container[key] = copy.deepcopy(draw(st.sampled_from(ODD_VALUES)))
    else:
        del container[key]
    return changed


@settings(max_examples=150)
@given(damaged())
def test_our_schema_check_agrees_with_jsonschemas(changed):
    assert (not any(faults(changed, SCHEMA, SCHEMA["$defs"]))) == JSONSCHEMA.is_valid(changed)


@settings(max_examples=300)
@given(damaged())
def test_a_damaged_file_is_refused_or_works_and_never_hides_a_danger_sign(changed):
    try:
        is_pack = changed.get("format") == "oxitriage-pack"
        programme = load_pack(changed) if is_pack else default_pack().switched(on=[load_model(changed)])
    except ModelError:
        return
    answers = child(stridor=True, diarrhoea=True, fever=True)
    decision = consult({name: answers[name] for name in answers if name in programme.questions}, programme)
    assert json.loads(json.dumps(decision.to_json(), allow_nan=False))["action"] == "refer"


def test_one_child_needs_no_numpy():
    script = (
        "import sys; from oxitriage_models import *; pack = default_pack().switched(on=['ebola']);"
        f"consult({child(diarrhoea=True, fever=True, sex='male')}, pack); assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
