import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage_models import Action, consult, default_pack
from tests.models.children import DANGER_SIGNS, child, children, keys, pack
from tests.shared import shared

RULES_ALONE = pack()


def test_the_thirteen_worked_children():
    cases = json.loads(shared("clinical/admission/children.json").read_text())
    assert len(cases) == 13
    for case in cases:
        decision = consult(case["child"])
        assert decision.action == case["action"], case["name"]
        assert decision.admission_risk == pytest.approx(case["admission_risk"], abs=1e-4), case["name"]
        assert decision.missing == () or case["admission_risk"] is None


@given(children(), st.sampled_from(DANGER_SIGNS), st.data())
def test_a_danger_sign_refers_whatever_else_is_known(answers, sign, data):
    dropped = data.draw(st.sets(st.sampled_from(sorted(answers))))
    kept = {name: answer for name, answer in answers.items() if name not in dropped}
    assert consult(kept | {sign: True}).action is Action.REFER


@settings(max_examples=200)
@given(children(), st.floats(0, 70))
def test_lowering_spo2_never_lowers_the_action_or_the_risk(answers, fall):
    before, after = consult(answers), consult(answers | {"spo2_pct": max(30, answers["spo2_pct"] - fall)})
    assert after.action.rank >= before.action.rank
    assert (after.admission_risk or 0) >= (before.admission_risk or 0)


@given(children())
def test_removing_an_answer_that_is_not_optional_never_sends_a_child_home(answers):
    for name in (name for name in answers if not default_pack().questions[name].optional):
        decision = consult({other: answer for other, answer in answers.items() if other != name})
        # The only answer that a child who goes home need not have is an infant's MUAC.
        assert decision.action is not Action.HOME or (name == "muac_mm" and answers["age_days"] < 183)


@given(children())
def test_no_model_lowers_the_action_of_the_rules(answers):
    alone = consult({name: answers[name] for name in answers if name in RULES_ALONE.questions}, RULES_ALONE)
    assert consult(answers).action.rank >= alone.action.rank


def test_advice_follows_an_action_that_she_raised_but_never_one_that_she_lowered():
    infant = child(diarrhoea=True, age_days=200, muac_mm=150, vomiting_3_a_day=True, breastfed=True)
    raised = consult(infant, raised_to=Action.REFER)
    assert (raised.action, keys(raised.advice)[0]) == (Action.REVIEW, "advice.go_now")
    assert keys(raised.assessments["diarrhoea-viral"].advice)[-1].endswith("spare_held")
    assert keys(consult(child(oedema=True), raised_to=Action.HOME).advice)[0] == "advice.go_now"


def test_nothing_assessed_is_review_and_names_what_is_missing():
    decision = consult({})
    assert (decision.action, decision.admission_risk) == (Action.REVIEW, None)
    assert {"age_days", "muac_mm", "spo2_pct", *DANGER_SIGNS} <= set(decision.missing)
    assert not {"pulse_bpm", "cough_days", "weight_kg"} & set(decision.missing)
    assert consult(child(spo2_pct=None)).to_json()["reasons"] == ["incomplete: SpO2 not measured"]


def test_a_referred_child_is_not_held_up_for_missing_answers():
    assert keys(consult({"convulsions": True}).reasons) == ["rule.convulsions", "reason.not_assessed"]


@pytest.mark.parametrize(
    ("finding", "action", "reasons"),
    [
        ({"stiff_neck": True}, "refer", ["stiff neck"]),
        ({"malaria_test": "positive"}, "review", ["positive malaria test"]),
        ({"age_days": 182, "muac_mm": 109}, "refer", ["wasting: MUAC 109 mm (under 110 mm)"]),
        ({"age_days": 183, "muac_mm": 109}, "refer", ["severe wasting: MUAC 109 mm (under 115 mm)"]),
    ],
)
def test_a_finding_is_heeded_though_its_question_would_not_be_asked(finding, action, reasons):
    decision = consult(child(**finding)).to_json()
    assert (decision["action"], decision["reasons"]) == (action, reasons)


@pytest.mark.parametrize(
    ("findings", "action"),
    [
        ({"breaths_per_min": 44}, "review"),
        ({"spo2_failed": False, "breaths_per_min": 44}, "review"),
        ({"spo2_failed": True}, "review"),
        ({"spo2_failed": True, "breaths_per_min": None}, "review"),
        ({"spo2_failed": True, "breaths_per_min": 44}, "refer"),
        ({"spo2_failed": True, "difficult_breathing": True}, "refer"),
        ({"spo2_failed": True, "breaths_per_min": 49, "age_days": 364}, "review"),
        ({"spo2_failed": True, "breaths_per_min": 50, "age_days": 364}, "refer"),
        ({"spo2_failed": True, "breaths_per_min": 44, "spo2_pct": 97}, "review"),
        ({"spo2_failed": True, "spo2_pct": 97}, "home"),
    ],
)
def test_failed_oximetry_refers_only_with_fast_or_difficult_breathing(findings, action):
    decision = consult(child(**{"spo2_pct": None} | findings))
    assert decision.action == action
    assert ("rule.spo2_failed" in keys(decision.reasons)) == (action == "refer")


def test_an_infant_with_no_muac_or_one_from_110_mm_goes_home():
    assert [consult(child(age_days=182, muac_mm=muac_mm)).action for muac_mm in (None, 110)] == ["home"] * 2


