import json
import re
from pathlib import Path

import pytest

import oxitriage_models
from oxitriage_models import Action, Message, ModelError, consult, default_pack, export_form, load_pack
from oxitriage_models.documents import shipped
from oxitriage_models.messages import english
from tests.models.children import DANGER_SIGNS, FIXTURES, child, custom_model, document, keys, pack

HIGHLANDS = load_pack((FIXTURES / "pack-v1.json").read_bytes())


def asked(programme=None, **answers):
    return [field.name for field in (programme or default_pack()).applicable(answers)]


def test_a_version_1_pack_sets_limits_thresholds_and_which_models_run():
    assert [consult(child(spo2_pct=spo2), HIGHLANDS).action for spo2 in (86, 88, 92)] == [
        "refer",
        "review",
        "home",
    ]
    assert HIGHLANDS.shown("spo2_pct", 86.7) == "86"
    irritable = child(irritable=True, temp_c=38.2)
    assert (consult(irritable).action, consult(irritable, HIGHLANDS).action) == ("refer", "review")
    assert "ebola" not in [model.name for model in HIGHLANDS.models]
    assert consult(child(), HIGHLANDS).to_json()["pack"] == {"name": "highlands", "version": 3}


def test_a_packs_document_is_complete_and_loads_to_the_same_decisions():
    text = json.dumps(HIGHLANDS.document)
    assert all(isinstance(entry["model"], dict) for entry in json.loads(text)["models"])
    sick = child(diarrhoea=True, fever=True, spo2_pct=88)
    assert consult(sick, load_pack(text)).to_json() == consult(sick, HIGHLANDS).to_json()


def test_a_hidden_score_neither_shows_nor_decides_but_is_kept():
    silent = pack({"model": "admission", "hide_score": True})
    decision = consult(child(difficult_breathing=True, irritable=True), silent)
    assert (decision.action, decision.admission_risk) == (Action.REVIEW, None)
    assert not re.search(r"0\.449|45%|risk \d", json.dumps(decision.to_json()))
    assert decision.to_json(with_hidden=True)["hidden_models"]["admission"]["risk"] == pytest.approx(
        0.449, abs=1e-3
    )
    assert (
        consult(child(spo2_pct=89), silent).action
        is consult(child(stridor=True), silent).action
        is Action.REFER
    )


def test_questions_come_once_danger_signs_first_and_only_where_called_for():
    everything = asked(
        default_pack().switched(on=["ebola"]), cough=True, diarrhoea=True, fever=True, ebola_confirmed=True
    )
    assert everything[:12] == DANGER_SIGNS
    assert len(everything) == len(set(everything))
    assert {"cough_days", "stiff_neck", "breastfed", "cholera_suspected", "malaria_test", "ct"} <= set(
        everything
    )
    assert not {"cough_days", "sunken_eyes", "breastfed", "malaria_test"} & set(asked(age_days=100))
    assert ["muac_mm" in asked(age_days=age_days) for age_days in (41, 42)] == [False, True]
    assert not {"breastfed", "weight_kg"} & set(asked(age_days=2000, diarrhoea=True))
    assert "breastfed" not in asked(default_pack().switched(off=["diarrhoea-viral"]), diarrhoea=True)


def test_the_form_says_which_answers_mean_refer_now():
    form = json.loads(json.dumps(export_form(default_pack())))
    questions = {question["name"]: question for question in form["questions"]}
    assert [name for name in questions if questions[name]["refer_now"]] == [
        *(sign for sign in DANGER_SIGNS if sign != "blood_in_stool"),
        "bleeding",
        "skin_pinch_very_slow",
        "stiff_neck",
    ]
    assert all(questions[sign]["always"] for sign in DANGER_SIGNS)
    assert not any(
        questions[name]["always"] for name in ("muac_mm", "cough_days", "breastfed", "malaria_test")
    )
    assert questions["temp_c"]["range"] == [25, 45]
    for question in questions.values():
        assert {question["question"], question["label"], *question["refer_now"]} <= form["english"].keys()


