"""A pack holds only a programme's changes, and a pack of version 0.1.0 opens as such changes."""

import json

import pytest

from oxitriage_models import ModelError, consult, default_pack, export_form, load_pack
from oxitriage_models.documents import shipped
from tests.models.children import FIXTURES, child, custom_model, keys, pack

PUBLISHED = (FIXTURES / "pack-v1-published.json").read_text()
"""Written by version 0.1.0, as its hub signs a pack."""
THREE_TABLETS = [{"from_days": 60, "dose": 1}, {"from_days": 365, "dose": 2}, {"from_days": 1096, "dose": 3}]


def changed(**changes):
    return pack("admission", format_version=2, changes=changes)


def decided(programme, **findings):
    answers = programme.all_clear(**{n: v for n, v in child().items() if n != "hiv"} | findings)
    return consult(answers, programme).to_json()


def test_a_released_pack_becomes_the_programmes_changes_alone():
    document = load_pack(PUBLISHED).document
    assert (document["format_version"], "rules" in document) == (2, False)
    assert document["changes"]["renamed"] == {"hiv": "hiv_protocol"}
    assert list(document["changes"]["questions"]) == ["snake_bite", "hiv"]
    rules = document["changes"]["rules"]
    assert list(rules) == ["fast_pulse", "chest_indrawing", "infant_wasting", "snake_bite", "hiv_local"]
    assert (rules["fast_pulse"], rules["chest_indrawing"]) == ({"off": True}, {"action": "review"})
    assert load_pack(json.dumps(document)).protocol == load_pack(PUBLISHED).protocol


def test_a_released_pack_that_changed_no_rule_has_the_shipped_protocol():
    assert pack(rules=shipped("released/rules-1")).protocol == default_pack().protocol


@pytest.mark.parametrize(
    ("findings", "result", "reason"),
    [
        ({"snake_bite": True}, "refer_now", "snake bite"),
        ({"spo2_pct": 88}, "treat_at_home", "low oxygen: SpO2 88% (under 91%)"),
        ({"spo2_pct": 92, "breaths_per_min": 44}, "treat_at_home", "fast breathing: 44/min (40 or more)"),
        ({"pulse_bpm": 170}, "home_care", "no sign that calls for review or referral"),
        ({"age_days": 100, "muac_mm": 105}, "refer_now", "wasting: MUAC 105 mm (under 110 mm)"),
        ({"hiv": "exposed"}, "treat_at_home", "exposed to HIV"),
        # The rules that the upgrade brings.
        ({"hiv_protocol": True}, "refer_today", "an illness in a child with HIV"),
        ({"bleeding": True}, "refer_now", "unexplained bleeding"),
        ({"cough_days": 21}, "refer_today", "cough for 21 days (14 or more)"),
    ],
)
def test_an_upgrade_keeps_the_programmes_changes_and_gains_the_new_rules(findings, result, reason):
    decision = decided(load_pack(PUBLISHED), **findings)
    assert (decision["result"], decision["reasons"][0]) == (result, reason)


def test_indrawing_that_a_programme_treats_at_home_gets_the_whole_course():
    decision = decided(load_pack(PUBLISHED), chest_indrawing=True, temp_c=36)
    assert [(t["medicine"], t["days"]) for t in decision["treatments"]] == [("amoxicillin", 5)]


def test_the_phones_form_of_a_released_pack_has_the_new_questions():
    form = export_form(load_pack(PUBLISHED))
    questions = {question["name"]: question for question in form["questions"]}
    assert questions["bleeding"]["refer_now"] == ["rule.bleeding"]
    assert [form["english"][questions[name]["label"]] for name in ("hiv", "hiv_protocol")] == [
        "HIV status",
        "HIV",
    ]


def test_a_models_own_rule_works_beside_a_new_shipped_rule_of_its_name():
    model = custom_model(
        rules=[{"name": "worse", "action": "refer", "when": {"yes": "wheeze"}, "source": "x"}]
    )
    model["wording"]["rule.worse"] = "wheezing"
    programme = pack({"model": model})
    assert decided(programme, wheeze=True, sex="male")["reasons"][0] == "wheezing"
    assert decided(programme, progress="worse", sex="male")["reasons"][0] == "worse since the last visit"


def test_a_national_formulary_sets_the_doses_and_who_must_be_referred_for_want_of_one():
    programme = changed(
        medicines={
            "amoxicillin": {"by_age": THREE_TABLETS},
            "artemether_lumefantrine": {"by_age": [{"from_days": 152, "dose": 1}]},
        },
        treatments={"zinc": {"days": 14}},
    )
    older = decided(programme, age_days=1096, breaths_per_min=44, diarrhoea=True, diarrhoea_days=1)
    assert [(t["dose"], t["days"]) for t in older["treatments"]] == [(3, 5), (100, None), (1, 14)]
    young = decided(programme, age_days=151, malaria_test="positive")
    assert (young["result"], young["treatments"], young["withheld"][0]["why"]) == ("refer_today", [], "age")


def test_a_rule_that_is_off_still_serves_the_conditions_that_name_it():
    decision = consult(child(fever=True, rash=True), changed(rules={"fever": {"off": True}}))
    assert "rule.fever" not in keys(decision.reasons)
    assert keys(decision.reasons)[0] == "rule.fever_with_rash"


EXAMPLE = {
    "name": "Three years",
    "given": child(age_days=1096, breaths_per_min=44),
    "result": "treat_at_home",
    "give": {"amoxicillin": 3},
    "revisit_days": 3,
}


def test_a_packs_own_worked_example_is_checked():
    changed(medicines={"amoxicillin": {"by_age": THREE_TABLETS}}, examples=[EXAMPLE])
    with pytest.raises(
        ModelError, match=r'should have give \{"amoxicillin": 3\}, but has \{"amoxicillin": 2\}'
    ):
        changed(examples=[EXAMPLE])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"medicines": {"amoxycillin": {"by_age": THREE_TABLETS}}}, 'lacks "unit"'),
        ({"medicines": {"amoxicillin": {"by_age": THREE_TABLETS[::-1]}}}, "rising order"),
        ({"medicines": {"amoxicillin": {"by_age": [{"from_days": 60, "dose": 0}]}}}, "must be over 0"),
        ({"medicines": {"amoxicillin": {"allergy": "alergy"}}}, "refers to alergy"),
        ({"treatments": {"zinc": {"medicine": "zink"}}}, "not one of the medicines"),
        ({"treatments": {"zinc": {"days": None}}}, 'both "times_a_day" and "days"'),
        ({"treatments": {"zinc": {"dose_per_kg": 2}}}, "is no fluid"),
        (
            {"advice": {"nets": {"when": {"yes": "fever"}, "source": "x"}}},
            "no English wording for advice.nets",
        ),
        ({"advice": {"fluids": {"when": {"yes": "finding:typo"}}}}, "refers to finding:typo"),
        ({"rules": {"stridor": {"when": {"yes": "finding:referred"}}}}, "refers to finding:referred"),
        ({"rules": {"fever": {"when": {"yes": "rule:fever_with_rash"}}}}, "in a circle"),
        ({"findings": {"cannot_swallow": {"off": True}}}, 'unknown entry "off"'),
        ({"renamed": {"age_days": "age"}}, "cannot be renamed"),
        ({"questions": {"weight_kg": {"unit": "g"}}}, "kind, unit or choices of weight_kg"),
    ],
)
def test_faulty_changes_are_refused(changes, message):
    with pytest.raises(ModelError, match=message):
        changed(**changes)
