import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxitriage.history.labels import Days, Labels
from tests.host.history.facts import fact, news, only, visit


def state(after_days=4, gave_up=False, answers=(), clock_doubtful=False, **says):
    seen = visit(answers=dict(answers), clock_doubtful=clock_doubtful)
    facts = [
        fact("lab", seen, test=test, result=says.pop(test)) for test in list(says) if test.endswith("_lab")
    ]
    facts += [fact("call", seen, result="unreachable")] * gave_up
    return only(seen, *facts, *([news(seen, after_days, **says)] if says else [])).visits[0]


def labels(*args, **says):
    return state(*args, **says).labels


@pytest.mark.parametrize(
    ("facts", "admission"),
    [
        # The paper's four ways of needing admission
        ({"admitted": "at_once", "stayed_over_24h": True}, True),
        ({"admitted": "later", "admitted_on": 7, "after_days": 20}, True),
        ({"admitted": "no", "admission_refused": True}, True),
        ({"admitted": "at_once", "stayed_over_24h": False, "transferred": True}, True),
        # and its two of not needing it
        ({"admitted": "no"}, False),
        ({"admitted": "at_once", "stayed_over_24h": False}, False),
        # The edges of its week and of its call
        ({"admitted": "later", "admitted_on": 8, "after_days": 20}, False),
        ({"admitted": "later"}, True),
        ({"admitted": "later", "after_days": 20}, None),
        ({"admitted": "later", "admitted_on": -3, "after_days": 20}, None),
        ({"admitted": "no", "after_days": 3}, None),
        ({"admitted": "at_once", "stayed_over_24h": True, "after_days": 2}, True),
        ({"admitted": "at_once"}, None),
        ({"malaria_lab": "negative"}, None),
        ({}, None),
        # A child who died at home was not one who could safely go there.
        ({"admitted": "no", "died": True}, None),
        ({"admitted": "at_once", "stayed_over_24h": False, "died": True, "died_on": 0}, None),
        ({"admitted": "no", "died": True, "died_on": 60, "after_days": 91}, False),
    ],
)
def test_admission_is_labelled_as_raihana_defines_it(facts, admission):
    assert labels(**facts).admission is admission


def test_a_lost_child_is_unknown_in_every_label():
    lost = state(gave_up=True)
    assert (lost.follow_up, lost.labels) == ("lost", Labels(Days(None, None, None), *[None] * 7))
    assert state(gave_up=True, admitted="no").follow_up == "done"
    assert state(after_days=1, admitted="no", died=False).follow_up == "open"


def test_deaths_and_tests_have_labels_of_their_own():
    at_home = labels(admitted="no", died=True, died_on=2)
    assert (at_home.died, at_home.died_91_days, at_home.admission_or_death) == (True, True, True)
    assert (labels(died=False).died, labels(died=False).died_91_days) == (False, None)
    assert labels(after_days=2, died=False).died is None
    assert labels(after_days=91, died=False).died_91_days is False
    assert labels(after_days=150, died=True, died_on=92).died_91_days is False
    assert labels(answers={"malaria_test": "not_done"}).malaria is None
    assert labels(answers={"malaria_test": "positive"}).malaria is True
    assert labels(answers={"malaria_test": "positive"}, malaria_lab="negative").malaria is False
    assert (
        labels(stool_lab="viral").viral,
        labels(stool_lab="other").viral,
        labels(ebola_lab="positive").ebola,
    ) == (True, False, True)


def test_a_clock_that_may_have_been_put_right_after_the_visit_gives_no_false_label():
    dead = labels(400, clock_doubtful=True, admitted="later", admitted_on=398, died=True, died_on=399)
    assert (dead.admission, dead.died_91_days, dead.died, dead.days) == (
        None,
        None,
        True,
        Days(None, None, None),
    )
    well = state(400, clock_doubtful=True, admitted="no", died=False)
    assert (well.labels.admission, well.labels.died, well.follow_up) == (None, None, "done")
    assert labels(clock_doubtful=True, admitted="no").admission is False  # It was wrong alike on both days.


DAYS, YES_NO = st.integers(-3, 120), st.none() | st.booleans()


@given(
    DAYS,
    st.fixed_dictionaries(
        {
            "admitted": st.sampled_from([None, "no", "at_once", "later"]),
            "stayed_over_24h": YES_NO,
            "admission_refused": YES_NO,
            "transferred": YES_NO,
            "died": YES_NO,
        },
        optional={"admitted_on": DAYS, "died_on": DAYS},
    ),
)
def test_no_child_is_labelled_well_without_news_or_with_a_sign_of_need(after_days, facts):
    found = labels(after_days, **facts)
    if found.admission_or_death is False:
        assert after_days >= 4 or facts["admitted"] == "later"
        assert facts["admitted"]
        assert not facts["transferred"]
        assert not facts["admission_refused"]
        assert not (facts["died"] and 0 <= facts.get("died_on", after_days) <= 7)