def test_failed_oximetry_is_never_asked():
    assert "spo2_failed" not in asked() + asked(spo2_failed=True, difficult_breathing=True)
    assert "spo2_failed" not in [question["name"] for question in export_form(default_pack())["questions"]]


def test_a_translation_words_the_same_result():
    french = HIGHLANDS.wording(
        "fr", {"reason.not_measured": "vérifier {fields}", "label.temp_c": "la température"}
    )
    [reason] = consult(child(temp_c=None, spo2_pct=None), HIGHLANDS).reasons
    assert reason.message.text(french) == "vérifier la température, SpO2"
    assert Message("action.refer").text(french) == "Référer tout de suite"
    assert Message("a", b="{c}").text({"a": "{b} {b.__class__} {d}"}) == "{c} {b.__class__} {d}"


def test_every_key_that_the_code_names_has_its_english():
    source = "".join(path.read_text() for path in Path(oxitriage_models.__file__).parent.glob("*.py"))
    named = set(re.findall(r'"((?:refusal|reason|model|finding|advice)\.[a-z_]+)"', source))
    assert len(named) > 20
    assert named <= english().keys()


def rules_with(**changes):
    rules = shipped("released/rules-1")
    rules["rules"].append(
        {"name": "stridor_again", "action": "refer", "when": {"yes": "stridor"}, "source": "x"} | changes
    )
    return rules


def test_a_programme_adds_a_question_and_a_rule():
    rules = rules_with(name="snake_bite", when={"yes": "snake_bite"})
    rules["questions"]["snake_bite"] = {"kind": "yes_no", "section": "danger"}
    wording = {"en": {f"{kind}.snake_bite": "snake bite" for kind in ("rule", "label", "question")}}
    programme = pack(rules=rules, wording=wording)
    assert keys(consult(child() | {"snake_bite": True}, programme).reasons) == ["rule.snake_bite"]
    assert consult(child(), programme).missing == ("snake_bite",)


@pytest.mark.parametrize(
    ("models", "entries", "message"),
    [
        ([], {"format_version": 3}, "update oxitriage"),
        (["admision"], {}, "no model called admision"),
        (["admission", "admission"], {}, "two models"),
        ([{"model": "admission", "thresholds": {"refre": 0.2}}], {}, "no threshold called refre"),
        ([{"model": "admission", "tests": "short"}], {}, 'no setting "tests"'),
        ([{"model": "admission", "hide_scores": True}], {}, "did you mean hide_score"),
        ([{"model": "ebola", "guidance": {"bleding": "x"}}], {}, "guidance for bleding"),
        ([{"model": "ebola", "scales": {"ct": {"centre": 25, "per": 0}}}], {}, "per must be at least"),
        ([{"model": "malaria", "costs": {"missed_case": 0.5}}], {}, "must cost more"),
        ([{"model": document("admission", examples=[{"given": {}, "risk": 0.1}])}], {}, "worked example 1"),
        (
            [{"model": custom_model(population={"description": "", "applies_when": {"yes": "cuogh"}})}],
            {},
            "cuogh",
        ),
        ([], {"limits": {"hypoxia": 87}}, "hypoxia, which is not a rule"),
        ([], {"limits": {"hypoxaemia": 0.87}}, "outside the range of spo2_pct"),
        ([], {"limits": {"stridor": 2}}, "has 0 limits"),
        ([], {"rules": rules_with(when={"yes": "stridr"})}, "refers to stridr"),
        ([], {"rules": rules_with(when={"yes": "stridor", "no": "cough"})}, "not one of the forms"),
        ([], {"rules": rules_with(name="stridor")}, "two rules called stridor"),
        ([], {"rules": rules_with()}, "no English wording for rule.stridor_again"),
    ],
)
def test_a_faulty_pack_is_refused(models, entries, message):
    with pytest.raises(ModelError, match=message):
        pack(*models, **entries)


def test_a_model_in_another_unit_than_the_question_is_refused():
    model = custom_model()
    model["inputs"]["muac_mm"] = {"kind": "number", "unit": "cm", "range": [5, 35]}
    with pytest.raises(ModelError, match="another kind or unit of muac_mm"):
        pack({"model": model})
