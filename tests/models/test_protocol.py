"""The shipped protocol: its urgencies, its doses at each edge of each band, and the safety properties."""

import csv
import math
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage_models import Action, Level, consult, default_pack
from oxitriage_models.pack_file import work_example
from tests.models.children import child, eventful_children, keys, pack
from tests.shared import shared

AL, RECTAL = "artemether_lumefantrine", "rectal_artesunate"
PNEUMONIA = {"breaths_per_min": 55}
MALARIA = {"fever": True, "temp_c": 38, "malaria_test": "positive"}
HOT_MALARIA = MALARIA | {"temp_c": 39.5, "cough": False, "cough_days": None}
DIARRHOEA = {"diarrhoea": True}
COMA = {"fever": True, "unconscious": True}
DEHYDRATED = {"diarrhoea": True, "sunken_eyes": True, "thirsty": True}
RULES_ALONE = pack()


def doses(decision):
    return {dose.medicine.name: dose.dose for dose in decision.care.doses}


def test_the_shipped_worked_examples():
    for example in default_pack().protocol.document["examples"]:
        assert work_example(example, default_pack()) == example


def expected_level(answers, weight_z):
    """The rules written again as plain code, for a fully assessed child."""
    yes = lambda *signs: any(answers.get(sign) for sign in signs)  # noqa: E731
    age, breaths, temp = answers["age_days"], answers["breaths_per_min"], answers["temp_c"]
    spo2, muac, pulse = answers["spo2_pct"], answers["muac_mm"], answers.get("pulse_bpm", 100)
    fast_limit, test = 50 if age < 365 else 40, answers.get("malaria_test")
    fast, fever, diarrhoea = breaths >= fast_limit, yes("fever") or temp >= 37.5, yes("diarrhoea")
    wasted = age >= 183 and muac < 125
    severely_wasted = muac < (115 if age >= 183 else 110) or (age < 365 and weight_z < -3)
    pneumonia = fast and yes("cough", "difficult_breathing")
    malaria = test == "positive" or (fever and test == "not_done")
    now = [
        yes("convulsions", "unconscious", "lethargic", "unable_to_drink", "vomits_everything", "stridor"),
        yes("chest_indrawing", "respiratory_distress", "severe_pallor", "oedema", "other_problem"),
        yes("stiff_neck", "skin_pinch_very_slow", "bleeding"),
        diarrhoea and (yes("cholera_suspected") or (yes("sunken_eyes") and yes("drinking_poorly"))),
        age < 60 or spo2 < 90 or not 35.5 <= temp < 40 or not (80 if age < 365 else 60) <= pulse <= 220,
        breaths >= fast_limit + 20 or breaths < (20 if age < 365 else 15),
        severely_wasted and (fever or fast or diarrhoea),
    ]
    review = [
        fast or fever or diarrhoea or wasted or weight_z < -3 or spo2 < 94 or test == "positive",
        yes("difficult_breathing", "irritable") or pulse > (180 if age < 365 else 160),
    ]
    dehydration = [
        yes("irritable"),
        yes("sunken_eyes"),
        yes("thirsty", "drinking_poorly"),
        yes("skin_pinch_slow"),
    ]
    complaint = yes("cough", "rash", "sunken_eyes", "drinking_poorly", "thirsty", "skin_pinch_slow")
    today = [
        max(answers.get("cough_days", 0), answers.get("diarrhoea_days", 0), 2 * answers.get("fever_days", 0))
        >= 14,
        yes("blood_in_stool", "jaundice") or severely_wasted or (fever and yes("rash")),
        diarrhoea and (sum(dehydration) >= 2 or age >= 1827 or yes("out_of_ors", "out_of_zinc")),
        yes("hiv") and (complaint or any(review)),
        spo2 < 93 and (fast or wasted),
        answers.get("progress") == "worse"
        or (answers.get("progress") == "same" and answers["days_treated"] >= 3),
        yes("recent_antimalarial") and (fever or test == "positive"),
        pneumonia and yes("allergy_amoxicillin"),
        pneumonia and not yes("taking_amoxicillin") and (age >= 1827 or yes("out_of_amoxicillin")),
        malaria and yes("allergy_antimalarial"),
        malaria
        and not yes("taking_antimalarial")
        and (age >= 1827 or answers.get("weight_kg", 5) < 5 or yes("out_of_antimalarial")),
    ]
    levels = {Level.NOW: any(now), Level.TODAY: any(today), Level.REVIEW: any(review) or age >= 1827}
    return next((level for level, holds in levels.items() if holds), Level.HOME)


