import io
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxitriage.errors import BadInput
from oxitriage.links.device import Device
from oxitriage.measuring.oximetry import Oximetry
from oxitriage.terminal.interview import visit
from oxitriage.terminal.interview.replies import parse_reply
from oxitriage.terminal.interview.tapping import tap_breaths
from oxitriage_models import consult, default_pack
from tests.models.children import child

PACK = default_pack()
UP_TO_BREATHS = ["n"] * 15 + ["427 d", "y", "2", "n", "n", "n", "n", "37,0"]


def typed(*replies):
    return "".join(f"{reply}\n" for reply in replies)


def test_typed_answers_give_the_files_result(cli):
    outcome = cli("assess", "--json", stdin=typed(*UP_TO_BREATHS, 33, 98, "", "14.5 cm", "", ""))
    assert outcome.json["child"] == child()
    assert outcome.json["admission_risk"] == consult(child()).admission_risk
    assert outcome.json["action"] == "home"
    assert outcome.err.index("convulsions") < outcome.err.index("How old")
    assert outcome.err.count("Does the child have a cough?") == 1
    assert "eyes sunken" not in outcome.err


def test_a_danger_sign_says_refer_at_once_and_she_may_stop(cli):
    outcome = cli("assess", "--json", stdin=typed("y", ""))
    assert "REFER NOW  Convulsions." in outcome.err
    assert "unconscious" not in outcome.err
    assert outcome.json["action"] == "refer"
    assert cli("assess", "--json", stdin=typed("y", "y", "y", "n")).json["child"] == {
        "convulsions": True, "unconscious": True, "lethargic": False,
    }  # fmt: skip


def test_a_referral_for_today_does_not_end_the_questions(cli):
    outcome = cli("assess", "--json", stdin=typed(*["n"] * 10, "y", "y", ""))
    assert outcome.err.index("REFER TODAY  Blood in the stool.") < outcome.err.index("REFER NOW")
    assert outcome.err.count("Go on with the questions") == 1


def test_after_an_emergency_she_is_asked_what_its_first_dose_needs(cli):
    replies = typed("", "n", "n", "n", "n", "n", "y", "n", "11 m", "n", "swallowed")
    result = cli("assess", "--json", stdin=replies).json
    [dose] = result["treatments"]
    assert (dose["medicine"], dose["dose"], dose["once"], dose["after_sip"]) == (
        "amoxicillin",
        1,
        True,
        False,
    )


def test_a_revisit_asks_how_the_child_is(cli):
    outcome = cli(
        "assess", "--json", "--revisit", stdin=typed(*UP_TO_BREATHS, 33, 98, "", 145, "", "", "worse")
    )
    assert outcome.json["urgency"] == "today"


def test_a_skipped_question_or_an_early_end_is_never_a_no(cli):
    result = cli("assess", "--json", stdin=typed("", "n", "?")).json
    assert (result["action"], result["child"]) == ("review", {"unconscious": False})
    assert cli("assess", stdin="").status == 2


def test_an_impossible_value_is_asked_again_and_an_unusual_one_confirmed(cli):
    outcome = cli("assess", "--json", stdin=typed(*UP_TO_BREATHS, 33, 980, 98, "", 13.5, 245, "n", 230, "y"))
    assert "it must be from 30 to 100 %" in outcome.err
    assert "245 mm is unusual" in outcome.err
    assert (outcome.json["child"]["muac_mm"], outcome.json["action"]) == (230, "home")


def test_a_very_low_value_refers_even_if_the_visit_ends_before_it_is_confirmed(cli):
    assert cli("assess", "--json", stdin=typed(*UP_TO_BREATHS, 33, 60)).json["action"] == "refer"


@pytest.mark.parametrize("replies", [[""], ["?", ""], ["60", "y"]])
def test_only_a_plain_no_takes_back_an_unusual_value(cli, replies):
    result = cli("assess", "--json", stdin=typed(*UP_TO_BREATHS, 33, 60, *replies, "")).json
    assert (result["action"], result["child"]["spo2_pct"]) == ("refer", 60)
    assert result["unconfirmed"] == ([] if "y" in replies else ["spo2_pct"])


