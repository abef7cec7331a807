"""Nothing goes in the mouth of a child who may not swallow it, and a hot child is not kept warm."""

import json
import re
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxitriage_models import Action, Refusal, consult, default_pack, load_model
from oxitriage_models.messages import english
from tests.models.children import FIXTURES, child, children, custom_model, keys, pack

CANNOT_SWALLOW = ["unconscious", "unable_to_drink", "vomits_everything"]
MAY_CHOKE = ["lethargic", "convulsions", "stridor", "respiratory_distress"]
# Match on the wording, not the key, so that any new advice is checked too.
FEEDING = re.compile(r"fluids|feeding|course|ORS|zinc|tablet|syrup|give .*drink", re.IGNORECASE)
TREATING = re.compile(r"\btreat for")
GO_NOW = english()["advice.go_now"]


def advice_for(answers, **options):
    return consult(answers, **options).to_json()["advice"]


def test_an_unconscious_convulsing_child_with_a_fever_gets_no_fluids_and_is_not_kept_warm():
    assert advice_for(child(unconscious=True, convulsions=True, temp_c=39.5)) == [
        "Give nothing by mouth, not even medicine: the child could choke.",
        GO_NOW,
    ]


def test_a_child_who_may_choke_drinks_only_after_a_sip():
    assert advice_for(child(stridor=True)) == [
        "Give nothing by mouth until you have seen the child awake and swallowing a sip. Never use force.",
        GO_NOW,
        "Only after that sip: Go on breastfeeding and giving fluids on the way.",
        "Keep the child warm on the way.",
    ]


def test_a_child_who_can_swallow_goes_on_drinking():
    assert advice_for(child(chest_indrawing=True, temp_c=38)) == [
        GO_NOW,
        "Go on breastfeeding and giving fluids on the way.",
    ]
    assert keys(consult(child()).advice) == ["advice.cold", "advice.fluids", "advice.return", "revisit.days"]


def test_home_treatment_waits_until_swallowing_is_known():
    decision = consult(child(diarrhoea=True, vomits_everything=None))
    assert decision.action is Action.REVIEW
    assert keys(decision.advice) == ["advice.swallowing.unknown", "advice.return", "revisit.days"]
    assert [withheld.why for withheld in decision.care.withheld] == ["swallowing"] * 2
    assert decision.care.swallowing_questions == ("vomits_everything",)


@given(
    children(),
    st.dictionaries(st.sampled_from(CANNOT_SWALLOW + MAY_CHOKE), st.sampled_from([True, None]), max_size=2),
    st.sampled_from([None, "positive", "negative", "not_done"]),
    st.sampled_from(["enough", "short", "none"]),
    st.sampled_from([None, *Action]),
)
def test_all_advice_obeys_the_swallowing_rule(answers, signs, malaria_test, tests, raised_to):
    answers |= signs | {"malaria_test": malaria_test}
    programme = pack("diarrhoea-viral", "diarrhoea-mortality", {"model": "malaria", "tests": tests})
    result = consult(answers, programme, raised_to=raised_to).to_json()
    cannot = any(answers[sign] is not False for sign in CANNOT_SWALLOW)
    needs_sip = any(answers[sign] is not False for sign in MAY_CHOKE)
    for advice in (result["advice"], *(model["advice"] for model in result["models"].values())):
        feeding = list(filter(FEEDING.search, advice))
        warnings = [text for text in advice if text.startswith("Give nothing by mouth")]
        if cannot:
            assert not feeding
            assert not any("sip" in text for text in advice)
        elif needs_sip:
            assert all(text.startswith("Only after that sip") for text in feeding)
        if feeding or any(map(TREATING.search, advice)):
            assert len(warnings) == (cannot or needs_sip)
    assert any(map(FEEDING.search, result["advice"])) != cannot


@pytest.mark.parametrize(
    ("temp_c", "fever", "is_kept_warm"),
    [
        (37.4, False, True),
        (37.5, False, False),
        (35, True, True),
        (None, False, True),
        (None, True, False),
        (None, None, False),
    ],
)
def test_only_a_child_known_not_to_be_hot_is_kept_warm(temp_c, fever, is_kept_warm):
    advice = advice_for(child(chest_indrawing=True, temp_c=temp_c, fever=fever))
    assert any("warm" in text for text in advice) == is_kept_warm


def test_a_programmes_own_advice_carries_the_warning():
    ebola = pack({"model": "ebola", "guidance": {"diarrhoea": "Give ORS."}})
    patient = ebola.all_clear(age_days=900, ebola_confirmed=True, diarrhoea=True, swallowing_problems=True)
    assert keys(consult(patient, ebola).assessments["ebola"].advice)[-1] == "advice.swallowing.sip_first"
    advising = load_model(custom_model(thresholds=[{"name": "high", "at_least": 0.01}]))
    decision = consult(
        child(unconscious=True, sex="male") | {"wheeze": True}, default_pack().switched(on=[advising])
    )
    assert keys(decision.assessments["example"].advice)[-1] == "advice.swallowing.unable"


def test_a_sign_given_as_both_yes_and_no_counts_as_present():
    with pytest.raises(Refusal) as refusal:
        consult([*child(oedema=True).items(), ("unconscious", True)])
    assert keys(refusal.value.decision.advice)[0] == "advice.swallowing.unable"


@pytest.mark.parametrize(
    ("language", "nothing_by_mouth", "never"),
    [("fr", "rien par la bouche", "boire|chaud"), ("bn", "মুখে কিছুই দেবেন না", "তরল|গরম")],
)
def test_the_translations_say_the_same(language, nothing_by_mouth, never):
    path = files("oxitriage") / f"phone/web/messages/clinical.{language}.json"
    wording = json.loads(path.read_text(encoding="utf-8"))
    for answers in (child(unconscious=True, temp_c=39.5), {"convulsions": True}):
        text = " ".join(advice.text(wording) for advice in consult(answers).advice)
        assert nothing_by_mouth in text
        assert not re.search(never, text)


def test_a_stored_visit_still_shows_the_advice_that_was_given():
    stored = json.loads((FIXTURES / "visit-v1.json").read_text())["decision"]["advice"]
    assert english()[stored[1]["key"]] == "Keep the child warm, and go on giving fluids."