def test_a_measured_fever_makes_the_fever_questions_apply():
    assert consult(child() | {"temp_c": 37.5}).missing == ("stiff_neck", "fever_days")


@pytest.mark.parametrize(
    ("change", "action", "rule"),
    [
        ({"breaths_per_min": 40}, "review", "fast_breathing"),
        ({"breaths_per_min": 60}, "refer", "very_fast_breathing"),
        ({"breaths_per_min": 19}, "refer", "slow_breathing"),
        ({"pulse_bpm": 161}, "review", "fast_pulse"),
        ({"muac_mm": 114}, "refer", "severe_wasting"),
    ],
)
def test_with_no_age_the_stricter_limits_hold(change, action, rule):
    decision = consult(child(age_days=None, **change))
    assert decision.action == action
    assert f"rule.{rule}" in keys(decision.reasons)


def test_from_five_years_the_rules_apply_with_no_risk_and_no_home():
    assert consult(child(age_days=1826)).action is Action.HOME
    older = consult(child(age_days=1827))
    assert (older.action, older.admission_risk) == (Action.REVIEW, None)
    assert older.assessments["admission"].is_outside
    assert consult(child(age_days=1827, spo2_pct=89)).action is Action.REFER


@given(
    children(), st.sets(st.sampled_from(["cough", "irritable", "spo2_pct", "temp_c", "age_days"]), min_size=1)
)
def test_the_range_holds_the_risk_that_the_missing_answers_would_give(answers, dropped):
    whole = consult(answers)
    if whole.admission_risk is None or dropped & set(whole.unconfirmed):
        return
    part = consult({name: answer for name, answer in answers.items() if name not in dropped})
    lowest, highest = part.assessments["admission"].risk_range
    assert part.admission_risk is None
    assert lowest <= whole.admission_risk <= highest


def test_a_child_is_referred_when_even_the_lowest_risk_is_a_quarter():
    decision = consult(child(spo2_pct=None, difficult_breathing=True, irritable=True))
    assert decision.action is Action.REFER
    assert keys(decision.reasons)[0] == "reason.lowest_risk"
    assert consult(child(spo2_pct=None, difficult_breathing=True)).action is Action.REVIEW


def test_the_findings_add_up_to_the_risk():
    admission = consult(child(lethargic=True, spo2_pct=88, temp_c=39)).assessments["admission"]
    by_field = {contribution.field: contribution for contribution in admission.contributions}
    assert by_field["lethargic"].log_odds == pytest.approx(2.19)
    assert by_field["temp_c"].log_odds == pytest.approx(0.86)
    assert by_field["spo2_pct"].log_odds == pytest.approx(1.4 * math.log10(16 / 6))
    start = consult(child(cough=False, cough_days=None)).admission_risk
    assert start + sum(contribution.risk for contribution in admission.contributions) == pytest.approx(
        admission.risk, abs=1e-4
    )


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"spo2_pct": 89.96}, "SpO2 89% (under 90%)"),
        ({"spo2_pct": 93.5}, "SpO2 93.5% (under 94%)"),
        ({"spo2_pct": 87.6}, "SpO2 87% (under 90%)"),
        ({"temp_c": 35.47}, "35.47 °C (under 35.5 °C)"),
        ({"muac_mm": 114.9}, "MUAC 114.9 mm"),
        ({"pulse_bpm": 160.2}, "160.2/min (over 160)"),
        ({"breaths_per_min": 59.7}, "59.7/min (40 or more)"),
    ],
)
def test_a_reason_never_rounds_across_a_limit(change, text):
    assert text in consult(child(**change)).to_json()["reasons"][0]


@given(st.floats(30, 100))
def test_a_shown_value_calls_for_what_the_true_one_does(spo2_pct):
    shown = float(default_pack().shown("spo2_pct", spo2_pct))
    assert (shown < 90, shown < 94) == (spo2_pct < 90, spo2_pct < 94)
    assert 0 <= spo2_pct - shown < 1


def test_a_risk_just_under_a_threshold_is_not_shown_as_reaching_it():
    decision = consult(child(cough=False, cough_days=None))
    assert decision.action is Action.HOME
    assert "14.9%" in decision.text(decision.assessments["admission"].advice[0])


def test_an_unusual_value_is_confirmed_before_a_child_goes_home():
    assert consult(child(muac_mm=245)).to_json()["reasons"] == ["unusual MUAC: confirm 245 mm"]
    assert consult(child(muac_mm=245), confirmed=["muac_mm"]).action is Action.HOME
    assert consult(child(spo2_pct=30)).action is Action.REFER


@given(children())
def test_every_result_is_json_with_no_gap_in_its_wording(answers):
    decision = consult(answers | {"sex": "male"})
    words = json.dumps(decision.to_json(), allow_nan=False)
    assert not any(f"{{{name}}}" in words for name in ("value", "limit", "risk", "fields", "model", "z"))
    assert json.loads(json.dumps(decision.to_json(keyed=True)))["reasons"][0]["key"] in decision.english


def test_of_two_limits_on_one_measurement_only_the_graver_is_given():
    assert keys(consult(child(spo2_pct=87), RULES_ALONE).reasons) == ["rule.hypoxaemia"]