@settings(max_examples=500)
@given(eventful_children())
def test_the_rules_as_data_are_the_rules_as_written(answers):
    weight_z = consult({"sex": "male"} | answers | {"oedema": False}).growth.get("weight_for_age_z", 0)
    by_rules = expected_level(answers, weight_z)
    decision = consult(answers, confirmed=answers)
    risk = decision.admission_risk or 0
    is_plain_malaria = (
        answers.get("malaria_test") == "positive"
        and not (answers["difficult_breathing"] or answers["irritable"])
        and answers["spo2_pct"] >= 94
    )
    complaints = ("cough", "rash", "sunken_eyes", "drinking_poorly", "thirsty", "skin_pinch_slow")
    if is_plain_malaria or (by_rules is Level.HOME and not any(map(answers.get, complaints))):
        risk = 0
    death = 1 / (
        1 + math.exp(-4.560173 + 0.0749498 * answers["muac_mm"] - 0.030194 * answers["breaths_per_min"])
    )
    may_die = answers["diarrhoea"] and answers["age_days"] < 1827 and death >= 0.1
    by_scores = Level.TODAY if risk >= 0.25 or may_die else Level.REVIEW if risk >= 0.15 else Level.HOME
    assert decision.level == max(by_rules, by_scores)


@pytest.mark.parametrize(
    ("illness", "medicine", "by_age"),
    [
        (PNEUMONIA, "amoxicillin", {59: None, 60: 1, 364: 1, 365: 2, 1826: 2, 1827: None}),
        ({"chest_indrawing": True}, "amoxicillin", {59: None, 60: 1, 364: 1, 365: 2, 1826: 2, 1827: None}),
        (MALARIA, AL, {59: None, 60: 1, 1095: 1, 1096: 2, 1826: 2, 1827: None}),
        (MALARIA | {"weight_kg": 14}, AL, {59: None, 1096: 1, 1826: 1, 1827: None}),
        (COMA, RECTAL, {59: None, 60: 1, 1095: 1, 1096: 2, 1826: 2, 1827: None}),
        (DIARRHOEA, "zinc", {59: None, 60: 0.5, 182: 0.5, 183: 1, 1826: 1, 1827: None}),
        (DIARRHOEA | {"cannot_go": True}, "ors", {59: None, 60: 50, 729: 50, 730: 100, 9000: 100}),
    ],
)
def test_each_edge_of_each_age_band(illness, medicine, by_age):
    for age_days, dose in (by_age | {None: None}).items():
        assert doses(consult(child(age_days=age_days, **illness))).get(medicine) == dose, age_days


@pytest.mark.parametrize(
    ("age_days", "weight_kg", "confirmed", "dose"),
    [
        (70, 4.99, [], None),
        (70, 5, [], 1),
        (1000, 14.99, [], 1),
        (1000, 15, [], 2),
        (427, 92, [], 1),
        (427, 19.5, [], 1),
        (427, 19.5, ["weight_kg"], 2),
        (1500, 6, [], 1),
    ],
)
def test_the_antimalarial_by_weight_which_raises_no_dose_while_it_is_doubtful(
    age_days, weight_kg, confirmed, dose
):
    decision = consult(child(age_days=age_days, weight_kg=weight_kg, **MALARIA), confirmed=confirmed)
    assert doses(decision).get(AL) == dose
    assert ("weight_kg" in decision.unconfirmed) == (age_days in (427, 1500) and not confirmed)