@pytest.mark.parametrize(
    ("name", "reply", "answer"),
    [
        ("age_days", "6 m", 183),
        ("age_days", "5y", 1827),
        ("age_days", "1 year, 3 months", 457),
        ("age_days", "৩ w", 21),
        ("temp_c", "98.6 °f", 37),
        ("temp_c", "37,5", 37.5),
        ("muac_mm", "11.5cm", 115),
        ("cough_days", "2 weeks", 14),
        ("spo2_pct", "93%", 93),
        ("breaths_per_min", "40/min", 40),
        ("sex", "g", "female"),
        ("malaria_test", "ne", "negative"),
        ("cough", "yes", True),
    ],
)
def test_replies_as_people_type_them(name, reply, answer):
    assert parse_reply(PACK.questions[name], reply, PACK) == answer


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("age_days", "14"),
        ("age_days", "1 y 3"),
        ("temp_c", "98.6"),
        ("temp_c", "37 5"),
        ("temp_c", "nan"),
        ("spo2_pct", "<90"),
        ("spo2_pct", "9o"),
        ("muac_mm", "120 m"),
        ("malaria_test", "n"),
        ("cough", "maybe"),
    ],
)
def test_a_reply_that_could_be_misread_is_not_guessed(name, reply):
    with pytest.raises(BadInput):
        parse_reply(PACK.questions[name], reply, PACK)


def tap(times_s, then, *, for_a_minute=False):
    keys = iter(" " * len(times_s) + then)
    rate = tap_breaths(for_a_minute=for_a_minute, show=str, key=keys.__next__, clock=iter(times_s).__next__)
    assert not list(keys)
    return rate


def test_tapped_breaths():
    steady = [0, 1.5, 3, 4.5, 6]
    assert tap(steady, "  \r") == 40
    assert tap(steady, "n") is None
    assert tap(steady[:3], "q") is None
    assert tap([0, 0.03, 0.06, 0.09, 0.12], "\r") is None
    assert tap([100 + 1.9 * i + 0.5 * (i % 2) for i in range(33)], "\r", for_a_minute=True) == 32


def test_the_probe_answers_two_questions_and_a_missing_one_costs_nothing(cli, tmp_path):
    measured = cli(
        "assess", "--json", "--simulate", "pneumonia", stdin=typed(*UP_TO_BREATHS, 55, "y", "", "")
    ).json
    assert measured["child"]["spo2_pct"] < 94
    assert measured["child"]["pulse_bpm"] > 100
    outcome = cli("assess", "--json", "--port", tmp_path / "absent", stdin=typed(*UP_TO_BREATHS, 33, 97))
    assert "absent" in outcome.err
    assert outcome.json["child"]["spo2_pct"] == 97


def test_breaths_are_counted_again_when_the_pulse_wave_disagrees(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed(*UP_TO_BREATHS, 25, "p", 52)))
    oximetry = Oximetry(Device("other", 1, (), reports=True), spo2_pct=97, pulse_bpm=120, breaths_per_min=55)
    interview = visit.Visit(PACK, lambda: oximetry, measure_at_once=False)
    interview.conduct()
    assert [interview.answers[name] for name in ("breaths_per_min", "spo2_pct", "pulse_bpm")] == [52, 97, 120]


@given(st.sampled_from(sorted(default_pack().questions)), st.text("0129.,-° dmyfcegn٣²", min_size=1))
def test_any_reply_is_a_possible_answer_or_is_asked_again(name, reply):
    field = default_pack().questions[name]
    with suppress(BadInput):
        assert field.error_for(parse_reply(field, reply, default_pack())) is None


def test_zero_years_is_any_baby_and_is_asked_again_as_on_the_phone():
    age = PACK.questions["age_days"]
    assert [parse_reply(age, reply, PACK) for reply in ("0 d", "0 y 3 m")] == [0, 92]
    with pytest.raises(BadInput, match="in days"):
        parse_reply(age, "0 y", PACK)
