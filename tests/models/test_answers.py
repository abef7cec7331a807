import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage_models import Action, ModelError, Refusal, consult, default_pack, parse_child
from tests.models.children import child


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"temp_c": 98.6}, "temp_c must be from 25 to 45 C, not 98.6"),
        ({"muac_mm": 13.5}, "muac_mm must be from 50 to 350 mm, not 13.5"),
        ({"spo2_pct": 0.97}, "spo2_pct must be from 30 to 100 %"),
        ({"spo2_pct": 100.1}, "spo2_pct must be from 30 to 100 %"),
        ({"age_days": -1}, "age_days must be from 0"),
        ({"age_days": 10**400}, "age_days must be from 0"),
        ({"spo2_pct": float("nan")}, "spo2_pct must be a number, not NaN"),
        ({"spo2_pct": float("inf")}, "not Infinity"),
        ({"spo2_pct": "97"}, 'spo2_pct must be a number, not "97"'),
        ({"spo2_pct": True}, "spo2_pct must be a number, not true"),
        ({"spo2_pct": [97]}, "spo2_pct must be a number"),
        ({"stridor": "no"}, 'stridor must be true or false, not "no"'),
        ({"stridor": 0}, "stridor must be true or false, not 0"),
        ({"sex": "m"}, "sex must be one of female, male"),
        ({"diarrhea": False}, "did you mean diarrhoea?"),
        ({"SpO2": 80}, "did you mean spo2_pct?"),
        ({"temp_f": 98.6}, "did you mean temp_c?"),
        ({"\x1b[2Jxyz": None}, '"\\u001b[2Jxyz" is not a known field'),
        ({"ebola_confirmed": True}, "belongs to the model ebola, which is switched off"),
        ({"fever_days": 3}, "fever_days is 3 although"),
        ({"cough": False, "cough_days": 3}, "cough_days is 3 although"),
    ],
)
def test_a_bad_answer_is_refused_by_name(change, message):
    with pytest.raises(Refusal) as refusal:
        consult(child() | change)
    assert message in str(refusal.value)
    assert str(refusal.value).startswith("Cannot decide")


def test_a_refusal_never_hides_a_referral():
    with pytest.raises(Refusal, match=r"^Refer now \(convulsions\), and .*temp_c must be") as refusal:
        consult(child(convulsions=True) | {"temp_c": 98.6})
    assert refusal.value.decision.action is Action.REFER
    with pytest.raises(Refusal, match=r"^Refer today \(cough for 20 days"):
        consult(child(cough=False, cough_days=20))


@pytest.mark.parametrize("pair", ['"stridor": true, "stridor": false', '"spo2_pct": 80, "spo2_pct": 98'])
def test_a_field_given_twice_is_refused_and_its_worse_value_is_heeded(pair):
    with pytest.raises(Refusal, match=r"^Refer now .* is given twice"):
        consult(parse_child(f"{{{pair}}}"))


def test_many_mistakes_make_one_short_sentence():
    with pytest.raises(Refusal, match=r"and 45 more\.$"):
        consult({f"x{number}": 1 for number in range(50)})
    with pytest.raises(ModelError, match="more than 1000 answers"):
        consult({f"x{number}": 1 for number in range(2000)})


def test_null_is_not_assessed_and_numpy_numbers_are_numbers():
    assert consult(child() | {"spo2_pct": None}).missing == ("spo2_pct",)
    assert (
        consult(child(spo2_pct=np.float32(98), age_days=np.int64(427))).to_json()
        == consult(child()).to_json()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "empty"),
        (b" \n", "empty"),
        (b'{"cough": true,}', "line 1, column 1"),
        (b"[]", "one child"),
        (b"null", "one child"),
        (b'{"a": "\xff"}', "UTF-8"),
        (b"[" * 100_000, "nested"),
        (b'{"age_days": ' + b"9" * 5000 + b"}", "digits"),
        (b" " * 4_000_001, "4 MB"),
    ],
    ids=range(9),
)
def test_an_unreadable_child_says_why(text, message):
    with pytest.raises(ModelError, match=message):
        parse_child(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_child_saved_on_windows_is_the_same_child(encoding):
    assert dict(parse_child(json.dumps(child()).encode(encoding))) == child()


@settings(max_examples=200)
@given(
    st.dictionaries(
        st.sampled_from(sorted(default_pack().questions)) | st.text(max_size=5),
        st.none()
        | st.booleans()
        | st.floats()
        | st.integers()
        | st.text(max_size=5)
        | st.lists(st.integers()),
        max_size=8,
    )
)
def test_any_answers_give_a_decision_or_one_clean_line(answers):
    try:
        message = consult(answers).action.value
    except Refusal as refusal:
        message = str(refusal)
    assert message != "home"
    assert message.isprintable()