def test_a_dehydrated_child_who_cannot_go_is_rehydrated_and_gets_the_home_course():
    decision = consult(child(**DIARRHOEA, sunken_eyes=True, thirsty=True, cannot_go=True))
    assert doses(decision) == {"ors": 50, "zinc": 1}
    ors = decision.text(decision.care.doses[0].message)
    assert (
        "75 ml for each kg of weight, in sips over 4 hours. Then 50 to 100 ml after each loose stool" in ors
    )


def test_the_courses():
    result = consult(child(**PNEUMONIA | MALARIA | DIARRHOEA)).to_json()
    assert [
        (t["medicine"], t["dose"], t["up_to"], t["times_a_day"], t["days"]) for t in result["treatments"]
    ] == [
        ("amoxicillin", 2, None, 2, 5),
        (AL, 1, None, 2, 3),
        ("ors", 50, 100, None, None),
        ("zinc", 1, None, 1, 10),
    ]
    assert result["classifications"] == ["pneumonia", "diarrhoea", "malaria"]
    assert result["treatments"][0]["text"] == "amoxicillin 250 mg: 2 tablets, twice a day for 5 days."


@pytest.mark.parametrize(
    ("findings", "result", "given", "revisit_days"),
    [
        ({"fever": True}, "not_finished", {}, 3),
        ({"fever": True, "malaria_test": "negative"}, "treat_at_home", {}, 3),
        ({"fever": True, "malaria_test": "not_done"}, "treat_at_home", {AL: 1}, 3),
        ({"fever": True, "taking_antimalarial": True}, "treat_at_home", {}, 3),
        (MALARIA | {"taking_antimalarial": True}, "treat_at_home", {}, 3),
        (MALARIA | {"recent_antimalarial": True}, "refer_today", {}, None),
        (MALARIA | {"recent_antimalarial": True, "cannot_go": True}, "refer_today", {}, 1),
        (HOT_MALARIA, "treat_at_home", {AL: 1}, 1),
        (HOT_MALARIA | {"spo2_pct": 93}, "refer_today", {AL: 1}, None),
        (MALARIA | {"allergy_antimalarial": True}, "refer_today", {}, None),
        (PNEUMONIA | {"temp_c": None, "muac_mm": None}, "treat_at_home", {"amoxicillin": 2}, 3),
        (PNEUMONIA | {"cough": False, "cough_days": None}, "treat_at_home", {}, 1),
        (PNEUMONIA | {"spo2_pct": 93}, "treat_at_home", {"amoxicillin": 2}, 1),
        (PNEUMONIA | {"out_of_amoxicillin": True}, "refer_today", {}, None),
        (PNEUMONIA | {"out_of_amoxicillin": True, "taking_amoxicillin": True}, "treat_at_home", {}, 3),
        (
            PNEUMONIA | {"progress": "same", "days_treated": 2, "taking_amoxicillin": True},
            "treat_at_home",
            {},
            3,
        ),
        (
            PNEUMONIA | {"progress": "same", "days_treated": 3, "taking_amoxicillin": True},
            "refer_today",
            {},
            None,
        ),
        (DIARRHOEA | {"taking_zinc": True}, "treat_at_home", {"ors": 50}, 3),
        (DIARRHOEA | {"blood_in_stool": True}, "refer_today", {"ors": None}, None),
        (DIARRHOEA | {"blood_in_stool": True, "cannot_go": True}, "refer_today", {"ors": 50, "zinc": 1}, 1),
        (DIARRHOEA | {"oedema": True, "cannot_go": True}, "refer_now", {"ors": None}, None),
        (DEHYDRATED | {"weight_kg": 9}, "refer_today", {"ors": 675}, None),
        (DEHYDRATED | {"weight_kg": 92}, "refer_today", {"ors": None}, None),
        (DEHYDRATED | {"weight_kg": 9, "muac_mm": 114}, "refer_now", {"ors": None}, None),
        (DEHYDRATED | {"weight_kg": 9, "oedema": True}, "refer_now", {"ors": None}, None),
        (COMA | {"malaria_test": "negative"}, "refer_now", {}, None),
        (COMA | {"allergy_antimalarial": True}, "refer_now", {}, None),
        ({"fever": True, "convulsions": True}, "refer_now", {RECTAL: 1}, None),
        ({"fever": True, "convulsions": True, f"out_of_{RECTAL}": True}, "refer_now", {AL: 1}, None),
        ({"fever": True, "stiff_neck": True}, "refer_now", {AL: 1, "amoxicillin": 2}, None),
        ({"stridor": True}, "refer_now", {"amoxicillin": 2}, None),
        ({"stridor": True, "sip_test": "not_swallowed"}, "refer_now", {}, None),
        ({"spo2_pct": 89}, "refer_now", {"amoxicillin": 2}, None),
        ({"breaths_per_min": None}, "not_finished", {}, 3),
        ({"age_days": None}, "not_finished", {}, 3),
        ({"spo2_pct": None}, "treat_at_home", {}, 3),
    ],
)
def test_the_result_the_medicines_and_the_revisit(findings, result, given, revisit_days):
    decision = consult(child(**findings))
    assert (decision.result, doses(decision), decision.care.revisit_days) == (result, given, revisit_days)


