"""What `assess` makes of the model files that a study writes."""

import json

import pytest

from oxitriage_models import consult, default_pack, load_model, load_pack
from oxitriage_study.refitted_outcome import RefittedOutcome
from tests.models.children import FIXTURES, child, document, pack_document
from tests.models.study.cohorts import fevers, outpatients

SICK = child(irritable=True, difficult_breathing=True, cough=False, cough_days=None)


@pytest.fixture
def assess(cli, tmp_path):
    def run(answers, model, *options):
        (path := tmp_path / "child.json").write_text(json.dumps(answers))
        return cli("assess", path, "--with", model, *options)

    return run


@pytest.fixture
def fitted(cli, tmp_path):
    def run(children, *args):
        children.to_csv(cohort := tmp_path / "cohort.csv", index=False)
        outcome = cli("study", *args, cohort, "--out", tmp_path / "model.json")
        assert outcome.status == 0, outcome.err
        return tmp_path / "model.json", outcome.err

    return run


def test_a_risk_of_death_is_never_called_the_risk_of_admission(cli, fitted, assess):
    children = outpatients(intercept=-1).rename(columns={"admission": "died"})
    model, warned = fitted(children, "recalibrate", "--outcome", "died")
    assert "gives the risk of died" in warned
    text, result = assess(SICK, model).out, assess(SICK, model, "--json").json
    risk = f"{result['models']['admission']['risk']:.0%}"
    assert f"The risk of “died” is {risk}." in text
    assert result["reasons"][0].startswith(f"risk of “died” {risk}")
    assert "admission" not in text.lower()
    assert (result["action"], result["admission_risk"]) == ("refer", None)
    assert 'Predicts\n  The outcome "died"' in cli("models", model).out


@pytest.mark.parametrize("args", [["admission"], ["stayed", "--same-outcome"]])
def test_a_risk_of_admission_keeps_its_name(fitted, assess, args):
    children = outpatients(intercept=-1).rename(columns={"admission": args[0]})
    model, _ = fitted(children, "recalibrate", "--outcome", *args)
    assert json.loads(model.read_text())["made"]["outcome_column"] == args[0]
    assert "The risk of needing admission is" in assess(SICK, model).out
    assert assess(SICK, model, "--json").json["admission_risk"] > 0


@pytest.mark.parametrize(
    ("model", "outcome", "is_other"),
    [
        ("admission", "Admitted=yes", False),
        ("admission", "admitted=no", True),
        ("admission", "admission_or_death", True),
        ("diarrhoea-mortality", "died_91_days", False),
        ("diarrhoea-mortality", "died", True),
        ("ebola", "died", False),
        ("diarrhoea-viral", "died", True),
        ("malaria", "malaria_test=positive", False),
    ],
)
def test_only_a_column_that_names_the_models_outcome_is_taken_for_it(model, outcome, is_other):
    assert RefittedOutcome.of(document(model), outcome, same_outcome=False).is_other == is_other


def test_the_parts_of_the_old_outcome_are_not_shown_under_a_new_one():
    old = document("diarrhoea-mortality", made={})
    new = load_model(RefittedOutcome.of(old, "admitted", same_outcome=False).recorded_in(old))
    result = consult(child(diarrhoea=True, sunken_eyes=True), default_pack().switched(on=[new])).to_json()
    assert result["models"]["diarrhoea-mortality"]["advice"] == ["The risk of “admitted” is 0.5%."]


def test_a_network_fitted_to_another_outcome_is_not_the_chance_of_malaria(fitted, assess):
    args = ["derive", "taneja", "--outcome", "died", "--folds", 2, "--trees", 10, "--cores", 1]
    model, _ = fitted(fevers().rename(columns={"malaria": "died"}), *args)
    text = assess(child(fever=True) | {"vomiting": False}, model).out
    assert ("The risk of “died” is" in text, "chance of malaria" in text) == (True, False)


def test_a_recalibrated_file_that_records_no_outcome_opens_and_claims_none(cli, assess):
    path = FIXTURES / "model-v1-recalibrated.json"
    in_a_pack = consult(SICK, load_pack(pack_document({"model": json.loads(path.read_text())})))
    assert in_a_pack.to_json()["reasons"][0] == "recalibrated risk 42% (11.2% or more)"
    text = " ".join(assess(SICK, path).out.split())
    assert "does not say which outcome" in text
    assert not any(args in text for args in ("needing admission", "Admission risk", "Hospital admission"))
    assert "which its file does not record" in cli("models", path).out


def test_a_value_beyond_those_that_a_model_was_derived_on_costs_only_its_risk(fitted, assess):
    children = outpatients(1000).assign(lactate=lambda table: (table["temp_c"] - 33).round(1))
    args = ["--outcome", "admission", "--predictors", "lactate,lethargic", "--resamples", 0, "--cores", 1]
    model, _ = fitted(children, "derive", "raihana", *args)
    result = assess(child() | {"lactate": 12}, model, "--json").json
    assert (result["action"], result["models"]["local"]["outside_population"]) == ("home", True)
