"""The worker's Python, run here under CPython."""

import json
import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage.phone.engine import answer
from oxitriage.phone.practice import CASES
from oxitriage_models import default_pack
from oxitriage_sim.child import named_child

PACK = default_pack()
WELL = PACK.all_clear(age_days=427, temp_c=37.0, muac_mm=145, breaths_per_min=33, spo2_pct=98)
NEEDED = [name for name in WELL if not PACK.questions[name].optional]
ANYTHING = st.booleans() | st.floats(-10, 400) | st.integers(0, 2000) | st.text(max_size=3)


def call(name, **arguments):
    return json.loads(answer(name, json.dumps(arguments)))


def decided(answers):
    return call("consulting.decide", answers=answers, confirmed=[], raised_to=None, on=None, recent=[])[
        "result"
    ]


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from([*PACK.questions, "unheard_of"]), ANYTHING))
def test_what_the_page_looks_up_as_refer_is_refer_whatever_else_is_answered(others):
    questions = call("consulting.form", pack=None)["result"]["questions"]
    for question in (candidate for candidate in questions if candidate["refer_now"]):
        decision = decided(others | {question["name"]: True})["decision"]
        assert decision["action"] == "refer"
        assert set(question["refer_now"]) <= {reason["key"] for reason in decision["reasons"]}


@settings(max_examples=60)
@given(st.sampled_from(NEEDED), st.floats(1e6, 1e9) | st.text(max_size=3))
def test_an_answer_that_cannot_be_used_never_sends_a_child_home(name, nonsense):
    assert decided(WELL)["decision"]["action"] == "home"
    verdict = decided(WELL | {name: nonsense})
    assert name not in verdict["answers"]
    assert verdict["decision"]["action"] != "home"


def test_an_answer_that_still_counts_stays_on_the_screen():
    verdict = decided(WELL | {"skin_pinch_very_slow": True, "diarrhoea_days": 20})
    assert verdict["decision"]["action"] == "refer"
    assert "skin_pinch_very_slow" in verdict["asked"]
    assert "diarrhoea_days" not in verdict["asked"]


def test_practice_has_a_child_for_each_result_and_the_protocol_agrees():
    stories = {
        "well": {"cough": True, "cough_days": 2, "temp_c": 37.0, "muac_mm": 145},
        "pneumonia": {"cough": True, "cough_days": 4, "fever": True, "temp_c": 39.1, "muac_mm": 132},
        "wriggling": {"diarrhoea": True, "diarrhoea_days": 1, "temp_c": 37.2, "muac_mm": 152},
        "long_cough": {"cough": True, "cough_days": 21, "temp_c": 36.8, "muac_mm": 148},
        "fever": {"fever": True, "fever_days": 2, "temp_c": 38.2, "muac_mm": 150},
    }
    for name, case in CASES.items():
        state = named_child(case["recording"]).state_at(0)
        vitals = {field: getattr(state, field) for field in ("spo2_pct", "pulse_bpm", "breaths_per_min")}
        answers = PACK.all_clear(age_days=round(30.5 * case["age_months"]), **vitals, **stories[name])
        assert decided(answers)["decision"]["result"] == case["result"], name
    assert len({case["result"] for case in CASES.values()}) == 5


def test_deciding_loads_no_numpy():
    code = "from oxitriage.phone.engine import consulting; consulting.decide({}, [], None, None, [])"
    subprocess.run([sys.executable, "-c", f"import sys; sys.modules['numpy'] = None; {code}"], check=True)


def test_bytes_that_are_no_probes_give_no_reading():
    call("measuring.begin", started="2027-01-02T09:00:00+00:00", simulated=False)
    fed = call("measuring.feed", values=[["", "9fb3" * 500]], now_s=1, now="2027-01-02T09:00")["result"]
    assert (fed["live"], fed["recording"]) == (None, "")
    assert "not an oxitriage recording" in call("measuring.result", recording="AAAA")["refusal"]