@pytest.mark.parametrize(
    ("setting", "result", "given"),
    [
        ({"malaria_area": False}, "treat_at_home", {}),
        ({"malaria_area": False, "on": False}, "treat_at_home", {}),
        ({"on": False}, "not_finished", {}),
        ({"tests": "none"}, "treat_at_home", {AL: 1}),
        ({"tests": "short"}, "not_finished", {}),
        ({"tests": "short", "positivity": 0.5}, "treat_at_home", {AL: 1}),
        ({"tests": "short", "positivity": 0.5, "hide_score": True}, "not_finished", {}),
        ({"tests": "none", "positivity": 0.02, "malaria_area": False}, "treat_at_home", {}),
    ],
)
def test_an_untested_fever_by_the_packs_malaria_setting(setting, result, given):
    decision = consult(child(fever=True), pack({"model": "malaria", **setting}))
    assert (decision.result, doses(decision)) == (result, given)


def test_where_the_admission_score_does_not_decide_it_is_still_given_with_a_caution():
    well = child(age_days=70, cough=False, cough_days=None, temp_c=37.4, breaths_per_min=49, spo2_pct=94)
    advising = pack({"model": "admission", "advise_only": True})
    for answers, programme, action, caution in (
        (child(**HOT_MALARIA), None, "review", "exception.malaria"),
        (well, None, "home", "exception.no_complaint"),
        (child(irritable=True, difficult_breathing=True), advising, "review", "model.advise_only"),
    ):
        decision = consult(answers, programme)
        assert decision.admission_risk > 0.25
        assert (decision.action, keys(decision.assessments["admission"].advice)[-1]) == (action, caution)


@pytest.mark.parametrize("suspicion", ["cholera_suspected", "bleeding"])
def test_cholera_and_ebola_are_never_met_with_no_reason_to_give_antibiotics(suspicion):
    answers = child(diarrhoea=True, age_days=1100, **{suspicion: True})
    for programme in (default_pack(), default_pack().switched(on=["ebola"])):
        result = consult(answers, programme).to_json()
        assert "no reason to give antibiotics" not in str(result)
        is_isolated = any("isolate" in advice for advice in result["advice"])
        assert is_isolated == (suspicion == "bleeding" and programme is not default_pack())


@pytest.mark.parametrize(
    ("findings", "is_tested"),
    [
        ({}, True),
        ({"rash": True}, True),
        ({"convulsions": True}, False),
        ({"taking_antimalarial": True}, False),
    ],
)
def test_no_malaria_test_is_advised_in_an_emergency_or_during_a_course(findings, is_tested):
    result = consult(child(fever=True, **findings)).to_json()
    for advice in (result["advice"], result["models"]["malaria"]["advice"]):
        assert any(text.startswith("Test for malaria") for text in advice) == is_tested


@st.composite
def partly_assessed(draw):
    answers = draw(eventful_children())
    dropped = draw(st.sets(st.sampled_from(sorted(answers)), max_size=4))
    return {name: answer for name, answer in answers.items() if name not in dropped}


@settings(max_examples=300)
@given(partly_assessed(), st.sampled_from([None, *Action]))
def test_no_medicine_is_outside_its_band_and_none_by_mouth_unless_she_can_swallow(answers, raised_to):
    decision = consult(answers, confirmed=answers, raised_to=raised_to)
    age, weight = answers.get("age_days", -1), answers.get("weight_kg")
    by_size = 1 if age < 1096 else 2
    expected = {
        "amoxicillin": 1 if age < 365 else 2,
        AL: by_size if weight is None else None if weight < 5 else 1 if weight < 15 else 2,
        RECTAL: by_size,
        "zinc": 0.5 if age < 183 else 1,
    }
    can_swallow = all(
        answers.get(s) is False for s in ("unconscious", "unable_to_drink", "vomits_everything")
    )
    may_choke = any(
        answers.get(s, True) for s in ("lethargic", "convulsions", "stridor", "respiratory_distress")
    )
    for dose in decision.care.doses:
        name = dose.medicine.name
        assert age >= 60
        assert name == "ors" or (age < 1827 and dose.dose == expected[name] is not None)
        assert name == RECTAL or (can_swallow and dose.after_sip == may_choke)
        assert not answers.get(dose.medicine.out_of_stock)
        assert not answers.get(
            {"amoxicillin": "allergy_amoxicillin", "ors": "", "zinc": ""}.get(name, "allergy_antimalarial")
        )
        assert not answers.get({"amoxicillin": "taking_amoxicillin", AL: "taking_antimalarial"}.get(name))


SIGNS = [
    name
    for name, field in RULES_ALONE.questions.items()
    if field.kind == "yes_no" and not name.startswith("taking_")
]
WORSE = {
    "spo2_pct": -3,
    "muac_mm": -6,
    "weight_kg": -1,
    "cough_days": 7,
    "diarrhoea_days": 7,
    "fever_days": 3,
}


@settings(max_examples=60)
@given(partly_assessed())
def test_among_the_rules_a_worse_finding_never_lowers_the_urgency(answers):
    answers = {name: answer for name, answer in answers.items() if name in RULES_ALONE.questions}
    changes = [{sign: True} for sign in SIGNS] + [{"progress": "worse"}, {"malaria_test": "positive"}]
    changes += [{name: answers[name] + step} for name, step in WORSE.items() if name in answers]
    for name, normal, step in (("temp_c", 37, 1), ("breaths_per_min", 30, 8), ("pulse_bpm", 120, 20)):
        changes += (
            [{name: answers[name] + math.copysign(step, answers[name] - normal)}] if name in answers else []
        )

    def by_rules(findings):
        values = RULES_ALONE.values(findings)
        return max(
            (rule.level for rule in RULES_ALONE.rules if values[rule.outcome] == 1), default=Level.HOME
        )

    before = by_rules(answers)
    for change in changes:
        if not any(RULES_ALONE.questions[name].error_for(answer) for name, answer in change.items()):
            assert by_rules(answers | change) >= before, change


def test_the_young_infants_study_from_60_days():
    """The figures in docs/clinician/decision.md."""
    programme, sent, deaths = default_pack(), [], []
    for row in csv.DictReader(shared("clinical/infants/infants.csv").read_text().splitlines()):
        if int(row["age_days"]) >= 60 and row["died"]:
            cells = {name: float(cell) for name, cell in row.items() if name in programme.questions and cell}
            answers = {n: v if programme.questions[n].kind == "number" else v == 1 for n, v in cells.items()}
            sent.append(consult(answers).level)
            deaths += sent[-1:] * (row["died"] == "1")
    assert (len(sent), sent.count(Level.NOW), sent.count(Level.TODAY)) == (622, 291, 150)
    assert (len(deaths), deaths.count(Level.NOW)) == (25, 24)


def test_deciding_imports_no_numpy():
    answers = child(sex="female", weight_kg=9, **MALARIA | DIARRHOEA)
    imports = "import sys, oxitriage_models.network, oxitriage_models as models"
    script = f"{imports}; models.consult({answers}).to_json(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
